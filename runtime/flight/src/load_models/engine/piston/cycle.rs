//! The engine's cycle: the air that the throttle lets in, and the torque that burning it gives.
//!
//! Speed, charge, airflow and torque are shares of what they are at rated power. The constants were
//! fitted to the cruise table of the Cessna 182T's Lycoming IO-540.

use crate::atmosphere::SEA_LEVEL_PRESSURE_PA;

/// The share of a full charge that passes the open throttle at the rated speed.
const OPEN_FILL: f64 = 0.985;
/// Exhaust that stays in the cylinder keeps out fresh air: this much for each pascal by which the
/// exhaust's pressure is above the manifold's.
const RESIDUAL_GAS: f64 = 0.172;
/// The torque that pumping against a perfect vacuum would take, at sea level.
const PUMPING: f64 = 0.1;
/// The torque of friction at rest, and what it grows by up to the rated speed.
const FRICTION: [f64; 2] = [0.032, 0.016];
/// What a charge that does not burn loses to the walls and the valves, at the rated speed.
const MOTORING: f64 = 0.08;
/// The torque that the compression takes at rest. The propeller's momentum hides it above this speed.
const COMPRESSION: f64 = 0.06;
const COMPRESSION_SPEED: f64 = 0.15;
/// A slow engine loses more heat to its walls, so near rest it would need this much more air and fuel.
const SLOW_HEAT_LOSS: f64 = 0.165;
/// The torque that a full charge gives before any is lost.
const INDICATED: f64 =
    1.0 + FRICTION[0] + FRICTION[1] + PUMPING * (1.0 - OPEN_FILL) / (1.0 + RESIDUAL_GAS);

/// The air before the throttle.
#[derive(Clone, Copy)]
pub(super) struct Intake {
    /// The pressure with the ram of the airspeed.
    pub(super) pressure_pa: f64,
    /// The pressure that the exhaust works against.
    pub(super) ambient_pa: f64,
    /// The square root of the standard temperature over the air's. The charge goes with this.
    pub(super) coolness: f64,
    /// The share of the passage that ice has left.
    pub(super) clear_share: f64,
}

impl Intake {
    pub(super) const SEA_LEVEL: Self = Self {
        pressure_pa: SEA_LEVEL_PRESSURE_PA,
        ambient_pa: SEA_LEVEL_PRESSURE_PA,
        coolness: 1.0,
        clear_share: 1.0,
    };

    /// The square root of the air's density over that at sea level.
    #[inline]
    pub(super) fn root_density(&self) -> f64 {
        (self.ambient_pa * (1.0 / SEA_LEVEL_PRESSURE_PA)).sqrt() * self.coolness
    }
}

/// How an engine breathes at one speed and one setting of its throttle.
#[derive(Clone, Copy)]
pub(super) struct Breathing {
    pub(super) manifold_pa: f64,
    /// The air in each cycle.
    charge: f64,
    /// The air in each second.
    pub(super) airflow: f64,
    /// The torque that friction, pumping and compression take.
    losses: f64,
    /// The torque that is lost besides, if nothing fires.
    motoring: f64,
}

impl Breathing {
    /// `fill` is the share of a full charge that passes the throttle.
    #[inline]
    fn with_fill(fill: f64, speed: f64, intake: &Intake) -> Self {
        let fresh_pa = fill * intake.clear_share * intake.pressure_pa;
        let manifold_pa =
            (fresh_pa + RESIDUAL_GAS * intake.ambient_pa) * (1.0 / (1.0 + RESIDUAL_GAS));
        let charge = fresh_pa * intake.coolness * (1.0 / (SEA_LEVEL_PRESSURE_PA * OPEN_FILL));
        let pumping = (intake.ambient_pa - manifold_pa) * (PUMPING / SEA_LEVEL_PRESSURE_PA);
        let compression = COMPRESSION * (1.0 - speed * (1.0 / COMPRESSION_SPEED)).max(0.0);
        Self {
            manifold_pa,
            charge,
            airflow: speed * charge * (1.0 + SLOW_HEAT_LOSS * (1.0 - speed.min(1.0))),
            losses: FRICTION[0] + FRICTION[1] * speed + pumping + compression,
            motoring: MOTORING * speed * speed,
        }
    }

    /// The torque at the shaft. `burn` is 1 at full rich on both magnetos, and 0 if nothing fires.
    #[inline]
    pub(super) fn torque(&self, burn: f64) -> f64 {
        let gained = if burn > 0.0 { INDICATED * self.charge * burn } else { -self.motoring };
        gained - self.losses
    }
}

/// The throttle, which is an orifice. At the rated speed the charge follows the lever evenly.
#[derive(Clone, Copy)]
pub(super) struct Throttle {
    /// The share of a full charge that passes the closed throttle at the rated speed.
    closed_fill: f64,
}

impl Throttle {
    /// The throttle whose idle stop gives this torque at this speed, if the engine has that much.
    pub(super) fn idling_at(speed: f64, torque: f64) -> Option<Self> {
        let torque_at = |fill| Breathing::with_fill(fill, speed, &Intake::SEA_LEVEL).torque(1.0);
        let fill = (torque - torque_at(0.0)) / (torque_at(1.0) - torque_at(0.0));
        if fill >= OPEN_FILL {
            return None;
        }
        let area = speed * fill / (1.0 - fill * fill).sqrt();
        Some(Self { closed_fill: area / (1.0 + area * area).sqrt() })
    }

    #[inline]
    pub(super) fn breathing(self, opening: f64, speed: f64, intake: &Intake) -> Breathing {
        let rated_fill = self.closed_fill + (OPEN_FILL - self.closed_fill) * opening;
        let squared = rated_fill * rated_fill;
        let fill = rated_fill / (squared + speed * speed * (1.0 - squared)).sqrt();
        Breathing::with_fill(fill, speed, intake)
    }
}
