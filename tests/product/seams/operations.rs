//! The things that can be done to a run, each with what must then be true.

use std::collections::HashMap;

use super::run::Run;
use crate::support::network::start_mirror;
use crate::support::recording::Table;
use crate::support::{Rig, wait_until};

#[derive(PartialEq)]
pub(super) enum Stage {
    DuringTheRun,
    /// The operation is done to the recording of a run that has ended.
    Afterwards,
}

pub(super) struct Operation {
    name: &'static str,
    pub(super) stage: Stage,
    carry_out: fn(&Run),
}

impl Operation {
    /// Does the operation to a run, which must still have every holding afterwards.
    pub(super) fn apply_to(&self, run: &Run) {
        let names: Vec<_> = run.holdings.iter().map(|holding| holding.name).collect();
        eprintln!("{}, with {}", self.name, names.join(", "));
        (self.carry_out)(run);
        if self.stage == Stage::DuringTheRun {
            run.wait_for_entities();
        }
    }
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
        let before = run.local_state(&run.rig);
        run.wait_for_swarms();
        assert_eq!(run.local_state(&run.rig), before);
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
        run.local_state(&run.rig)
    });
    run.while_frozen(|| {
        let before = run.local_state(&run.rig);
        let is_restored = run.attempt(&format!("snapshot restore {file}"), &run.holdings);
        run.wait_for_swarms();
        assert_eq!(run.local_state(&run.rig), if is_restored { saved } else { before });
    });
}

/// Each flight after a reset starts as the one before did.
fn reset(run: &Run) {
    let start = || {
        run.rig.succeed("set sim.reset true");
        run.wait_for_swarms();
        run.local_state(&run.rig)
    };
    assert_eq!(run.while_frozen(start), run.while_frozen(start));
}

/// Records a part of the run. The whole run's recording must stop for that, and is then started
/// again under its old name.
fn record_a_part(run: &Run) {
    let before = run.new_name("mcap");
    let part = run.new_name("mcap");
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
    let _mirror =
        start_mirror(&away, &format!("{} --headless --host {host}", run.cluster_endpoint));
    run.while_frozen(|| {
        wait_until("the same state", || run.local_state(&away) == run.local_state(&run.rig));
        for holding in &run.holdings {
            away.get(&format!("{}.altitude_m", holding.entity));
        }
    });
}

fn verify(run: &Run, file: &str) {
    let ended = run.start_command(&format!("replay {file} --verify")).end();
    assert_eq!(ended.code, Some(0), "{file}: {ended:?}");
    assert!(ended.stdout.starts_with("VERIFIED"), "{file}: {ended:?}");
}

fn take_over(run: &Run) {
    let file = run.new_name("mcap");
    let arguments =
        format!("run {} --headless --unpaced --duration 0.3 --record {file}", Run::RECORDING);
    let ended = run.start_command(&arguments).end();
    ended.assert_status(0);
    assert!(!ended.stderr.contains("differs"), "{ended:?}");
    verify(run, &file);
    export(run, &file);
}

/// Exports a recording, in which each holding must have rows and each entity's time must only rise.
fn export(run: &Run, file: &str) {
    let rows = run.rig.table(file).rows;
    let times_s: Vec<f64> = rows.iter().map(|row| row[Table::TIME].parse().unwrap()).collect();
    assert!(times_s.is_sorted(), "{file}: {times_s:?}");
    let mut last_s = HashMap::new();
    for (row, time_s) in rows.iter().zip(times_s) {
        let previous_s = last_s.insert(row[Table::ENTITY].as_str(), time_s);
        assert_ne!(previous_s, Some(time_s), "{file}: {row:?}");
    }
    run.rig.succeed(&format!("export {file} tracks.acmi"));
    let acmi = run.rig.read_text("tracks.acmi");
    for holding in &run.holdings {
        assert!(last_s.contains_key(holding.entity), "{file} has no rows of {}", holding.entity);
        assert!(
            acmi.contains(&format!(",Pilot={},", holding.entity)),
            "{file}: {}",
            holding.entity
        );
    }
}
