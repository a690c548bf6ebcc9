//! The colour of each member of a formation.

use glam::{DVec3, Vec3};
use ironbird_world::message::Lights;

/// An effect takes this long to cross the formation.
const CROSSING_S: f64 = 6.0;

/// The lights at one moment. Every effect is one formula with no branch, so that it vectorises.
#[derive(Clone, Copy, Debug)]
pub struct Palette {
    steady: Vec3,
    /// Each colour rises and falls by this much, around its own phase.
    swing: Vec3,
    phases: Vec3,
    per_m: f32,
}

impl Palette {
    /// For a formation whose places reach `radius_m`.
    pub fn new(lights: Lights, colour: DVec3, radius_m: f64, time_s: f64) -> Self {
        let (steady, swing, phases) = match lights {
            Lights::Solid => (colour, DVec3::ZERO, DVec3::ZERO),
            Lights::Wave => (colour * 0.12, colour * 0.88, DVec3::ZERO),
            Lights::Rainbow => (DVec3::ZERO, DVec3::ONE, DVec3::new(0.0, 2.0, 1.0) / 3.0),
            _ => Default::default(),
        };
        Self {
            steady: steady.as_vec3(),
            swing: swing.as_vec3(),
            phases: (phases + time_s / CROSSING_S).fract_gl().as_vec3(),
            per_m: (0.45 / radius_m.max(1.0)) as f32,
        }
    }

    /// Red, green and blue from 0 to 1, for a member that is this far to the leader's right.
    #[inline(always)]
    pub fn colour(&self, right_m: f32) -> Vec3 {
        let part = |phase: f32| {
            let turns = phase - right_m * self.per_m;
            // Adding 1.5 × 2²³ rounds to a whole number.
            let off = (turns - ((turns + 12_582_912.0) - 12_582_912.0)).abs();
            crate::swarm::clamp(2.0 - 6.0 * off, 0.0, 1.0)
        };
        self.steady
            + self.swing * Vec3::new(part(self.phases.x), part(self.phases.y), part(self.phases.z))
    }
}
