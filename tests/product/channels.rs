//! Several windows on a real X server: the frames that they share, the swap barrier, their sizes
//! and the OpenGL that they need.

use serde_json::json;

use crate::support::channels::{start_channel, wait_for_rendered_frame, wait_until_in_step};
use crate::support::screenshot::Screenshot;
use crate::support::xvfb::{self, xdotool};
use crate::support::{IRONBIRD, Process, Rig, Signal, signal, wait_for, wait_until};

#[test]
fn three_channels_draw_the_same_frames_and_drop_one_that_stops_or_dies() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    // A window that is off the screen draws nothing.
    let _backend = rig.fly(
        "run three-screens --headless --set world.terrain=none \
         --set channel.right.position_px=[900,0]",
    );
    let left = start_channel(&rig, "left");
    let front = start_channel(&rig, "front");
    let right = start_channel(&rig, "right");
    wait_until_in_step(&[&left, &front, &right]);
    right.signal(Signal::STOP);
    wait_until_in_step(&[&left, &front]);
    let count_drops =
        |display: &Process| display.json_lines().iter().filter(|line| line["dropped"] != 0).count();
    assert!(count_drops(&left) + count_drops(&front) > 0);
    right.signal(Signal::CONT);
    wait_until_in_step(&[&left, &front, &right]);
    left.end_by(Signal::KILL);
    wait_until_in_step(&[&front, &right]);
    wait_until_in_step(&[&front, &right, &start_channel(&rig, "left")]);
}

#[test]
fn run_starts_a_killed_channel_again() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let backend = rig.fly("run three-screens --set world.terrain=none");
    let displays = backend.children();
    let killed = displays[0];
    let survivor = displays[1];
    signal(killed, Signal::KILL);
    backend.wait_for_stderr("starting it again");
    wait_until("three displays", || {
        let now = backend.children();
        now.len() == 3 && !now.contains(&killed) && now.contains(&survivor)
    });
}

#[test]
fn resizing_and_hiding_a_window_are_harmless() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let backend = rig.fly("run --headless");
    let display = start_channel(&rig, "front");
    let window = |action: &str| xdotool(&rig, &format!("search --sync --name Ironbird {action}"));
    wait_for_rendered_frame(&display, "size", json!([96, 54]));
    for [width, height] in [[1, 1], [700, 2], [300, 400]] {
        window(&format!("windowsize {width} {height}"));
        wait_for_rendered_frame(&display, "size", json!([width, height]));
    }
    window("windowunmap --sync");
    rig.wait_for_frames();
    window("windowmap --sync");
    wait_for_rendered_frame(&display, "live", json!(true));
    backend.signal(Signal::STOP);
    wait_for_rendered_frame(&display, "live", json!(false));
    assert_eq!(display.stderr(), "");
}

#[test]
fn channel_fills_its_monitor_or_says_which_there_are() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    rig.write(
        "s.toml",
        "include = ['circuit']\n\
         channel.a = { kind = 'instruments', monitor = 1, fullscreen = true }\n\
         channel.b = { kind = 'instruments', monitor = 'DP-9', fullscreen = true }",
    );
    let _backend = rig.fly("run s.toml --headless");
    wait_for_rendered_frame(&start_channel(&rig, "a"), "size", json!([1280, 720]));
    let without_monitor = start_channel(&rig, "b");
    without_monitor.wait_for_stderr("there is no monitor `DP-9`, so its channel opens in a window. The monitors are: 1, named `");
    assert_eq!(
        wait_for("a rendered frame", || without_monitor.json_lines().pop())["size"],
        json!([96, 54])
    );
}

#[test]
fn channel_keeps_its_size_in_pixels_when_the_density_of_its_monitor_changes() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let _backend =
        rig.fly("run --headless --set world.terrain=none --set channel.front.size_px=[120,90]");
    let display = rig.start("display --log");
    wait_for_rendered_frame(&display, "size", json!([120, 90]));
    xvfb::focus_display(&rig);
    rig.write("resources", "Xft.dpi: 192\n");
    rig.output_of("xrdb", &["-nocpp", "-merge", "resources"]);
    // winit reads the density again when this property of any of its windows changes.
    let property = "RESOURCE_MANAGER";
    rig.output_of("xprop", &["-name", "Ironbird", "-f", property, "8s", "-set", property, "new"]);
    // A window takes its events in order, so it has taken the change once it has taken this key.
    xdotool(&rig, "key p");
    rig.becomes("sim.frozen", |frozen| frozen == 1.0);
    let geometry = rig.output_of("xdotool", &["getwindowfocus", "getwindowgeometry"]);
    assert!(geometry.contains("120x90"), "{geometry}");
}

#[test]
fn every_window_and_screenshot_draws_on_the_opengl_of_a_raspberry_pi() {
    let mut rig = Rig::new();
    // The runway's lights and the stars are point sprites, which that version does not enable.
    let _backend = rig.fly_frozen("include = ['runway']\nsky.time_h = 0\ncamera.view = 'chase'");
    let options = ["light", "full"].map(|detail| format!("--size 320x180 --detail {detail}"));
    let usual = options.each_ref().map(|options| Screenshot::take(&rig, options));
    // A driver may give that version with or without the older features. Mesa's give it with them.
    for version in ["3.1", "3.1COMPAT"] {
        rig.environment = vec![
            ("MESA_GL_VERSION_OVERRIDE", version.into()),
            ("MESA_GLSL_VERSION_OVERRIDE", "140".into()),
        ];
        for (options, usual) in options.iter().zip(&usual) {
            assert_eq!(
                Screenshot::take(&rig, options).changes(usual).len(),
                0,
                "{version} {options}"
            );
        }
    }

    let _x_server = xvfb::start(&mut rig);
    let display = rig.start("display --log --size 320x180");
    let lights = usual[0].find(|colour| colour.green > 200);
    let light = lights[lights.len() / 2];
    wait_until("a light in the window", || {
        xvfb::green_at(&rig, light.x as u64, light.y as u64) > 200
    });
    assert_eq!(display.stderr(), "");
    rig.start("station --log --size 640x480").wait_for_stdout("ownship");
}

#[test]
fn old_opengl_gives_a_message_that_names_the_packages() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let _backend = rig.fly("run --headless");
    for command in [&["display"][..], &["display", "--screenshot", "x.png"], &["station"]] {
        let arguments = [&["MESA_GL_VERSION_OVERRIDE=2.1", IRONBIRD], command].concat();
        let ended = rig.start_program("env", &arguments).end();
        ended.assert_status(1);
        ended.assert_stderr_contains("OpenGL 3.1");
        ended.assert_stderr_contains("libgl1-mesa-dri");
    }
}
