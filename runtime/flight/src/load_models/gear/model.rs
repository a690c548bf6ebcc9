//! The gear as a load model: it surveys the ground, and sums the forces of its contacts.

use glam::{DVec2, DVec3};
use ironbird_world::terrain::{Surface, Terrain};

use super::contacts::{Contact, ContactInputs, DAMPING_ONSET_M, Friction, LoadedContact, Patch};
use super::drive::Drive;
use super::keys::{GearKeys, MAX_CONTACTS};
use crate::earth::LevelAxes;
use crate::load_models::characteristics::{Characteristics, GroundSurvey};
use crate::load_models::context::LoadContext;
use crate::load_models::loads::Loads;
use crate::load_models::model::LoadModel;
use crate::load_models::setup::LoadSetup;
use crate::signals::Signals;
use crate::values::Memory;

pub(super) const MIN_CONTACTS_TO_STAND: usize = 3;
/// Above this many times the distance of its farthest point, a vehicle cannot touch the ground
/// within a step, even on a steep slope.
const REACH_FACTOR: f64 = 3.0;

pub(super) struct Gear {
    contacts: Vec<Contact>,
    strike_points_m: Vec<DVec3>,
    frictions: [Friction; Surface::ALL.len()],
    drive: Option<Drive>,
    /// For each tyre, its deflection along the wheel and across it.
    deflections_m: Memory<{ 2 * MAX_CONTACTS }>,
    /// The ground under each contact that is down. This is no part of the vehicle's state, since
    /// every step that uses it surveys the ground first.
    patches: [Option<Patch>; MAX_CONTACTS],
}

/// Looks up the terrain under points near a vehicle's centre of gravity.
struct TerrainProbe<'a> {
    signals: &'a Signals,
    terrain: &'a Terrain,
}

impl TerrainProbe<'_> {
    /// The vertical turns so little across a vehicle that a straight line stands for its change.
    fn up_ecef_at(&self, offset_ecef_m: DVec3) -> DVec3 {
        let up = self.signals.up_ecef;
        up + offset_ecef_m.reject_from_normalized(up) / self.signals.body.position_ecef_m.length()
    }

    /// How far a point is above the terrain.
    fn clearance_m(&self, offset_ecef_m: DVec3) -> f64 {
        self.signals.altitude_m + offset_ecef_m.dot(self.signals.up_ecef)
            - self.terrain.height_m(self.up_ecef_at(offset_ecef_m))
    }

    /// The normal of the terrain, from its heights a metre away on each side.
    fn normal_ecef(&self) -> DVec3 {
        let up = self.signals.up_ecef;
        let LevelAxes { north, east } = LevelAxes::at(up);
        let downhill =
            |axis: DVec3| axis * (self.clearance_m(axis) - self.clearance_m(-axis)) / 2.0;
        (up + downhill(north) + downhill(east)).normalize()
    }
}

impl Gear {
    pub(super) fn new(keys: &GearKeys, setup: &mut LoadSetup<'_>) -> Self {
        Self {
            contacts: keys.contact.values().copied().collect(),
            strike_points_m: keys.strike.values().map(|&point_m| point_m.into()).collect(),
            frictions: keys.frictions(),
            drive: keys.drive,
            deflections_m: setup.values.unique_memory("state.treads_m"),
            patches: [None; MAX_CONTACTS],
        }
    }

    fn deflection_m(&self, values: &[f64], index: usize) -> DVec2 {
        DVec2::from_slice(&values[self.deflections_m][2 * index..])
    }

    fn evaluate_contact(
        &self,
        index: usize,
        values: &[f64],
        inputs: &ContactInputs<'_>,
    ) -> Option<LoadedContact> {
        let patch = self.patches[index].as_ref()?;
        self.contacts[index].evaluate(patch, self.deflection_m(values, index), inputs)
    }

    fn force_per_driven_wheel_n(&self, signals: &Signals, forward_mps: f64) -> f64 {
        let Some(drive) = &self.drive else { return 0.0 };
        let wheel_count = self.contacts.iter().filter(|contact| contact.driven).count();
        drive.total_force_n(signals, forward_mps) / wheel_count as f64
    }
}

impl LoadModel for Gear {
    fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads {
        let motion = context.stage.expect("loads are computed at a stage");
        let signals = context.signals();
        let forward_mps = (motion.body_from_ecef * motion.body.velocity_ecef_mps).x;
        let inputs = ContactInputs {
            body: motion.body,
            rates_body_radps: motion.earth_rates_body_radps,
            drive_n: self.force_per_driven_wheel_n(signals, forward_mps),
            signals,
        };
        let mut total = Loads::new(DVec3::ZERO, DVec3::ZERO);
        for (index, contact) in self.contacts.iter().enumerate() {
            if let Some(loaded) = self.evaluate_contact(index, context.values, &inputs) {
                let force_body_n = motion.body.ecef_from_body.inverse() * loaded.force_ecef_n;
                total += Loads::at(contact.position_body_m(), force_body_n);
            }
        }
        total
    }

    fn describe(&self, characteristics: &mut Characteristics) {
        let contact_points_m = || self.contacts.iter().map(Contact::position_body_m);
        let all_points_m = contact_points_m().chain(self.strike_points_m.iter().copied());
        let radius_m = all_points_m.map(DVec3::length).fold(1.0, f64::max);
        characteristics.ground_reach_m =
            characteristics.ground_reach_m.max(REACH_FACTOR * radius_m);
        characteristics.has_retractable_gear |=
            self.contacts.iter().any(|contact| contact.retracts);
        if self.contacts.len() >= MIN_CONTACTS_TO_STAND {
            let shortest_leg_m = contact_points_m().map(|point| point.z).fold(f64::MAX, f64::min);
            characteristics.stance_m.get_or_insert(shortest_leg_m - DAMPING_ONSET_M);
        }
    }

    fn acts_only_near_ground(&self) -> bool {
        true
    }

    fn survey_ground(&mut self, context: &LoadContext<'_>) -> Option<GroundSurvey> {
        let signals = context.signals();
        let body = &signals.body;
        let terrain = &context.environment.terrain;
        let probe = TerrainProbe { signals, terrain };
        let normal_ecef = probe.normal_ecef();
        let is_underground =
            |&point_m: &DVec3| probe.clearance_m(body.ecef_from_body * point_m) < 0.0;
        let mut is_struck =
            signals.height_m < 0.0 || self.strike_points_m.iter().any(is_underground);
        for (contact, patch) in self.contacts.iter().zip(&mut self.patches) {
            let is_down = !contact.retracts || signals.gear_extension >= 1.0;
            if !is_down {
                *patch = None;
                continue;
            }
            let offset_m = body.ecef_from_body * contact.position_body_m();
            let gap_m = probe.clearance_m(offset_m) * normal_ecef.dot(signals.up_ecef);
            is_struck |= -gap_m > contact.travel_m;
            *patch = Some(Patch {
                normal_ecef,
                origin_ecef_m: body.position_ecef_m,
                origin_height_m: gap_m - normal_ecef.dot(offset_m),
                friction: self.frictions[terrain.surface(probe.up_ecef_at(offset_m)) as usize],
            });
        }
        Some(GroundSurvey { normal_ecef, is_struck })
    }

    fn update_contacts(&mut self, context: &mut LoadContext<'_>) -> bool {
        let body = context.signals().body;
        let rates_body_radps = body.earth_rates_body_radps(context.environment.earth);
        let mut bears_weight = false;
        for index in 0..self.contacts.len() {
            let signals = context.signals();
            let inputs = ContactInputs { body: &body, rates_body_radps, drive_n: 0.0, signals };
            let mut next_m = DVec2::ZERO;
            if let Some(loaded) = self.evaluate_contact(index, context.values, &inputs) {
                let deflection_m = self.deflection_m(context.values, index);
                next_m = loaded.next_deflection_m(deflection_m, context.step_s);
                bears_weight = true;
            }
            next_m.write_to_slice(&mut context.memory(self.deflections_m)[2 * index..]);
        }
        bears_weight
    }

    fn release_contacts(&self, values: &mut [f64]) {
        values[self.deflections_m].fill(0.0);
    }
}
