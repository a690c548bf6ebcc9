//! Decides when others must be told of one of the run's own entities, by reckoning as they do.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::DVec3;
use ironbird_world::entity::{Damage, EntityId, EntityKind, EntityState};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{Address, GEAR, PARTS, Path, Report};

use super::Config;
use super::application::{Application, Lease};
use super::content::{marking, report_of};
use super::parts::Parts;

/// A PDU goes if the error would pass a threshold within this many looks, since a look may be late.
const LOOKS_AHEAD: f64 = 2.0;
/// Of the gear's travel.
const GEAR_STEP: f32 = 0.1;

/// What a receiver last got.
#[derive(Clone)]
pub(super) struct Told {
    pub(super) report: Report,
    pub(super) parts: Parts,
    path: Path,
    time_ns: u64,
    lease: Arc<Lease>,
}

#[derive(Default)]
pub(super) struct Herald {
    application: Application,
    told: BTreeMap<EntityId, Told>,
}

/// `value` gives the entity's properties.
fn report(
    config: &Config,
    entity: &EntityState,
    number: u16,
    value: impl Fn(&str) -> Option<f64>,
) -> Report {
    let (is_halted, is_wreck) =
        (entity.flags & EntityState::HALTED != 0, entity.damage() == Damage::Destroyed);
    // Receivers extrapolate, so what stands still must say that it does.
    let rate = |vector: [f32; 3]| if is_halted { [0.0; 3] } else { vector };
    let is_running =
        value("engine.running").map_or(entity.kind() != EntityKind::Ballistic, |on| on != 0.0);
    let is_gear_down = entity.dis_type[..2] == [1, 2] && value(PARTS[GEAR].0) > Some(0.5);
    let flags = [
        (Report::POWERED, is_running && !is_wreck),
        (Report::FROZEN, is_halted && !is_wreck),
        (Report::GEAR_DOWN, is_gear_down),
    ];
    let moving = report_of(entity);
    Report {
        velocity_mps: rate(moving.velocity_mps),
        acceleration_mps2: rate(moving.acceleration_mps2),
        rates_radps: rate(moving.rates_radps),
        appearance: flags
            .iter()
            .fold((entity.damage() as u32) << Report::DAMAGE_SHIFT, |all, &(bit, is_on)| {
                all | (bit * u32::from(is_on))
            }),
        address: config.address_of(number),
        marking: marking(entity.display_name.as_str().chars()),
        force: config.force as u8,
        ..moving
    }
}

impl Told {
    fn is_outdated(&self, config: &Config, now: &Self) -> bool {
        let (since_s, look_s) =
            (now.time_ns.saturating_sub(self.time_ns) as f64 / 1e9, 1.0 / config.rate_hz);
        let is_off = |ahead_s: f64| {
            let [distance_m, angle_rad] =
                self.path.at(since_s + ahead_s).apart(&now.path.at(ahead_s));
            distance_m > config.threshold_m || angle_rad.to_degrees() > config.threshold_deg
        };
        let has_moved = |place: usize| {
            let (Some((was, _)), Some((is, _))) = (self.parts[place], now.parts[place]) else {
                return false;
            };
            let is_locked = place == GEAR && is != was && (is == 0.0 || is == 1.0);
            is_locked
                || (is - was).abs()
                    > if place == GEAR { GEAR_STEP } else { config.threshold_deg as f32 }
        };
        let looks = |report: &Report| (report.appearance, report.marking, report.dis_type);
        since_s + look_s / 2.0 >= config.heartbeat_s
            || looks(&self.report) != looks(&now.report)
            || (0..PARTS.len()).any(has_moved)
            || is_off(0.0)
            || is_off(LOOKS_AHEAD * look_s)
    }
}

impl Herald {
    pub(super) fn new(application: Application) -> Self {
        Self { application, told: BTreeMap::new() }
    }

    /// What to send of `entity`, as it is at `time_ns`.
    pub(super) fn look(
        &mut self,
        config: &Config,
        entity: &EntityState,
        value: impl Fn(&str) -> Option<f64>,
        time_ns: u64,
    ) -> Option<&Told> {
        let lease = self.lease(entity.id)?;
        let report = report(config, entity, lease.number, &value);
        let before = self.told.get(&entity.id);
        let parts = std::array::from_fn(|place| {
            let is = value(PARTS[place].0)? as f32;
            let (was, changes) = before.and_then(|before| before.parts[place]).unwrap_or((is, 0));
            Some((is, changes.wrapping_add((is != was).into())))
        });
        let now = Told { report, parts, path: report.path(), time_ns, lease };
        let is_due = before.is_none_or(|before| before.is_outdated(config, &now));
        is_due.then(|| &*self.told.entry(entity.id).insert_entry(now).into_mut())
    }

    /// The last word of each entity that `is_gone`, from where receivers have it at `time_ns`.
    pub(super) fn dismiss(
        &mut self,
        is_gone: impl Fn(EntityId) -> bool,
        time_ns: u64,
    ) -> Vec<Told> {
        let last = |(_, mut told): (_, Told)| {
            let Kinematics { position_ecef_m, .. } =
                told.path.at(time_ns.saturating_sub(told.time_ns) as f64 / 1e9);
            told.report.position_ecef_m = position_ecef_m.into();
            told.report.appearance |= Report::DEACTIVATED;
            told
        };
        self.told.extract_if(.., |&id, _| is_gone(id)).map(last).collect()
    }

    fn lease(&self, id: EntityId) -> Option<Arc<Lease>> {
        match self.told.get(&id) {
            Some(told) => Some(told.lease.clone()),
            None => self.application.lease(id),
        }
    }

    /// Of one of the run's own entities; for `sim`, of the run itself.
    pub(super) fn address_of(&self, config: &Config, id: EntityId) -> Option<Address> {
        if id == EntityId::SIM {
            return Some(config.own_address());
        }
        Some(config.address_of(self.lease(id)?.number))
    }

    /// Of an entity that has been sent.
    pub(super) fn sent_address(&self, id: EntityId) -> Option<Address> {
        Some(self.told.get(&id)?.report.address)
    }

    pub(super) fn id_of(&self, address: Address) -> Option<EntityId> {
        self.told.iter().find(|(_, told)| told.report.address == address).map(|(&id, _)| id)
    }

    pub(super) fn position_ecef_m(&self, id: EntityId, time_ns: u64) -> Option<DVec3> {
        let told = self.told.get(&id)?;
        Some(told.path.at(time_ns.saturating_sub(told.time_ns) as f64 / 1e9).position_ecef_m)
    }
}
