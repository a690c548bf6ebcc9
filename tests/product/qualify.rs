//! `ironbird qualify`, which measures the transport delay from a control's step to each output.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::network::UdpPeer;
use crate::support::serial_board::Board;
use crate::support::{Process, Rig, Signal, is_running, number_at, xvfb};

/// Calls `turn` every 2 ms for as long as a process runs, so that it can play the part of hardware.
fn while_running(process: &Process, mut turn: impl FnMut()) {
    let began = Instant::now();
    while is_running(process.id()) {
        assert!(began.elapsed() < Duration::from_secs(300), "it never ended");
        turn();
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Returns the section of `r.json` that has the transport delays.
fn transport_delay(rig: &Rig) -> Value {
    rig.json("r.json")["transport_delay"].take()
}

#[test]
fn every_step_is_followed_to_each_output_and_through_the_screen_to_a_photodiode() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let viewer = UdpPeer::new();
    let _board = Board::plug_in(&rig.path("panel"));
    let mut diode = Board::plug_in(&rig.path("diode"));
    rig.write(
        "s.toml",
        format!(
            "include = ['circuit']\n\
             world.terrain = 'none'\n\
             channel.'<b>' = {{ size_px = [160, 120], position_px = [0, 0] }}\n\
             dis.send = '{}'\n\
             serial.panel = {{ port = 'panel', outputs.roll.from = 'ownship.roll_deg' }}",
            viewer.address()
        ),
    );
    let options = "--steps 2 --limit-ms 5000 --photodiode diode --report r.json --report r.html";
    let qualification = rig.start(&format!("qualify s.toml {options}"));
    let mut was_lit = None;
    while_running(&qualification, || {
        // The photodiode watches the window's bottom left corner, and answers 25 ms late.
        let is_lit = xvfb::green_at(&rig, 4, 115) == 255;
        if was_lit != Some(is_lit) {
            was_lit = Some(is_lit);
            std::thread::sleep(Duration::from_millis(25));
            diode.send(format!("light={}\n", u8::from(is_lit)));
        }
    });
    let ended = qualification.end();
    let delay = transport_delay(&rig);
    ended.assert_status(0);
    ended.assert_stdout_contains("certifies nothing");
    ended.assert_stdout_contains("firmware");
    // The window opens after the first step, and so never answers that one.
    assert!(!ended.stderr.contains("does not answer"), "{ended:?}");
    for output in ["state", "channel.<b>", "serial.panel", "dis", "photodiode"] {
        for sky in ["day", "night"] {
            let result = &delay["outputs"][output][sky];
            assert_eq!(result["passed"], true, "{delay:#}");
            for axis in ["pitch", "roll", "yaw"] {
                assert_eq!(result[axis]["steps"], 2, "{delay:#}");
            }
        }
    }
    assert!(number_at(&delay, "/outputs/photodiode/day/min_ms") >= 25.0);
    assert!(number_at(&delay, "/outputs/channel.<b>/night/chain_ms/picture") > 0.0);
    let page = rig.read_text("r.html");
    assert!(page.contains("channel.&lt;b&gt;, night"));
    for markup in ["<b>", "<script", "src=", "http"] {
        assert!(!page.contains(markup), "{markup}");
    }
}

#[test]
fn delay_inside_the_aircraft_is_found_to_the_frame_in_its_own_axis() {
    let rig = Rig::new();
    let lag = "{ type = 'lag', from = 'controls.yaw', to = 'surfaces.rudder_deg', frames = 120 }";
    rig.write(
        "s.toml",
        format!(
            "include = ['circuit']\n\
             wind.turbulence_mps = 2\n\
             entity.ownship.components = [{lag}]"
        ),
    );
    let ended =
        rig.start_example("planted", "qualify s.toml --headless --steps 1 --report r.json").end();
    let delay = transport_delay(&rig);
    ended.assert_status(3);
    assert_eq!(delay["passed"], false, "{ended:?}");
    assert_eq!(delay["untested"][0], "front", "{ended:?}");
    assert!(number_at(&delay, "/outputs/state/day/yaw/min_ms") >= 120.0);
    assert_eq!(number_at(&delay, "/outputs/state/day/chain_ms/model"), 120.0 / 3.0);
}

#[test]
fn output_that_never_answers_fails_and_so_does_a_test_that_is_cut_short() {
    let rig = Rig::new();
    rig.write(
        "s.toml",
        "include = ['circuit']\n\
         serial.lost = { port = 'nothing', outputs.roll.from = 'ownship.roll_deg' }",
    );
    let ended = rig.run("qualify s.toml --headless --steps 1 --report r.json");
    ended.assert_status(3);
    assert_eq!(
        transport_delay(&rig)["outputs"]["serial.lost"]["night"]["unanswered"],
        3,
        "{ended:?}"
    );

    let qualification = rig.start("qualify formation --headless --report r.json");
    qualification.wait_for_stderr("stepping");
    qualification.end_by(Signal::INT).assert_status(3);
    assert_eq!(transport_delay(&rig)["complete"], false);
}

#[test]
fn what_cannot_be_tested_is_refused_with_the_cause() {
    let rig = Rig::new();
    for (arguments, cause) in [
        ("", "--headless"),
        (" show --headless", "pitch, roll and yaw"),
        (" --headless --limit-ms 0", "above 0"),
    ] {
        let ended = rig.run(&format!("qualify{arguments}"));
        ended.assert_status(2);
        ended.assert_stderr_contains(cause);
    }
}
