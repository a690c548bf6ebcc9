//! Follows a run from another thread: where each frame's time went, why deadlines were missed, what
//! clients have measured, and whether the loop has hung.

mod cause;
mod misses;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use cause::Cause;
use ironbird_bus::{Sample, monotonic_ns};
use ironbird_world::entity::EntityId;
use ironbird_world::stage::Stage;
pub use misses::{Excerpt, FrameFigures, Miss, Misses};

use crate::pacer::Tick;
use crate::stopwatch::{Beacon, Doing, FramePart};
use crate::trace::Traces;
use crate::{Series, Timing};

/// Those past this many are in their stage's figures alone.
const MOST_OUTPUTS: usize = 128;

/// What turns numbers into names.
struct Names<'a> {
    parts: &'a [String],
    entity: &'a mut dyn FnMut(EntityId) -> String,
}

impl Names<'_> {
    fn part(&self, FramePart(place): FramePart) -> &str {
        self.parts.get(usize::from(place)).map_or("the frame", String::as_str)
    }
}

/// What one channel, panel or socket has measured.
#[derive(Default)]
#[non_exhaustive]
pub struct Outlet {
    /// By stage.
    pub series: BTreeMap<Stage, Series>,
    /// When its last sample ended.
    pub last_ns: u64,
}

/// A frame that has not ended.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Hang {
    /// The part that it is in.
    pub part: String,
    /// The entity that the part is run for.
    pub entity: Option<String>,
    /// How long it has been seen there.
    pub seconds: f64,
}

/// The frame that the loop was last seen in.
struct Sighting {
    number: u64,
    doing: Doing,
    first_ns: u64,
    /// The time that the watcher has slept since. It leaves out a stop of the whole process.
    watched: Duration,
}

/// All that has been measured of a run.
pub struct Review {
    /// Of the loop and its clients together.
    pub timing: Timing,
    /// By the client's name.
    pub outlets: BTreeMap<String, Outlet>,
    /// With their causes.
    pub misses: Misses,
    /// The margin of the last frame.
    pub spin_us: f64,
    /// If the loop is in such a frame now.
    pub hang: Option<Hang>,
    pub(crate) rate_hz: u32,
    part_names: Vec<String>,
    parts: Vec<Option<Series>>,
    traces: Traces,
    beacon: Arc<Beacon>,
    sighting: Option<Sighting>,
    frame: u64,
}

impl Review {
    pub(crate) fn new(
        rate_hz: u32,
        part_names: Vec<String>,
        traces: Traces,
        beacon: Arc<Beacon>,
    ) -> Self {
        let (timing, outlets, misses) = Default::default();
        let parts = vec![None; part_names.len()];
        Self {
            timing,
            outlets,
            misses,
            spin_us: 0.0,
            hang: None,
            rate_hz,
            part_names,
            parts,
            traces,
            beacon,
            sighting: None,
            frame: 0,
        }
    }

    fn period_ns(&self) -> u64 {
        1_000_000_000 / u64::from(self.rate_hz)
    }

    /// Each part of the frame that has run, with what it took in each frame.
    pub fn parts(&self) -> impl Iterator<Item = (&str, &Series)> {
        self.part_names
            .iter()
            .zip(&self.parts)
            .filter_map(|(name, own)| Some((name.as_str(), own.as_ref()?)))
    }

    /// Takes in the frames since the last call. `also` is given the loop's other samples.
    pub fn follow(
        &mut self,
        entity: &mut dyn FnMut(EntityId) -> String,
        also: &mut dyn FnMut(Sample<'_>),
    ) {
        let period_ns = self.period_ns();
        let mut names = Names { parts: &self.part_names, entity };
        for _ in 0..self.traces.frames.slots() {
            let Ok(trace) = self.traces.frames.pop() else { break };
            self.timing.frames += 1;
            self.timing.missed += u64::from(trace.are_swarms_late);
            self.timing.record(Stage::Work, trace.work_ns());
            self.timing.record_deadline(trace.tick, trace.end_ns, period_ns);
            for (series, spent_ns) in
                self.parts.iter_mut().zip(trace.laps.spent_ns).filter(|own| own.1 > 0)
            {
                series.get_or_insert_default().record(spent_ns.into());
            }
            self.misses.follow(&trace, period_ns, &mut names);
            (self.spin_us, self.frame) = (trace.spin_ns as f64 / 1e3, trace.frame);
        }
        for _ in 0..self.traces.samples.slots() {
            let Ok((stage, began_ns, duration_ns)) = self.traces.samples.pop() else { break };
            self.timing.record(stage, duration_ns);
            also(Sample::new("loop", stage, began_ns, duration_ns));
        }
    }

    /// Takes in what a client has measured.
    pub fn record(&mut self, Sample { client, stage, began_ns, duration_ns, .. }: Sample<'_>) {
        self.timing.record(stage, duration_ns);
        if !self.outlets.contains_key(client) && self.outlets.len() < MOST_OUTPUTS {
            self.outlets.insert(client.into(), Outlet::default());
        }
        if let Some(outlet) = self.outlets.get_mut(client) {
            outlet.series.entry(stage).or_default().record(duration_ns);
            outlet.last_ns = outlet.last_ns.max(began_ns.saturating_add(duration_ns));
        }
    }

    /// The watchdog. Call it each time that it has `slept`; a frame seen for `patience` is a [`Hang`].
    pub fn watch(
        &mut self,
        slept: Duration,
        patience: Duration,
        entity: impl FnOnce(EntityId) -> String,
    ) {
        let before = self.sighting.take();
        self.sighting = self.beacon.look().map(|(number, doing)| match before {
            Some(own) if own.number == number => {
                Sighting { doing, watched: own.watched + slept, ..own }
            }
            _ => Sighting { number, doing, first_ns: monotonic_ns(), watched: Duration::ZERO },
        });
        self.hang = self.sighting.as_ref().filter(|own| own.watched >= patience).map(|own| Hang {
            part: self.part_names.get(usize::from(own.doing.0.0)).cloned().unwrap_or_default(),
            entity: cause::entity_of(Some(own.doing)).map(entity),
            seconds: (monotonic_ns() - own.first_ns) as f64 / 1e9,
        });
    }

    /// The run has ended, and this is what the loop itself has measured.
    pub fn close(&mut self, loops: &Timing) {
        self.timing.correct(loops);
        self.hang = None;
        let unheard = self.timing.missed.saturating_sub(self.misses.by_cause.values().sum());
        if unheard > 0 {
            self.misses.by_cause.insert(Cause::Unknown, unheard);
        }
    }

    /// The run has been given up in a [`Hang`], which is charged with every deadline since it was seen.
    pub fn abandon(&mut self) {
        let (Some(Sighting { doing, first_ns, .. }), Some(hang)) =
            (self.sighting.take(), &self.hang)
        else {
            return;
        };
        let (period_ns, now_ns) = (self.period_ns(), monotonic_ns());
        let tick = Tick {
            deadline_ns: first_ns,
            start_ns: first_ns,
            skipped: (now_ns - first_ns) / period_ns,
            ..Tick::default()
        };
        self.timing.frames += 1;
        self.timing.record(Stage::Work, now_ns - first_ns);
        self.timing.record_deadline(tick, now_ns, period_ns);
        let mut names = Names {
            parts: &self.part_names,
            entity: &mut |_| hang.entity.clone().unwrap_or_default(),
        };
        let when = (self.frame + 1, [first_ns, now_ns]);
        self.misses.charge(
            (Cause::RanLong, Some(doing)),
            tick.missed(now_ns, period_ns),
            when,
            &mut names,
        );
    }
}
