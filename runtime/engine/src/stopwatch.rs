//! Times the parts of a frame, and shows another thread which of them is running.
//!
//! Nothing that it reads goes back into the simulation.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_bus::monotonic_ns;
use ironbird_world::entity::EntityId;

pub(crate) const MOST_PARTS: usize = 48;

/// One of the loop's own jobs, or a type of component.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct FramePart(pub(crate) u8);

impl FramePart {
    pub(crate) const MESSAGES: Self = Self(0);
    pub(crate) const EVENTS: Self = Self(1);
    pub(crate) const FORMATIONS: Self = Self(2);
    pub(crate) const DYNAMICS: Self = Self(3);
    pub(crate) const REMOTES: Self = Self(4);
    pub(crate) const PUBLISH: Self = Self(5);
    pub(crate) const SIGNAL: Self = Self(6);
    const OWN: [&str; 7] =
        ["messages", "events", "formations", "dynamics", "remotes", "publish", "signal"];

    /// For the type at this place in the registry. Those that find no room share the last.
    pub(crate) fn of_component(place: usize) -> Self {
        Self((Self::OWN.len() + place).min(MOST_PARTS - 1) as u8)
    }

    /// Of every part, in order.
    pub(crate) fn names<'a>(components: impl Iterator<Item = &'a str>) -> Vec<String> {
        let own = Self::OWN.iter().map(|name| format!("loop.{name}"));
        let mut names: Vec<_> =
            own.chain(components.map(|name| format!("component.{name}"))).collect();
        if names.len() > MOST_PARTS {
            names.truncate(MOST_PARTS - 1);
            names.push("component.others".into());
        }
        names
    }
}

/// A part, and the entity that it is run for.
pub(crate) type Doing = (FramePart, EntityId);

/// What the watchdog can see of the loop.
#[derive(Default)]
pub(crate) struct Beacon {
    /// Counts the starts and ends of frames, so it is odd within one.
    edges: AtomicU64,
    doing: AtomicU64,
}

impl Beacon {
    /// Within a frame: a number that no other frame has, and what it is doing.
    pub(crate) fn look(&self) -> Option<(u64, Doing)> {
        let (edges, doing) = (self.edges.load(Relaxed), self.doing.load(Relaxed));
        (edges % 2 == 1)
            .then_some((edges, (FramePart((doing >> 32) as u8), EntityId(doing as u32))))
    }

    fn pass_edge(&self) {
        self.edges.store(self.edges.load(Relaxed) + 1, Relaxed);
    }
}

/// Where one frame's time went.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Laps {
    pub(crate) spent_ns: [u32; MOST_PARTS],
    /// The longest unbroken stretch.
    longest: (u32, Doing),
}

impl Default for Laps {
    fn default() -> Self {
        Self { spent_ns: [0; _], longest: Default::default() }
    }
}

impl Laps {
    pub(crate) fn add(&mut self, doing: Doing, lap_ns: u64) {
        let (spent_ns, lap_ns) =
            (&mut self.spent_ns[usize::from(doing.0.0)], lap_ns.min(u32::MAX.into()) as u32);
        *spent_ns = spent_ns.saturating_add(lap_ns);
        if lap_ns > self.longest.0 {
            self.longest = (lap_ns, doing);
        }
    }

    /// The part that took most, with the entity if one stretch was half of that.
    pub(crate) fn culprit(&self) -> Doing {
        let (part, &spent_ns) =
            (0..).zip(&self.spent_ns).max_by_key(|own| own.1).unwrap_or((0, &0));
        match self.longest {
            (lap_ns, doing) if doing.0.0 == part && lap_ns >= spent_ns / 2 => doing,
            _ => (FramePart(part), EntityId::SIM),
        }
    }
}

#[derive(Default)]
pub(crate) struct Stopwatch {
    pub(crate) beacon: Arc<Beacon>,
    pub(crate) laps: Laps,
    doing: Doing,
    /// When that began, if the clock is being read.
    since_ns: Option<u64>,
}

impl Stopwatch {
    /// With no time, the frame is watched and not timed.
    pub(crate) fn start(&mut self, now_ns: Option<u64>) {
        self.enter(FramePart::MESSAGES);
        (self.laps, self.since_ns) = (Laps::default(), now_ns);
        self.beacon.pass_edge();
    }

    pub(crate) fn stop(&mut self, now_ns: u64) {
        if let Some(since_ns) = self.since_ns.take() {
            self.laps.add(self.doing, now_ns - since_ns);
        }
        self.beacon.pass_edge();
    }

    pub(crate) fn doing(&self) -> Doing {
        self.doing
    }

    pub(crate) fn enter(&mut self, part: FramePart) {
        self.switch((part, EntityId::SIM));
    }

    /// The time from now on is charged to `doing`.
    pub(crate) fn switch(&mut self, doing: Doing) {
        if doing == self.doing {
            return;
        }
        if let Some(since_ns) = &mut self.since_ns {
            let now_ns = monotonic_ns();
            self.laps.add(self.doing, now_ns - std::mem::replace(since_ns, now_ns));
        }
        self.doing = doing;
        self.beacon.doing.store(u64::from(doing.0.0) << 32 | u64::from(doing.1.0), Relaxed);
    }
}
