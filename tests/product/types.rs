//! The database of entity types, and models of the user's own.

use serde_json::{Value, json};

use crate::support::fixtures::{DRAG_MODEL, SHELL_TYPE};
use crate::support::{IRONBIRD, Rig};

#[test]
fn resolved_type_shows_where_each_value_came_from_and_is_itself_a_type() {
    let rig = Rig::new();
    rig.write(
        "fleet/base.toml",
        "parent = 'trainer'\n\
         mass_kg = 1000\n\
         [friction.grass]\n\
         grip = 0.3",
    );
    rig.write(
        "fleet/bush é.toml",
        "\u{feff}parent = 'base.toml'\r\n\
         components = [{ type = 'air_data' }]\r\n\
         friction.grass.rolling = 0.1",
    );
    let checked = rig.start_program(IRONBIRD, &["check", "fleet/bush é.toml", "--json"]).end();
    let resolved = &serde_json::from_str::<Value>(&checked.stdout).unwrap()["type"];
    let assert_resolved = |key: &str, value: Value, origin: &str| {
        assert_eq!(resolved[key]["value"], value, "{key}");
        assert!(resolved[key]["from"].as_str().unwrap().starts_with(origin), "{key}");
    };
    assert_resolved("mass_kg", json!(1000), "fleet/base.toml:2");
    assert_resolved("components", json!([{ "type": "air_data" }]), "fleet/bush é.toml:2");
    assert_resolved("friction.grass.grip", json!(0.3), "fleet/base.toml:4");
    assert_resolved("friction.grass.rolling", json!(0.1), "fleet/bush é.toml:3");
    assert_resolved("friction.paved.grip", json!(0.8), "built-in trainer:");
    let values = |text: String| text.parse::<toml::Table>().unwrap();
    rig.write("flat.toml", rig.succeed("check jet"));
    assert_eq!(values(rig.succeed("check flat.toml")), values(rig.succeed("check jet")));
    rig.write("light.toml", "[type.trainer]\nmass_kg = 900");
    assert!(
        rig.succeed("check light.toml --type trainer").contains("mass_kg = 900  # light.toml:2\n")
    );
}

#[test]
fn model_of_the_user_is_flown_with_its_overrides_and_types_are_created_during_the_run() {
    let rig = Rig::new();
    rig.write("rig/shells/drag.dml", DRAG_MODEL);
    rig.write("rig/shells/shell.toml", SHELL_TYPE);
    rig.write(
        "rig/drop.toml",
        "[entity.plain]\ntype = 'shells/shell.toml'\naltitude_m = 300
         [type.chute]\nparent = 'shells/shell.toml'\ndaveml.aerodynamics.set.cd = 'canopy'
         property.canopy = { type = 'float', value = 4 }",
    );
    let _backend = rig.fly("run rig/drop.toml");
    let create = "send entity.create latitude_deg=47.26 longitude_deg=11.34";
    rig.succeed(&format!("{create} name=slow type=chute altitude_m=300"));
    // The shell weighs 13.9 kg and has 0.929 m² of drag area, in air of 1.195 kg/m³. The chute has
    // four times its drag, and so falls half as fast.
    let terminal_mps = f64::sqrt(2.0 * 13.9 * 9.81 / (1.195 * 0.929));
    rig.becomes("slow.airspeed_mps", |speed| (speed / terminal_mps - 0.5).abs() < 0.005);
    rig.becomes("plain.airspeed_mps", |speed| (speed / terminal_mps - 1.0).abs() < 0.01);

    rig.succeed(&format!("{create} name=van type=truck"));
    rig.succeed("send entity.remove entity=plain");
    rig.succeed("set van.controls.throttle 1");
    rig.becomes("van.ground_speed_mps", |speed| speed > 2.0);
    let refused = rig.run(&format!("{create} name=fast type=jet altitude_m=900 airspeed_mps=20"));
    refused.assert_status(2);
    refused.assert_stderr_contains("cannot be trimmed");
}

#[test]
fn each_fault_of_a_type_names_its_file_line_and_cause() {
    let rig = Rig::new();
    rig.write("drag.dml", DRAG_MODEL);
    rig.write("furlongs.dml", DRAG_MODEL.replace("ft2", "furlong2"));
    rig.write("unfed.dml", DRAG_MODEL.replace("name=\"mach\"", "name=\"spin\""));
    rig.write("ragged.dml", DRAG_MODEL.replace("1 1", "1 1 1"));
    let model_with_marker = |marker: &str| {
        DRAG_MODEL.replace(
            r#""mach" varID="m" units="nd"/>"#,
            &format!(
                r#""Mach_number" varID="m" units="nd" initialValue="0">{marker}</variableDef>"#
            ),
        )
    };
    rig.write("misnamed.dml", model_with_marker("<isInput/>"));
    rig.write("unmarked.dml", model_with_marker(""));
    rig.write("state.dml", model_with_marker("<isState/>"));
    rig.write(
        "sideways.dml",
        DRAG_MODEL.replace(r#"varID="cd" units"#, r#"varID="cd" sign="LEFT" units"#),
    );
    rig.write("other.toml", "\nparent = 'own.toml'");
    rig.write(
        "scenario.toml",
        "[entity.one]\n\
         type = 'own.toml'\n\
         airspeed_mps = 50\n\
         trim = true",
    );
    rig.write("own names.dml", DRAG_MODEL.replace("totalCoefficientOfDrag", "CD"));
    let shell_with_model = |file| SHELL_TYPE.replace("drag", file);
    for (type_text, expected) in [
        (
            "parent = 'other.toml'",
            "other.toml:2: these types inherit in a circle: own from other from own",
        ),
        ("parent = 'trainee'", "own.toml:1: unknown type `trainee`; did you mean `trainer`?"),
        ("parent = 'other'", "own.toml:1: unknown type `other`; did you mean `other.toml`?"),
        ("parent = 'lost.toml'", "own.toml:1: cannot read lost.toml"),
        (
            "parent = 'jet'\nkind = 'multirotor'",
            "own.toml:2: its kind is \"multirotor\", and it inherits",
        ),
        (
            "parent = 'ball'\n[engine]\nstatic_thrust_n = 5",
            "own.toml:2: `engine` is for the kind fixed_wing",
        ),
        ("kind = 'ballistic'", "own.toml:1: a type of the kind ballistic needs `mass_kg`"),
        ("parent = 'jet'\nmass = 5", "own.toml:2: unknown key `mass`; did you mean `mass_kg`?"),
        (
            "parent = 'jet'\n\naerodynamics.lift.alpha = nan",
            "own.toml:3: `aerodynamics.lift.alpha` has a number",
        ),
        ("parent = 'jet'\ncontact.nose.travel_m = 0", "own.toml:2: `travel_m` must be above 0"),
        ("parent = 'jet'\nconsumption.from = ['feul']", "own.toml:2: unknown resource `feul`"),
        (
            "parent = 'jet'\ncomponents = [\n{ type = 'seat' },\n{ type = 'actuater' }]",
            "own.toml:4: unknown component `actuater`; did you mean `actuator`?",
        ),
        (
            "parent = 'truck'\ncomponents = [{ type = 'stall_warning', alpha_deg = 9 }]",
            "own.toml:2: this component is for the kind fixed_wing",
        ),
        (
            "parent = 'jet'\ncomponents = []",
            "scenario.toml:3: cannot trim at 50.0 m/s and 1500 m: `controls.throttle` gives no \
             thrust",
        ),
        (
            "parent = 'jet'\nmass_kg = 9000",
            "scenario.toml:3: cannot trim at 50.0 m/s and 1500 m: the wing cannot carry",
        ),
        (
            &shell_with_model("furlongs"),
            "own.toml:3: furlongs.dml:3: `referenceWingArea`: unknown units `furlong2`",
        ),
        (&shell_with_model("unfed"), "own.toml:3: unfed.dml:2: nothing supplies `spin`"),
        (
            &shell_with_model("misnamed"),
            "own.toml:3: misnamed.dml:2: nothing supplies `Mach_number`",
        ),
        (
            &shell_with_model("unmarked"),
            "own.toml:3: unmarked.dml:2: nothing supplies `Mach_number`",
        ),
        (&shell_with_model("state"), "own.toml:3: state.dml:2: `Mach_number` is a state"),
        (
            &shell_with_model("sideways"),
            "own.toml:3: sideways.dml:4: `totalCoefficientOfDrag` has the `sign` `LEFT`",
        ),
        (
            &SHELL_TYPE.replace("aerodynamics", "aero"),
            "own.toml:2: [daveml.aero] would not be flown",
        ),
        (
            &shell_with_model("own names"),
            "own.toml:3: own names.dml has no `totalCoefficientOfDrag`",
        ),
        (
            &format!("drag_area_m2 = 1\n{SHELL_TYPE}"),
            "own.toml:1: `drag_area_m2` has no effect beside",
        ),
        (
            "parent = 'jet'\nengine = false",
            "scenario.toml:3: cannot trim at 50.0 m/s and 1500 m: `controls.throttle` gives no",
        ),
        (&shell_with_model("ragged"), "own.toml:3: ragged.dml:6: the table has 3 values"),
        (
            &(shell_with_model("drag") + "set.CD = 1"),
            "own.toml:4: unknown variable `CD`; did you mean `cd`?",
        ),
        (
            &(shell_with_model("drag") + "set.s = 'airspeed_mps'"),
            "own.toml:3: drag.dml:3: `referenceWingArea`: `m_s` cannot be turned into `ft2`",
        ),
    ] {
        rig.write("own.toml", type_text);
        let ended = rig.run("check scenario.toml");
        assert_eq!(ended.code, Some(2), "{type_text}: {ended:?}");
        assert!(ended.stderr.starts_with(&format!("error: {expected}")), "{type_text}: {ended:?}");
    }
    rig.write("own.toml", shell_with_model("own names") + "names.CD = 'totalCoefficientOfDrag'");
    rig.succeed("check own.toml");
    rig.write("own.toml", shell_with_model("misnamed") + "names.Mach_number = 'mach'");
    rig.succeed("check own.toml");
    rig.run("check furlongs.dml")
        .assert_stderr_contains("furlongs.dml:3: `referenceWingArea`: unknown units");
}

#[test]
fn axial_force_that_is_positive_aft_slows_the_vehicle() {
    let rig = Rig::new();
    rig.write(
        "drag.dml",
        r#"<DAVEfunc><variableDef name="referenceWingArea" varID="s" units="m2" initialValue="0.05"/>
        <variableDef name="aeroBodyForceCoefficient_X" varID="cx" units="nd" sign="AFT" initialValue="0.5"/></DAVEfunc>"#,
    );
    rig.write("shell.toml", SHELL_TYPE);
    let _backend =
        rig.fly_frozen("entity.s = { type = 'shell.toml', altitude_m = 3000, airspeed_mps = 100 }");
    rig.succeed("set sim.step 10");
    rig.becomes("sim.step", |left| left == 0.0);
    // The standard atmosphere has 0.9093 kg/m³ there, and the ball weighs 13.9 kg.
    let lost_mps = 0.1 * 0.5 * 0.9093 * 100.0 * 100.0 * 0.05 * 0.5 / 13.9;
    let found_mps = rig.get("s.airspeed_mps");
    assert!((found_mps - (100.0 - lost_mps)).abs() < 0.03, "{found_mps}");
}

#[test]
fn false_is_taken_for_a_part_that_a_model_replaces_or_that_is_gone_already() {
    let rig = Rig::new();
    rig.write(
        "thrust.dml",
        r#"<DAVEfunc><variableDef name="thrustBodyForce_X" varID="t" units="N" initialValue="900"/></DAVEfunc>"#,
    );
    rig.write(
        "rocket.toml",
        "parent = 'jet'\n\
         engine = false\n\
         daveml.propulsion.file = 'thrust.dml'",
    );
    rig.write(
        "child.toml",
        "parent = 'rocket.toml'\n\
         engine = false\n\
         daveml.propulsion = false",
    );
    for (file, is_modelled) in [("rocket.toml", true), ("child.toml", false)] {
        let resolved: toml::Table = rig.succeed(&format!("check {file}")).parse().unwrap();
        assert!(!resolved.contains_key("engine"));
        assert_eq!(resolved.contains_key("daveml"), is_modelled);
    }
}

#[test]
fn model_that_runs_away_is_held_and_reported_while_the_rest_fly_on() {
    let rig = Rig::new();
    rig.write("drag.dml", DRAG_MODEL);
    rig.write("shell.toml", format!("{SHELL_TYPE}set.cd = -1000"));
    let backend = rig.fly("run --set entity.wild.type=shell.toml");
    backend.wait_for_stderr("warning: `wild` has diverged, and is held");
    let held = rig.get_all("wild.*");
    let longitude_deg = rig.get("ownship.longitude_deg");
    rig.becomes("ownship.longitude_deg", |later| later > longitude_deg);
    assert_eq!(held, rig.get_all("wild.*"));
    assert!(!held.to_string().contains("null"));
}

#[test]
fn twin_of_listed_engines_flies_straight_and_yaws_towards_the_one_that_fails() {
    let rig = Rig::new();
    rig.write(
        "twin.toml",
        r#"
        [type.twin]
        parent = "trainer"
        engine = false
        loads = [
          { type = "engine", name = "left", position_m = [0.8, -1.8, 0], power_w = 90e3, static_thrust_n = 1800 },
          { type = "engine", name = "right", position_m = [0.8, 1.8, 0], power_w = 90e3, static_thrust_n = 1800 },
        ]

        [entity.ownship]
        type = "twin"
        heading_deg = 90
        trim = true
        components = [
          { type = "actuator", from = "controls.throttle", to = "engine.left.throttle", lag_s = 0.4 },
          { type = "actuator", from = "controls.throttle", to = "engine.right.throttle", lag_s = 0.4 },
        ]

        [event.failure]
        at_s = 3
        set.ownship.failures.left_engine = true
        "#,
    );
    rig.fly_unpaced("twin.toml --duration 6 --record twin.mcap");
    rig.expect_end("replay twin.mcap --verify", 0, "VERIFIED");

    let headings_deg = rig.numbers("twin.mcap", "ownship", "heading_deg");
    let before_failure_deg = headings_deg[headings_deg.len() / 2 - 1];
    assert!((before_failure_deg - 90.0).abs() < 0.1, "{before_failure_deg}");
    let last_deg = headings_deg[headings_deg.len() - 1];
    assert!(last_deg < 85.0, "{last_deg}");
    assert_eq!(rig.numbers("twin.mcap", "ownship", "engine.left.running").last(), Some(&0.0));
    assert_eq!(rig.numbers("twin.mcap", "ownship", "engine.right.running").last(), Some(&1.0));
}
