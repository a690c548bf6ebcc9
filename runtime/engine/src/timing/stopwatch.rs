//! Times the parts of a frame, and shows the watchdog which of them is running.
//!
//! Nothing that the stopwatch reads goes back into the simulation.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_bus::monotonic_ns;
use ironbird_world::entity::EntityId;

const MAX_PARTS: usize = 48;

/// A part of the frame that is timed by itself: one of the loop's jobs, or a type of component.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct FramePart(u8);

impl FramePart {
    pub(crate) const MESSAGES: Self = Self(0);
    pub(crate) const EVENTS: Self = Self(1);
    pub(crate) const FORMATIONS: Self = Self(2);
    pub(crate) const DYNAMICS: Self = Self(3);
    pub(crate) const REMOTES: Self = Self(4);
    pub(crate) const PUBLISH: Self = Self(5);
    pub(crate) const SIGNAL: Self = Self(6);
    /// The work between two frames, which is part of neither.
    pub(crate) const BACKGROUND: Self = Self(7);
    /// The names of the loop's jobs above, in order.
    const LOOP_JOBS: [&str; 8] = [
        "messages",
        "events",
        "formations",
        "dynamics",
        "remotes",
        "publish",
        "signal",
        "background",
    ];

    /// The part for the type of component at this index in the registry. The types for which there
    /// is no room share the last part.
    pub(crate) fn of_component(registry_index: usize) -> Self {
        Self((Self::LOOP_JOBS.len() + registry_index).min(MAX_PARTS - 1) as u8)
    }

    /// The part's index among [`Self::names`].
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    /// The name of every part, given the names of the registry's components.
    pub(crate) fn names<'a>(components: impl Iterator<Item = &'a str>) -> Vec<String> {
        let loop_jobs = Self::LOOP_JOBS.iter().map(|name| format!("loop.{name}"));
        let components = components.map(|name| format!("component.{name}"));
        let mut names: Vec<_> = loop_jobs.chain(components).collect();
        if names.len() > MAX_PARTS {
            names.truncate(MAX_PARTS - 1);
            names.push("component.others".into());
        }
        names
    }
}

/// What the loop is doing: a part of the frame, and the entity that the part is run for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Activity {
    pub(crate) part: FramePart,
    /// This is [`EntityId::SIM`] for work on the simulation as a whole.
    pub(crate) entity: EntityId,
}

impl Activity {
    /// The entity, unless the work is on the simulation as a whole.
    pub(crate) fn single_entity(self) -> Option<EntityId> {
        if self.entity == EntityId::SIM { None } else { Some(self.entity) }
    }

    fn to_bits(self) -> u64 {
        u64::from(self.part.0) << 32 | u64::from(self.entity.0)
    }

    fn from_bits(bits: u64) -> Self {
        Self { part: FramePart((bits >> 32) as u8), entity: EntityId(bits as u32) }
    }
}

/// What the watchdog's thread can see of the loop.
#[derive(Default)]
pub(crate) struct LoopProgress {
    /// Counts the starts and the ends of frames, so it is odd within a frame.
    edges: AtomicU64,
    activity: AtomicU64,
}

/// A frame that has started and has not ended.
pub(crate) struct FrameInProgress {
    /// A number that no other frame has.
    pub(crate) id: u64,
    pub(crate) activity: Activity,
}

impl LoopProgress {
    /// The frame that the loop is in, unless it is between two.
    pub(crate) fn frame_in_progress(&self) -> Option<FrameInProgress> {
        let edges = self.edges.load(Relaxed);
        let activity = Activity::from_bits(self.activity.load(Relaxed));
        if edges % 2 == 1 { Some(FrameInProgress { id: edges, activity }) } else { None }
    }

    /// Only the loop writes the count, so it needs no atomic addition.
    fn count_edge(&self) {
        self.edges.store(self.edges.load(Relaxed) + 1, Relaxed);
    }
}

/// Where one frame's time went. A lap is an unbroken stretch of one activity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Laps {
    /// The total for each part, by [`FramePart::index`].
    pub(crate) spent_ns: [u32; MAX_PARTS],
    longest_ns: u32,
    longest_activity: Activity,
}

impl Default for Laps {
    fn default() -> Self {
        Self { spent_ns: [0; _], longest_ns: 0, longest_activity: Activity::default() }
    }
}

impl Laps {
    pub(crate) fn add(&mut self, activity: Activity, lap_ns: u64) {
        let lap_ns = lap_ns.min(u32::MAX.into()) as u32;
        let spent_ns = &mut self.spent_ns[activity.part.index()];
        *spent_ns = spent_ns.saturating_add(lap_ns);
        if lap_ns > self.longest_ns {
            self.longest_ns = lap_ns;
            self.longest_activity = activity;
        }
    }

    /// The part that took longest. It names an entity if one lap was half of the part's time.
    pub(crate) fn slowest(&self) -> Activity {
        let index = (0..MAX_PARTS).max_by_key(|&index| self.spent_ns[index]).unwrap_or(0);
        let part = FramePart(index as u8);
        if self.longest_activity.part == part && self.longest_ns >= self.spent_ns[index] / 2 {
            self.longest_activity
        } else {
            Activity { part, entity: EntityId::SIM }
        }
    }
}

#[derive(Default)]
pub(crate) struct Stopwatch {
    progress: Arc<LoopProgress>,
    laps: Laps,
    activity: Activity,
    /// When the present lap began, if this frame is being timed.
    lap_start_ns: Option<u64>,
}

impl Stopwatch {
    pub(crate) fn progress(&self) -> Arc<LoopProgress> {
        self.progress.clone()
    }

    pub(crate) fn laps(&self) -> Laps {
        self.laps
    }

    /// Starts a frame. With no `now_ns`, the watchdog sees the frame but its parts are not timed.
    pub(crate) fn start(&mut self, now_ns: Option<u64>) {
        self.enter(FramePart::MESSAGES);
        self.laps = Laps::default();
        self.lap_start_ns = now_ns;
        self.progress.count_edge();
    }

    pub(crate) fn stop(&mut self, now_ns: u64) {
        if let Some(lap_start_ns) = self.lap_start_ns.take() {
            self.laps.add(self.activity, now_ns - lap_start_ns);
        }
        self.progress.count_edge();
    }

    pub(crate) fn activity(&self) -> Activity {
        self.activity
    }

    /// Charges the time from now on to `part`, for the simulation as a whole.
    pub(crate) fn enter(&mut self, part: FramePart) {
        self.switch_to(Activity { part, entity: EntityId::SIM });
    }

    /// Charges the time from now on to `activity`.
    pub(crate) fn switch_to(&mut self, activity: Activity) {
        if activity == self.activity {
            return;
        }
        if let Some(lap_start_ns) = &mut self.lap_start_ns {
            let now_ns = monotonic_ns();
            self.laps.add(self.activity, now_ns - *lap_start_ns);
            *lap_start_ns = now_ns;
        }
        self.activity = activity;
        self.progress.activity.store(activity.to_bits(), Relaxed);
    }
}
