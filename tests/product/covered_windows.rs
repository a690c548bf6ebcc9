//! Windows that swap once a second because nobody can see them, and windows that are really slow.
//! Xvfb throttles no window, so `support/slow_gl.c` does that.

use serde_json::{Value, json};

use crate::support::channels::{start_channel, wait_for_rendered_frame, wait_until_in_step};
use crate::support::{Process, Rig, Signal, number_at, wait_until, xvfb};

/// Starts a channel whose OpenGL is delayed as the rig's file `slowness` says.
fn start_slow_channel(rig: &mut Rig, channel: &str) -> Process {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/product/support/slow_gl.c");
    let arguments =
        [source, "-shared", "-fPIC", "-o", "libGL.so.1", "-Wl,--no-as-needed", "-l:libGLX.so.0"];
    rig.output_of("cc", &arguments);
    let usual_environment = rig.environment.clone();
    rig.environment.push(("LD_LIBRARY_PATH", rig.path(".").display().to_string()));
    rig.environment.push(("SLOW_GL", "slowness".into()));
    let display = start_channel(rig, channel);
    rig.environment = usual_environment;
    display
}

/// Moves a control, so that there is an input to time, and waits for more rendered frames.
fn move_control_and_render(rig: &Rig, display: &Process, rendered_frames: usize) {
    let old_count = display.json_lines().len();
    rig.succeed("set ownship.controls.throttle 0.5");
    wait_until("more rendered frames", || {
        display.json_lines().len() >= old_count + rendered_frames
    });
}

fn end_with_report(rig: &Rig, backend: Process) -> Value {
    backend.end_by(Signal::INT);
    rig.json("r.json")
}

#[test]
fn window_that_swaps_once_a_second_gives_no_samples_and_is_named_as_not_measured() {
    for slowness in ["swap 1000", "buffer 1000"] {
        let mut rig = Rig::new();
        let _x_server = xvfb::start(&mut rig);
        let backend = rig.fly("run --headless --set world.terrain=none --report r.json");
        rig.write("slowness", slowness);
        let display = start_slow_channel(&mut rig, "front");
        display.wait_for_stderr("is covered or its monitor is off");
        move_control_and_render(&rig, &display, 2);
        let report = end_with_report(&rig, backend);
        assert_eq!(report["latency_us"]["picture"]["count"], 0, "{slowness}");
        assert_eq!(report["latency_us"]["input_to_display"]["count"], 0, "{slowness}");
        assert_eq!(report["unmeasured"], json!(["channel.front"]), "{slowness}");
    }
}

#[test]
fn covered_window_leaves_the_barrier_and_rejoins_when_it_is_uncovered() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let _backend = rig.fly("run three-screens --headless --set world.terrain=none");
    let left = start_slow_channel(&mut rig, "left");
    let front = start_channel(&rig, "front");
    wait_until_in_step(&[&left, &front]);
    rig.write("slowness", "buffer 1000");
    wait_for_rendered_frame(&left, "visible", json!(false));
    let old_count = front.json_lines().len();
    move_control_and_render(&rig, &left, 2);
    assert!(front.json_lines()[old_count..].iter().all(|line| line["dropped"] == 0));
    rig.write("slowness", "");
    wait_for_rendered_frame(&left, "visible", json!(true));
    wait_until_in_step(&[&left, &front]);
}

#[test]
fn visible_window_that_is_slow_to_draw_or_to_swap_misses_its_budget() {
    for slowness in ["draw 1000", "swap 300"] {
        let mut rig = Rig::new();
        let _x_server = xvfb::start(&mut rig);
        let backend = rig.fly("run --headless --set world.terrain=none --report r.json");
        rig.write("slowness", slowness);
        let display = start_slow_channel(&mut rig, "front");
        wait_for_rendered_frame(&display, "live", json!(true));
        move_control_and_render(&rig, &display, 3);
        let report = end_with_report(&rig, backend);
        assert!(number_at(&report, "/latency_us/input_to_display/count") > 0.0, "{slowness}");
        assert_eq!(report["budget"]["picture"]["held"], false, "{slowness}");
        assert_eq!(report["passed"], false, "{slowness}");
    }
}
