//! The Ironbird properties that FlightGear's common property nodes correspond to.

use ironbird_world::entity::EntityId;
use ironbird_world::property::{Directory, Property};
use ironbird_world::units::{
    KILOGRAMS_PER_GALLON, KILOGRAMS_PER_POUND, METRES_PER_FOOT, MPS_PER_KNOT, PASCALS_PER_INHG,
    PASCALS_PER_PSI,
};

const DEGREES_PER_RADIAN: f64 = 180.0 / std::f64::consts::PI;
const STANDARD_GRAVITY_MPS2: f64 = 9.806_65;

/// An Ironbird property, and the FlightGear nodes that mean the same.
struct Equivalent {
    /// The property's path below the entity, unless it starts with `sim.`.
    property: &'static str,
    /// How many of the property's units make one of FlightGear's.
    unit_factor: f64,
    nodes: &'static [&'static str],
}

/// The property that a FlightGear node stands for in one scenario.
pub(super) struct MatchedProperty<'a> {
    pub(super) property: &'a Property,
    /// How many of the property's units make one of FlightGear's.
    pub(super) unit_factor: f64,
}

const fn equivalent(
    property: &'static str,
    unit_factor: f64,
    nodes: &'static [&'static str],
) -> Equivalent {
    Equivalent { property, unit_factor, nodes }
}

const EQUIVALENTS: &[Equivalent] = &[
    equivalent("controls.roll", 1.0, &["/controls/flight/aileron"]),
    // FlightGear's elevator is positive for nose down.
    equivalent("controls.pitch", -1.0, &["/controls/flight/elevator"]),
    equivalent("controls.pitch_trim", -1.0, &["/controls/flight/elevator-trim"]),
    equivalent("controls.yaw", 1.0, &["/controls/flight/rudder"]),
    equivalent("controls.flaps", 1.0, &["/controls/flight/flaps"]),
    equivalent(
        "controls.throttle",
        1.0,
        &[
            "/controls/engines/engine/throttle",
            "/controls/engines/current-engine/throttle",
            "/controls/engines/throttle-all",
        ],
    ),
    equivalent("controls.yaw_trim", 1.0, &["/controls/flight/rudder-trim"]),
    equivalent("controls.roll_trim", 1.0, &["/controls/flight/aileron-trim"]),
    equivalent(
        "controls.mixture",
        1.0,
        &[
            "/controls/engines/engine/mixture",
            "/controls/engines/current-engine/mixture",
            "/controls/engines/mixture-all",
        ],
    ),
    equivalent(
        "controls.propeller",
        1.0,
        &["/controls/engines/engine/propeller-pitch", "/controls/engines/propeller-pitch-all"],
    ),
    equivalent("controls.cowl_flaps", 1.0, &["/controls/engines/engine/cowl-flaps-norm"]),
    equivalent(
        "switches.magnetos",
        1.0,
        &["/controls/engines/engine/magnetos", "/controls/switches/magnetos"],
    ),
    equivalent(
        "switches.starter",
        1.0,
        &["/controls/engines/engine/starter", "/controls/switches/starter"],
    ),
    equivalent("switches.fuel_pump", 1.0, &["/controls/engines/engine/fuel-pump"]),
    equivalent(
        "switches.master",
        1.0,
        &["/controls/electric/battery-switch", "/controls/switches/master-bat"],
    ),
    equivalent("switches.alternator", 1.0, &["/controls/switches/master-alt"]),
    equivalent("switches.avionics", 1.0, &["/controls/switches/master-avionics"]),
    equivalent("switches.pitot_heat", 1.0, &["/controls/anti-ice/pitot-heat"]),
    equivalent("switches.beacon", 1.0, &["/controls/lighting/beacon"]),
    equivalent("switches.strobe", 1.0, &["/controls/lighting/strobe"]),
    equivalent("switches.navigation_lights", 1.0, &["/controls/lighting/nav-lights"]),
    equivalent("switches.taxi_light", 1.0, &["/controls/lighting/taxi-light"]),
    equivalent("switches.landing_light", 1.0, &["/controls/lighting/landing-lights"]),
    equivalent("controls.gear_down", 1.0, &["/controls/gear/gear-down"]),
    equivalent("controls.brake_left", 1.0, &["/controls/gear/brake-left"]),
    equivalent("controls.brake_right", 1.0, &["/controls/gear/brake-right"]),
    equivalent(
        "controls.parking_brake",
        1.0,
        &["/controls/gear/brake-parking", "/sim/model/c172p/brake-parking"],
    ),
    equivalent("latitude_deg", 1.0, &["/position/latitude-deg"]),
    equivalent("longitude_deg", 1.0, &["/position/longitude-deg"]),
    equivalent(
        "altitude_msl_m",
        METRES_PER_FOOT,
        &[
            "/position/altitude-ft",
            "/instrumentation/altimeter/indicated-altitude-ft",
            "/instrumentation/gps/indicated-altitude-ft",
        ],
    ),
    equivalent(
        "pressure_altitude_m",
        METRES_PER_FOOT,
        &["/instrumentation/altimeter/pressure-alt-ft"],
    ),
    equivalent("height_m", METRES_PER_FOOT, &["/position/altitude-agl-ft"]),
    equivalent(
        "heading_deg",
        1.0,
        &[
            "/orientation/heading-deg",
            "/orientation/heading-magnetic-deg",
            "/instrumentation/heading-indicator/indicated-heading-deg",
            "/instrumentation/magnetic-compass/indicated-heading-deg",
        ],
    ),
    equivalent(
        "pitch_deg",
        1.0,
        &["/orientation/pitch-deg", "/instrumentation/attitude-indicator/indicated-pitch-deg"],
    ),
    equivalent(
        "roll_deg",
        1.0,
        &["/orientation/roll-deg", "/instrumentation/attitude-indicator/indicated-roll-deg"],
    ),
    equivalent("track_deg", 1.0, &["/orientation/track-deg"]),
    equivalent("alpha_deg", 1.0, &["/orientation/alpha-deg"]),
    equivalent("beta_deg", 1.0, &["/orientation/side-slip-deg"]),
    // These are the rates of the Euler angles. The rates about the body's axes follow them.
    equivalent("euler.roll_rate_dps", 1.0, &["/orientation/roll-rate-degps"]),
    equivalent("euler.pitch_rate_dps", 1.0, &["/orientation/pitch-rate-degps"]),
    equivalent("euler.heading_rate_dps", 1.0, &["/orientation/yaw-rate-degps"]),
    equivalent("seat.roll_rate_dps", DEGREES_PER_RADIAN, &["/orientation/p-body"]),
    equivalent("seat.pitch_rate_dps", DEGREES_PER_RADIAN, &["/orientation/q-body"]),
    equivalent("seat.yaw_rate_dps", DEGREES_PER_RADIAN, &["/orientation/r-body"]),
    equivalent(
        "seat.specific_force_x_mps2",
        METRES_PER_FOOT,
        &["/accelerations/pilot/x-accel-fps_sec"],
    ),
    equivalent(
        "seat.specific_force_y_mps2",
        METRES_PER_FOOT,
        &["/accelerations/pilot/y-accel-fps_sec"],
    ),
    equivalent(
        "seat.specific_force_z_mps2",
        METRES_PER_FOOT,
        &["/accelerations/pilot/z-accel-fps_sec"],
    ),
    equivalent("seat.specific_force_z_mps2", -STANDARD_GRAVITY_MPS2, &["/accelerations/pilot-g"]),
    equivalent(
        "calibrated_airspeed_mps",
        MPS_PER_KNOT,
        &["/velocities/airspeed-kt", "/instrumentation/airspeed-indicator/indicated-speed-kt"],
    ),
    equivalent(
        "airspeed_mps",
        MPS_PER_KNOT,
        &["/instrumentation/airspeed-indicator/true-speed-kt"],
    ),
    equivalent(
        "ground_speed_mps",
        MPS_PER_KNOT,
        &["/velocities/groundspeed-kt", "/instrumentation/gps/indicated-ground-speed-kt"],
    ),
    equivalent("mach", 1.0, &["/velocities/mach"]),
    equivalent("vertical_speed_mps", METRES_PER_FOOT, &["/velocities/vertical-speed-fps"]),
    equivalent(
        "vertical_speed_mps",
        METRES_PER_FOOT / 60.0,
        &["/instrumentation/vertical-speed-indicator/indicated-speed-fpm"],
    ),
    equivalent(
        "gear.extension",
        1.0,
        &["/gear/gear/position-norm", "/gear/gear[1]/position-norm", "/gear/gear[2]/position-norm"],
    ),
    equivalent("on_ground", 1.0, &["/gear/gear/wow", "/gear/gear[1]/wow", "/gear/gear[2]/wow"]),
    equivalent(
        "engine.running",
        1.0,
        &["/engines/engine/running", "/engines/active-engine/running"],
    ),
    equivalent("engine.rpm", 1.0, &["/engines/engine/rpm", "/engines/active-engine/rpm"]),
    equivalent(
        "engine.manifold_pressure_pa",
        PASCALS_PER_INHG,
        &["/engines/engine/mp-inhg", "/engines/engine/mp-osi"],
    ),
    equivalent(
        "engine.fuel_flow_kgps",
        KILOGRAMS_PER_GALLON / 3600.0,
        &["/engines/engine/fuel-flow-gph", "/engines/active-engine/fuel-flow-gph"],
    ),
    equivalent(
        "engine.oil_pressure_pa",
        PASCALS_PER_PSI,
        &["/engines/engine/oil-pressure-psi", "/engines/active-engine/oil-pressure-psi"],
    ),
    equivalent("vacuum.suction_pa", PASCALS_PER_INHG, &["/systems/vacuum/suction-inhg"]),
    equivalent("electrical.bus_v", 1.0, &["/systems/electrical/volts"]),
    equivalent("stall_warning", 1.0, &["/sim/alarms/stall-warning"]),
    equivalent("crashed", 1.0, &["/sim/crashed"]),
    equivalent("resources.fuel_kg", 1.0, &["/consumables/fuel/total-fuel-kg"]),
    equivalent("resources.fuel_kg", KILOGRAMS_PER_POUND, &["/consumables/fuel/total-fuel-lbs"]),
    equivalent(
        "autopilot.heading_deg",
        1.0,
        &["/autopilot/settings/heading-bug-deg", "/autopilot/settings/true-heading-deg"],
    ),
    equivalent(
        "autopilot.altitude_msl_m",
        METRES_PER_FOOT,
        &["/autopilot/settings/target-altitude-ft"],
    ),
    equivalent(
        "autopilot.calibrated_airspeed_mps",
        MPS_PER_KNOT,
        &["/autopilot/settings/target-speed-kt"],
    ),
    equivalent("sim.frozen", 1.0, &["/sim/freeze/master", "/sim/freeze/clock"]),
    equivalent("sim.time_s", 1.0, &["/sim/time/elapsed-sec"]),
];

/// Finds the property that FlightGear's `node` stands for, if the node is known and `entity` has
/// it.
pub(super) fn property_for<'a>(
    node: &str,
    entity: Option<EntityId>,
    directory: &'a Directory,
) -> Option<MatchedProperty<'a>> {
    let equivalent = EQUIVALENTS.iter().find(|equivalent| equivalent.nodes.contains(&node))?;
    let path = equivalent.property;
    let property = if let Some(name) = path.strip_prefix("sim.") {
        directory.of(EntityId::SIM, name)?
    } else if path.starts_with("euler.") {
        directory.euler_rates(entity?).iter().find(|rate| rate.info.name.as_str() == path)?
    } else {
        directory.of(entity?, path)?
    };
    Some(MatchedProperty { property, unit_factor: equivalent.unit_factor })
}

#[cfg(test)]
mod tests {
    use ironbird_world::attitude::Euler;
    use ironbird_world::entity::EntityState;
    use ironbird_world::property::{Catalogue, Kind, PropertyInfo};
    use ironbird_world::wgs84::Geodetic;

    use super::*;

    /// What `node` reads in a level turn to the right at 6° a second, with 60° of bank.
    fn in_a_level_turn(node: &str) -> f64 {
        let roll_rad = 60_f64.to_radians();
        let body_rates_dps = [0.0, 6.0 * roll_rad.sin(), 6.0 * roll_rad.cos()];
        let gyros = ["seat.roll_rate_dps", "seat.pitch_rate_dps", "seat.yaw_rate_dps"];
        let mut catalogue = Catalogue::default();
        catalogue.add_schema([PropertyInfo::new("time_s", Kind::Float, "s", "")]);
        let schema =
            catalogue.add_schema(gyros.map(|name| PropertyInfo::new(name, Kind::Float, "dps", "")));

        let position = Geodetic::from_degrees(47.0, 11.0, 1500.0);
        let attitude = Euler { yaw_rad: 1.0, pitch_rad: 0.0, roll_rad };
        let entities = [EntityState {
            id: EntityId(1),
            schema,
            position_ecef_m: position.to_ecef().into(),
            ecef_from_body: (position.ecef_from_ned() * attitude.reference_from_body()).into(),
            body_rates_radps: body_rates_dps.map(f64::to_radians),
            ..EntityState::default()
        }];
        let directory = catalogue.directory(&entities, 0);
        let matched = property_for(node, Some(EntityId(1)), &directory).unwrap();
        matched.property.read(&entities, &body_rates_dps).unwrap() / matched.unit_factor
    }

    #[test]
    fn orientation_rates_are_euler_rates_and_body_rates_are_in_radians() {
        let check = |node: &str, expected: f64| {
            let value = in_a_level_turn(node);
            assert!((value - expected).abs() < 1e-6, "{node} is {value}");
        };
        check("/orientation/roll-rate-degps", 0.0);
        check("/orientation/pitch-rate-degps", 0.0);
        check("/orientation/yaw-rate-degps", 6.0);
        check("/orientation/p-body", 0.0);
        check("/orientation/q-body", 0.090_690);
        check("/orientation/r-body", 0.052_360);
    }
}
