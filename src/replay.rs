//! The command `ironbird replay`, which plays a recording to a rig, or verifies it.

use std::sync::atomic::AtomicBool;
use std::thread;

use ironbird_bus::{BusName, Housekeeper};
use ironbird_io::recording::{Playback, Player, Recording, ReplayEnd};
use ironbird_scenario::refuse_overrides;
use tracing::{info, warn};

use crate::arguments::{ReplayArguments, RunArguments};
use crate::failure::Failure;
use crate::plugins::Plugins;
use crate::process::{self, spawn_failure};
use crate::rig::{self, Displays, Rig, RunMode, Workers};
use crate::run::{self, RunOptions, SUPERVISION_PERIOD};
use crate::scenario::{ParsedScenario, Scenario};
use crate::terminal::print;
use crate::{cluster, recording};

pub(crate) fn replay(
    bus: &BusName,
    arguments: &ReplayArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let recording = recording::open(&arguments.file)?;
    if arguments.verify {
        verify(&recording, arguments, plugins)
    } else {
        play(bus, &recording, arguments, plugins)
    }
}

fn verify(
    recording: &Recording,
    arguments: &ReplayArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let rig_sections = rig::section_names();
    refuse_overrides(&arguments.overrides, |key| match key {
        [section, ..] if rig_sections.contains(section) || *section == "record" => Some(format!(
            "[{section}] has no part in what is simulated, so --verify does not use it"
        )),
        _ => None,
    })?;
    let recorded_build = &recording.header.description.build;
    let this_build = process::build_id();
    if *recorded_build != this_build {
        print(format!(
            "The builds differ: {} made the recording, and this is {this_build}.",
            recorded_build.escape_debug()
        ))?;
    }
    let loaded = parse_scenario(recording, arguments)?.load_simulation(plugins)?;
    recording::verify(recording, loaded.simulation)
}

fn play(
    bus: &BusName,
    recording: &Recording,
    arguments: &ReplayArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let first_frame = recording::frame_at(recording, arguments.from)?;
    let parsed = allow_foreign_rig(parse_scenario(recording, arguments), arguments)?;
    let mut rig = Rig::default();
    let mut client_slots = ironbird_bus::Config::default().seats;
    if let Some(parsed) = &parsed {
        parsed.log_omissions();
        let loaded = parsed.load_rig(Player::directory(recording), RunMode::Replay, plugins);
        rig = allow_foreign_rig(loaded, arguments)?.unwrap_or_default();
        client_slots = parsed.simulation.keys.bus.seats;
    }
    let connections = cluster::take_connections(&mut rig, bus)?;
    let stop = process::stop_on_signals()?;

    let playback = Playback {
        position_s: recording.seconds(first_frame),
        speed: arguments.speed,
        paused: arguments.paused,
        looping: arguments.looping,
        pauses_at_end: arguments.stay || arguments.paused,
    };
    let description = &recording.header.description;
    let scenery = serde_json::from_value(description.scenery.clone()).unwrap_or_default();
    let visuals = rig.channels.visuals(&scenery);
    let (mut player, mut housekeeper) =
        Player::new(bus, recording, playback, client_slots, &visuals)?;
    rig.write_settings(&mut player.backend, &description.site);
    player.publish_frame();
    let workers = Workers::start(bus, connections, None, plugins)?;
    let mut displays =
        Displays::start(bus, &rig.local_channels(), arguments.headless).with_sound(bus, rig.sound);
    info!(
        "playing `{}`, {:.1} s long, on bus `{bus}`; Ctrl-C ends the replay",
        arguments.file.display(),
        recording.seconds(recording.last_frame)
    );

    let mut taken_over = None;
    while taken_over.is_none() {
        let end = supervise(&mut player, &stop, &mut housekeeper, &mut displays)?;
        let ReplayEnd::TakenOver { frame, paused } = end else { break };
        match load_at_frame(parsed.as_ref(), recording, frame, plugins) {
            Ok(mut scenario) => {
                scenario.simulation.set_frozen(paused);
                taken_over = Some(scenario);
            }
            Err(failure) => warn!("cannot take over: {failure}"),
        }
    }
    workers.finish();
    // The bus's name must be free before the live run makes its own bus.
    drop(player);
    drop(housekeeper);

    let Some(scenario) = taken_over else {
        return recording::check_all_was_read(recording, &arguments.file);
    };
    let arguments = RunArguments { scenario: arguments.file.clone(), ..RunArguments::default() };
    let options = RunOptions { open_displays: Some(displays), delay_test: None };
    run::fly(bus, scenario, &arguments, plugins, options)
}

fn parse_scenario(
    recording: &Recording,
    arguments: &ReplayArguments,
) -> Result<ParsedScenario, Failure> {
    let rig_file = arguments.rig.as_deref();
    ParsedScenario::of_recording(&arguments.file, &recording.header, rig_file, &arguments.overrides)
}

/// A recording's own rig may be of another build, so a replay goes on without it if it does not load.
/// A rig that the user has given or changed must be right.
fn allow_foreign_rig<T>(
    loaded: Result<T, Failure>,
    arguments: &ReplayArguments,
) -> Result<Option<T>, Failure> {
    let is_users_rig = arguments.rig.is_some() || !arguments.overrides.is_empty();
    match loaded {
        Ok(loaded) => Ok(Some(loaded)),
        Err(failure) if is_users_rig => Err(failure),
        Err(failure) => {
            warn!("playing without the recording's rig: {failure}");
            Ok(None)
        }
    }
}

/// Runs the player on a thread of its own, while this one looks after the bus and the displays.
fn supervise(
    player: &mut Player<'_>,
    stop: &AtomicBool,
    housekeeper: &mut Housekeeper,
    displays: &mut Displays,
) -> Result<ReplayEnd, Failure> {
    thread::scope(|scope| {
        let spawned = thread::Builder::new().spawn_scoped(scope, || player.run(stop));
        let player_thread = spawned.map_err(spawn_failure)?;
        while !player_thread.is_finished() {
            thread::sleep(SUPERVISION_PERIOD);
            // A replay has no budget, so the clients' latency samples are dropped.
            housekeeper.poll(|_| {});
            displays.supervise();
        }
        player_thread.join().map_err(|_| Failure::failed("the player panicked"))
    })
}

fn load_at_frame(
    parsed: Option<&ParsedScenario>,
    recording: &Recording,
    frame: u64,
    plugins: &Plugins,
) -> Result<Scenario, Failure> {
    let parsed = parsed.ok_or_else(|| Failure::failed("this build cannot read its scenario"))?;
    let mut scenario = parsed.load(plugins)?;
    scenario.simulation = recording::take_over(recording, scenario.simulation, frame)?;
    Ok(scenario)
}
