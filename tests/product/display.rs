//! The display's process: its keyboard, its timing, and its life beside the backend's.

use ironbird_bus::Client;
use ironbird_world::settings::{Camera, View};

use crate::support::xvfb::{self, focus_display, xdotool};
use crate::support::{IRONBIRD, Rig, Signal, is_running, signal, wait_for, wait_until};

#[test]
fn keyboard_flies_from_the_window_that_run_opens() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let backend = rig.fly("run --report r.json");
    focus_display(&rig);
    xdotool(&rig, "key p keydown Right keydown w");
    rig.becomes("ownship.controls.roll", |roll| roll == 1.0);
    rig.becomes("ownship.controls.throttle", |throttle| throttle == 1.0);
    assert_eq!(rig.get("sim.frozen"), 1.0);
    xdotool(&rig, "keyup Right keyup w key v");
    rig.becomes("ownship.controls.roll", |roll| roll == 0.0);
    assert_eq!(rig.get("ownship.controls.throttle"), 1.0);
    let client = Client::attach(&rig.bus).unwrap();
    wait_until("the chase view", || client.setting::<Camera>().view() == View::Chase);

    let display = backend.children()[0];
    backend.end_by(Signal::INT).assert_status(0);
    assert!(!is_running(display));
}

#[test]
fn keyboard_starts_the_engine_from_cold_and_moves_its_levers() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let _backend = rig.fly("run cold-and-dark --set entity.ownship.set.controls.throttle=0.05");
    focus_display(&rig);
    let press = |key: &str, switch: &str, position: f64| {
        xdotool(&rig, &format!("key {key}"));
        rig.becomes(&format!("ownship.switches.{switch}"), |value| value == position);
    };
    let hold = |key: &str, property: &str, is_done: fn(f64) -> bool| {
        xdotool(&rig, &format!("keydown {key}"));
        rig.becomes(&format!("ownship.{property}"), is_done);
        xdotool(&rig, &format!("keyup {key}"));
    };

    press("5", "master", 1.0);
    press("6", "fuel_selector", 1.0);
    for position in [1.0, 2.0, 3.0] {
        press("9", "magnetos", position);
    }
    hold("4", "controls.mixture", |mixture| mixture == 1.0);
    press("7", "fuel_pump", 1.0);
    hold("9", "engine.running", |running| running == 1.0);
    rig.becomes("ownship.switches.starter", |starter| starter == 0.0);
    hold("1", "controls.propeller", |propeller| propeller < 0.9);
    hold("x", "controls.yaw_trim", |trim| trim > 0.05);
    press("8", "magnetos", 2.0);
}

#[test]
fn inputs_are_timed_to_the_buffer_swap() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    // Only inputs after the first rendered frame can be timed, and that may come late. So each try
    // flies for longer.
    let mut seconds = 1;
    let latency = wait_for("a timed swap", || {
        seconds *= 2;
        let backend = rig.fly("run --report r.json");
        while rig.get("sim.time_s") < f64::from(seconds) {
            rig.succeed("set ownship.controls.throttle 0.5");
        }
        backend.end_by(Signal::INT);
        let latency = rig.json("r.json")["latency_us"].take();
        if latency["input_to_display"]["count"] == 0 { None } else { Some(latency) }
    });
    let [shown, applied] = ["input_to_display", "input_to_state"].map(|stage| &latency[stage]);
    assert!(shown["count"].as_u64() <= applied["count"].as_u64());
    assert!(shown["p50"].as_f64() > applied["p50"].as_f64());
}

#[test]
fn stopped_and_killed_display_does_not_stop_the_frames_or_keep_its_keys_down() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let backend = rig.fly("run");
    focus_display(&rig);
    xdotool(&rig, "keydown d");
    rig.becomes("ownship.controls.yaw", |yaw| yaw == 1.0);
    let display = backend.children()[0];
    signal(display, Signal::STOP);
    let stopped_at = rig.get("sim.frame");
    rig.becomes("sim.frame", |frame| frame > stopped_at + 500.0);
    signal(display, Signal::KILL);
    backend.wait_for_stderr("display `front` has ended");
    rig.becomes("ownship.controls.yaw", |yaw| yaw == 0.0);
    rig.wait_for_frames();
}

#[test]
fn display_is_started_again_after_a_build_has_replaced_the_command() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let command = rig.path("ironbird").display().to_string();
    let install = || rig.output_of("cp", &["--remove-destination", IRONBIRD, &command]);
    install();
    let backend = rig.start_program(&command, &["run", "--set", "world.terrain=none"]);
    backend.wait_for_stderr("Ctrl-C ends the run");
    let first = backend.children()[0];
    install();
    signal(first, Signal::KILL);
    wait_until("another display", || backend.children().iter().any(|&child| child != first));
}

#[test]
fn report_names_a_display_that_died_and_was_started_again() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let backend = rig.fly("run --set world.terrain=none");
    signal(backend.children()[0], Signal::KILL);
    backend.wait_for_stderr("starting it again");
    backend.end_by(Signal::INT).assert_stdout_contains("interrupted: display `front` ended");
}

#[test]
fn window_manager_puts_a_window_where_its_channel_says() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    rig.environment.push(("HOME", rig.path("").display().to_string()));
    let _window_manager =
        rig.start_program("openbox", &["--sm-disable", "--startup", "touch ready"]);
    wait_until("the window manager", || rig.path("ready").exists());
    let channel = "channel.front={size_px=[200,100],position_px=[900,500]}";
    let _backend = rig.fly(&format!("run --set world.terrain=none --set {channel}"));
    focus_display(&rig);
    wait_until("the window in its place", || {
        let place = rig.output_of("xwininfo", &["-name", "Ironbird: front"]);
        // The window's frame is one pixel wide.
        place.contains("Absolute upper-left X:  901")
    });
}

#[test]
fn displays_end_with_the_backend_however_it_ends() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    for ending in [Signal::TERM, Signal::KILL] {
        let backend = rig.fly("run --set channel.left.yaw_deg=-75 --set channel.front.fov_deg=75");
        let displays = backend.children();
        assert_eq!(displays.len(), 2);
        if ending == Signal::TERM {
            signal(displays[0], Signal::STOP);
        }
        backend.end_by(ending);
        wait_until("the displays' end", || !displays.iter().copied().any(is_running));
    }
}

#[test]
fn display_started_apart_from_a_run_finds_each_backend_by_itself() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let _display = rig.start("display --size 320x200");
    focus_display(&rig);
    for _ in 0..2 {
        let backend = rig.fly("run --headless");
        wait_until("a key reaching this backend", || {
            xdotool(&rig, "key p");
            rig.get("sim.frozen") == 1.0
        });
        backend.end_by(Signal::KILL);
    }
}

#[test]
fn broken_screen_is_reported_and_the_flight_goes_on() {
    let mut rig = Rig::new();
    rig.screen = Some("unix:59999".into());
    let backend = rig.fly("run");
    backend.wait_for_stderr("cannot open a window");
    backend.wait_for_stderr("3 times in a row");
    rig.wait_for_frames();
}
