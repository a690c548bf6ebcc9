//! Types that users have made from the trainer, and mistakes in an engine's keys.

use crate::support::Rig;

const SIMPLE_TWIN: &str = "engine = false
    loads = [
      { type = 'engine', name = 'left', position_m = [0.8, -1.8, 0], power_w = 90e3, static_thrust_n = 1800 },
      { type = 'engine', name = 'right', position_m = [0.8, 1.8, 0], power_w = 90e3, static_thrust_n = 1800 },
    ]
    [entity.ownship]
    components = [
      { type = 'actuator', from = 'controls.throttle', to = 'engine.left.throttle' },
      { type = 'actuator', from = 'controls.throttle', to = 'engine.right.throttle' },
    ]";
const OWN_COMPONENTS: &str = "components = [
    { type = 'air_data' },
    { type = 'actuator', from = 'controls.roll', to = 'surfaces.aileron_deg', gain = -16 },
    { type = 'actuator', from = 'controls.yaw', to = 'surfaces.rudder_deg', gain = -20 },
    { type = 'actuator', from = 'controls.pitch_trim', to = 'surfaces.elevator_deg', gain = -12 },
    { type = 'actuator', from = 'controls.throttle', to = 'engine.throttle' },
    ]";

#[test]
fn child_of_the_trainer_that_sets_the_keys_of_a_simple_aeroplane_flies_level() {
    let rig = Rig::new();
    for keys in [
        "mass_kg = 1000\nengine.power_w = 220e3\nfriction.grass.rolling = 0.04",
        "mass_kg = 500\nengine = { power_w = 90e3, static_thrust_n = 1800, propeller_efficiency = 0.75 }",
        "engine = { power_w = 450e3, static_thrust_n = 8000, idle = 0.02, position_m = [2, 0, 0.1] }",
        "resource.fuel.capacity = 100\nconsumption = { idle_per_hour = 2, full_per_hour = 30 }",
        "resource = false\nconsumption = false",
        "resource.tips = { kind = 'fuel', capacity = 50 }\nconsumption.from = ['tips', 'fuel']",
        "resource.fuel = false\nresource.cells = { kind = 'battery', capacity = 5e4 }
         consumption = { from = ['cells'], idle_per_hour = 100, full_per_hour = 180e3 }",
        "resource.fuel = { kind = 'battery', capacity = 5e4 }\nconsumption.full_per_hour = 180e3",
        "aerodynamics = { wing_area_m2 = 18, drag.zero = 0.02, stall_alpha_deg = 15 }",
        "property.switches.beacon = { type = 'bool' }\nproperty.engine.rpm = { type = 'float' }",
        "engine = { piston = false, propeller = false, static_thrust_n = 3350 }",
        OWN_COMPONENTS,
        SIMPLE_TWIN,
    ] {
        rig.write(
            "s.toml",
            format!(
                "include = ['circuit']\nrate_hz = 100\nrecord.state_hz = 1\n[type.twin]\nparent = 'trainer'\n{keys}"
            ),
        );
        let flags = "--duration 20 --set entity.ownship.type=twin --record s.mcap --force";
        rig.fly_unpaced(&format!("s.toml {flags}"));
        let altitudes_m = rig.column("s.mcap", "ownship", "altitude_m");
        let last_m: f64 = altitudes_m.last().unwrap().parse().unwrap();
        assert!((last_m - 1500.0).abs() < 2.0, "{keys}: {last_m}");
    }
}

#[test]
fn whole_type_of_the_users_that_is_called_twin_takes_nothing_from_the_built_in_one() {
    let rig = Rig::new();
    rig.write("s.toml", "[type.twin]\nkind = 'ballistic'\nmass_kg = 2\ninertia_kgm2 = [1, 1, 1]");
    assert!(!rig.succeed("check s.toml --type twin").contains("built-in twin"));
    rig.write("s.toml", "[type.twin]\nmass_kg = 1900");
    assert!(rig.succeed("check s.toml --type twin").contains("built-in twin"));
}

#[test]
fn engine_or_propeller_that_cannot_work_is_refused_with_its_key_and_line() {
    let rig = Rig::new();
    for (keys, words) in [
        (
            "engine.propeller.diameter_m = 3",
            "t.toml:2: at 2400 rpm the tips would be at Mach 1.11; make `diameter_m`",
        ),
        ("engine.propeller.governor.coarse_deg = 10", "t.toml:2: `coarse_deg`"),
        ("engine.piston.cylinders = 0", "t.toml:2: `cylinders`"),
        ("engine.piston.selector = [['lef']]", "t.toml:2: unknown tank `lef`"),
        ("engine.propeller.inertia_kgm2 = 0.01", "t.toml:2: `inertia_kgm2` is too small"),
        ("engine.propeller = false", "needs a `propeller` too"),
    ] {
        rig.write("t.toml", format!("parent = 'trainer'\n{keys}"));
        rig.refuse("check t.toml", words);
    }
}
