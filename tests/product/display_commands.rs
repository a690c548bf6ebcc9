//! Commands to displays. Each screenshot is taken by a display that has started after they were
//! sent.

use crate::support::network::{spare_endpoint, start_mirror};
use crate::support::screenshot::{Screenshot, is_amber, is_blue, is_red};
use crate::support::{IRONBIRD, Rig, Signal, assert_within, built_path};

/// A scenario with a placard 5 m ahead of both channels. The placard's left half is red.
const PLACARD: &str = "
world = { latitude_deg = 0, longitude_deg = 0, terrain = 'none' }
type.ball.model.eye_m = [0, 0, 0]
type.sign = { parent = 'ball', model.file = 'models/placard.gltf' }
entity.ownship = { type = 'ball', latitude_deg = 0, altitude_m = 1000 }
entity.sign = { type = 'sign', latitude_deg = 4.522e-5, altitude_m = 1000 }
channel.a = { fov_deg = 90, groups = ['walls'] }
channel.b = { fov_deg = 90 }
";

fn screenshot(rig: &Rig, channel: &str) -> Screenshot {
    Screenshot::take(rig, &format!("--size 200x200 --channel {channel}"))
}

/// Asserts where a channel shows the placard's red half, in metres from straight ahead.
#[track_caller]
fn assert_red_at(rig: &Rig, channel: &str, right_m: f64, down_m: f64) {
    // The 200 pixels span 90°, which is 10 m at the placard's distance.
    let metres_from_centre = |pixels: f64| (pixels - 100.0) / 20.0;
    let red = screenshot(rig, channel).centroid(is_red);
    assert_within(metres_from_centre(red.x), right_m, 0.06);
    assert_within(metres_from_centre(red.y), down_m, 0.06);
}

#[test]
fn nodes_and_cameras_obey_for_all_for_a_group_or_for_one_until_they_are_reset() {
    let rig = Rig::new();
    rig.write_placard();
    let _backend = rig.fly_frozen(PLACARD);
    assert_red_at(&rig, "a", -0.25, 0.0);
    rig.succeed("send display.node.transform entity=sign node=board offset_m=[0,9,0]");
    rig.succeed(
        "send display.node.transform entity=sign node=board offset_m=[0,2,1] \
         angles_deg=[0,0,90] scale=2",
    );
    rig.succeed("send display.node.switch to=walls entity=sign node=root on=false");
    assert_eq!(rig.get_all("attribute.display.*").as_object().unwrap().len(), 2);
    assert_red_at(&rig, "b", 2.0, 0.5);
    assert_eq!(screenshot(&rig, "a").count(|rgb| is_red(rgb) || is_blue(rgb)), 0);

    rig.succeed("send display.reset to=walls");
    rig.succeed("send display.camera to=b offset_m=[0,1,0]");
    assert_red_at(&rig, "a", 2.0, 0.5);
    assert_red_at(&rig, "b", 1.0, 0.5);
    rig.succeed("send display.reset");
    assert_red_at(&rig, "b", -0.25, 0.0);
    rig.succeed("send display.camera view=chase");

    rig.succeed("send display.node.switch entity=sign node=bord on=false");
    rig.run("display --screenshot x.png")
        .assert_stderr_contains("unknown movable node `bord`; did you mean `board`?");
    for bad in [
        "display.camera view=sideways",
        "display.node.transform entity=sign scale=0",
        "display.node.switch entity=99 on=true",
    ] {
        rig.run(&format!("send {bad}")).assert_status(2);
    }
    rig.succeed("send entity.remove entity=sign");
    assert_eq!(rig.get_all("attribute.display.*").as_object().unwrap().len(), 1);
}

/// The placard is not an entity here, and is loaded while the run flies.
const EMPTY_SKY: &str = "
world = { latitude_deg = 0, longitude_deg = 0, terrain = 'none' }
type.ball.model.eye_m = [0, 0, 0]
entity.ownship = { type = 'ball', latitude_deg = 0, altitude_m = 1000 }
channel.a = { fov_deg = 90 }
channel.b = { fov_deg = 90 }
";

#[test]
fn loaded_file_is_shown_on_the_ground_or_on_an_entity_and_on_a_mirror_that_joins_late() {
    let rig = Rig::new();
    rig.write_placard();
    let endpoint = spare_endpoint();
    let _backend = rig.fly_frozen(&format!("cluster.listen = '{endpoint}'{EMPTY_SKY}"));
    rig.succeed(
        "send display.load to=a file=models/placard.gltf latitude_deg=4.522e-5 longitude_deg=0 \
         altitude_m=1000",
    );
    rig.succeed("send display.load to=b file=models/placard.gltf entity=ownship offset_m=[5,2,0]");
    assert_red_at(&rig, "a", -0.25, 0.0);
    assert_red_at(&rig, "b", 1.75, 0.0);

    rig.succeed("send display.node.transform entity=sim node=placard offset_m=[0,0,1]");
    let away = Rig::new();
    let _mirror = start_mirror(&away, &format!("{endpoint} --headless"));
    assert_red_at(&away, "a", -0.25, 1.0);

    rig.succeed("send display.reset");
    assert_eq!(screenshot(&rig, "a").count(is_red), 0);
    rig.refuse("send display.load file=nothing.glb", "cannot find `nothing.glb`");
    rig.write("broken.glb", "glTF");
    rig.succeed("send display.load file=broken.glb");
    rig.run("display --screenshot x.png").assert_stderr_contains("broken.glb");
}

#[test]
fn sequence_shows_each_node_in_its_time_whenever_a_display_starts() {
    let rig = Rig::new();
    rig.write_placard();
    let _backend = rig.fly_frozen(EMPTY_SKY);
    // A sequence starts when it is sent, however long the run has flown, and whenever it was reset.
    let fly_for_three_steps = || {
        let time_s = rig.get("sim.time_s");
        rig.succeed("set sim.frozen false");
        rig.becomes("sim.time_s", |later_s| later_s > time_s + 0.3);
        rig.succeed("set sim.frozen true");
    };
    fly_for_three_steps();
    rig.succeed("set sim.reset true");
    for (node, right_m) in [("left", -2), ("right", 2)] {
        rig.succeed(&format!(
            "send display.load file=models/placard.gltf node={node} entity=ownship \
             offset_m=[5,{right_m},0]"
        ));
    }
    assert_red_at(&rig, "a", -0.25, 0.0);
    rig.succeed(
        r#"send display.sequence entity=ownship nodes=["left","right"] step_s=0.1 repeat=false"#,
    );
    assert_red_at(&rig, "a", -2.25, 0.0);

    fly_for_three_steps();
    assert_red_at(&rig, "a", 1.75, 0.0);
    rig.succeed(r#"send display.sequence entity=ownship nodes=["left"] step_s=0"#);
    assert_red_at(&rig, "a", -0.25, 0.0);
}

#[test]
fn command_of_a_plug_in_is_obeyed_by_its_own_displays_and_in_a_replay() {
    let rig = Rig::new();
    let with_plug_ins = built_path("examples/plugins");
    let backend =
        rig.start_example("plugins", "run --headless --record r.mcap --set camera.hud=false");
    backend.wait_for_stderr("Ctrl-C ends the run");
    rig.succeed("send display.briefing text=CLIMB-TO-4000");
    let take_screenshot_with =
        |program: &str| rig.start_program(program, &["display", "--screenshot", "shot.png"]).end();
    let briefing_pixels = || Screenshot::read(&rig).count(is_amber);

    take_screenshot_with(&with_plug_ins);
    assert!(briefing_pixels() > 100);

    let plain = take_screenshot_with(IRONBIRD);
    assert_eq!(briefing_pixels(), 0);
    assert!(plain.stderr.starts_with("warning: this build cannot obey `display.briefing`; "));
    assert_eq!(plain.stderr.lines().count(), 1, "{}", plain.stderr);

    backend.end_by(Signal::INT);
    let player = rig.start("replay r.mcap --headless --stay --speed 100");
    player.wait_for_stderr("Ctrl-C ends the replay");
    rig.becomes("sim.frozen", |frozen| frozen == 1.0);
    take_screenshot_with(&with_plug_ins);
    assert!(briefing_pixels() > 100);
}
