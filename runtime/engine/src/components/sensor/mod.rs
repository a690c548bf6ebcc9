//! The `sensor` scans for other entities, and keeps contacts.
//!
//! A scan goes through the entities in the order of their ids. It does a fixed amount of work in each
//! frame, and goes on from there in the next, so a frame's cost does not grow with the exercise. The
//! work is counted and not timed, so a rerun finds each contact in the same frame.

mod contacts;
mod coverage;
mod keys;
mod line_of_sight;

use contacts::Contacts;
use coverage::{Coverage, Mount};
use ironbird_flight::values::{Memory, Output};
use ironbird_world::config::KeyError;
use ironbird_world::entity::{Damage, EntityId};
use ironbird_world::property::{Kind, PropertyInfo};
use keys::Keys;
use line_of_sight::{LineOfSight, Sight};

use crate::simulation::component::others::Others;
use crate::simulation::component::setup::MAX_TERRAIN_REACH_M;
use crate::simulation::component::{Component, context::Context, setup::Setup};

// Work is counted in units of one entity's test against the sensor's coverage. The other costs are
// estimates. The benchmark `sensor` measures what a frame's work comes to.
const WORK_PER_S: f64 = 100_000.0;
const MIN_WORK_PER_FRAME: f64 = 16.0;
/// This is the work of looking for a candidate's present position, and then at its line of sight.
const LOOK_WORK: i32 = 16;
const SIGHT_STEP_WORK: i32 = 12;
const MESSAGE_WORK: i32 = 80;
/// This margin keeps a sum of steps from falling short of the scan's period by its rounding.
const ROUNDING_MARGIN_S: f64 = 1e-9;

/// How far the present scan has got.
struct Scan {
    /// The scan goes on from the entity that has this id or the next higher one. It is `None` between
    /// scans.
    next: Option<EntityId>,
    /// How far the line of sight to the entity `next` is known to be clear.
    clear_m: f64,
    /// The time until the next scan may start.
    wait_s: f64,
    /// The time since the scan started.
    elapsed_s: f64,
}

impl Scan {
    const FIRST_ENTITY: EntityId = EntityId(1);

    fn load(numbers: [f64; 4]) -> Self {
        let [next, clear_m, wait_s, elapsed_s] = numbers;
        let next = if next == 0.0 { None } else { Some(EntityId(next as u32)) };
        Self { next, clear_m, wait_s, elapsed_s }
    }

    fn to_numbers(&self) -> [f64; 4] {
        let EntityId(next) = self.next.unwrap_or(EntityId::SIM);
        [next.into(), self.clear_m, self.wait_s, self.elapsed_s]
    }

    /// Goes on to the entities that follow this one.
    fn pass(&mut self, EntityId(id): EntityId) {
        self.next = id.checked_add(1).map(EntityId);
        self.clear_m = 0.0;
    }
}

pub(crate) struct Sensor {
    switch: Output,
    failure: Output,
    scan_s: Output,
    mount: Mount,
    contacts: Contacts,
    period_s: f64,
    needs_line_of_sight: bool,
    scan: Memory<4>,
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<Sensor, KeyError> {
    keys.check()?;
    setup.observe_others();
    if keys.line_of_sight {
        let from_centre_m = glam::DVec3::from(keys.position_m).length();
        setup.request_terrain((keys.range_m + from_centre_m).min(MAX_TERRAIN_REACH_M))?;
    }
    let name = &keys.name;
    let switch =
        PropertyInfo::new(&format!("{name}.on"), Kind::Bool, "", "Whether the sensor is on");
    Ok(Sensor {
        switch: setup.declare(switch.writable(0.0, 1.0), 1.0)?,
        failure: setup.declare_switch(
            &format!("failures.{name}"),
            "Whether the sensor has failed, so that it finds nothing",
        )?,
        mount: Mount::declare(&keys, setup)?,
        scan_s: setup.declare_magnitude(
            &format!("{name}.scan_s"),
            "s",
            "How long the sensor's last scan took. The next one cannot start before that",
        )?,
        contacts: Contacts::declare(&keys, setup)?,
        period_s: 1.0 / keys.scan_hz,
        needs_line_of_sight: keys.line_of_sight,
        scan: setup.memory(&format!("{name}.scan"))?,
    })
}

/// One frame's share of a scan.
struct Sweep<'a> {
    sensor: &'a Sensor,
    others: &'a Others<'a>,
    coverage: Coverage,
    work_left: i32,
}

impl Sweep<'_> {
    fn run(&mut self, scan: &mut Scan, context: &mut Context<'_>) {
        while self.work_left > 0
            && let Some(first) = scan.next
        {
            let candidate =
                if scan.clear_m > 0.0 { Some(first) } else { self.find(first, scan, context) };
            if let Some(id) = candidate {
                scan.next = Some(id);
                self.look_at(id, scan, context);
            }
        }
    }

    /// Finds the first entity from `first` on that is a contact, or may become one. It passes the
    /// others, and ends the scan after the last.
    fn find(
        &mut self,
        first: EntityId,
        scan: &mut Scan,
        context: &Context<'_>,
    ) -> Option<EntityId> {
        let contacts = &self.sensor.contacts;
        let next_contact = contacts.first_from(context, first);
        let newcomer_range_m = contacts.newcomer_range_m(context);
        for other in self.others.starting_at(first) {
            if next_contact.is_some_and(|contact| contact <= other.id) {
                return next_contact;
            }
            let range_m = self.coverage.range_to_m(other.position_ecef_m);
            if range_m.is_some_and(|range_m| range_m < newcomer_range_m) {
                return Some(other.id);
            }
            self.work_left -= 1;
            if self.work_left <= 0 {
                scan.pass(other.id);
                return None;
            }
        }
        // A contact that follows every entity has gone, and is still to be lost.
        scan.next = next_contact;
        next_contact
    }

    /// Reports an entity as a contact or as lost, unless the frame's work runs out first.
    fn look_at(&mut self, id: EntityId, scan: &mut Scan, context: &mut Context<'_>) {
        self.work_left -= LOOK_WORK;
        let contacts = &self.sensor.contacts;
        let covered = self
            .others
            .get(id)
            .filter(|other| self.coverage.range_to_m(other.position_ecef_m).is_some());
        let sight = match &covered {
            Some(other) if self.sensor.needs_line_of_sight => {
                let terrain = &context.services.world.terrain;
                let line =
                    LineOfSight::new(terrain, self.coverage.position_ecef_m, other.position_ecef_m);
                self.follow(&line, scan.clear_m)
            }
            Some(_) => Sight::Clear,
            None => Sight::Blocked,
        };
        match (sight, covered) {
            (Sight::ClearUpTo { distance_m }, _) => {
                scan.clear_m = distance_m;
                return;
            }
            (Sight::Clear, Some(other)) => {
                contacts.report(context, id, self.coverage.measure(&other));
                self.work_left -= MESSAGE_WORK;
            }
            _ => {
                if contacts.lose(context, id) {
                    self.work_left -= MESSAGE_WORK;
                }
            }
        }
        scan.pass(id);
    }

    /// Follows a line from `distance_m` on, for as long as there is work left, and for one step at least.
    fn follow(&mut self, line: &LineOfSight<'_>, mut distance_m: f64) -> Sight {
        loop {
            self.work_left -= SIGHT_STEP_WORK;
            match line.step(distance_m) {
                Sight::ClearUpTo { distance_m: next_m } if self.work_left > 0 => {
                    distance_m = next_m
                }
                sight => return sight,
            }
        }
    }
}

impl Sensor {
    fn is_working(&self, context: &Context<'_>) -> bool {
        context.is_on(self.switch)
            && !context.is_on(self.failure)
            && context.entity.damage() != Damage::Destroyed
    }
}

impl Component for Sensor {
    fn observe(&mut self, context: &mut Context<'_>, others: &Others<'_>) {
        if !self.is_working(context) {
            self.contacts.lose_all(context);
            *context.memory(self.scan) = Default::default();
            return;
        }
        let mut scan = Scan::load(*context.memory(self.scan));
        scan.wait_s -= context.step_s;
        if scan.next.is_none() && scan.wait_s < ROUNDING_MARGIN_S {
            scan.next = Some(Scan::FIRST_ENTITY);
            scan.elapsed_s = 0.0;
            // What is owed of one frame is carried over, so that the rate is right on average.
            let owed_s = if scan.wait_s > -context.step_s { -scan.wait_s } else { 0.0 };
            scan.wait_s = self.period_s - owed_s;
        }
        if scan.next.is_some() {
            scan.elapsed_s += context.step_s;
            let work_left = (WORK_PER_S * context.step_s).max(MIN_WORK_PER_FRAME) as i32;
            let coverage = self.mount.coverage(context);
            Sweep { sensor: self, others, coverage, work_left }.run(&mut scan, context);
            if scan.next.is_none() {
                context.set(self.scan_s, scan.elapsed_s);
            }
        }
        *context.memory(self.scan) = scan.to_numbers();
    }

    fn before_jump(&mut self, context: &mut Context<'_>) {
        self.contacts.lose_all(context);
    }

    fn after_restore(&mut self, context: &mut Context<'_>) {
        self.contacts.announce_all(context);
    }
}
