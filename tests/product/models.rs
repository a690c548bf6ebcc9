//! The shapes of entities: built in, from glTF, moving, and broken.

use crate::support::Rig;
use crate::support::picture::{Picture, is_amber, is_blue, is_red};

const PLACARD: &str = "world.terrain = 'none'\n\
    camera = { view = 'orbit', azimuth_deg = 180, elevation_deg = 0, distance_m = 3 }\n\
    entity.ownship = { type = 'trainer', heading_deg = 0 }\n\
    [type.trainer.model]\nfile = 'models/placard.gltf'\n";

#[test]
fn ailerons_move_with_the_stick_and_the_rest_of_the_aircraft_does_not() {
    let rig = Rig::new();
    let _backend = rig.pose(
        "include = ['runway']\nentity.ownship.set.controls.parking_brake = true\n\
         camera = { view = 'orbit', azimuth_deg = 260, elevation_deg = 20, distance_m = 9 }",
    );
    let [left, right] = ["-1", "1"].map(|roll| {
        rig.succeed("set sim.reset true");
        rig.succeed(&format!("set ownship.controls.roll {roll}"));
        let until = rig.get("sim.frame") + 100.0;
        rig.succeed("set sim.step 100");
        rig.becomes("sim.frame", |frame| frame == until);
        Picture::take(&rig, "")
    });
    let changes = left.changes(&right);
    let within = |columns: std::ops::Range<usize>| {
        changes.iter().filter(|at| columns.contains(&at[0])).count()
    };
    let counts = [0..420, 420..540, 740..860, 860..1280].map(within);
    assert!(counts[0].min(counts[3]) > 3000 && counts[1].max(counts[2]) < 600, "{counts:?}");
}

#[test]
fn gltf_node_turns_by_gain_times_value_about_its_axis() {
    let rig = Rig::new();
    rig.write_placard();
    let node = "nodes.board = { from = 'controls.roll', axis = [0, 0, 1], gain = 50 }";
    let _backend = rig.pose(&format!("{PLACARD}{node}"));
    for roll in [0.0, 0.6, -1.0] {
        rig.succeed(&format!("set ownship.controls.roll {roll}"));
        let picture = Picture::take(&rig, "--size 640x480");
        let (red, blue) = (picture.centre(is_red), picture.centre(is_blue));
        let clockwise_deg = (blue[1] - red[1]).atan2(blue[0] - red[0]).to_degrees();
        assert!((clockwise_deg - 50.0 * roll).abs() < 0.5, "{clockwise_deg}");
    }
}

#[test]
fn missing_or_broken_model_is_named_and_a_placeholder_flies() {
    let change = |rig: &Rig, from: &str, to: &str| {
        let text = std::fs::read_to_string(rig.path("models/placard.gltf")).unwrap();
        assert!(text.contains(from));
        rig.write("models/placard.gltf", text.replace(from, to));
    };
    let remove = |rig: &Rig, name| std::fs::remove_file(rig.path(name)).unwrap();
    type Breakage<'a> = &'a dyn Fn(&Rig);
    let breakages: [(Breakage, _); 5] = [
        (&|rig| remove(rig, "models/placard.gltf"), "No such file"),
        (&|rig| remove(rig, "models/red and blue.png"), "its texture red"),
        (&|rig| rig.write("models/placard.bin", [0; 9]), "its buffers"),
        (&|rig| change(rig, "\"mesh\":0", "\"mesh\":7"), "not glTF 2.0"),
        (&|rig| change(rig, "\"mesh\":0", "\"children\":[0]"), "its own ancestor"),
    ];
    for (spoil, cause) in breakages {
        let rig = Rig::new();
        rig.write_placard();
        spoil(&rig);
        let _backend = rig.pose(&PLACARD.replace("distance_m = 3", "distance_m = 30"));
        for command in ["check pose.toml", "display --size 16x16 --screenshot x.png"] {
            let said = rig.run(command).err;
            assert!(said.contains(cause) && said.contains("models/placard.gltf: "), "{said}");
        }
        let picture = Picture::take(&rig, "--size 640x480");
        let is_magenta = |[red, green, blue]: [i32; 3]| red.min(blue) > 2 * green;
        assert!(picture.count(is_magenta) > 500 && picture.count(is_amber) > 20, "{cause}");
    }
}

#[test]
fn mistyped_node_or_property_is_told() {
    let rig = Rig::new();
    rig.write_placard();
    for (node, code, says) in [
        ("bord = { from = 'controls.roll', axis = [1, 0, 0] }", 0, "did you mean `board`?"),
        ("board = { from = 'controls.rol', axis = [1, 0, 0] }", 2, "s.toml:6: unknown property"),
        ("board = { from = 'controls.roll', axis = [0, 0, 0] }", 2, "needs a direction"),
    ] {
        rig.write("s.toml", format!("{PLACARD}nodes.{node}"));
        let ended = rig.run("check s.toml");
        assert!(ended.code == Some(code) && ended.err.contains(says), "{ended:?}");
    }
}

#[test]
fn other_aircraft_is_drawn_only_where_it_is() {
    let rig = Rig::new();
    let _backend = rig.pose(
        "include = ['circuit']\nchannel = { ahead = {}, behind.yaw_deg = 180 }\n\
         entity.other = { type = 'trainer', longitude_deg = 11.3403, heading_deg = 80, trim = true }",
    );
    let red_paint = |channel| Picture::take(&rig, &format!("--channel {channel}")).count(is_red);
    assert!(red_paint("ahead") > 100);
    assert_eq!(red_paint("behind"), 0);
    let mistyped = rig.run("display --channel ahed --screenshot x.png");
    assert_eq!(
        (mistyped.code, &*mistyped.err),
        (Some(2), "error: unknown channel `ahed`; did you mean `ahead`?\n")
    );
}

#[test]
fn far_drone_is_a_point_in_the_colour_of_its_light() {
    let rig = Rig::new();
    let _backend = rig.pose(
        "sky.time_h = 0\nentity.ownship = { type = 'trainer', heading_deg = 0 }\n\
         entity.drone = { type = 'quadcopter', latitude_deg = 47.28, altitude_m = 1900 }",
    );
    for (red, blue) in [(1, 0), (0, 1)] {
        for (part, value) in [("red", red), ("green", 0), ("blue", blue)] {
            rig.succeed(&format!("set drone.light.{part} {value}"));
        }
        let picture = Picture::take(&rig, "");
        let glows =
            [is_red, is_blue].map(|is| picture.count(|rgb| is(rgb) && rgb[0].max(rgb[2]) > 120));
        assert_eq!(
            glows.map(|pixels| (3..100).contains(&pixels)),
            [red == 1, blue == 1],
            "{glows:?}"
        );
    }
}
