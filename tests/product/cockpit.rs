//! The whole chain at once. A stick and a serial board are the inputs, and the bus, the board, the
//! network and a screenshot are the outputs.

use crate::support::dis::{Dissection, offset};
use crate::support::geodesy::{Attitude, Position};
use crate::support::joystick::Action::MoveAxis;
use crate::support::joystick::{ABS_X, Stick};
use crate::support::network::UdpPeer;
use crate::support::screenshot::Screenshot;
use crate::support::serial_board::Board;
use crate::support::{Rig, Signal};

#[test]
fn stick_and_board_fly_the_aircraft_and_every_output_shows_it() {
    let rig = Rig::new();
    let mut board = Board::plug_in(&rig.path("panel"));
    let network = UdpPeer::new();
    let scenario = r#"
        include = ["circuit"]
        world.terrain = "none"
        sky.cloud_cover = 0
        camera.hud = false
        [joystick.stick]
        name = "T.16000M"
        axes.x = { to = "ownship.controls.roll" }
        [serial.quadrant]
        port = "panel"
        protocol = "lines"
        inputs.thr = { to = "ownship.controls.throttle", range = [0, 1023] }
        outputs.ias = { from = "ownship.airspeed_mps", unit = "kt" }
    "#;
    rig.write("cockpit.toml", scenario);
    let run = format!("run cockpit.toml --report r.json --set dis.send={}", network.address());
    let backend = Stick::t16000m(128).fly(&rig, &run, &[MoveAxis(ABS_X, 8800)]);
    backend.wait_for_stderr("there is no screen");

    board.wait_for_value("ias", |_| true);
    let trimmed_power_w = rig.get("ownship.engine.power_w");
    // Much more power would raise the nose until the horizon left the picture.
    board.send("thr=660\r\n");
    rig.becomes("ownship.controls.throttle", |throttle| (throttle - 660.0 / 1023.0).abs() < 1e-9);
    rig.becomes("ownship.controls.roll", |roll| {
        (roll - (8800.0 / 16383.0 * 2.0 - 1.0)).abs() < 1e-9
    });
    rig.becomes("ownship.roll_deg", |roll| roll > 12.0);
    rig.succeed("set sim.frozen true");
    let state = rig.get_all("ownship.*");
    let value = |name: &str| state[format!("ownship.{name}")].as_f64().unwrap();

    let knots = format!("{:.2}", value("airspeed_mps") * 3600.0 / 1852.0);
    assert!(
        value("engine.power_w") > 1.05 * trimmed_power_w,
        "the throttle has reached the engine"
    );
    board.wait_for_value("ias", |shown| shown == knots);

    // A frozen aircraft is sent with no velocity.
    let pdu = network.receive(|pdu| pdu[offset::VELOCITY..offset::LOCATION] == [0; 12]);
    let dissection = Dissection::by_tshark(&rig, &pdu);
    assert_eq!(dissection.text("dis.pdu_type"), "1");
    assert_eq!(dissection.text("dis.entity_marking"), "ownship");
    assert_eq!(dissection.text("_ws.malformed"), "");
    let position =
        Position::new(value("latitude_deg"), value("longitude_deg"), value("altitude_m"));
    let attitude = Attitude::new(value("heading_deg"), value("pitch_deg"), value("roll_deg"));
    dissection.assert_pose(position, attitude);

    let shown_deg = Screenshot::take(&rig, "--size 1280x720").bank_deg(10);
    assert!((shown_deg - value("roll_deg")).abs() < 0.5, "{shown_deg} against {state}");

    let ended = backend.end_by(Signal::INT);
    ended.assert_status(0);
    ended.assert_stdout_contains("real-time budget");
    for stage in ["wake", "work", "input_to_state", "input_to_panel", "input_to_packet"] {
        assert!(rig.json("r.json")["latency_us"][stage]["count"].as_u64() > Some(0), "{stage}");
    }
}
