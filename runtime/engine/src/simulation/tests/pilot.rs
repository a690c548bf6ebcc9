//! A test pilot, who flies the ownship by hand. Each method is called once a frame, at 100 Hz.

use ironbird_world::units::KILOGRAMS_PER_GALLON;
pub(super) use ironbird_world::units::{METRES_PER_FOOT, MPS_PER_KNOT, PASCALS_PER_INHG};

use super::harness::*;

const STEP_S: f64 = 0.01;
pub(super) const NEWTONS_PER_POUND: f64 = 4.448_22;

/// An aeroplane that is trimmed in a world with no ground.
pub(super) fn airborne(keys: &str) -> Harness {
    Harness::in_world("terrain = 'none'\nelevation_m = -500", "", &format!("trim = true\n{keys}"))
}

impl Harness {
    pub(super) fn calibrated_kt(&self) -> f64 {
        self.ownship("calibrated_airspeed_mps") / MPS_PER_KNOT
    }

    pub(super) fn gallons_per_hour(&self) -> f64 {
        self.ownship("engine.fuel_flow_kgps") * 3600.0 / KILOGRAMS_PER_GALLON
    }

    /// The turn from `heading_deg` to the ownship's heading, with right positive.
    pub(super) fn turned_from_deg(&self, heading_deg: f64) -> f64 {
        (self.ownship("heading_deg") - heading_deg + 540.0) % 360.0 - 180.0
    }

    /// The rate at which the airspeed grows.
    fn gaining_mps2(&self) -> f64 {
        let signals = Signals::of(self.ownship_values());
        signals.acceleration_ecef_mps2.dot(signals.body.velocity_ecef_mps.normalize_or_zero())
    }
}

/// What the pilot has learnt to hold on each control.
#[derive(Default)]
pub(super) struct Pilot {
    column: f64,
    wheel: f64,
    pedals: f64,
    /// The attitude with which a speed is being held.
    attitude_deg: Option<f64>,
}

/// Moves a control by `quick`, on top of what `held` has learnt from `slow`.
fn work(harness: &mut Harness, control: &str, held: &mut f64, slow: f64, quick: f64) {
    *held = (*held + slow * STEP_S).clamp(-1.0, 1.0);
    harness.set_ownship(control, (*held + quick).clamp(-1.0, 1.0));
}

impl Pilot {
    pub(super) fn hold_pitch(&mut self, harness: &mut Harness, pitch_deg: f64) {
        let error_deg = pitch_deg - harness.ownship("pitch_deg");
        let quick = 0.12 * error_deg - 0.04 * harness.ownship("seat.pitch_rate_dps");
        work(harness, "controls.pitch", &mut self.column, 0.08 * error_deg, quick);
    }

    pub(super) fn hold_speed(&mut self, harness: &mut Harness, calibrated_kt: f64) {
        let excess_kt = harness.calibrated_kt() - calibrated_kt;
        let attitude_deg = self.attitude_deg.get_or_insert(harness.ownship("pitch_deg"));
        *attitude_deg += 0.15 * excess_kt * STEP_S;
        let wanted_deg = *attitude_deg + excess_kt + 2.0 * harness.gaining_mps2();
        self.hold_pitch(harness, wanted_deg);
    }

    pub(super) fn hold_bank(&mut self, harness: &mut Harness, bank_deg: f64) {
        let error_deg = bank_deg - harness.ownship("roll_deg");
        let quick = 0.08 * error_deg - 0.02 * harness.ownship("seat.roll_rate_dps");
        work(harness, "controls.roll", &mut self.wheel, 0.04 * error_deg, quick);
    }

    pub(super) fn cancel_sideslip(&mut self, harness: &mut Harness) {
        let beta_deg = harness.ownship("beta_deg");
        work(harness, "controls.yaw", &mut self.pedals, 0.05 * beta_deg, 0.05 * beta_deg);
    }

    /// Holds a heading with the pedals alone.
    pub(super) fn hold_heading(&mut self, harness: &mut Harness, heading_deg: f64) {
        let error_deg = -harness.turned_from_deg(heading_deg);
        let quick = 0.15 * error_deg - 0.1 * harness.ownship("seat.yaw_rate_dps");
        work(harness, "controls.yaw", &mut self.pedals, 0.05 * error_deg, quick);
    }

    /// Flies at this speed, with the wings level and no sideslip.
    pub(super) fn fly_straight(&mut self, harness: &mut Harness, calibrated_kt: f64) {
        self.hold_speed(harness, calibrated_kt);
        self.hold_bank(harness, 0.0);
        self.cancel_sideslip(harness);
    }

    /// Closes the throttle and slows by a knot a second, until the column is fully back. Returns the
    /// speed at which the warning came on, and the least speed.
    pub(super) fn stall(&mut self, harness: &mut Harness) -> StallSpeeds {
        harness.set_ownship("controls.throttle", 0.0);
        let mut wanted_kt = harness.calibrated_kt();
        let mut speeds = StallSpeeds { warning_kt: 0.0, least_kt: f64::MAX };
        harness.fly_until(90, |harness| {
            wanted_kt -= STEP_S;
            self.fly_straight(harness, wanted_kt);
            speeds.least_kt = speeds.least_kt.min(harness.calibrated_kt());
            if speeds.warning_kt == 0.0 && harness.is_on("stall_warning") {
                speeds.warning_kt = harness.calibrated_kt();
                harness.assert_near("roll_deg", 0.0, 5.0);
            }
            harness.ownship("controls.pitch") == 1.0
        });
        speeds
    }
}

pub(super) struct StallSpeeds {
    pub(super) warning_kt: f64,
    pub(super) least_kt: f64,
}
