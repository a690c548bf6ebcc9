//! Messages and what they change: `send`, `trace`, entities, stored values and roles.

use serde_json::json;

use crate::support::joystick::Action::MoveAxis;
use crate::support::joystick::{ABS_RZ, Stick};
use crate::support::serial_board::Board;
use crate::support::{Rig, Signal, assert_within};

#[test]
fn send_and_trace_reach_built_in_and_user_defined_messages() {
    let rig = Rig::new();
    let _backend = rig.fly("run");
    let all = rig.trace("*");
    let fire = rig.trace("*.fire --json");
    assert_eq!(rig.succeed("send entity.set.location entity=ownship altitude_m=2500"), "applied\n");
    assert_within(rig.get("ownship.altitude_m"), 2500.0, 200.0);
    rig.succeed("send simulation.fire entity=ownship munition=007 velocity_ecef_mps=[1,2,3.5]");
    assert_eq!(rig.succeed("send my.own words=[\"a\",\"\\u001b[2J\"] on=true"), "relayed\n");
    all.wait_for_stdout("entity.set.location entity=ownship altitude_m=2500  [applied]");
    all.wait_for_stdout(r#"my.own words=["a","\u001b[2J"] on=true  [relayed]"#);
    fire.wait_for_stdout("\n");
    let fired: serde_json::Value = fire.stdout().parse().unwrap();
    assert_eq!(
        fired["fields"],
        json!({ "entity": 1, "munition": "007", "velocity_ecef_mps": [1, 2, 3.5] })
    );
    assert!(
        rig.succeed("send")
            .contains("    altitude_m (optional float): The height above the ellipsoid.")
    );
}

#[test]
fn wrong_message_exits_2_and_says_what_would_be_right() {
    let rig = Rig::new();
    let _backend = rig.fly("run");
    let cases = [
        ("entity.set.locaton", "did you mean `entity.set.location`?"),
        ("entity.set.location entity=ownship altitude=1", "did you mean `altitude_m`?"),
        ("entity.set.location entity=ownshp", "did you mean `ownship`?"),
        ("entity.set.location altitude_m=1", "needs the field `entity`"),
        ("entity.set.location entity=1 altitude_m=high", "expected float, found \"high\""),
        ("entity.set.location entity=1 altitude_m=nan", "not a finite number"),
        ("entity.set.location entity=1 latitude_deg=91", "out of range"),
        ("entity.set.details entity=1 damage=sligth", "did you mean `slight`?"),
        ("entity.removed entity=ownship name=ownship", "only the loop may send that message"),
        ("entity.* x", "FIELD=VALUE"),
    ];
    for (arguments, message) in cases {
        let ended = rig.run(&format!("send {arguments}"));
        ended.assert_status(2);
        ended.assert_stderr_contains(message);
    }
}

#[test]
fn entity_is_seen_to_come_change_and_go_with_its_extended_data() {
    let rig = Rig::new();
    let _backend = rig.fly("run");
    let tracer = rig.trace("entity.*");
    let watcher = rig.start("watch *.altitude_m *.data.* --hz 50");
    rig.succeed("send entity.create name=mast latitude_deg=47 longitude_deg=11 altitude_m=0");
    rig.succeed("send entity.set.details entity=mast display_name=Sendemast parent=ownship");
    for value in ["stores {lamps=3}", "lit true", "call OE-123", "height 80", "lean -0.5"] {
        rig.succeed(&format!("set mast.data.{value}"));
    }
    let data = json!({
        "mast.data.stores": { "lamps": 3 },
        "mast.data.lit": true,
        "mast.data.call": "OE-123",
        "mast.data.height": 80,
        "mast.data.lean": -0.5,
    });
    assert_eq!(rig.get_all("mast.data.*"), data);
    watcher.wait_for_stdout("mast.altitude_m = ");
    rig.succeed("send entity.remove entity=mast");
    tracer.wait_for_stdout(
        "name=\"mast\" display_name=\"mast\" parent=sim kind=\"object\" damage=\"none\"",
    );
    tracer.wait_for_stdout("display_name=\"Sendemast\" parent=ownship damage=\"none\"");
    tracer.wait_for_stdout("entity.removed entity=2 name=\"mast\"");
    rig.run("get mast.data.lit").assert_status(2);
}

#[test]
fn attribute_outlasts_the_command_that_set_it() {
    let rig = Rig::new();
    let _backend = rig.fly("run");
    rig.succeed("set attribute.page map");
    rig.succeed("set attribute.page fuel");
    assert_eq!(rig.succeed("get attribute.*"), "attribute.page = \"fuel\"\n");
}

#[test]
fn pilot_and_operator_share_an_aircraft_with_switches_and_lamps_of_their_own() {
    let scenario = r#"
        include = ["circuit"]
        role.pilot = { entity = "ownship", groups = ["controls"] }
        role.operator = { entity = "ownship", groups = ["sensor"] }
        property."ownship.lamps.limit" = { type = "bool", writable = false }
        [property.ownship.sensor.azimuth_deg]
        type = "float"
        unit = "deg"
        description = "Where the camera looks"
        min = -90
        max = 90
        [[entity.ownship.components]]
        type = "threshold"
        from = "sensor.azimuth_deg"
        above = 80
        to = "lamps.limit"
        [serial.console]
        port = "console"
        role = "operator"
        inputs.az = { to = "ownship.sensor.azimuth_deg", range = [0, 1000] }
        outputs.limit = { from = "ownship.lamps.limit" }
    "#;
    let rig = Rig::new();
    rig.write("crew.toml", scenario);
    let mut console = Board::plug_in(&rig.path("console"));
    let backend = Stick::t16000m(0).fly(&rig, "run crew.toml", &[MoveAxis(ABS_RZ, 255)]);
    console.wait_for_value("limit", |lit| lit == "0");
    console.send("az=1000\n");
    console.wait_for_value("limit", |lit| lit == "1");
    rig.becomes("ownship.controls.yaw", |yaw| yaw == 1.0);

    let input = "system.input.joystick entity=ownship group=controls function=yaw value=0";
    let wrong_role = rig.run(&format!("send {input} role=operator"));
    wrong_role.assert_stderr_contains("belongs to another role");
    rig.run("set ownship.lamps.limit false").assert_status(2);
    let description = json!({
        "type": "float",
        "unit": "deg",
        "description": "Where the camera looks",
        "writable": true,
        "min": -90.0,
        "max": 90.0,
    });
    assert_eq!(
        rig.get_all("--describe *.sensor.*"),
        json!({ "ownship.sensor.azimuth_deg": description })
    );
    backend.end_by(Signal::INT).assert_stdout_contains("messages.wrong_role: 1\n");
}
