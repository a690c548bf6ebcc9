//! The table of remote entities. It puts each entity's updates in order, and keeps the newest for
//! the loop. Time is a parameter.
//!
//! A `Source` is whatever tells one sender from another, such as the address of its socket.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use ironbird_world::remote::{Address, ArticulatedReport, GEAR, PartRates, Report};

use super::counts::IgnoreReason;
use super::delay::{DelayEstimator, MAX_DELAY_S};
use super::settings::Settings;
use super::state::{AIR_PLATFORM, EntityUpdate};
use super::timestamp::Timestamp;

/// A timestamp further back than this is from a clock that has started again.
const REORDER_WINDOW_S: f64 = 10.0;
/// An entity that is slower than this along every axis is at rest.
const MAX_RESTING_SPEED_MPS: f32 = 0.01;
/// An entity that has left is remembered for this long, so that a late update does not bring it
/// back.
const DEPARTED_TIMEOUT_S: f32 = 2.0;
/// An entity that is kept alive is sent to the loop again after this share of its lifetime.
const RENEWAL_SHARE: f64 = 1.0 / 3.0;
/// The table has room for this many entities that have just left, beyond its capacity.
const MAX_DEPARTED: usize = 50_000;

pub(crate) struct RemoteEntity<Source> {
    /// The newest report. Its `age_s` is as of `received_ns`.
    pub(crate) report: Report,
    part_rates: PartRates,
    received_ns: u64,
    /// The entity's lifetime runs from this time.
    confirmed_ns: u64,
    pub(crate) source: Source,
    /// The source before this one. A sender that has restarted never comes back, but a rival does.
    pub(crate) other_source: Option<Source>,
    /// Two sources have taken turns at sending this entity.
    is_contested: bool,
    timestamp: Timestamp,
    delay: DelayEstimator,
    /// The loop has not been sent the newest report.
    is_pending: bool,
}

fn has_left(report: &Report) -> bool {
    report.appearance & Report::DEACTIVATED != 0
}

fn is_at_rest(report: &Report) -> bool {
    report.is_frozen()
        || report.velocity_mps.iter().all(|speed| speed.abs() < MAX_RESTING_SPEED_MPS)
}

impl<Source: Copy + PartialEq> RemoteEntity<Source> {
    /// The time since the entity's newest update arrived.
    pub(crate) fn silence_s(&self, now_ns: u64) -> f64 {
        now_ns.saturating_sub(self.received_ns) as f64 / 1e9
    }

    fn has_timed_out(&self, now_ns: u64) -> bool {
        let timeout_s =
            if has_left(&self.report) { DEPARTED_TIMEOUT_S } else { self.report.lifetime_s };
        self.unconfirmed_s(now_ns) >= f64::from(timeout_s)
    }

    fn unconfirmed_s(&self, now_ns: u64) -> f64 {
        now_ns.saturating_sub(self.confirmed_ns) as f64 / 1e9
    }

    /// While two senders use one address, the first keeps it. The second is taken for a restart of
    /// the first, until the first is received again.
    fn check_source(&mut self, source: Source) -> Result<(), IgnoreReason> {
        if self.other_source != Some(source) {
            return Ok(());
        }
        if !self.is_contested {
            self.is_contested = true;
            self.other_source = Some(self.source);
            self.source = source;
        }
        Err(IgnoreReason::IdClash)
    }

    /// Refuses an update that is the newest one again, or an older one.
    fn check_order(
        &self,
        timestamp: Timestamp,
        report: &Report,
        now_ns: u64,
    ) -> Result<(), IgnoreReason> {
        let silence_s = self.silence_s(now_ns);
        if timestamp == self.timestamp && *report == (Report { age_s: 0.0, ..self.report }) {
            // Some senders never advance their timestamps, so this may yet be a heartbeat.
            let is_heartbeat = silence_s > MAX_DELAY_S && !has_left(&self.report);
            return if is_heartbeat { Ok(()) } else { Err(IgnoreReason::Repeated) };
        }
        // Timestamps that are not times may start again at any moment, and with a small step back.
        let timeout_s =
            if self.delay.distrusts_timestamps() { MAX_DELAY_S } else { REORDER_WINDOW_S };
        let is_older = (-REORDER_WINDOW_S..0.0).contains(&timestamp.seconds_since(self.timestamp));
        if is_older && silence_s < timeout_s {
            return Err(IgnoreReason::OutOfOrder);
        }
        Ok(())
    }

    /// Fills in what a partial update leaves out, with the parts moved on to the present.
    fn complete(&self, partial: &Report, now_ns: u64) -> ArticulatedReport {
        let age_s = f64::from(self.report.age_s) + self.silence_s(now_ns);
        let parts = ArticulatedReport::new(self.report, self.part_rates).parts_at(age_s);
        let report = Report {
            position_ecef_m: partial.position_ecef_m,
            velocity_mps: partial.velocity_mps,
            angles_rad: partial.angles_rad,
            appearance: partial.appearance,
            parts: parts.map(|value| value as f32),
            ..self.report
        };
        ArticulatedReport::new(report, self.part_rates)
    }
}

/// Makes the whole report that an update stands for, with an age of 0.
fn merge<Source: Copy + PartialEq>(
    settings: &Settings,
    update: &EntityUpdate,
    previous: Option<&RemoteEntity<Source>>,
    now_ns: u64,
) -> Result<ArticulatedReport, IgnoreReason> {
    let mut merged = if update.is_partial {
        previous.ok_or(IgnoreReason::NoEntity)?.complete(&update.report, now_ns)
    } else {
        let mut report = update.report;
        // An aircraft that sends no part for its gear still says in its appearance where that is.
        if report.dis_type.starts_with(&AIR_PLATFORM) {
            report.parts[GEAR] = (report.appearance & Report::GEAR_DOWN != 0).into();
        }
        ArticulatedReport::new(report, PartRates::default())
    };
    let report = &mut merged.report;
    for (part, rate) in merged.part_rates.iter_mut().enumerate() {
        if let Some(value) = update.parts.values[part] {
            report.parts[part] = value;
            *rate = 0.0;
        }
        if let Some(new_rate) = update.parts.rates[part] {
            *rate = new_rate;
        }
    }
    report.age_s = 0.0;
    report.lifetime_s = if is_at_rest(report) {
        settings.timeout_at_rest_s(update.has_slow_heartbeat)
    } else {
        settings.timeout_s
    };
    report.smoothing_s = settings.smoothing_s;
    Ok(merged)
}

/// The delay of an update by the synchronised clocks, if they can be used and give a plausible one.
fn absolute_delay_s(settings: &Settings, timestamp: Timestamp, now_ns: u64) -> Option<f64> {
    if !settings.absolute_time || !timestamp.is_absolute() {
        return None;
    }
    let delay_s = Timestamp::absolute(now_ns).seconds_since(timestamp);
    (delay_s.abs() <= MAX_DELAY_S).then_some(delay_s.max(0.0))
}

pub(crate) struct RemoteTable<Source> {
    settings: Arc<Settings>,
    entities: HashMap<Address, RemoteEntity<Source>>,
    /// The entities whose newest reports the loop has not been sent, in order of arrival.
    pending: VecDeque<Address>,
    /// The pending entities for which the loop had no room.
    waiting_for_room: VecDeque<Address>,
    /// Some entity has had a part with a rate.
    pub(super) has_moving_parts: bool,
    capacity: usize,
    /// How many of the entities have not left.
    present_count: usize,
}

impl<Source: Copy + PartialEq> RemoteTable<Source> {
    pub(super) fn new(settings: Arc<Settings>, capacity: usize) -> Self {
        Self {
            settings,
            entities: HashMap::new(),
            pending: VecDeque::new(),
            waiting_for_room: VecDeque::new(),
            has_moving_parts: false,
            capacity,
            present_count: 0,
        }
    }

    /// Finds an entity, which may be one that has just left.
    pub(crate) fn get(&self, address: Address) -> Option<&RemoteEntity<Source>> {
        self.entities.get(&address)
    }

    /// The entities that have not left, in no particular order.
    pub(crate) fn present(&self) -> impl Iterator<Item = &RemoteEntity<Source>> {
        self.entities.values().filter(|entity| !has_left(&entity.report))
    }

    /// Makes an update its entity's newest, or says why it is ignored.
    pub(crate) fn receive(
        &mut self,
        update: &EntityUpdate,
        mut source: Source,
        now_ns: u64,
    ) -> Result<(), IgnoreReason> {
        let address = update.report.address;
        let timestamp = update.timestamp;
        let is_full = self.present_count >= self.capacity
            || self.entities.len() >= self.capacity + MAX_DEPARTED;
        let mut previous = self.entities.get_mut(&address);
        if let Some(previous) = &mut previous {
            // Partial updates may come from a socket of their own.
            if update.is_partial {
                source = previous.source;
            }
            previous.check_source(source)?;
        }
        let previous = previous.as_deref();
        let merged = merge(&self.settings, update, previous, now_ns)?;

        let mut entity = RemoteEntity {
            report: merged.report,
            part_rates: merged.part_rates,
            received_ns: now_ns,
            confirmed_ns: now_ns,
            source,
            other_source: None,
            is_contested: false,
            timestamp,
            delay: DelayEstimator::default(),
            is_pending: true,
        };
        let mut delay_s = 0.0;
        if let Some(previous) = previous {
            previous.check_order(timestamp, &merged.report, now_ns)?;
            entity.delay = previous.delay;
            delay_s = entity.delay.measure_delay_s(
                previous.silence_s(now_ns),
                timestamp.seconds_since(previous.timestamp),
            );
            if previous.source == source {
                entity.other_source = previous.other_source;
                entity.is_contested = previous.is_contested;
            } else {
                entity.other_source = Some(previous.source);
            }
        }
        entity.report.age_s =
            absolute_delay_s(&self.settings, timestamp, now_ns).unwrap_or(delay_s) as f32;

        let was_present = previous.is_some_and(|previous| !has_left(&previous.report));
        let is_present = !has_left(&entity.report);
        match (was_present, is_present) {
            (false, false) if previous.is_some() => return Err(IgnoreReason::Repeated),
            (false, false) => return Err(IgnoreReason::NoEntity),
            (false, true) if is_full => return Err(IgnoreReason::OverCap),
            (false, true) => self.present_count += 1,
            (true, false) => self.present_count -= 1,
            (true, true) => {}
        }
        if !previous.is_some_and(|previous| previous.is_pending) {
            self.pending.push_back(address);
        }
        self.has_moving_parts |= merged.has_moving_parts();
        self.entities.insert(address, entity);
        Ok(())
    }

    /// The entity that has this address, if it has not left and was last sent by `source`.
    fn present_from(&self, address: Address, source: Source) -> Option<&RemoteEntity<Source>> {
        self.get(address).filter(|entity| entity.source == source && !has_left(&entity.report))
    }

    /// Changes an entity that is there, without touching the time of its motion.
    fn change(
        &mut self,
        address: Address,
        now_ns: u64,
        change: impl FnOnce(&mut RemoteEntity<Source>),
    ) {
        if let Some(entity) = self.entities.get_mut(&address) {
            entity.confirmed_ns = now_ns;
            change(entity);
        }
        self.resend(address);
    }

    /// Takes all of an update except its motion. The update's parts must be as of now.
    pub(crate) fn amend(
        &mut self,
        update: &EntityUpdate,
        source: Source,
        now_ns: u64,
    ) -> Result<(), IgnoreReason> {
        let address = update.report.address;
        let entity = self.present_from(address, source).ok_or(IgnoreReason::NoEntity)?;
        let old = entity.report;
        // The loop moves the parts on from the time of the motion.
        let age_s = f64::from(old.age_s) + entity.silence_s(now_ns);
        let update = EntityUpdate { parts: update.parts.after(-age_s), ..update.clone() };
        let new = merge::<Source>(&self.settings, &update, None, now_ns)?;
        self.has_moving_parts |= new.has_moving_parts();
        self.change(address, now_ns, |entity| {
            let Report { parts, appearance, dis_type, marking, force, .. } = new.report;
            entity.report = Report { parts, appearance, dis_type, marking, force, ..old };
            entity.part_rates = new.part_rates;
        });
        Ok(())
    }

    /// Keeps an entity from timing out, for a protocol in which silence means that nothing has
    /// changed. Call it a few times a second. Returns false if the table lacks the entity.
    pub(crate) fn keep_alive(&mut self, address: Address, source: Source, now_ns: u64) -> bool {
        let Some(entity) = self.present_from(address, source) else { return false };
        if entity.unconfirmed_s(now_ns) > f64::from(entity.report.lifetime_s) * RENEWAL_SHARE {
            self.change(address, now_ns, |_| {});
        }
        true
    }

    /// Takes an entity out of the exercise, unless another source has taken it over.
    pub(crate) fn remove(&mut self, address: Address, source: Source, now_ns: u64) {
        if self.present_from(address, source).is_some() {
            self.present_count -= 1;
            self.change(address, now_ns, |entity| entity.report.appearance |= Report::DEACTIVATED);
        }
    }

    pub(crate) fn has_room(&self) -> bool {
        self.present_count < self.capacity
    }

    /// Forgets the entities that have timed out, as the loop does. Returns how many of them were
    /// still waiting for room in the loop.
    pub(crate) fn remove_timed_out(&mut self, now_ns: u64) -> usize {
        self.entities.retain(|_, entity| !entity.has_timed_out(now_ns));
        self.present_count = self.present().count();
        self.pending.retain(|address| self.entities.contains_key(address));
        let waiting_before = self.waiting_for_room.len();
        self.waiting_for_room.retain(|address| self.entities.contains_key(address));
        waiting_before - self.waiting_for_room.len()
    }

    pub(super) fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Makes up to `count` of the entities that wait for room pending again.
    pub(super) fn retry_waiting(&mut self, count: usize) {
        let count = count.min(self.waiting_for_room.len());
        self.pending.extend(self.waiting_for_room.drain(..count));
    }

    /// Makes an entity pending again, because the loop has refused its report.
    pub(super) fn resend(&mut self, address: Address) {
        if let Some(entity) = self.entities.get_mut(&address)
            && !entity.is_pending
        {
            entity.is_pending = true;
            self.pending.push_back(address);
        }
    }

    /// Takes the next report that the loop has not been sent, with its age as of `now_ns`. An
    /// entity that `admit` refuses is skipped, and waits for room.
    pub(crate) fn next_pending(
        &mut self,
        now_ns: u64,
        mut admit: impl FnMut(Address) -> bool,
    ) -> Option<ArticulatedReport> {
        loop {
            let address = self.pending.pop_front()?;
            let entity = self.entities.get_mut(&address)?;
            if !has_left(&entity.report) && !admit(address) {
                self.waiting_for_room.push_back(address);
                continue;
            }
            entity.is_pending = false;
            let age_s = entity.report.age_s + entity.silence_s(now_ns) as f32;
            let report = Report { age_s: age_s.min(Report::MAX_AGE_S), ..entity.report };
            return Some(ArticulatedReport::new(report, entity.part_rates));
        }
    }
}
