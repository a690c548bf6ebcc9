//! The shapes of entities: built in, from glTF, moving, and broken.

use serde_json::{Value, json};

use crate::support::Rig;
use crate::support::screenshot::{Rgb, Screenshot, is_amber, is_blue, is_red};

const MODEL_FILE: &str = "models/placard.gltf";

// These are glTF's codes for the wrapping of a texture and for the types of components.
const REPEAT: u32 = 10_497;
const MIRRORED_REPEAT: u32 = 33_648;
const CLAMP_TO_EDGE: u32 = 33_071;
const BYTE: u32 = 5120;
const SHORT: u32 = 5122;
const FLOAT: u32 = 5126;

/// A scenario in which the ownship's model is the placard, seen from 3 m behind.
const PLACARD: &str = "world.terrain = 'none'\n\
    camera = { view = 'orbit', azimuth_deg = 180, elevation_deg = 0, distance_m = 3 }\n\
    entity.ownship = { type = 'trainer', heading_deg = 0 }\n\
    [type.trainer.model]\n\
    file = 'models/placard.gltf'\n";

#[test]
fn ailerons_move_with_the_stick_and_the_rest_of_the_aircraft_does_not() {
    let rig = Rig::new();
    let _backend = rig.fly_frozen(
        "include = ['runway']\n\
         entity.ownship.set.controls.parking_brake = true\n\
         camera = { view = 'orbit', azimuth_deg = 260, elevation_deg = 20, distance_m = 9 }",
    );
    let [left, right] = ["-1", "1"].map(|roll| {
        rig.succeed("set sim.reset true");
        rig.succeed(&format!("set ownship.controls.roll {roll}"));
        let until = rig.get("sim.frame") + 100.0;
        rig.succeed("set sim.step 100");
        rig.becomes("sim.frame", |frame| frame == until);
        Screenshot::take(&rig, "")
    });
    let changes = left.changes(&right);
    let changed_in = |columns: std::ops::Range<usize>| {
        changes.iter().filter(|point| columns.contains(&point.x)).count()
    };
    for aileron in [0..420, 860..1280].map(changed_in) {
        assert!(aileron > 3000, "{aileron}");
    }
    for wing_root in [420..540, 740..860].map(changed_in) {
        assert!(wing_root < 600, "{wing_root}");
    }
}

#[test]
fn gltf_node_turns_by_gain_times_value_about_its_axis() {
    let rig = Rig::new();
    rig.write_placard();
    let node = "nodes.board = { from = 'controls.roll', axis = [0, 0, 1], gain = 50 }";
    let _backend = rig.fly_frozen(&format!("{PLACARD}{node}"));
    for roll in [0.0, 0.6, -1.0] {
        rig.succeed(&format!("set ownship.controls.roll {roll}"));
        let screenshot = Screenshot::take(&rig, "--size 640x480");
        let red = screenshot.centroid(is_red);
        let blue = screenshot.centroid(is_blue);
        let clockwise_deg = (blue.y - red.y).atan2(blue.x - red.x).to_degrees();
        assert!((clockwise_deg - 50.0 * roll).abs() < 0.5, "{clockwise_deg}");
    }
}

/// A way to break the placard's files, and the words in which its cause must be reported.
struct Breakage {
    apply: fn(&Rig),
    cause: &'static str,
}

fn replace_in_model(rig: &Rig, from: &str, to: &str) {
    let text = rig.read_text(MODEL_FILE);
    assert!(text.contains(from));
    rig.write(MODEL_FILE, text.replace(from, to));
}

fn remove_file(rig: &Rig, name: &str) {
    std::fs::remove_file(rig.path(name)).unwrap();
}

#[test]
fn missing_or_broken_model_is_named_and_a_placeholder_flies() {
    let breakages = [
        Breakage { apply: |rig| remove_file(rig, MODEL_FILE), cause: "No such file" },
        Breakage {
            apply: |rig| remove_file(rig, "models/red and blue.png"),
            cause: "its texture red",
        },
        Breakage {
            apply: |rig| rig.write("models/placard.bin", [0; 9]),
            cause: "its buffer placard.bin is cut short",
        },
        Breakage {
            apply: |rig| remove_file(rig, "models/placard.bin"),
            cause: "its buffer placard.bin: No such file",
        },
        Breakage {
            apply: |rig| rig.write(MODEL_FILE, r#"{"meshes":{"a":{}}}"#),
            cause: "it is glTF 1.0",
        },
        Breakage {
            apply: |rig| rig.write(MODEL_FILE, b"glTF\x01\0\0\0\x14\0\0\0"),
            cause: "with `gltf-pipeline",
        },
        Breakage {
            apply: |rig| {
                let with_draco = r#""extensionsRequired":["KHR_draco_mesh_compression"],"asset""#;
                replace_in_model(rig, "\"asset\"", with_draco);
            },
            cause: "requires the extension KHR_draco_mesh_compression",
        },
        Breakage {
            apply: |rig| replace_in_model(rig, "\"mesh\":0", "\"mesh\":7"),
            cause: "not glTF 2.0",
        },
        Breakage {
            apply: |rig| replace_in_model(rig, "\"mesh\":0", "\"children\":[0]"),
            cause: "its own ancestor",
        },
    ];
    for Breakage { apply, cause } in breakages {
        let rig = Rig::new();
        rig.write_placard();
        apply(&rig);
        let _backend = rig.fly_frozen(&PLACARD.replace("distance_m = 3", "distance_m = 30"));
        for command in ["check pose.toml", "display --size 16x16 --screenshot x.png"] {
            let ended = rig.run(command);
            ended.assert_stderr_contains(cause);
            ended.assert_stderr_contains("models/placard.gltf: ");
        }
        let screenshot = Screenshot::take(&rig, "--size 640x480");
        let is_magenta = |Rgb { red, green, blue }| red.min(blue) > 2 * green;
        assert!(screenshot.count(is_magenta) > 500, "{cause}");
        assert!(screenshot.count(is_amber) > 20, "{cause}");
    }
}

#[test]
fn mistyped_node_or_property_is_reported() {
    let rig = Rig::new();
    rig.write_placard();
    let check = |node: &str, status: i32, message: &str| {
        rig.write("s.toml", format!("{PLACARD}nodes.{node}"));
        let ended = rig.run("check s.toml");
        ended.assert_status(status);
        ended.assert_stderr_contains(message);
    };
    check("bord = { from = 'controls.roll', axis = [1, 0, 0] }", 0, "did you mean `board`?");
    check("board = { from = 'controls.rol', axis = [1, 0, 0] }", 2, "s.toml:6: unknown property");
    check("board = { from = 'controls.roll', axis = [0, 0, 0] }", 2, "needs a direction");
}

#[test]
fn other_aircraft_is_drawn_only_where_it_is() {
    let rig = Rig::new();
    let _backend = rig.fly_frozen(
        "include = ['circuit']\n\
         channel = { ahead = {}, behind.yaw_deg = 180 }\n\
         entity.other = { type = 'trainer', longitude_deg = 11.3403, heading_deg = 80, \
         trim = true }",
    );
    let red_paint = |channel| Screenshot::take(&rig, &format!("--channel {channel}")).count(is_red);
    assert!(red_paint("ahead") > 100);
    assert_eq!(red_paint("behind"), 0);
    let mistyped = rig.run("display --channel ahed --screenshot x.png");
    mistyped.assert_status(2);
    assert_eq!(mistyped.stderr, "error: unknown channel `ahed`; did you mean `ahead`?\n");
}

#[test]
fn far_drone_is_a_point_in_the_colour_of_its_light() {
    let rig = Rig::new();
    let _backend = rig.fly_frozen(
        "sky.time_h = 0\n\
         entity.ownship = { type = 'trainer', heading_deg = 0 }\n\
         entity.drone = { type = 'quadcopter', latitude_deg = 47.28, altitude_m = 1900 }",
    );
    for (red, blue) in [(1, 0), (0, 1)] {
        for (part, value) in [("red", red), ("green", 0), ("blue", blue)] {
            rig.succeed(&format!("set drone.light.{part} {value}"));
        }
        let screenshot = Screenshot::take(&rig, "");
        let red_pixels = screenshot.count(|colour| is_red(colour) && colour.red > 120);
        let blue_pixels = screenshot.count(|colour| is_blue(colour) && colour.blue > 120);
        assert_eq!((3..100).contains(&red_pixels), red == 1, "{red_pixels}");
        assert_eq!((3..100).contains(&blue_pixels), blue == 1, "{blue_pixels}");
    }
}

/// Takes a screenshot of the placard, after `change` has been made to its file. The placard is
/// seen from behind, in the middle of the screenshot, and is some 100 pixels wide.
fn placard_with(rig: &Rig, change: impl FnOnce(&mut Value)) -> Screenshot {
    rig.write_placard();
    let mut model = rig.json(MODEL_FILE);
    change(&mut model);
    rig.write(MODEL_FILE, model.to_string());
    Screenshot::take(rig, "--size 320x240")
}

/// Returns the colours across a screenshot's middle row: `R` for each red stripe, and `B` for each
/// blue one.
fn stripes(screenshot: &Screenshot) -> String {
    let letter = |x| match screenshot.pixel(x, 120) {
        rgb if is_red(rgb) => Some('R'),
        rgb if is_blue(rgb) => Some('B'),
        _ => None,
    };
    let mut letters: Vec<_> = (0..screenshot.width).filter_map(letter).collect();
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
    let _backend = rig.fly_frozen(PLACARD);
    for (wrap, expected) in [(REPEAT, "RBRB"), (MIRRORED_REPEAT, "RBR"), (CLAMP_TO_EDGE, "RB")] {
        let screenshot = placard_with(&rig, |model| {
            transform_texture(model, json!({ "scale": [1.8, 1], "offset": [0.1, 0] }));
            model["samplers"] = json!([{ "wrapS": wrap }]);
            model["textures"][0]["sampler"] = json!(0);
        });
        assert_eq!(stripes(&screenshot), expected);
    }
    // A quarter turn makes the first coordinate what the second was, so red is above blue.
    let turned = placard_with(&rig, |model| {
        transform_texture(model, json!({ "rotation": std::f64::consts::FRAC_PI_2 }));
    });
    assert!(turned.centroid(is_red).y + 30.0 < turned.centroid(is_blue).y);
}

#[test]
fn gltf_materials_of_the_common_extensions_are_drawn() {
    let rig = Rig::new();
    let _backend = rig.fly_frozen(PLACARD);
    let with_extension = |name: &str, keys: Value| {
        placard_with(&rig, |model| {
            model["extensionsRequired"] = json!([name]);
            model["materials"][0]["extensions"] = json!({ name: keys });
            model["meshes"][0]["primitives"][0]["attributes"]["_BATCHID"] = json!(1);
        })
    };
    let solid = with_extension("KHR_materials_variants", json!({}));
    assert_eq!(stripes(&solid), "RB");
    let glossy = with_extension(
        "KHR_materials_pbrSpecularGlossiness",
        json!({ "diffuseFactor": [0, 0, 1, 1] }),
    );
    assert_eq!(stripes(&glossy), "B");
    let glass = with_extension("KHR_materials_transmission", json!({ "transmissionFactor": 1 }));
    // The sky shows through the glass, which is still redder than the sky beside it.
    let through_glass = glass.pixel(140, 100);
    assert!(through_glass.green > solid.pixel(140, 100).green + 50);
    assert!(through_glass.red > glass.pixel(20, 100).red);
    rig.succeed("set sim.sky.time_h 0");
    let unlit = with_extension("KHR_materials_unlit", json!({}));
    assert_eq!(unlit.pixel(140, 100), Rgb { red: 255, green: 0, blue: 0 });
}

#[test]
fn quantised_gltf_mesh_looks_as_the_plain_one_does() {
    let rig = Rig::new();
    let _backend = rig.fly_frozen(PLACARD);
    let plain = placard_with(&rig, |_| {});
    let corners = [[50_i16, 50, 0, 0], [-50, 50, 0, 0], [50, -50, 0, 0], [-50, -50, 0, 0]];
    let mut bytes: Vec<_> = corners.as_flattened().iter().flat_map(|n| n.to_le_bytes()).collect();
    let texture_coordinates = [[0, 0, 0, 0], [127, 0, 0, 0], [0, 127, 0, 0], [127, 127, 0, 0]];
    bytes.extend(texture_coordinates.as_flattened());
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
            model["accessors"][0]["componentType"] = json!(SHORT);
            model["accessors"][1]["componentType"] = json!(BYTE);
            model["accessors"][1]["normalized"] = json!(true);
            if is_skinned {
                let matrices =
                    json!({ "bufferView": 2, "componentType": FLOAT, "count": 1, "type": "MAT4" });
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
    let _backend = rig.fly_frozen(PLACARD);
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
    rig.run("check pose.toml").assert_stderr_contains("the node `rudder` does not move");
}
