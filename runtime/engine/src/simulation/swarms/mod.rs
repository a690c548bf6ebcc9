//! The swarms' rate group, as the loop sees it.
//!
//! At the end of one frame the loop posts a job with all its inputs, and a fixed number of frames
//! later it adopts the result. So no result depends on who does the job or when, and a rerun does it
//! on the spot. If the result is late the engine says so in a message, which the journal then holds.

mod desk;
mod errand;
mod flock;
mod watch;

use std::sync::Arc;

pub(crate) use desk::{Desk, Wishes, Yield};
use desk::{Job, Prelude};
use flock::Brief;
pub(super) use flock::{Flock, Repertoire};
use ironbird_bus::{Annexed, SwarmPlan, SwarmPublisher};
use ironbird_flight::Weather;
use ironbird_flight::safety::{Airspace, Clearance};
use ironbird_flight::swarm::{RATE_HZ, STEP_S, Width};
use ironbird_world::message::DroneCrashed;
use ironbird_world::swarm::{Drone, SwarmInfo};

use super::Simulation;
use super::formations::{FlightLog, Helm, place_formations};
use super::outbox::Outbox;

/// After a late result, a job flies at most this many times its usual steps.
const CATCH_UP: u64 = 3;
/// With each result. More crashes than this wait for the next, so that they cannot fill the outbox.
const MAX_ANNOUNCED: usize = 100;

pub(crate) struct Swarms {
    pub(crate) desk: Arc<Desk>,
    /// Of each flock: the slot of its helm, and how many steerings follow that.
    helms: Vec<[usize; 2]>,
    /// Of each flock: how many of its crashes have been announced.
    announced: Vec<usize>,
    drones: usize,
    /// Frames from posting a job to adopting it.
    period: u32,
    /// What is left of those, while a job is out.
    left: Option<u32>,
    pub(super) is_late: bool,
    /// For the next job. While there is one, what the last job found is of another flight.
    prelude: Prelude,
    /// What that job is to restore.
    state: Vec<u8>,
    until_step: u64,
    /// The last result, and whether it came in this frame.
    adopted: Yield,
    is_news: bool,
}

impl Swarms {
    pub(super) fn new(weather: Weather, rate_hz: u32) -> Self {
        Self {
            desk: Arc::new(Desk::new(weather)),
            helms: Vec::new(),
            announced: Vec::new(),
            drones: 0,
            period: (rate_hz / RATE_HZ).max(1),
            left: None,
            is_late: false,
            prelude: Prelude::Nothing,
            state: Vec::new(),
            until_step: 0,
            adopted: Yield::default(),
            is_news: false,
        }
    }

    pub(super) fn add(&mut self, flock: Flock, slot: usize, steerings: usize) {
        let mut hangar = self.desk.lock();
        (self.drones, self.prelude) = (self.drones + flock.count(), Prelude::Restart);
        self.helms.push([slot, steerings]);
        self.announced.push(0);
        hangar.flocks.push((
            flock,
            Brief { helm: Helm::default(), steerings: Vec::with_capacity(steerings) },
        ));
        self.state = vec![0; hangar.with_state(|parts| parts.iter().map(|part| part.len()).sum())];
        hangar.state.clone_from(&self.state);
    }

    pub(super) fn count(&self) -> usize {
        self.helms.len()
    }

    pub(crate) fn drones(&self) -> usize {
        self.drones
    }

    pub(super) fn state_bytes(&self) -> usize {
        self.state.len()
    }

    pub(super) fn plan(&self) -> SwarmPlan {
        let sample_bytes = self.count() * size_of::<SwarmInfo>() + self.drones * size_of::<Drone>();
        SwarmPlan {
            swarms: self.count() as u32,
            drones: self.drones as u32,
            annexed_bytes: (sample_bytes + self.state.len()) as u64,
        }
    }

    pub(super) fn hash(&self) -> u64 {
        self.adopted.hash
    }

    /// Each flock's names, and all that it has flown. It waits for the swarms' thread.
    pub(super) fn logs(&self) -> Vec<(Vec<String>, FlightLog)> {
        let mut hangar = self.desk.lock();
        hangar.close_flights();
        hangar.flocks.iter().map(|(flock, _)| (flock.names(), flock.log.clone())).collect()
    }

    /// How the show lies to the ground, up to `until_s`.
    pub(super) fn clearance(&self, until_s: f64) -> Option<Clearance> {
        self.desk.lock().flocks.iter().find_map(|(flock, _)| flock.clearance(until_s))
    }

    /// The first `formations` of its groups are of entities.
    pub(super) fn watch_airspace(&mut self, airspace: Option<Airspace>, formations: usize) {
        let mut hangar = self.desk.lock();
        hangar.airspace = airspace;
        hangar.formations = formations;
    }

    /// Gives the airspace back, after a last look. `place` is for the formations.
    pub(super) fn take_airspace(&self, place: impl FnOnce(&mut Airspace, f64)) -> Option<Airspace> {
        let mut hangar = self.desk.lock();
        let time_s = hangar.step as f64 * STEP_S;
        place(hangar.airspace.as_mut()?, time_s);
        hangar.look_at_airspace();
        hangar.airspace.take()
    }

    pub(super) fn restart(&mut self) {
        self.prelude = Prelude::Restart;
    }

    /// Whether a snapshot's drones are of these swarms, and are not damaged.
    pub(super) fn admits(&self, digits: &str) -> bool {
        desk::is_sealed(digits, self.state.len())
    }

    /// The next job starts from drones that it [`Self::admits`].
    pub(super) fn restore(&mut self, digits: &str) {
        if hex::decode_to_slice(digits, &mut self.state).is_ok() {
            self.prelude = Prelude::Restore;
        }
    }

    /// Whether a snapshot of this frame would be whole.
    pub(crate) fn is_in_annex(&self) -> bool {
        self.is_news && self.adopted.state.is_some() && self.prelude == Prelude::Nothing
    }

    /// The result that was adopted in this frame.
    pub(crate) fn news(&self) -> Option<Yield> {
        self.is_news.then_some(self.adopted)
    }

    /// Whether the coming frame is to adopt a result, if it is there.
    pub(crate) fn is_due(&self) -> bool {
        self.left.is_some_and(|left| left <= 1)
    }

    pub(crate) fn is_late(&self) -> bool {
        self.is_late
    }

    pub(crate) fn publish_with(&mut self, publisher: Option<SwarmPublisher>) {
        self.desk.lock().publisher = publisher;
    }

    /// Annexes the drones as they were last adopted, unless that has been done. It waits for their thread.
    pub(crate) fn last_sample(&self) -> Option<Annexed> {
        let staged = self.adopted.staged.filter(|_| self.adopted.sample.is_none())?;
        self.desk.lock().publisher.as_mut().map(|publisher| publisher.annex_block(staged))
    }

    fn adopt(&mut self, values: &mut [f64], outbox: &mut Outbox) {
        self.desk.work();
        let hangar = self.desk.lock();
        let mut room = MAX_ANNOUNCED;
        for ((flock, _), announced) in hangar.flocks.iter().zip(&mut self.announced) {
            for crash in flock.log.crashes[*announced..].iter().take(room) {
                let (drone, time_s) = (crash.name, crash.time_s);
                outbox.send(&DroneCrashed {
                    drone,
                    time_s,
                    latitude_deg: crash.latitude_deg,
                    longitude_deg: crash.longitude_deg,
                });
                *announced += 1;
                room -= 1;
            }
        }
        for ((flock, _), &[slot, _]) in
            hangar.flocks.iter().zip(&self.helms).filter(|_| self.prelude == Prelude::Nothing)
        {
            flock.debrief(Helm::of_mut(values, slot), hangar.step);
        }
        (self.adopted, self.is_news, self.left, self.is_late) = (hangar.result, true, None, false);
    }

    /// The end of a frame.
    pub(super) fn tick(&mut self, values: &mut [f64], outbox: &mut Outbox) {
        (self.left, self.is_news) = (self.left.map(|left| left.saturating_sub(1)), false);
        if self.left == Some(0) && !self.is_late {
            self.adopt(values, outbox);
        }
    }
}

impl Simulation {
    /// Swarms are then stepped with instructions no wider than this, which changes no result.
    pub fn limit_vectors(&mut self, bits: u16) {
        if let Some(swarms) = &self.swarms {
            swarms
                .desk
                .lock()
                .flocks
                .iter_mut()
                .for_each(|own| own.0.swarm.width = Width::up_to(bits));
        }
    }

    /// `ahead` is whether it may step to the frame that will adopt it.
    fn post(&mut self, ahead: bool, wishes: impl FnOnce([u64; 2]) -> Wishes) -> bool {
        let (now_s, wind, is_idle) = (self.time_s(), self.wind(), self.is_idle());
        let Some(swarms) = self.swarms.as_mut().filter(|own| own.left.is_none()) else {
            return false;
        };
        let steps_in = |frames: u64| frames * u64::from(RATE_HZ) / u64::from(self.rate_hz);
        let until_step =
            steps_in(self.elapsed + if is_idle || !ahead { 0 } else { swarms.period.into() });
        let mut hangar = swarms.desk.lock();
        hangar.job = Job {
            prelude: std::mem::take(&mut swarms.prelude),
            until_step,
            most_steps: if ahead { CATCH_UP * steps_in(swarms.period.into()).max(1) } else { 0 },
            now_s,
            reset_s: self.board.values[super::TIME_S] - now_s,
            wind,
            wishes: wishes([std::mem::replace(&mut swarms.until_step, until_step), until_step]),
        };
        if hangar.job.prelude == Prelude::Restore {
            std::mem::swap(&mut hangar.state, &mut swarms.state);
        }
        for ((_, brief), &[slot, count]) in hangar.flocks.iter_mut().zip(&swarms.helms) {
            brief.helm = *Helm::of(&self.board.values, slot);
            brief.steerings.clear();
            brief.steerings.extend(
                Helm::steerings(&mut self.board.values, slot, count)
                    .iter()
                    .filter(|own| own.until_s > now_s - 1.0 && own.until_s > 0.0),
            );
        }
        if let Some(airspace) = &mut hangar.airspace {
            let ahead_s = until_step as f64 * STEP_S - now_s;
            place_formations(airspace, &self.groups, &self.entities, ahead_s);
        }
        drop(hangar);
        (swarms.left, swarms.is_news) = (Some(swarms.period), false);
        swarms.desk.post();
        true
    }

    /// Call it after each frame has been published. True if it has posted a job. `wishes` is told the
    /// steps that the last job and this one fly to.
    pub(crate) fn post_swarms(&mut self, wishes: impl FnOnce([u64; 2]) -> Wishes) -> bool {
        self.post(true, wishes)
    }

    /// Brings the swarms up to date on this thread, and leaves no job out. It flies no further.
    pub(crate) fn settle_swarms(&mut self, wishes: Wishes) {
        let adopt = |own: &mut Self| {
            own.swarms
                .iter_mut()
                .filter(|own| own.left.is_some())
                .for_each(|swarms| swarms.adopt(&mut own.board.values, &mut own.shared.outbox))
        };
        adopt(self);
        self.post(false, |_| wishes);
        adopt(self);
    }
}
