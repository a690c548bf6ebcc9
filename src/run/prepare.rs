//! Loads what `ironbird run` is to fly: a scenario at its start, at a snapshot, or at a moment of a
//! recording.

use std::path::Path;

use ironbird_engine::RestoreScope;
use ironbird_scenario::refuse_starting_values;
use ironbird_world::text_file::has_extension;

use crate::arguments::RunArguments;
use crate::failure::Failure;
use crate::output_file::FileId;
use crate::plugins::Plugins;
use crate::recording;
use crate::scenario::{ParsedScenario, Scenario};
use crate::snapshots::{self, SnapshotFile};

pub(super) fn load_scenario(
    arguments: &RunArguments,
    plugins: &Plugins,
) -> Result<Scenario, Failure> {
    let mut scenario = if has_extension(&arguments.scenario, "mcap") {
        load_from_recording(arguments, plugins)?
    } else if arguments.from.is_some() || arguments.rig.is_some() {
        return Err(Failure::bad_input(
            "--from and --rig are for flying on from a recording, FILE.mcap; a scenario takes a rig with --set 'include=[\"FILE\"]'",
        ));
    } else {
        ParsedScenario::open(&arguments.scenario, &arguments.overrides)?.load(plugins)?
    };
    if let Some(path) = &arguments.restore {
        restore_snapshot(&mut scenario, path, arguments)?;
    }
    Ok(scenario)
}

fn load_from_recording(arguments: &RunArguments, plugins: &Plugins) -> Result<Scenario, Failure> {
    let path = &arguments.scenario;
    let recording = recording::open(path)?;
    if arguments.record.as_deref().and_then(FileId::of) == FileId::of(path) {
        return Err(Failure::bad_input(
            "--record names the recording that is flown on from; give it a new file",
        ));
    }
    let frame = match arguments.from {
        Some(seconds) => recording::frame_at(&recording, seconds)?,
        None => recording.last_frame,
    };
    let rig_file = arguments.rig.as_deref();
    let parsed =
        ParsedScenario::of_recording(path, &recording.header, rig_file, &arguments.overrides)?;
    parsed.log_omissions();
    let mut scenario = parsed.load(plugins)?;
    scenario.simulation = recording::take_over(&recording, scenario.simulation, frame)?;
    scenario.simulation.set_frozen(false);
    Ok(scenario)
}

fn restore_snapshot(
    scenario: &mut Scenario,
    path: &Path,
    arguments: &RunArguments,
) -> Result<(), Failure> {
    refuse_starting_values(&arguments.overrides, "snapshot")?;
    let snapshot = SnapshotFile::read(path)?;
    if arguments.report.iter().any(|report| FileId::of(report) == FileId::of(path)) {
        return Err(Failure::bad_input(
            "--report names the snapshot that is restored; give it a new file",
        ));
    }
    match scenario.simulation.restore(&snapshot.cbor, RestoreScope::World) {
        Ok(_) => Ok(()),
        Err(mismatch) => {
            Err(snapshots::mismatch(path, &format!("{}.{}", mismatch.owner, mismatch.field)))
        }
    }
}
