//! Other simulators' entities. They follow the run's own in each frame.
//!
//! A frame's work on them is bounded, however many there are. It moves those that have just been
//! heard, those that are nearest, and a slice of the rest in turn; and it copies into a frame block
//! only what has changed since that block was last written. With thousands the time goes in cache
//! misses, so what is gone through often is in small arrays of its own.

use std::collections::HashMap;

use glam::DVec3;
use ironbird_bus::FrameWriter;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::{
    EntityChanged, EntityDiscovered, EntityRemoved, Outcome, RemoteArticulatedReports,
    RemoteReports,
};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{Address, ArticulatedReport, Report};

use super::remote::{Remote, Track, VALUES};
use super::{Digest, Shared, Simulation};

const SLICE: usize = 96;
/// Near is to the run's first entity. The reach shrinks and grows until about this many are within it.
const NEAR: usize = 16;
pub(super) const REACH_M: [f64; 2] = [50.0, 20_000.0];
const REACH_GAIN: f64 = 1.002;
const MOST_REMOVALS: usize = 16;
/// Rows whose stamps are compared at once.
const RUN: usize = 32;

/// A row is an entity's rank in a frame, and moves up when another leaves. Its place stays.
#[derive(Clone, Copy)]
struct Row {
    id: EntityId,
    place: u16,
    is_gone: bool,
}

/// The parts of a frame that are copied apart.
#[derive(Clone, Copy)]
enum Part {
    Record,
    Values,
    Motion,
}

#[derive(Default)]
pub(super) struct Remotes {
    /// It goes on while the run is frozen, as the exercise does.
    pub(super) frame: u64,
    pub(super) last_id: u32,
    /// The row at which the next slice starts.
    pub(super) next: usize,
    pub(super) reach_m: f64,
    step_s: f64,
    schema: u32,
    /// In rising order of id.
    rows: Vec<Row>,
    /// For each [`Part`] and row, the low bits of how many frames had been written when it changed.
    stamps: [Vec<u16>; 3],
    /// By place.
    remotes: Vec<Remote>,
    motions: Vec<Kinematics>,
    rows_by_place: Vec<u16>,
    /// Places, in no order.
    near: Vec<u16>,
    free: Vec<u16>,
    /// It is never gone through, so its order reaches nothing.
    places: HashMap<Address, u16>,
    digest: Digest,
    writes: u64,
    /// Where their records and values start in a frame, and since which write.
    start: ([usize; 2], u64),
}

impl Remotes {
    pub(super) fn new(most: usize, schema: u32, step_s: f64) -> Self {
        Self {
            last_id: EntityId::FIRST_REMOTE.0 - 1,
            reach_m: REACH_M[1],
            step_s,
            schema,
            rows: Vec::with_capacity(most),
            stamps: [(); 3].map(|()| vec![0; most]),
            remotes: vec![Remote::default(); most],
            motions: vec![Kinematics::default(); most],
            rows_by_place: vec![0; most],
            near: Vec::with_capacity(2 * NEAR),
            free: (0..most as u16).rev().collect(),
            // A table that is at most half full makes room in place, and so never allocates.
            places: HashMap::with_capacity(2 * most + 2),
            ..Self::default()
        }
    }

    pub(super) fn most(&self) -> usize {
        self.remotes.len()
    }

    /// Room for a second of reports at 5 Hz each; in a recorded run, also for ten samples of them all.
    pub(super) fn journal_bytes(&self, is_recorded: bool) -> u64 {
        let samples = if is_recorded { 10 * (size_of::<EntityState>() + VALUES * 8) } else { 0 };
        (self.most() * (5 * size_of::<Report>() + samples)) as u64
    }

    pub(super) fn count(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn record(&self, id: EntityId) -> Option<EntityState> {
        let place =
            usize::from(self.rows[self.rows.binary_search_by_key(&id, |row| row.id).ok()?].place);
        let mut record = self.remotes[place].record;
        self.motions[place].put_in(&mut record);
        Some(record)
    }

    /// Each one's id, whether it is near, its track, and its motion as last shown.
    pub(super) fn tracks(&self) -> impl Iterator<Item = (EntityId, bool, &Track, &Kinematics)> {
        self.rows.iter().map(|&Row { id, place, .. }| {
            (
                id,
                self.near.contains(&place),
                &self.remotes[usize::from(place)].track,
                &self.motions[usize::from(place)],
            )
        })
    }

    fn mark(&mut self, row: usize, part: Part) {
        self.stamps[part as usize][row] = self.writes as u16;
    }

    fn show(&mut self, row: usize, motion: Kinematics) {
        let (id, place) = (self.rows[row].id, usize::from(self.rows[row].place));
        self.digest = self.digest + self.remotes[place].show(id, &motion);
        self.motions[place] = motion;
        self.mark(row, Part::Motion);
    }

    fn set_near(&mut self, place: u16, is_near: bool) {
        match self.near.iter().position(|&own| own == place) {
            Some(index) if !is_near => _ = self.near.swap_remove(index),
            None if is_near && self.near.len() < 2 * NEAR => self.near.push(place),
            _ => {}
        }
    }

    /// Adds one with an id above all the others. False if there is no room, or it is there already.
    pub(super) fn add(
        &mut self,
        id: EntityId,
        is_near: bool,
        track: Track,
        motion: Kinematics,
    ) -> bool {
        let (row, address) = (self.rows.len(), track.report.address);
        let is_new =
            self.rows.last().is_none_or(|last| last.id < id) && !self.places.contains_key(&address);
        let Some(place) = self.free.pop_if(|_| is_new) else { return false };
        self.remotes[usize::from(place)] = Remote::new(id, self.schema, track, self.step_s);
        self.rows_by_place[usize::from(place)] = row as u16;
        self.places.insert(address, place);
        self.rows.push(Row { id, place, is_gone: false });
        self.set_near(place, is_near);
        [Part::Record, Part::Values].into_iter().for_each(|part| self.mark(row, part));
        self.show(row, motion);
        true
    }

    /// Takes a report, as of the coming frame.
    fn hear(&mut self, heard: &ArticulatedReport, shared: &mut Shared) -> Result<(), Outcome> {
        if !heard.is_credible() {
            return Err(Outcome::OutOfRange);
        }
        let report = &heard.report;
        let now = self.frame + 1;
        let Some(place) = self.places.get(&report.address).copied().map(usize::from) else {
            if report.appearance & Report::DEACTIVATED == 0 {
                let track = Track::new(heard, now);
                let motion = report.path().at(report.age_s.into());
                let id = self
                    .last_id
                    .checked_add(1)
                    .filter(|&id| self.add(EntityId(id), false, track, motion));
                self.last_id = id.ok_or(Outcome::NoRoom)?;
                self.record(EntityId(self.last_id))
                    .map(|new| shared.outbox.send(&EntityDiscovered::from(&new)));
            }
            return Ok(());
        };
        let (row, remote) = (usize::from(self.rows_by_place[place]), &mut self.remotes[place]);
        let (told, values) = (
            |own: &Report| (own.marking, own.appearance >> Report::DAMAGE_SHIFT & 3),
            remote.values,
        );
        let is_news = told(report) != told(&remote.track.report);
        let (motion, is_changed) = remote.hear(heard, now, self.step_s);
        is_news.then(|| shared.outbox.send(&EntityChanged::from(&remote.record)));
        (remote.values != values).then(|| self.mark(row, Part::Values));
        is_changed.then(|| self.mark(row, Part::Record));
        self.show(row, motion);
        Ok(())
    }

    /// Brings one to the present frame, and gives where it then is.
    fn reckon(&mut self, row: usize) -> DVec3 {
        let remote = &mut self.remotes[usize::from(self.rows[row].place)];
        let motion = remote.at(self.frame, self.step_s);
        if remote.reckon_parts(self.frame, self.step_s) {
            self.mark(row, Part::Values);
        }
        self.show(row, motion);
        motion.position_ecef_m
    }

    /// One frame. `centre_ecef_m` is what they may be near to.
    pub(super) fn step(&mut self, centre_ecef_m: DVec3, shared: &mut Shared) {
        self.frame += 1;
        let (count, mut removals) = (self.rows.len(), 0);
        for row in (self.next..).take(count.min(SLICE)).map(|row| row % count) {
            let place = self.rows[row].place;
            let remote = &self.remotes[usize::from(place)];
            if !remote.is_over(self.frame, self.step_s) {
                let position_ecef_m = self.reckon(row);
                self.set_near(place, position_ecef_m.distance(centre_ecef_m) < self.reach_m);
            } else if removals < MOST_REMOVALS {
                removals += 1;
                self.forget(row, shared);
            }
        }
        self.next = (self.next + SLICE) % count.max(1);
        if removals > 0 {
            self.close_ranks();
        }
        if count > SLICE {
            for index in 0..self.near.len() {
                let place = usize::from(self.near[index]);
                self.reckon(self.rows_by_place[place].into());
            }
            let gain = if self.near.len() > NEAR { 1.0 / REACH_GAIN } else { REACH_GAIN };
            self.reach_m = (self.reach_m * gain).clamp(REACH_M[0], REACH_M[1]);
        }
    }

    fn forget(&mut self, row: usize, shared: &mut Shared) {
        let Row { id: entity, place, .. } = self.rows[row];
        self.set_near(place, false);
        let remote = &self.remotes[usize::from(place)];
        self.places.remove(&remote.track.report.address);
        self.free.push(place);
        (self.digest, self.rows[row].is_gone) = (self.digest - remote.digest, true);
        shared.store.remove_of(|owner| owner == entity);
        shared.outbox.send(&EntityRemoved { entity, name: remote.record.name });
    }

    /// All that follow one which has gone move up in the frame.
    fn close_ranks(&mut self) {
        let first = self.rows.iter().position(|row| row.is_gone).unwrap_or(0);
        self.rows.retain(|row| !row.is_gone);
        for (row, own) in self.rows.iter().enumerate().skip(first) {
            self.rows_by_place[usize::from(own.place)] = row as u16;
        }
        self.stamps
            .iter_mut()
            .for_each(|stamps| stamps[first..self.rows.len()].fill(self.writes as u16));
    }

    /// With no announcement.
    pub(super) fn clear(&mut self) {
        self.free.extend(self.rows.drain(..).map(|row| row.place));
        self.places.clear();
        self.near.clear();
        self.digest = Digest::default();
    }

    /// Calls `copy` with each row, and its place, whose `part` has changed in the last `age` writes.
    /// Stamps wrap, so now and then one is copied that need not be.
    fn each_changed(&self, part: Part, age: u64, mut copy: impl FnMut(usize, usize)) {
        let (now, most) =
            (self.writes as u16, age.saturating_sub(1).try_into().unwrap_or(u16::MAX));
        let is_changed = |stamp: &u16| now.wrapping_sub(*stamp) <= most;
        for (run, stamps) in self.stamps[part as usize][..self.rows.len()].chunks(RUN).enumerate() {
            if stamps.iter().fold(false, |any, stamp| any | is_changed(stamp)) {
                let rows = (run * RUN..).zip(stamps).filter(|own| is_changed(own.1));
                rows.for_each(|(row, _)| copy(row, self.rows[row].place.into()));
            }
        }
    }

    /// Into a frame that has this many records and values of the run's own.
    pub(super) fn write(
        &mut self,
        frame: FrameWriter<'_>,
        start @ [records, values]: [usize; 2],
    ) -> Digest {
        if self.start.0 != start {
            self.start = (start, self.writes);
        }
        let age = if self.writes - self.start.1 < frame.age { u64::MAX } else { frame.age };
        self.each_changed(Part::Record, age, |row, place| {
            frame.entities[records + row] = EntityState {
                first_value: (values + row * VALUES) as u32,
                ..self.remotes[place].record
            };
            self.motions[place].put_in(&mut frame.entities[records + row]);
        });
        self.each_changed(Part::Values, age, |row, place| {
            frame.values[values + row * VALUES..][..VALUES]
                .copy_from_slice(&self.remotes[place].values);
        });
        self.each_changed(Part::Motion, age, |row, place| {
            self.motions[place].put_in(&mut frame.entities[records + row])
        });
        self.writes += 1;
        self.digest
    }
}

impl Simulation {
    /// A report that is refused costs the others nothing.
    fn take_reports(
        &mut self,
        reports: impl Iterator<Item = ArticulatedReport>,
    ) -> Result<Outcome, Outcome> {
        let mut outcome = Ok(Outcome::Tracked);
        for report in reports {
            outcome = self.remotes.hear(&report, &mut self.shared).and(outcome);
        }
        self.count_entities();
        outcome
    }

    pub(super) fn hear(&mut self, message: &RemoteReports) -> Result<Outcome, Outcome> {
        let still = |report: &Report| ArticulatedReport::new(*report, Default::default());
        self.take_reports(message.reports.as_slice().iter().map(still))
    }

    pub(super) fn hear_articulated(
        &mut self,
        message: &RemoteArticulatedReports,
    ) -> Result<Outcome, Outcome> {
        self.take_reports(message.reports.as_slice().iter().copied())
    }
}
