use std::net::UdpSocket;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::pty::Board;
use crate::support::{Process, Rig, Signal, figure, is_running, xvfb};

/// Plays the part of hardware for as long as the test runs.
fn while_running(process: &Process, mut turn: impl FnMut()) {
    let began = Instant::now();
    while is_running(process.id()) {
        assert!(began.elapsed() < Duration::from_secs(300), "it never ended");
        turn();
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn delay(rig: &Rig) -> Value {
    rig.json("r.json")["transport_delay"].take()
}

#[test]
fn every_step_is_followed_to_each_output_and_through_the_screens_pixels_to_a_photodiode() {
    let mut rig = Rig::new();
    let (_screen, viewer) = (xvfb::start(&mut rig), UdpSocket::bind("127.0.0.1:0").unwrap());
    let [_panel, mut diode] = ["panel", "diode"].map(|name| Board::plug_in(&rig.path(name)));
    rig.write(
        "s.toml",
        format!(
            "include = ['circuit']\nworld.terrain = 'none'\nchannel.'<b>' = {{ size_px = [160, 120], position_px = [0, 0] }}\ndis.send = '{}'\n\
             serial.panel = {{ port = 'panel', outputs.roll.from = 'ownship.roll_deg' }}",
            viewer.local_addr().unwrap()
        ),
    );
    let test = rig.start("qualify s.toml --steps 2 --limit-ms 5000 --photodiode diode --report r.json --report r.html");
    let mut was_lit = None;
    while_running(&test, || {
        let is_lit = xvfb::green(&rig, [4, 115]) == 255;
        if was_lit.replace(is_lit) != Some(is_lit) {
            std::thread::sleep(Duration::from_millis(25));
            diode.say(format!("light={}\n", u8::from(is_lit)));
        }
    });
    let (ended, delay) = (test.end(), delay(&rig));
    assert!(
        ended.code == Some(0)
            && ended.out.contains("no certification")
            && ended.out.contains("firmware"),
        "{ended:?}"
    );
    // The window opens after the first step, and so never answers that one.
    assert!(!ended.err.contains("does not answer"), "{ended:?}");
    for (output, sky) in ["state", "channel.<b>", "serial.panel", "dis", "photodiode"]
        .into_iter()
        .flat_map(|own| [(own, "day"), (own, "night")])
    {
        let own = &delay["outputs"][output][sky];
        assert!(
            own["passed"] == true
                && ["pitch", "roll", "yaw"].iter().all(|axis| own[axis]["steps"] == 2),
            "{delay:#}"
        );
    }
    assert!(
        figure(&delay, "/outputs/photodiode/day/min_ms") >= 25.0
            && figure(&delay, "/outputs/channel.<b>/night/chain_ms/picture") > 0.0
    );
    let page = std::fs::read_to_string(rig.path("r.html")).unwrap();
    assert!(
        page.contains("channel.&lt;b&gt;, night")
            && !["<b>", "<script", "src=", "http"].iter().any(|text| page.contains(text))
    );
}

#[test]
fn delay_inside_the_aircraft_is_found_to_the_frame_in_its_own_axis() {
    let rig = Rig::new();
    let lag = "{ type = 'lag', from = 'controls.yaw', to = 'surfaces.rudder_deg', frames = 120 }";
    rig.write(
        "s.toml",
        format!(
            "include = ['circuit']\nwind.turbulence_mps = 2\nentity.ownship.components = [{lag}]"
        ),
    );
    let (ended, delay) = (
        rig.start_example("planted", "qualify s.toml --headless --steps 1 --report r.json").end(),
        delay(&rig),
    );
    assert!(
        ended.code == Some(3) && delay["passed"] == false && delay["untested"][0] == "front",
        "{ended:?}"
    );
    assert!(figure(&delay, "/outputs/state/day/yaw/min_ms") >= 120.0);
    assert_eq!(figure(&delay, "/outputs/state/day/chain_ms/model"), 120.0 / 3.0);
}

#[test]
fn output_that_never_answers_fails_and_so_does_a_test_that_is_cut_short() {
    let rig = Rig::new();
    rig.write("s.toml", "include = ['circuit']\nserial.lost = { port = 'nothing', outputs.roll.from = 'ownship.roll_deg' }");
    let ended = rig.run("qualify s.toml --headless --steps 1 --report r.json");
    assert!(
        ended.code == Some(3) && delay(&rig)["outputs"]["serial.lost"]["night"]["unanswered"] == 3,
        "{ended:?}"
    );

    let test = rig.start("qualify formation --headless --report r.json");
    test.expect("stepping");
    assert!(test.end_by(Signal::INT).code == Some(3) && delay(&rig)["complete"] == false);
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
        assert!(ended.code == Some(2) && ended.err.contains(cause), "{ended:?}");
    }
}
