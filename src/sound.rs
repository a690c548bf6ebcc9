//! The command `ironbird sound`, a client that plays or saves what the camera's entity sounds like.

use std::io;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, Health};
use ironbird_io::sound::{Listener, Soundscape, Speaker, WavFile};
use ironbird_world::entity::EntityId;
use ironbird_world::settings::Camera;
use tracing::{info, warn};

use crate::arguments::SoundArguments;
use crate::attach::attach;
use crate::failure::Failure;
use crate::output_file::{self, Replace};
use crate::process::{self, spawn_failure};

const RATE_HZ: f64 = 100.0;
/// With no frame for this long, the sound stops.
const FRAME_TIMEOUT: Duration = Duration::from_millis(250);
/// A slow replay shows the same time in several frames, so time must stand this long to count as frozen.
const FROZEN_AFTER: Duration = Duration::from_millis(150);
const REOPEN_PERIOD: Duration = Duration::from_secs(2);

/// A client that hears the entity which the camera follows.
struct Ear {
    client: Client,
    listener: Listener,
    last_time_s: Option<f64>,
}

/// What is heard from one simulation time on.
struct Heard {
    time_s: f64,
    scape: Soundscape,
}

impl Ear {
    fn attach(bus: &BusName) -> Result<Self, Failure> {
        let mut client = attach(bus)?;
        client.introduce("sound");
        client.set_rate(RATE_HZ);
        Ok(Self { client, listener: Listener::default(), last_time_s: None })
    }

    /// Waits for a frame. It is `None` if none comes, or if the simulation's time has not moved.
    fn next(&mut self) -> Option<Heard> {
        if !self.client.wait(FRAME_TIMEOUT) {
            return None;
        }
        let entity = self.client.setting::<Camera>().entity;
        let directory = self.client.directory().ok()?;
        let frame = self.client.frame().ok()?;
        let time_s = frame.value(directory.of(EntityId::SIM, "time_s")?)?;
        let mut heard = None;
        if self.last_time_s.replace(time_s) != Some(time_s) {
            let scape = self.listener.listen(&directory, entity, &|property| frame.value(property));
            heard = Some(Heard { time_s, scape });
        }
        self.client.let_go();
        heard
    }
}

pub(crate) fn sound(bus: &BusName, arguments: &SoundArguments) -> Result<(), Failure> {
    let stop = process::stop_on_signals()?;
    if let Some(path) = &arguments.wav {
        return save(bus, path, arguments, &stop);
    }
    let speaker = match Speaker::open(arguments.volume) {
        Ok(speaker) => speaker,
        Err(why) if arguments.until_stdin_closes => {
            info!("flying on without sound, because no sound device can be opened: {why}");
            return Ok(());
        }
        Err(why) => {
            return Err(Failure::failed(format!(
                "no sound device can be opened: {why}. With --wav FILE.wav none is needed"
            )));
        }
    };
    if arguments.until_stdin_closes {
        let stop = stop.clone();
        let wait_for_stdin = move || {
            // An error ends the input just as its closing does.
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            stop.store(true, Relaxed);
        };
        std::thread::Builder::new().spawn(wait_for_stdin).map_err(spawn_failure)?;
    }
    play(Ear::attach(bus)?, speaker, arguments.volume, &stop);
    Ok(())
}

fn play(mut ear: Ear, speaker: Speaker, volume: f32, stop: &AtomicBool) {
    let mut speaker = Some(speaker);
    let mut heard_at = Instant::now();
    let mut opened_at = Instant::now();
    while !stop.load(Relaxed) {
        let heard = ear.next();
        if speaker.take_if(|speaker| speaker.is_lost()).is_some() {
            warn!("the sound device has gone; the sound will go on when there is one again");
        }
        let Some(open) = &speaker else {
            if opened_at.elapsed() > REOPEN_PERIOD {
                opened_at = Instant::now();
                speaker = Speaker::open(volume).ok();
            }
            continue;
        };
        if let Some(Heard { scape, .. }) = heard {
            heard_at = Instant::now();
            open.play(scape);
        } else if heard_at.elapsed() > FROZEN_AFTER {
            open.play(ear.listener.silence());
        }
    }
}

fn save(
    bus: &BusName,
    path: &Path,
    arguments: &SoundArguments,
    stop: &AtomicBool,
) -> Result<(), Failure> {
    let replace = Replace::Nothing.unless_forced(arguments.force);
    output_file::check(path, replace)?;
    let mut ear = Ear::attach(bus)?;
    let duration_s = arguments.duration.unwrap_or(f64::INFINITY);
    output_file::write(path, replace, |out| {
        let mut file = WavFile::new(arguments.volume)?;
        while file.duration_s() < duration_s && !file.is_full() && !stop.load(Relaxed) {
            match ear.next() {
                Some(Heard { time_s, scape }) => file.extend_to(time_s, &scape)?,
                None if ear.client.health() == Health::Gone => break,
                None => {}
            }
        }
        info!("writing {:.1} s of sound to {}", file.duration_s(), path.display());
        file.finish(out)
    })
}
