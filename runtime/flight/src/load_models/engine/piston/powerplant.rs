//! An engine matched to its propeller: the rating, the idle stop, and the checks that the two can work.

use ironbird_world::config::{KeyError, require, within};

use super::cycle::{Breathing, Intake, Throttle};
use super::keys::PistonKeys;
use crate::load_models::engine::Keys;
use crate::load_models::engine::propeller::{AT_REST, Propeller, PropellerKeys, RADPS_PER_RPM};

/// Below this share of its rated speed an engine does not keep itself going. No engine passes the second.
pub(super) const MIN_RUNNING_SPEED: f64 = 0.15;
pub(super) const MAX_SPEED: f64 = 2.0;
/// At rest and full throttle, a usable propeller holds its engine between these shares of the rated speed.
const STATIC_SPEEDS: [f64; 2] = [0.5, 1.3];
/// With less inertia, the rated torque would reach the rated speed in under this time, and a step of the
/// dynamics could not follow.
const MIN_SPIN_UP_S: f64 = 0.2;

pub(super) struct Powerplant {
    pub(super) rated_rpm: f64,
    pub(super) rated_nm: f64,
    pub(super) idle_rpm: f64,
    pub(super) propeller: Propeller,
    throttle: Throttle,
    /// How far the throttle is open with its lever closed.
    min_opening: f64,
}

impl Powerplant {
    pub(super) fn new(
        keys: &Keys,
        power_w: f64,
        piston: &PistonKeys,
        propeller: &PropellerKeys,
    ) -> Result<Self, KeyError> {
        require("power_w", power_w, 1.0..=1e8)?;
        piston.check().map_err(within(&["piston"]))?;
        let &PistonKeys { rated_rpm, idle_rpm, .. } = piston;
        let propeller =
            Propeller::new(*propeller, power_w, rated_rpm).map_err(within(&["propeller"]))?;
        let rated_nm = power_w / (rated_rpm * RADPS_PER_RPM);
        let refuse = |key, message: String| KeyError::at(key, message).within(&["propeller"]);

        let spin_up_s = propeller.inertia_kgm2 * rated_rpm * RADPS_PER_RPM / rated_nm;
        if spin_up_s < MIN_SPIN_UP_S {
            let factor = (MIN_SPIN_UP_S / spin_up_s).ceil();
            let message = format!(
                "`inertia_kgm2` is too small for this engine; it must be about {factor} times as much"
            );
            return Err(refuse("inertia_kgm2", message));
        }
        let idle_nm = propeller.loads(propeller.fine_deg(), idle_rpm, AT_REST).torque_nm;
        let Some(throttle) = Throttle::idling_at(idle_rpm / rated_rpm, idle_nm / rated_nm) else {
            let message = "the engine cannot turn this propeller even at its idling speed; make the \
                           propeller smaller or its `pitch_deg` finer";
            return Err(refuse("pitch_deg", message.into()));
        };
        let mut plant =
            Self { rated_rpm, rated_nm, idle_rpm, propeller, throttle, min_opening: keys.idle };

        let full_nm = |rpm| plant.breathing(1.0, rpm, &Intake::SEA_LEVEL).torque(1.0) * rated_nm;
        let at_rest = plant.propeller.equilibrium(Some(1.0), plant.rpms(), AT_REST, full_nm);
        let [min_rpm, max_rpm] = STATIC_SPEEDS.map(|speed| speed * rated_rpm);
        if !(min_rpm..=max_rpm).contains(&at_rest.rpm) {
            let advice =
                if at_rest.rpm < min_rpm { "smaller or finer" } else { "larger or coarser" };
            let message = format!(
                "at rest and full throttle, this propeller would turn at {:.0} rpm, and the engine is \
                 rated for {rated_rpm}; make it {advice}",
                at_rest.rpm
            );
            return Err(refuse("pitch_deg", message));
        }
        let own_thrust_n = plant.propeller.loads(at_rest.pitch_deg, at_rest.rpm, AT_REST).thrust_n;
        let static_scale = keys.static_thrust_n.map_or(1.0, |thrust_n| thrust_n / own_thrust_n);
        plant.propeller.scale_thrust(static_scale, keys.propeller_efficiency);
        Ok(plant)
    }

    /// The least and the greatest speed at which the engine can keep turning.
    pub(super) fn rpms(&self) -> [f64; 2] {
        [MIN_RUNNING_SPEED, MAX_SPEED].map(|speed| speed * self.rated_rpm)
    }

    #[inline]
    pub(super) fn breathing(&self, throttle: f64, rpm: f64, intake: &Intake) -> Breathing {
        let opening = self.min_opening + (1.0 - self.min_opening) * throttle;
        self.throttle.breathing(opening, rpm / self.rated_rpm, intake)
    }
}
