//! `ironbird replay`.

mod rerun;
mod verify;

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::thread;

use ironbird_bus::BusName;
use ironbird_io::recording::{Ending, Playback, Player, Recording};
pub(crate) use rerun::take_over;
use tracing::{info, warn};

use crate::Plugins;
use crate::arguments::{ReplayArguments, RunArguments};
use crate::failure::{Failure, print};
use crate::run::{self, Company, Displays, MONITOR_PERIOD};
use crate::scenario::{Plot, Scenario};

pub(crate) fn open(path: &Path) -> Result<Recording, Failure> {
    Recording::open(path)
        .map_err(|why| Failure::BadInput(format!("cannot read {}: {why}", path.display())))
}

/// Fails if some of what has been read of a recording could not be.
pub(crate) fn ensure_all_was_read(recording: &Recording, path: &Path) -> Result<(), Failure> {
    recording.unreadable().map_or(Ok(()), |count| {
        Err(Failure::failed(format!(
            "{} is damaged: {count} could not be read, and are left out",
            path.display()
        )))
    })
}

/// The frame at a time that the user has given with `flag`.
pub(crate) fn frame_at(recording: &Recording, flag: &str, seconds: f64) -> Result<u64, Failure> {
    let length_s = recording.seconds(recording.last_frame);
    Some(recording.frame_at(seconds)).filter(|&frame| frame <= recording.last_frame).ok_or_else(
        || Failure::BadInput(format!("{flag} {seconds}: the recording is {length_s} s long")),
    )
}

pub(crate) fn replay(
    bus: &BusName,
    arguments: &ReplayArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let recording = open(&arguments.file)?;
    let plot = || {
        Plot::of_recording(
            &arguments.file,
            &recording.header,
            arguments.rig.as_deref(),
            &arguments.overrides,
        )
    };
    if arguments.verify {
        crate::scenario::refuse_rig_overrides(&arguments.overrides)?;
        let (theirs, ours) = (&recording.header.description.build, run::build());
        if *theirs != ours {
            print(format!(
                "The builds differ: {} made the recording, and this is {ours}.",
                theirs.escape_debug()
            ))?;
        }
        return verify::verify(&recording, plot()?.simulation(plugins)?.0);
    }
    let from = frame_at(&recording, "--from", arguments.from)?;
    // What the user has typed must be right. The recording's own rig may be of another build.
    let is_own = arguments.rig.is_some() || !arguments.overrides.is_empty();
    let tolerate = |failure: Failure| {
        if is_own {
            return Err(failure);
        }
        warn!("playing without the recording's rig: {failure}");
        Ok(())
    };
    let plot = plot().map(Some).or_else(|failure| tolerate(failure).map(|()| None))?;
    plot.iter().flat_map(Plot::remarks).for_each(|remark| info!("{remark}"));
    let playback = Playback {
        position_s: recording.seconds(from),
        speed: arguments.speed,
        paused: arguments.paused,
        looping: arguments.looping,
        stays: arguments.stay || arguments.paused,
    };
    let rig = plot
        .as_ref()
        .map(|plot| plot.rig(Player::directory(&recording), true, plugins))
        .transpose();
    let mut rig = rig.or_else(|failure| tolerate(failure).map(|()| None))?.unwrap_or_default();
    let connections = rig.take_connections(bus)?;
    let stop = run::stop_on_signals()?;
    let scenery = serde_json::from_value(recording.header.description.scenery.clone());
    let seats = plot.as_ref().map_or(ironbird_bus::Config::default().seats, Plot::seats);
    let visuals = rig.channels.visuals(&scenery.unwrap_or_default());
    let (mut player, mut steward) = Player::new(bus, &recording, playback, seats, &visuals)?;
    rig.write_settings(&mut player.backend, &recording.header.description.site);
    player.show();
    let workers = run::start_workers(bus, connections, plugins)?;
    let mut displays = Displays::start(bus, &rig.own_channels(), arguments.headless);
    let (name, length_s) = (arguments.file.display(), recording.seconds(recording.last_frame));
    info!("playing `{name}`, {length_s:.1} s long, on bus `{bus}`; Ctrl-C ends the replay");

    let taken = loop {
        let ending = play(&mut player, &stop, || {
            steward.round(|_| {});
            displays.tend();
        });
        let Ending::TakenOver { frame, paused } = ending? else { break None };
        match prepare(plot.as_ref(), &recording, frame, plugins) {
            Ok(scenario) => break Some((scenario, paused)),
            Err(failure) => warn!("cannot take over: {failure}"),
        }
    };
    run::finish_workers(workers);
    drop((player, steward));
    let Some((mut scenario, paused)) = taken else {
        return ensure_all_was_read(&recording, &arguments.file);
    };
    scenario.simulation.freeze(paused);
    let arguments = RunArguments { scenario: arguments.file.clone(), ..RunArguments::default() };
    let company = Company { displays: Some(displays), examiner: None };
    run::fly_and_report(bus, scenario, &arguments, plugins, company)
}

/// Plays on a thread of its own, while this one keeps house.
fn play(
    player: &mut Player<'_>,
    stop: &AtomicBool,
    mut keep_house: impl FnMut(),
) -> Result<Ending, Failure> {
    thread::scope(|scope| {
        let playing = thread::Builder::new()
            .spawn_scoped(scope, || player.run(stop))
            .map_err(run::no_thread)?;
        while !playing.is_finished() {
            thread::sleep(MONITOR_PERIOD);
            keep_house();
        }
        playing.join().map_err(|_| Failure::failed("the player panicked"))
    })
}

fn prepare(
    plot: Option<&Plot>,
    recording: &Recording,
    frame: u64,
    plugins: &Plugins,
) -> Result<Scenario, Failure> {
    let scenario = plot
        .ok_or_else(|| Failure::failed("this build cannot read its scenario"))?
        .build(plugins)?;
    Ok(Scenario { simulation: take_over(recording, scenario.simulation, frame)?, ..scenario })
}
