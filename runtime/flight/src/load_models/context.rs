//! What a load model sees of its vehicle during a step.

use glam::{DMat3, DVec3};

use crate::earth::Earth;
use crate::environment::FlightEnvironment;
use crate::rigid_body::RigidBody;
use crate::signals::Signals;
use crate::values::{Memory, Output, Reading};

/// A state of the body, with the quantities that follow from it and that most load models need.
pub(crate) struct Motion<'a> {
    pub(crate) body: &'a RigidBody,
    pub(crate) body_from_ecef: DMat3,
    /// The roll, pitch and yaw rates relative to the Earth.
    pub(crate) earth_rates_body_radps: DVec3,
    pub(crate) air_velocity_body_mps: DVec3,
}

impl<'a> Motion<'a> {
    #[inline]
    pub(crate) fn new(body: &'a RigidBody, earth: Earth, wind_ecef_mps: DVec3) -> Self {
        let body_from_ecef = DMat3::from_quat(body.ecef_from_body).transpose();
        Self {
            body,
            body_from_ecef,
            earth_rates_body_radps: body.inertial_rates_body_radps
                - body_from_ecef * earth.rate_ecef_radps(),
            air_velocity_body_mps: body_from_ecef * (body.velocity_ecef_mps - wind_ecef_mps),
        }
    }
}

/// What a load model sees of its vehicle. The body's axes are x forward, y right and z down.
///
/// In [`loads`](super::LoadModel::loads), the motion and the air are those of the present stage of
/// the integration. Elsewhere they are as the last step left them.
pub struct LoadContext<'a> {
    /// The length of the step. It is 0 while the vehicle is being trimmed or placed.
    pub step_s: f64,
    pub(super) values: &'a mut [f64],
    pub(super) environment: &'a FlightEnvironment,
    /// The motion at the present stage of the integration, while loads are being computed.
    pub(super) stage: Option<&'a Motion<'a>>,

    pub(super) refused_writes: &'a mut u64,
}

impl LoadContext<'_> {
    /// A property's value.
    #[inline]
    pub fn get(&self, property: impl Into<Reading>) -> f64 {
        self.values[property.into()]
    }

    /// Whether a switch is on.
    #[inline]
    pub fn is_on(&self, property: impl Into<Reading>) -> bool {
        self.get(property) != 0.0
    }

    /// Writes a property. A value that it cannot hold, such as NaN, is refused and counted.
    #[inline]
    pub fn set(&mut self, property: Output, value: f64) {
        if property.admits(value) {
            self.values[property] = value;
        } else {
            *self.refused_writes += 1;
        }
    }

    /// The model's own state.
    #[inline]
    pub fn memory<const N: usize>(&mut self, memory: Memory<N>) -> &mut [f64; N] {
        &mut self.values[memory]
    }

    /// The velocity of the centre of gravity through the air, with wind and turbulence.
    #[inline]
    pub fn air_velocity_body_mps(&self) -> DVec3 {
        match self.stage {
            Some(motion) => motion.air_velocity_body_mps,
            None => self.last_motion().air_velocity_body_mps,
        }
    }

    /// The roll, pitch and yaw rates relative to the air.
    #[inline]
    pub fn air_rates_body_radps(&self) -> DVec3 {
        self.signals().air_rates_radps
    }

    /// The unit vector that points down the local vertical.
    pub fn down_body(&self) -> DVec3 {
        let signals = self.signals();
        let body = self.stage.map_or(&signals.body, |motion| motion.body);
        body.ecef_from_body.inverse() * -signals.up_ecef
    }

    /// The density of the air.
    #[inline]
    pub fn density_kgpm3(&self) -> f64 {
        self.signals().density_kgpm3
    }

    /// Half the density times the square of the airspeed.
    #[inline]
    pub fn dynamic_pressure_pa(&self) -> f64 {
        self.signals().dynamic_pressure_pa
    }

    /// The speed of sound in the air.
    #[inline]
    pub fn speed_of_sound_mps(&self) -> f64 {
        self.signals().sound_mps
    }

    /// The height of the centre of gravity above the ground, at the start of the step.
    #[inline]
    pub fn height_m(&self) -> f64 {
        self.signals().height_m
    }

    /// The vehicle's mass, with its resources.
    #[inline]
    pub fn mass_kg(&self) -> f64 {
        self.signals().mass_kg
    }

    #[inline]
    pub(super) fn signals(&self) -> &Signals {
        Signals::of(self.values)
    }

    // Most models ask for the motion only at a stage, and inlining this would slow them.
    #[cold]
    fn last_motion(&self) -> Motion<'_> {
        let signals = self.signals();
        Motion::new(&signals.body, self.environment.earth, signals.wind_ecef_mps)
    }
}
