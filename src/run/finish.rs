//! The last phase of a run: stops every thread and display, closes the recordings, and gathers the report.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;

use ironbird_engine::Engine;
use ironbird_scenario::without_builtin_prefix;
use ironbird_world::message::Outcome;

use super::event_log::EventLog;
use super::panics;
use super::running::{Running, Schedule};
use crate::arguments::RunArguments;
use crate::failure::Failure;
use crate::process;
use crate::report::{FinalState, Report};
use crate::rig::{Displays, Rig};

pub(super) struct Finished {
    pub(super) report: Report,
    /// A recording is not whole, or the transport-delay test could not be made. The report is still valid.
    pub(super) failure: Option<Failure>,
}

pub(super) fn finish(run: Running, arguments: &RunArguments) -> Result<Finished, Failure> {
    let Running {
        rig, workers, mut monitor, enforcer, mut recordings, mut recording_orders, ..
    } = run;
    let mut engine = join_loop(run.loop_thread)?;
    run.stop.store(true, Relaxed);
    let duration = run.started.elapsed();
    let memory_mib = process::memory_mib();

    workers.request_stop();
    let mut warnings: Vec<_> = run.displays.describe_restarts().collect();
    let mut not_done = close_displays(run.displays, &rig);
    drop(run.sleep_inhibitor);
    let refusal = workers.refusal();
    not_done.extend(workers.not_done());
    let mut counts = workers.finish();

    monitor.finish(engine.as_ref().map(Engine::timing));
    counts.extend(count_losses(engine.as_ref(), &monitor.events));
    let mut failure = recordings.finish(&mut recording_orders, &monitor.client).err();
    counts.append(&mut recordings.counts);
    not_done.append(&mut recordings.not_done);
    if let Some(engine) = &engine {
        if arguments.duration.is_some() {
            not_done.extend(describe_early_end(engine, run.schedule));
        }
        not_done.extend(engine.simulation().terrain().read_errors());
    }

    let mut transport_delay = None;
    if let Some(test) = run.delay_test {
        match test.join().unwrap_or_else(|_| Err(Failure::failed("the test panicked"))) {
            Ok(delay) => transport_delay = Some(delay),
            Err(test_failure) => failure = failure.or(Some(test_failure)),
        }
    }
    if let Some(refusal) = refusal {
        return Err(refusal);
    }

    warnings.extend(monitor.events.describe_wrecks());
    let mut grants = run.grants.get().cloned();
    if let Some(grants) = &mut grants {
        grants.kept_awake = monitor.timing.is_kept_awake;
    }
    let report = Report {
        scenario: without_builtin_prefix(&arguments.scenario).display().to_string(),
        overrides: arguments.overrides.clone(),
        outputs: output_names(&rig),
        start_time: run.start_time,
        duration,
        rate_hz: run.schedule.rate_hz,
        grants,
        warnings,
        timing: monitor.timing,
        budget: enforcer.budget,
        stop_reason: enforcer.stop_reason,
        counts,
        not_done,
        memory_mib,
        final_state: engine.as_mut().map(FinalState::of).unwrap_or_default(),
        hosts: rig.cluster.map(|cluster| cluster.hosts.hosts()).unwrap_or_default(),
        transport_delay,
    };
    Ok(Finished { report, failure })
}

/// Returns `None` if the loop has hung.
fn join_loop(loop_thread: JoinHandle<Engine>) -> Result<Option<Engine>, Failure> {
    let joined = if loop_thread.is_finished() { Some(loop_thread.join()) } else { None };
    panics::log_deferred_messages();
    joined.transpose().map_err(|_| Failure::failed("the loop panicked"))
}

/// Ends the displays, and returns a sentence for each that was asked for and not drawn.
fn close_displays(mut displays: Displays, rig: &Rig) -> Vec<String> {
    let mut not_done = std::mem::take(&mut displays.not_done);
    if displays.lacks_screen && rig.has_named_channels {
        not_done.push("there is no screen to draw on; set DISPLAY, or add --headless to leave the displays out".into());
    }
    not_done
}

fn describe_early_end(engine: &Engine, schedule: Schedule) -> Option<String> {
    let missing_frames = schedule.last_frame.saturating_sub(engine.simulation().frame());
    if missing_frames == 0 {
        return None;
    }
    let early_s = missing_frames as f64 / f64::from(schedule.rate_hz);
    Some(format!("the run was ended {early_s:.1} s before its --duration"))
}

/// Returns the names under which the channels, boards and sockets report their latency.
fn output_names(rig: &Rig) -> Vec<String> {
    let channels = rig.channel_names().into_iter().map(|name| format!("channel.{name}"));
    channels.chain(rig.output_sections.iter().cloned()).collect()
}

/// Counts what the loop and the bus have dropped or refused. A loop that has hung cannot be asked.
fn count_losses(engine: Option<&Engine>, events: &EventLog) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    let mut add = |name: &str, count: u64| {
        if count > 0 {
            counts.insert(name.to_owned(), count);
        }
    };
    add("components.failed", events.failed_components);
    add("bus.journal_unread", events.unread_entries);
    if let Some(engine) = engine {
        let losses = engine.losses();
        add("bus.sends_refused", losses.sends_refused);
        add("bus.samples_dropped", losses.samples_dropped);
        add("bus.rubbish", losses.malformed);
        add("bus.unpublished", losses.unpublished);

        let faults = engine.faults();
        add("loop.messages_dropped", faults.messages_dropped);
        add("components.writes_refused", faults.writes_refused);

        let timing = engine.timing();
        add("swarms.late", timing.rate_group_late);
        add("terrain.late", timing.terrain_late);
        add("terrain.unreadable", engine.simulation().terrain().read_errors().len() as u64);
        for &outcome in Outcome::ALL {
            if !outcome.is_passed_on() && outcome != Outcome::Tracked {
                add(&format!("messages.{}", outcome.name()), timing.messages(outcome));
            }
        }
    }
    counts
}
