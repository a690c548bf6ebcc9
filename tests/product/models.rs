//! The shapes of entities: built in, from glTF, moving, and broken.

use serde_json::{Value, json};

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
    let breakages: [(Breakage, _); 9] = [
        (&|rig| remove(rig, "models/placard.gltf"), "No such file"),
        (&|rig| remove(rig, "models/red and blue.png"), "its texture red"),
        (&|rig| rig.write("models/placard.bin", [0; 9]), "its buffer placard.bin is cut short"),
        (&|rig| remove(rig, "models/placard.bin"), "its buffer placard.bin: No such file"),
        (&|rig| rig.write("models/placard.gltf", r#"{"meshes":{"a":{}}}"#), "it is glTF 1.0"),
        (
            &|rig| rig.write("models/placard.gltf", b"glTF\x01\0\0\0\x14\0\0\0"),
            "with `gltf-pipeline",
        ),
        (
            &|rig| {
                change(
                    rig,
                    "\"asset\"",
                    r#""extensionsRequired":["KHR_draco_mesh_compression"],"asset""#,
                )
            },
            "requires the extension KHR_draco_mesh_compression",
        ),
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

/// The placard, after `change` has been made to its file. It is seen from behind, with its middle
/// in the middle of the picture, and is some 100 pixels wide.
fn placard_with(rig: &Rig, change: impl FnOnce(&mut Value)) -> Picture {
    rig.write_placard();
    let mut model = rig.json("models/placard.gltf");
    change(&mut model);
    rig.write("models/placard.gltf", model.to_string());
    Picture::take(rig, "--size 320x240")
}

/// The colours across a picture's middle row, with each run of one colour as one letter.
fn stripes(picture: &Picture) -> String {
    let letter = |x| match picture.pixel(x, 120) {
        rgb if is_red(rgb) => Some('R'),
        rgb if is_blue(rgb) => Some('B'),
        _ => None,
    };
    let mut letters: Vec<_> = (0..picture.width).filter_map(letter).collect();
    letters.dedup();
    letters.into_iter().collect()
}

fn transform_texture(model: &mut Value, transform: Value) {
    model["extensionsRequired"] = json!(["KHR_texture_transform"]);
    model["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["extensions"] =
        json!({ "KHR_texture_transform": transform });
}

#[test]
fn gltf_texture_is_transformed_and_wrapped_as_its_file_says() {
    let rig = Rig::new();
    let _backend = rig.pose(PLACARD);
    for (wrap, expected) in [(10_497, "RBRB"), (33_648, "RBR"), (33_071, "RB")] {
        let picture = placard_with(&rig, |model| {
            transform_texture(model, json!({ "scale": [1.8, 1], "offset": [0.1, 0] }));
            model["samplers"] = json!([{ "wrapS": wrap }]);
            model["textures"][0]["sampler"] = json!(0);
        });
        assert_eq!(stripes(&picture), expected);
    }
    // A quarter turn makes the first coordinate what the second was, so red is above blue.
    let turned = placard_with(&rig, |model| {
        transform_texture(model, json!({ "rotation": std::f64::consts::FRAC_PI_2 }));
    });
    assert!(turned.centre(is_red)[1] + 30.0 < turned.centre(is_blue)[1]);
}

#[test]
fn gltf_materials_of_the_common_extensions_are_drawn() {
    let rig = Rig::new();
    let _backend = rig.pose(PLACARD);
    let with = |name: &str, keys: Value| {
        placard_with(&rig, |model| {
            model["extensionsRequired"] = json!([name]);
            model["materials"][0]["extensions"] = json!({ name: keys });
            model["meshes"][0]["primitives"][0]["attributes"]["_BATCHID"] = json!(1);
        })
    };
    let solid = with("KHR_materials_variants", json!({}));
    assert_eq!(stripes(&solid), "RB");
    let glossy =
        with("KHR_materials_pbrSpecularGlossiness", json!({ "diffuseFactor": [0, 0, 1, 1] }));
    assert_eq!(stripes(&glossy), "B");
    let glass = with("KHR_materials_transmission", json!({ "transmissionFactor": 1 }));
    let [red, green, _] = glass.pixel(140, 100);
    assert!(green > solid.pixel(140, 100)[1] + 50 && red > glass.pixel(20, 100)[0]);
    rig.succeed("set sim.sky.time_h 0");
    assert_eq!(with("KHR_materials_unlit", json!({})).pixel(140, 100), [255, 0, 0]);
}

#[test]
fn quantised_gltf_mesh_looks_as_the_plain_one_does() {
    let rig = Rig::new();
    let _backend = rig.pose(PLACARD);
    let plain = placard_with(&rig, |_| {});
    let corners = [[50_i16, 50, 0, 0], [-50, 50, 0, 0], [50, -50, 0, 0], [-50, -50, 0, 0]];
    let mut bytes: Vec<_> = corners.as_flattened().iter().flat_map(|n| n.to_le_bytes()).collect();
    bytes.extend([0, 0, 0, 0, 127, 0, 0, 0, 0, 127, 0, 0, 127, 127, 0, 0]);
    let shrink = [[0.01_f32, 0., 0., 0.], [0., 0.01, 0., 0.], [0., 0., 0.01, 0.], [0., 0., 0., 1.]];
    bytes.extend(shrink.as_flattened().iter().flat_map(|n| n.to_le_bytes()));
    rig.write("models/small.bin", bytes);
    for is_skinned in [false, true] {
        let quantised = placard_with(&rig, |model| {
            model["extensionsRequired"] = json!(["KHR_mesh_quantization"]);
            model["buffers"] = json!([{ "uri": "small.bin", "byteLength": 112 }]);
            model["bufferViews"] = json!([
                { "buffer": 0, "byteLength": 32, "byteStride": 8 },
                { "buffer": 0, "byteOffset": 32, "byteLength": 16, "byteStride": 4 },
                { "buffer": 0, "byteOffset": 48, "byteLength": 64 },
            ]);
            model["accessors"][0]["componentType"] = json!(5122);
            model["accessors"][1]["componentType"] = json!(5120);
            model["accessors"][1]["normalized"] = json!(true);
            if is_skinned {
                let matrices =
                    json!({ "bufferView": 2, "componentType": 5126, "count": 1, "type": "MAT4" });
                model["accessors"].as_array_mut().unwrap().push(matrices);
                model["skins"] = json!([{ "joints": [0], "inverseBindMatrices": 2 }]);
                model["nodes"][1]["skin"] = json!(0);
            } else {
                model["nodes"][1]["scale"] = json!([0.01, 0.01, 0.01]);
            }
        });
        assert_eq!(stripes(&quantised), "RB");
        assert!(quantised.changes(&plain).len() < 20);
    }
}

#[test]
fn node_moves_by_its_name_only_if_its_origin_is_at_its_mesh() {
    let rig = Rig::new();
    let _backend = rig.pose(PLACARD);
    rig.succeed("set ownship.controls.yaw 1");
    rig.succeed("set sim.step 30");
    rig.becomes("sim.step", |left| left == 0.0);
    assert!(rig.get("ownship.surfaces.rudder_deg").abs() > 10.0);
    let hinged = |name: &str, ahead_m: f64| {
        placard_with(&rig, |model| {
            model["nodes"][0]["name"] = json!(name);
            model["nodes"][0]["translation"] = json!([0, 0, ahead_m]);
            model["nodes"][1]["translation"] = json!([0, 0, -ahead_m]);
        })
    };
    let still = hinged("fin", 0.0);
    assert!(hinged("rudder", 0.1).changes(&still).len() > 200);
    assert!(hinged("rudder", 13.0).changes(&still).len() < 20);
    assert!(rig.run("check pose.toml").err.contains("the node `rudder` does not move"));
}
