//! The HUD's captions under its tapes, and its symbols for the stick and the pedals.

use glam::{DVec2, dvec2};
use ironbird_world::number_format::fixed;
use ironbird_world::units::{KILOGRAMS_PER_GALLON, METRES_PER_FOOT, PASCALS_PER_INHG};

use super::pen::HudPen;
use super::tapes::{Side, TAPE_HALF_LENGTH};
use crate::instruments::api::Readings;

const ROW_HEIGHT: f64 = 0.065;
/// Flaps that are out by no more than this are taken to be up.
const FLAPS_UP_DEG: f64 = 0.5;

/// A switch, one of its positions, and the caption for that.
type SwitchPosition = (&'static str, f64, &'static str);

const ELECTRICAL_SWITCHES: [SwitchPosition; 4] = [
    ("switches.master", 0.0, "MASTER OFF"),
    ("switches.magnetos", 0.0, "KEY OFF"),
    ("switches.magnetos", 1.0, "KEY R"),
    ("switches.magnetos", 2.0, "KEY L"),
];
const FUEL_SWITCHES: [SwitchPosition; 4] = [
    ("switches.fuel_selector", 0.0, "FUEL OFF"),
    ("switches.fuel_selector", 2.0, "FUEL 2"),
    ("switches.fuel_selector", 3.0, "FUEL 3"),
    ("switches.fuel_pump", 1.0, "PUMP"),
];

/// Writes the throttle, trim, flaps and gear on the left. On the right it writes the rate of climb,
/// the angle of attack, the brakes and the autopilot's modes. Each has a row of its own. Below
/// them come the engine's gauges, and those of its switches that are not as in flight.
pub(super) fn draw_captions(pen: &mut HudPen<'_, '_>, readings: &Readings<'_>) {
    let mut caption = |side: Side, row: u8, text: &str| {
        let y = -TAPE_HALF_LENGTH - 0.09 - f64::from(row) * ROW_HEIGHT;
        pen.small_text(text, side.point(0.0, y), side.outward_align());
    };
    if let Some(throttle) = readings.followed("controls.throttle") {
        caption(Side::Left, 0, &format!("THR {}%", percent(throttle)));
    }
    if let Some(trim) = readings.followed("controls.pitch_trim") {
        caption(Side::Left, 1, &format!("TRIM {:+}", percent(trim)));
    }
    if let Some(alpha_deg) = readings.followed("alpha_deg") {
        caption(Side::Right, 1, &format!("AOA {}", fixed(alpha_deg, 1)));
    }
    if let Some(climb_mps) = readings.followed("vertical_speed_mps") {
        // A foot a second is six tens of feet a minute.
        let tens_fpm = (climb_mps / METRES_PER_FOOT * 6.0).round() as i64;
        caption(Side::Right, 0, &format!("{:+} FPM", tens_fpm.saturating_mul(10)));
    }
    if let Some(flaps_deg) = readings.followed("surfaces.flaps_deg")
        && flaps_deg > FLAPS_UP_DEG
    {
        caption(Side::Left, 2, &format!("FLAPS {flaps_deg:.0}"));
    }
    if let Some(extension) = readings.followed("gear.extension")
        && extension < 1.0
    {
        caption(Side::Left, 3, if extension > 0.0 { "GEAR MOVING" } else { "GEAR UP" });
    }
    if is_on(readings, "controls.brake") || is_on(readings, "controls.parking_brake") {
        caption(Side::Right, 2, "BRAKES");
    }
    let modes = autopilot_modes(readings);
    if !modes.is_empty() {
        caption(Side::Right, 3, &format!("AP{modes}"));
    }
    if let Some(rpm) = readings.followed("engine.rpm")
        && let Some(manifold_pa) = readings.followed("engine.manifold_pressure_pa")
        && let Some(flow_kgps) = readings.followed("engine.fuel_flow_kgps")
        && let Some(mixture) = readings.followed("controls.mixture")
    {
        let inhg = manifold_pa / PASCALS_PER_INHG;
        let gallons_per_hour = flow_kgps * 3600.0 / KILOGRAMS_PER_GALLON;
        caption(Side::Left, 4, &format!("{:.0} RPM {inhg:.1} IN", (rpm / 10.0).round() * 10.0));
        caption(Side::Right, 4, &format!("MIX {}% {gallons_per_hour:.1} GPH", percent(mixture)));
        caption(Side::Left, 5, &unusual_switches(readings, &ELECTRICAL_SWITCHES));
        caption(Side::Right, 5, &unusual_switches(readings, &FUEL_SWITCHES));
    }
}

/// The words for those of `positions` that their switches are in.
fn unusual_switches(readings: &Readings<'_>, positions: &[SwitchPosition]) -> String {
    let held = positions.iter().filter(|(name, value, _)| readings.followed(name) == Some(*value));
    held.map(|&(_, _, words)| words).collect::<Vec<_>>().join(" ")
}

/// The modes that are engaged, each with a space before it.
fn autopilot_modes(readings: &Readings<'_>) -> String {
    let mut modes = String::new();
    if is_on(readings, "autopilot.heading_hold") {
        modes.push_str(" HDG");
    }
    if is_on(readings, "autopilot.altitude_hold") {
        modes.push_str(" ALT");
    }
    if is_on(readings, "autopilot.speed_hold") {
        modes.push_str(" SPD");
    }
    modes
}

fn is_on(readings: &Readings<'_>, name: &str) -> bool {
    readings.followed(name).is_some_and(|value| value > 0.0)
}

fn percent(share: f64) -> i64 {
    (share * 100.0).round() as i64
}

/// Draws the stick as it is seen from above, and the pedals under it.
pub(super) fn draw_controls(pen: &mut HudPen<'_, '_>, readings: &Readings<'_>) {
    const CENTRE: DVec2 = dvec2(0.0, -0.77);
    const TRAVEL: f64 = 0.06;

    if let Some(roll) = readings.followed("controls.roll")
        && let Some(pitch) = readings.followed("controls.pitch")
        && let Some(yaw) = readings.followed("controls.yaw")
    {
        pen.rectangle(CENTRE, DVec2::splat(TRAVEL));
        pen.rectangle(CENTRE + dvec2(roll, -pitch) * TRAVEL, DVec2::splat(0.005));
        pen.rectangle(CENTRE + dvec2(yaw * TRAVEL, -TRAVEL - 0.02), dvec2(0.002, 0.01));
    }
}
