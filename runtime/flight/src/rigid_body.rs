//! Six degrees of freedom over the Earth, and their integration.

use glam::{DMat3, DQuat, DVec3};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::earth::Earth;

/// An explicit Runge-Kutta method in which each stage uses only the derivative of the one before.
struct RungeKutta {
    first_weight: f64,
    later_stages: &'static [Stage],
}

struct Stage {
    /// The share of the step at which the derivative is evaluated.
    node: f64,
    weight: f64,
}

const HEUN: RungeKutta =
    RungeKutta { first_weight: 0.5, later_stages: &[Stage { node: 1.0, weight: 0.5 }] };

const FOURTH_ORDER: RungeKutta = RungeKutta {
    first_weight: 1.0 / 6.0,
    later_stages: &[
        Stage { node: 0.5, weight: 1.0 / 3.0 },
        Stage { node: 0.5, weight: 1.0 / 3.0 },
        Stage { node: 1.0, weight: 1.0 / 6.0 },
    ],
};

/// Up to this step, Heun's method is as near to NASA's check cases as the fourth order is, at half
/// the cost.
const MAX_HEUN_STEP_S: f64 = 0.001;

/// The state of a body. Its axes are x forward, y right and z down.
#[derive(Clone, Copy, Debug, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct RigidBody {
    /// The position of the centre of gravity.
    pub position_ecef_m: DVec3,
    /// The velocity relative to the Earth.
    pub velocity_ecef_mps: DVec3,
    /// The attitude.
    pub ecef_from_body: DQuat,
    /// The roll, pitch and yaw rates relative to the stars.
    pub inertial_rates_body_radps: DVec3,
}

/// How fast each part of a [`RigidBody`] changes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StateDerivative {
    pub(crate) velocity_ecef_mps: DVec3,
    pub(crate) acceleration_ecef_mps2: DVec3,
    pub(crate) attitude_rate_ps: DQuat,
    pub(crate) angular_acceleration_body_radps2: DVec3,
}

impl RigidBody {
    /// A body that does not turn relative to the Earth.
    pub(crate) fn new(
        earth: Earth,
        position_ecef_m: DVec3,
        velocity_ecef_mps: DVec3,
        ecef_from_body: DQuat,
    ) -> Self {
        let inertial_rates_body_radps = ecef_from_body.inverse() * earth.rate_ecef_radps();
        Self { position_ecef_m, velocity_ecef_mps, ecef_from_body, inertial_rates_body_radps }
    }

    /// Roll, pitch and yaw rates relative to the Earth, and so to still air.
    pub fn earth_rates_body_radps(&self, earth: Earth) -> DVec3 {
        self.inertial_rates_body_radps - self.ecef_from_body.inverse() * earth.rate_ecef_radps()
    }

    /// Whether the state is within generous physical bounds. An unstable model passes these bounds
    /// long before it overflows, and NaN is within none of them.
    pub fn is_credible(&self) -> bool {
        (1e6..1e10).contains(&self.position_ecef_m.length())
            && self.velocity_ecef_mps.length() < 1e5
            && self.ecef_from_body.is_normalized()
            && self.inertial_rates_body_radps.length() < 1e3
    }

    /// Takes one Runge-Kutta step. Returns the derivative at the step's end.
    pub(crate) fn integrate(
        &mut self,
        step_s: f64,
        mut derivative_at: impl FnMut(&Self) -> StateDerivative,
    ) -> StateDerivative {
        let method = if step_s <= MAX_HEUN_STEP_S { HEUN } else { FOURTH_ORDER };
        let start = *self;
        let mut derivative = derivative_at(&start);
        *self = self.extrapolated(&derivative, method.first_weight * step_s);
        for stage in method.later_stages {
            let predicted = start.extrapolated(&derivative, stage.node * step_s).normalised();
            derivative = derivative_at(&predicted);
            *self = self.extrapolated(&derivative, stage.weight * step_s);
        }
        *self = self.normalised();
        derivative
    }

    fn extrapolated(&self, derivative: &StateDerivative, time_s: f64) -> Self {
        Self {
            position_ecef_m: self.position_ecef_m + derivative.velocity_ecef_mps * time_s,
            velocity_ecef_mps: self.velocity_ecef_mps + derivative.acceleration_ecef_mps2 * time_s,
            ecef_from_body: self.ecef_from_body + derivative.attitude_rate_ps * time_s,
            inertial_rates_body_radps: self.inertial_rates_body_radps
                + derivative.angular_acceleration_body_radps2 * time_s,
        }
    }

    fn normalised(self) -> Self {
        Self { ecef_from_body: self.ecef_from_body.normalize(), ..self }
    }
}

/// The inertia tensor, from the moments and the products in the planes xy, yz and zx.
pub(crate) fn inertia_tensor(moments_kgm2: DVec3, products_kgm2: DVec3) -> DMat3 {
    let DVec3 { x: xy, y: yz, z: zx } = -products_kgm2;
    DMat3::from_cols(
        DVec3::new(moments_kgm2.x, xy, zx),
        DVec3::new(xy, moments_kgm2.y, yz),
        DVec3::new(zx, yz, moments_kgm2.z),
    )
}

/// Whether the inertia tensor is positive definite, as that of any real body is.
pub(crate) fn is_physical_inertia(moments_kgm2: DVec3, products_kgm2: DVec3) -> bool {
    moments_kgm2.x > 0.0
        && moments_kgm2.x * moments_kgm2.y > products_kgm2.x * products_kgm2.x
        && inertia_tensor(moments_kgm2, products_kgm2).determinant() > 0.0
}
