//! Where the loop leaves a job and finds its result, and the doing of that job.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard};

use ironbird_bus::{Annexed, Staged, SwarmPublisher, monotonic_ns};
use ironbird_flight::safety::Airspace;
use ironbird_flight::swarm::STEP_S;
use ironbird_flight::{Weather, WindSettings};
use ironbird_world::swarm::{Drone, SwarmInfo};
use zerocopy::IntoBytes;

use super::flock::{Brief, Flock};
use crate::Digest;

/// What comes before the steps.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Prelude {
    #[default]
    Nothing,
    Restart,
    /// From the hangar's `state`.
    Restore,
}

/// What a recording or a snapshot wants of a job. It changes nothing that is simulated.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Wishes {
    pub(crate) sample: bool,
    pub(crate) state: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Job {
    pub(super) prelude: Prelude,
    /// It steps until there have been this many, or else `most_steps` times.
    pub(super) until_step: u64,
    pub(super) most_steps: u64,
    /// Since the last reset; and what `sim.time_s` is ahead of that.
    pub(super) now_s: f64,
    pub(super) reset_s: f64,
    pub(super) wind: WindSettings,
    pub(super) wishes: Wishes,
}

/// What came of a job.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Yield {
    pub(crate) staged: Option<Staged>,
    pub(crate) sample: Option<Annexed>,
    pub(crate) state: Option<Annexed>,
    pub(crate) took_ns: u64,
    pub(super) hash: u64,
}

pub(super) struct Hangar {
    pub(super) flocks: Vec<(Flock, Brief)>,
    pub(super) job: Job,
    pub(super) result: Yield,
    /// Since the last reset.
    pub(super) step: u64,
    /// As a snapshot holds it: the step, each flock, and a checksum of those.
    pub(super) state: Vec<u8>,
    pub(super) publisher: Option<SwarmPublisher>,
    /// If the run has several groups. Its formations come first, and the loop places those.
    pub(super) airspace: Option<Airspace>,
    pub(super) formations: usize,
    /// The step of the last look at that.
    looked_step: u64,
    weather: Weather,
    /// For a run with no bus.
    records: (Vec<SwarmInfo>, Vec<Drone>),
}

/// The loop locks the hangar only while no job is posted, and the swarms' thread only while one is.
/// So in a steady frame neither waits for the other.
pub(crate) struct Desk {
    is_posted: AtomicBool,
    hangar: Mutex<Hangar>,
}

/// A checksum of some bytes, however they are cut up.
fn seal<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let mut hasher = crc32fast::Hasher::new();
    parts.into_iter().for_each(|part| hasher.update(part));
    hasher.finalize().into()
}

/// Whether hexadecimal `digits` are a state of `length` bytes that has its seal. It needs no room for them.
pub(super) fn is_sealed(digits: &str, length: usize) -> bool {
    const SEAL_DIGITS: usize = 16;
    if digits.len() != 2 * length {
        return false;
    }
    let (body, seal_digits) = digits.as_bytes().split_at(digits.len() - SEAL_DIGITS);
    let mut hasher = crc32fast::Hasher::new();
    let mut buffer = [0; 1024];
    for piece in body.chunks(2 * buffer.len()) {
        let bytes = &mut buffer[..piece.len() / 2];
        if hex::decode_to_slice(piece, bytes).is_err() {
            return false;
        }
        hasher.update(bytes);
    }
    let mut seal = [0; SEAL_DIGITS / 2];
    hex::decode_to_slice(seal_digits, &mut seal).is_ok()
        && u64::from_le_bytes(seal) == u64::from(hasher.finalize())
}

impl Hangar {
    /// Puts all that has been flown in the flocks' logs.
    pub(super) fn close_flights(&mut self) {
        for (flock, _) in &mut self.flocks {
            flock.close_flight(self.step);
        }
    }

    pub(super) fn look_at_airspace(&mut self) {
        let Some(airspace) = &mut self.airspace else { return };
        for (group, (flock, _)) in (self.formations..).zip(&self.flocks) {
            airspace.place(group, flock.closest_m(), flock.positions_ecef_m());
        }
        airspace.look(self.step as f64 * STEP_S, true);
        self.looked_step = self.step;
    }

    fn is_look_due(&self) -> bool {
        let span = self.flocks.iter().map(|(flock, _)| flock.span_steps()).max().unwrap_or(1);
        self.step > 0 && self.step.abs_diff(self.looked_step) >= span
    }

    fn begin(&mut self) {
        if self.job.prelude != Prelude::Nothing {
            self.close_flights();
        }
        self.weather.update(self.job.wind, 0.0);
        match self.job.prelude {
            Prelude::Nothing => {}
            Prelude::Restart => {
                self.step = 0;
                self.flocks
                    .iter_mut()
                    .for_each(|(flock, brief)| flock.restart(brief, &self.weather, self.job.now_s));
            }
            Prelude::Restore => {
                let (step, mut rest) =
                    self.state.split_first_chunk().expect("its length has been checked");
                self.step = u64::from_le_bytes(*step).min(1 << 53);
                self.flocks
                    .iter_mut()
                    .for_each(|(flock, brief)| flock.restore(&mut rest, &brief.helm, self.step));
            }
        }
    }

    /// Only the last step is published.
    fn fly(&mut self, infos: &mut [SwarmInfo], drones: &mut [Drone]) {
        let Job { until_step, most_steps, now_s, reset_s, wind, .. } = self.job;
        let (steps, mut first) =
            (self.step..until_step.clamp(self.step, self.step + most_steps), 0);
        for ((flock, brief), info) in self.flocks.iter_mut().zip(infos) {
            let records = &mut drones[first..][..flock.count()];
            for step in steps.clone() {
                self.weather.update(wind, step as f64 * STEP_S);
                flock.step(
                    brief,
                    &self.weather,
                    (step, now_s),
                    (step + 1 == steps.end).then_some(records),
                );
            }
            steps.is_empty().then(|| flock.publish(records));
            *info = flock.info(first, reset_s + steps.end as f64 * STEP_S);
            first += flock.count();
        }
        self.step = steps.end;
    }

    fn work(&mut self) {
        let (began_ns, mut publisher) = (monotonic_ns(), self.publisher.take());
        self.begin();
        let staged = publisher
            .as_mut()
            .and_then(|publisher| publisher.stage(|infos, drones| self.fly(infos, drones)));
        if staged.is_none() {
            let (mut infos, mut drones) = std::mem::take(&mut self.records);
            infos.resize(self.flocks.len(), SwarmInfo::default());
            drones.resize(self.flocks.iter().map(|own| own.0.count()).sum(), Drone::default());
            self.fly(&mut infos, &mut drones);
            self.records = (infos, drones);
        }
        if self.job.prelude != Prelude::Nothing
            && let Some(airspace) = &mut self.airspace
        {
            airspace.start_again();
        }
        if self.job.prelude != Prelude::Nothing || self.is_look_due() {
            self.look_at_airspace();
        }
        let hash = self
            .flocks
            .iter()
            .zip(0..)
            .fold(Digest::default(), |sum, (own, number)| {
                sum.with(0, [own.0.hash(), number].as_bytes(), &[])
            })
            .hash;
        self.result = Yield { staged, hash, ..Yield::default() };
        if let Some(publisher) = &mut publisher {
            self.result.sample = staged
                .filter(|_| self.job.wishes.sample)
                .map(|staged| publisher.annex_block(staged));
            self.result.state =
                self.job.wishes.state.then(|| self.with_state(|parts| publisher.annex(parts)));
        }
        (self.result.took_ns, self.publisher) = (monotonic_ns() - began_ns, publisher);
    }

    /// Lets `take` see the parts of what a snapshot holds.
    pub(super) fn with_state<T>(&mut self, take: impl FnOnce(&[&[u8]]) -> T) -> T {
        let step = self.step.to_le_bytes();
        let mut parts: Vec<&[u8]> = [&step[..]]
            .into_iter()
            .chain(self.flocks.iter_mut().flat_map(|own| own.0.state()))
            .collect();
        let seal = seal(parts.iter().copied()).to_le_bytes();
        parts.push(&seal);
        take(&parts)
    }
}

impl Desk {
    pub(super) fn new(weather: Weather) -> Self {
        let (flocks, job, result, state, records) = Default::default();
        let hangar = Hangar {
            flocks,
            job,
            result,
            step: 0,
            state,
            publisher: None,
            airspace: None,
            formations: 0,
            looked_step: 0,
            weather,
            records,
        };
        Self { is_posted: AtomicBool::new(false), hangar: Mutex::new(hangar) }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Hangar> {
        self.hangar.lock().expect("the swarms' thread has panicked")
    }

    pub(super) fn post(&self) {
        self.is_posted.store(true, Release);
    }

    pub(crate) fn is_posted(&self) -> bool {
        self.is_posted.load(Acquire)
    }

    /// Does the job, if one is posted. Only one thread may call it.
    pub(crate) fn work(&self) {
        if self.is_posted() {
            self.lock().work();
            self.is_posted.store(false, Release);
        }
    }
}
