//! Commands to displays. Each picture is taken by a display that has started after they were sent.

use crate::examples::built;
use crate::support::picture::{Picture, is_amber, is_blue, is_red};
use crate::support::{Rig, Signal};

/// A placard, 5 m ahead of both channels. Its left half is red.
const PLACARD: &str = "
world = { latitude_deg = 0, longitude_deg = 0, terrain = 'none' }
type.ball.model.eye_m = [0, 0, 0]
type.sign = { parent = 'ball', model.file = 'models/placard.gltf' }
entity.ownship = { type = 'ball', latitude_deg = 0, altitude_m = 1000 }
entity.sign = { type = 'sign', latitude_deg = 4.522e-5, altitude_m = 1000 }
channel.a = { fov_deg = 90, groups = ['walls'] }
channel.b = { fov_deg = 90 }
";

fn picture(rig: &Rig, channel: &str) -> Picture {
    Picture::take(rig, &format!("--size 200x200 --channel {channel}"))
}

/// Of the placard's red half, in metres right and down of straight ahead.
#[track_caller]
fn red_is_at(rig: &Rig, channel: &str, wanted_m: [f64; 2]) {
    let found_m = picture(rig, channel).centre(is_red).map(|px| (px - 100.0) / 20.0);
    assert!((0..2).all(|axis| (found_m[axis] - wanted_m[axis]).abs() < 0.06), "{found_m:?}");
}

#[test]
fn nodes_and_cameras_obey_for_all_for_a_group_or_for_one_until_they_are_reset() {
    let rig = Rig::new();
    rig.write_placard();
    let _backend = rig.pose(PLACARD);
    red_is_at(&rig, "a", [-0.25, 0.0]);
    rig.succeed("send display.node.transform entity=sign node=board offset_m=[0,9,0]");
    rig.succeed("send display.node.transform entity=sign node=board offset_m=[0,2,1] angles_deg=[0,0,90] scale=2");
    rig.succeed("send display.node.switch to=walls entity=sign node=root on=false");
    assert_eq!(rig.get_all("attribute.display.*").as_object().unwrap().len(), 2);
    red_is_at(&rig, "b", [2.0, 0.5]);
    assert_eq!(picture(&rig, "a").count(|rgb| is_red(rgb) || is_blue(rgb)), 0);

    rig.succeed("send display.reset to=walls");
    rig.succeed("send display.camera to=b offset_m=[0,1,0]");
    red_is_at(&rig, "a", [2.0, 0.5]);
    red_is_at(&rig, "b", [1.0, 0.5]);
    rig.succeed("send display.reset");
    red_is_at(&rig, "b", [-0.25, 0.0]);
    rig.succeed("send display.camera view=chase");

    rig.succeed("send display.node.switch entity=sign node=bord on=false");
    assert!(
        rig.run("display --screenshot x.png")
            .err
            .contains("unknown movable node `bord`; did you mean `board`?")
    );
    for bad in [
        "display.camera view=sideways",
        "display.node.transform entity=sign scale=0",
        "display.node.switch entity=99 on=true",
    ] {
        assert_eq!(rig.run(&format!("send {bad}")).code, Some(2), "{bad}");
    }
    rig.succeed("send entity.remove entity=sign");
    assert_eq!(rig.get_all("attribute.display.*").as_object().unwrap().len(), 1);
}

#[test]
fn user_s_own_command_is_obeyed_by_their_displays_and_in_a_replay() {
    let (rig, program) = (Rig::new(), built("examples/plugins"));
    let backend = rig.start_program(
        &program,
        &["run", "--headless", "--record", "r.mcap", "--set", "camera.hud=false"],
    );
    backend.expect("Ctrl-C ends the run");
    rig.succeed("send display.briefing text=CLIMB-TO-4000");
    let amber = |program: &str| {
        let ended = rig.start_program(program, &["display", "--screenshot", "shot.png"]).end();
        (Picture::read(&rig).count(is_amber), ended.err)
    };
    assert!(amber(&program).0 > 100);
    assert_eq!(
        amber(crate::support::IRONBIRD),
        (0, "warning: this build cannot obey `display.briefing`\n".into())
    );
    backend.end_by(Signal::INT);
    let player = rig.start("replay r.mcap --headless --stay --speed 100");
    player.expect("Ctrl-C ends the replay");
    rig.becomes("sim.frozen", |frozen| frozen == 1.0);
    assert!(amber(&program).0 > 100);
}
