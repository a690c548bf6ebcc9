//! The things that can be done to a run, each with what must then be true.

use std::collections::HashMap;

use super::run::Run;
use crate::cluster::mirror;
use crate::support::{Rig, wait_until};

#[derive(PartialEq)]
pub(super) enum Stage {
    DuringTheRun,
    /// To its recording.
    Afterwards,
}

pub(super) struct Operation {
    pub(super) name: &'static str,
    pub(super) stage: Stage,
    pub(super) carry_out: fn(&Run),
}

const fn operation(name: &'static str, stage: Stage, carry_out: fn(&Run)) -> Operation {
    Operation { name, stage, carry_out }
}

pub(super) const OPERATIONS: &[Operation] = &[
    operation("freezing", Stage::DuringTheRun, freeze),
    operation("repositioning", Stage::DuringTheRun, reposition),
    operation("restoring a snapshot", Stage::DuringTheRun, save_and_restore),
    operation("resetting", Stage::DuringTheRun, reset),
    operation("recording a part", Stage::DuringTheRun, record_a_part),
    operation("mirroring", Stage::DuringTheRun, join_a_mirror),
    operation("verifying", Stage::Afterwards, |run| verify(run, Run::RECORDING)),
    operation("taking over", Stage::Afterwards, take_over),
    operation("exporting", Stage::Afterwards, |run| export(run, Run::RECORDING)),
];

fn freeze(run: &Run) {
    run.while_frozen(|| {
        let before = run.own_state(&run.rig);
        run.await_swarms();
        assert_eq!(run.own_state(&run.rig), before);
    });
}

fn reposition(run: &Run) {
    run.while_frozen(|| {
        for &holding in &run.holdings {
            let path = format!("{}.altitude_m", holding.entity);
            let wanted_m = run.rig.get(&path).round() + 100.0;
            let command =
                format!("send entity.set.location entity={} altitude_m={wanted_m}", holding.entity);
            if run.attempt(&command, &[holding]) {
                run.rig.becomes(&path, |altitude_m| (altitude_m - wanted_m).abs() < 1.0);
            }
        }
    });
}

fn save_and_restore(run: &Run) {
    let file = run.new_name("json");
    let saved = run.while_frozen(|| {
        run.rig.succeed(&format!("snapshot save {file}"));
        run.own_state(&run.rig)
    });
    run.while_frozen(|| {
        let before = run.own_state(&run.rig);
        let is_restored = run.attempt(&format!("snapshot restore {file}"), &run.holdings);
        run.await_swarms();
        assert_eq!(run.own_state(&run.rig), if is_restored { saved } else { before });
    });
}

/// Each flight after a reset starts as the one before did.
fn reset(run: &Run) {
    let start = || {
        run.rig.succeed("set sim.reset true");
        run.await_swarms();
        run.own_state(&run.rig)
    };
    assert_eq!(run.while_frozen(start), run.while_frozen(start));
}

/// The whole run's recording must stop for it, so that one is then started again under its name.
fn record_a_part(run: &Run) {
    let [before, part] = [(); 2].map(|()| run.new_name("mcap"));
    run.rig.refuse(&format!("send recording.start file={part}"), "a recording is in progress");
    run.rig.succeed("send recording.stop");
    std::fs::rename(run.rig.path(Run::RECORDING), run.rig.path(&before)).unwrap();
    run.rig.succeed(&format!("send recording.start file={part}"));
    run.fly_a_while();
    run.rig.succeed("send recording.stop");
    run.rig.succeed(&format!("send recording.start file={}", Run::RECORDING));
    for file in [before, part] {
        verify(run, &file);
        export(run, &file);
    }
    run.fly_a_while();
}

fn join_a_mirror(run: &Run) {
    let away = Rig::new();
    let host = run.new_name("host").replace('.', "-");
    let _mirror = mirror(&away, &format!("{} --headless --host {host}", run.cluster_endpoint));
    run.while_frozen(|| {
        wait_until("the same state", || run.own_state(&away) == run.own_state(&run.rig));
        for holding in &run.holdings {
            away.get(&format!("{}.altitude_m", holding.entity));
        }
    });
}

fn verify(run: &Run, file: &str) {
    let ended = run.start_command(&format!("replay {file} --verify")).end();
    assert!(ended.code == Some(0) && ended.out.starts_with("VERIFIED"), "{file}: {ended:?}");
}

fn take_over(run: &Run) {
    let file = run.new_name("mcap");
    let arguments =
        format!("run {} --headless --unpaced --duration 0.3 --record {file}", Run::RECORDING);
    let ended = run.start_command(&arguments).end();
    assert!(ended.code == Some(0) && !ended.err.contains("differs"), "{ended:?}");
    verify(run, &file);
    export(run, &file);
}

/// Each holding has rows, and each entity's time only rises.
fn export(run: &Run, file: &str) {
    let (_, rows) = run.rig.table(file);
    let times_s: Vec<f64> = rows.iter().map(|row| row[0].parse().unwrap()).collect();
    assert!(times_s.is_sorted(), "{file}: {times_s:?}");
    let mut last_s = HashMap::new();
    for (row, time_s) in rows.iter().zip(times_s) {
        assert_ne!(last_s.insert(&*row[1], time_s), Some(time_s), "{file}: {row:?}");
    }
    run.rig.succeed(&format!("export {file} tracks.acmi"));
    let acmi = std::fs::read_to_string(run.rig.path("tracks.acmi")).unwrap();
    for holding in &run.holdings {
        assert!(last_s.contains_key(holding.entity), "{file} has no rows of {}", holding.entity);
        assert!(
            acmi.contains(&format!(",Pilot={},", holding.entity)),
            "{file}: {}",
            holding.entity
        );
    }
}
