//! Decides when each local entity is due to be published, by dead-reckoning it as receivers do.
//! Time is a parameter.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::DVec3;
use ironbird_world::entity::{Damage, EntityId, EntityKind, EntityState};
use ironbird_world::remote::{Address, GEAR, PARTS, Report, Trajectory};

use super::identity::{NumberLease, SharedIdentity};
use super::settings::Settings;
use super::state::{AIR_PLATFORM, OutgoingState, PartState, PartStates, marking, motion_report};

/// An entity is due if the error would pass a threshold within this many checks, since a check may
/// be late.
const LOOKAHEAD_CHECKS: f64 = 2.0;
/// An entity is due if its gear has moved by this fraction of its travel.
const GEAR_THRESHOLD: f32 = 0.1;

/// Looks up one of an entity's properties by its name.
type Properties<'a> = &'a dyn Fn(&str) -> Option<f64>;

/// A state of an entity, and where a receiver that has it takes the entity to be from then on.
struct Publication {
    state: OutgoingState,
    trajectory: Trajectory,
    time_ns: u64,
    lease: Arc<NumberLease>,
    /// Somebody has asked for the state since this was sent.
    is_requested: bool,
}

pub(crate) struct LocalEntities {
    settings: Arc<Settings>,
    identity: SharedIdentity,
    /// What receivers were last sent of each entity.
    published: BTreeMap<EntityId, Publication>,
}

fn appearance_of(entity: &EntityState, property: Properties<'_>) -> u32 {
    let mut appearance = (entity.damage() as u32) << Report::DAMAGE_SHIFT;
    if entity.damage() >= Damage::Moderate {
        appearance |= Report::SMOKING;
    }
    if entity.damage() == Damage::Destroyed {
        appearance |= Report::FLAMING;
    } else {
        let is_running = match property("engine.running") {
            Some(running) => running != 0.0,
            None => entity.kind() != EntityKind::Ballistic,
        };
        if is_running {
            appearance |= Report::POWERED;
        }
        if entity.flags & EntityState::HALTED != 0 {
            appearance |= Report::FROZEN;
        }
    }
    let is_aircraft = entity.dis_type.starts_with(&AIR_PLATFORM.map(u16::from));
    if is_aircraft && property(PARTS[GEAR].name).is_some_and(|extension| extension > 0.5) {
        appearance |= Report::GEAR_DOWN;
    }
    appearance
}

fn report_of(
    settings: &Settings,
    entity: &EntityState,
    entity_number: u16,
    property: Properties<'_>,
) -> Report {
    let mut report = Report {
        appearance: appearance_of(entity, property),
        address: settings.local_address(entity_number),
        marking: marking(entity.display_name.as_str().chars()),
        force: settings.force as u8,
        ..motion_report(entity)
    };
    // Receivers extrapolate, so an entity that stands still must say that it does.
    if entity.flags & EntityState::HALTED != 0 {
        report.velocity_mps = [0.0; 3];
        report.acceleration_mps2 = [0.0; 3];
        report.rates_radps = [0.0; 3];
    }
    report
}

/// Reads an entity's parts, and counts those that have changed since they were `published`.
fn parts_of(property: Properties<'_>, published: Option<&PartStates>) -> PartStates {
    std::array::from_fn(|part| {
        let value = property(PARTS[part].name)? as f32;
        let earlier =
            published.and_then(|parts| parts[part]).unwrap_or(PartState { value, change_count: 0 });
        let change_count = earlier.change_count.wrapping_add(u8::from(value != earlier.value));
        Some(PartState { value, change_count })
    })
}

impl Publication {
    fn age_s(&self, time_ns: u64) -> f64 {
        time_ns.saturating_sub(self.time_ns) as f64 / 1e9
    }

    fn reckoned_position_ecef_m(&self, time_ns: u64) -> DVec3 {
        self.trajectory.at(self.age_s(time_ns)).position_ecef_m
    }

    /// Whether receivers that have this publication must be sent the `current` one.
    fn is_outdated_by(&self, current: &Self, settings: &Settings) -> bool {
        let check_period_s = 1.0 / settings.rate_hz;
        let is_heartbeat_due =
            self.age_s(current.time_ns) + check_period_s / 2.0 >= settings.heartbeat_s;
        is_heartbeat_due
            || self.is_requested
            || self.looks_different_from(current)
            || (0..PARTS.len()).any(|part| self.has_part_moved(current, part, settings))
            || self.exceeds_threshold(current, 0.0, settings)
            || self.exceeds_threshold(current, LOOKAHEAD_CHECKS * check_period_s, settings)
    }

    fn looks_different_from(&self, current: &Self) -> bool {
        let old = &self.state.report;
        let new = &current.state.report;
        old.appearance != new.appearance
            || old.marking != new.marking
            || old.dis_type != new.dis_type
    }

    fn has_part_moved(&self, current: &Self, part: usize, settings: &Settings) -> bool {
        let Some(old) = self.state.parts[part] else { return false };
        let Some(new) = current.state.parts[part] else { return false };
        let change = (new.value - old.value).abs();
        if part != GEAR {
            return change > settings.threshold_deg as f32;
        }
        let has_reached_an_end = new.value != old.value && (new.value == 0.0 || new.value == 1.0);
        has_reached_an_end || change > GEAR_THRESHOLD
    }

    /// Whether a receiver's dead reckoning is too far off, `ahead_s` after the `current` state.
    fn exceeds_threshold(&self, current: &Self, ahead_s: f64, settings: &Settings) -> bool {
        let reckoned = self.trajectory.at(self.age_s(current.time_ns) + ahead_s);
        let error = reckoned.separation_from(&current.trajectory.at(ahead_s));
        error.distance_m > settings.threshold_m
            || error.angle_rad.to_degrees() > settings.threshold_deg
    }
}

impl LocalEntities {
    pub(crate) fn new(settings: Arc<Settings>, identity: SharedIdentity) -> Self {
        Self { settings, identity, published: BTreeMap::new() }
    }

    /// Returns the state that `entity` has at `time_ns` if that is due to be published, and then
    /// takes it to have been.
    pub(crate) fn take_due_state(
        &mut self,
        entity: &EntityState,
        property: Properties<'_>,
        time_ns: u64,
    ) -> Option<OutgoingState> {
        let lease = self.lease_number(entity.id)?;
        let previous = self.published.get(&entity.id);
        let report = report_of(&self.settings, entity, lease.number, property);
        let parts = parts_of(property, previous.map(|previous| &previous.state.parts));
        let state = OutgoingState { report, parts };
        let current = Publication {
            state,
            trajectory: report.trajectory(),
            time_ns,
            lease,
            is_requested: false,
        };
        if previous.is_some_and(|previous| !previous.is_outdated_by(&current, &self.settings)) {
            return None;
        }
        self.published.insert(entity.id, current);
        Some(state)
    }

    /// Makes the entities whose addresses are picked due.
    pub(super) fn request(&mut self, is_wanted: impl Fn(Address) -> bool) {
        for publication in self.published.values_mut() {
            publication.is_requested |= is_wanted(publication.state.report.address);
        }
    }

    pub(super) fn has_requests(&self) -> bool {
        self.published.values().any(|publication| publication.is_requested)
    }

    /// Forgets each entity that `is_gone`, and returns the states that take those out of the
    /// exercise, from where receivers have them at `time_ns`.
    pub(super) fn withdraw(
        &mut self,
        is_gone: impl Fn(EntityId) -> bool,
        time_ns: u64,
    ) -> Vec<OutgoingState> {
        let mut last_states = Vec::new();
        for (_, publication) in self.published.extract_if(.., |&id, _| is_gone(id)) {
            let mut state = publication.state;
            state.report.position_ecef_m = publication.reckoned_position_ecef_m(time_ns).into();
            state.report.appearance |= Report::DEACTIVATED;
            last_states.push(state);
        }
        last_states
    }

    fn lease_number(&self, id: EntityId) -> Option<Arc<NumberLease>> {
        match self.published.get(&id) {
            Some(publication) => Some(publication.lease.clone()),
            None => self.identity.lease_number(id),
        }
    }

    /// The address of a local entity, even if it has not been published yet. For `sim`, it is the
    /// address of the run itself.
    pub(super) fn address_of(&self, id: EntityId) -> Option<Address> {
        if id == EntityId::SIM {
            return Some(self.settings.run_address());
        }
        Some(self.settings.local_address(self.lease_number(id)?.number))
    }

    /// The address of a local entity, if it has been published.
    pub(super) fn published_address(&self, id: EntityId) -> Option<Address> {
        Some(self.published.get(&id)?.state.report.address)
    }

    /// The local entity that has been published under this address.
    pub(super) fn id_of(&self, address: Address) -> Option<EntityId> {
        let (&id, _) = self
            .published
            .iter()
            .find(|(_, publication)| publication.state.report.address == address)?;
        Some(id)
    }

    /// Where receivers have a local entity at `time_ns`.
    pub(super) fn reckoned_position_ecef_m(&self, id: EntityId, time_ns: u64) -> Option<DVec3> {
        Some(self.published.get(&id)?.reckoned_position_ecef_m(time_ns))
    }
}
