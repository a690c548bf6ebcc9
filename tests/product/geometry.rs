//! Where things land on the screen. What is expected is worked out with none of the product's
//! maths.

use crate::support::geodesy::{Attitude, Position, Vector, difference};
use crate::support::network::{UdpPeer, spare_address};
use crate::support::screenshot::{Point, Rgb, Screenshot, is_blue, is_hud_green, is_red};
use crate::support::{Rig, assert_within, wait_until};

const EYE_POSITION: Position = Position::new(-33.9, 151.2, 3000.0);
const EYE_ATTITUDE: Attitude = Attitude::new(10.0, 4.0, -15.0);

// These are the indexes of a vector's components.
const X: usize = 0;
const Y: usize = 1;
const Z: usize = 2;

/// Expresses a vector in a frame that is turned about one of the present frame's axes.
fn in_turned_frame(vector: Vector, axis: usize, angle_deg: f64) -> Vector {
    let (sin, cos) = angle_deg.to_radians().sin_cos();
    let first = (axis + 1) % 3;
    let second = (axis + 2) % 3;
    let mut turned = vector;
    turned[first] = cos * vector[first] + sin * vector[second];
    turned[second] = cos * vector[second] - sin * vector[first];
    turned
}

/// Returns how far a position is forward, right and down from the eye.
fn from_eye_m(position: Position) -> Vector {
    let mut offset_m = difference(position.ecef_m(), EYE_POSITION.ecef_m());
    // Two turns lead from Earth-centred axes to north, east and down, and three more to the body's.
    for (axis, angle_deg) in [
        (Z, EYE_POSITION.longitude_deg),
        (Y, -90.0 - EYE_POSITION.latitude_deg),
        (Z, EYE_ATTITUDE.heading_deg),
        (Y, EYE_ATTITUDE.pitch_deg),
        (X, EYE_ATTITUDE.roll_deg),
    ] {
        offset_m = in_turned_frame(offset_m, axis, angle_deg);
    }
    offset_m
}

/// Returns the keys of an entity's section that give its pose.
fn pose_keys(position: Position, attitude: Attitude) -> String {
    let Position { latitude_deg, longitude_deg, altitude_m } = position;
    let Attitude { heading_deg, pitch_deg, roll_deg } = attitude;
    format!(
        "latitude_deg = {latitude_deg:?}\n\
         longitude_deg = {longitude_deg:?}\n\
         altitude_m = {altitude_m:?}\n\
         heading_deg = {heading_deg:?}\n\
         pitch_deg = {pitch_deg:?}\n\
         roll_deg = {roll_deg:?}\n"
    )
}

/// A placard in view of the eye, to its north and above it.
struct PlacardScene {
    scenario: String,
    /// How far the placard is forward, right and down from the eye.
    from_eye_m: Vector,
}

impl PlacardScene {
    /// Writes the placard's model. Its size grows with its distance, so that it always looks the
    /// same.
    fn new(rig: &Rig, distance_m: f64) -> Self {
        rig.write_placard();
        let position = Position {
            latitude_deg: EYE_POSITION.latitude_deg + distance_m / 111e3,
            altitude_m: EYE_POSITION.altitude_m + distance_m * 0.2,
            ..EYE_POSITION
        };
        let scale = distance_m * 0.05;
        let eye_pose = pose_keys(EYE_POSITION, EYE_ATTITUDE);
        let target_pose = pose_keys(position, EYE_ATTITUDE);
        let scenario = format!(
            "world.terrain = 'none'\n\
             [type.placard]\n\
             parent = 'ball'\n\
             model = {{ file = 'models/placard.gltf', scale = {scale:?}, eye_m = [0, 0, 0] }}\n\
             [entity.ownship]\n\
             type = 'placard'\n\
             {eye_pose}[entity.target]\n\
             type = 'placard'\n\
             {target_pose}"
        );
        Self { scenario, from_eye_m: from_eye_m(position) }
    }
}

/// Returns how far the middle of the placard is drawn from where it is expected.
fn placard_error_px(screenshot: &Screenshot, expected: Point<f64>) -> f64 {
    // Far off, haze pales both colours.
    let found = screenshot
        .centroid(|Rgb { red, green, blue }| red.max(blue) > green + 45 && green < red + 15);
    (found.x - expected.x).hypot(found.y - expected.y)
}

#[test]
fn known_point_lands_on_the_computed_pixel_from_one_metre_to_a_hundred_kilometres() {
    for (distance_m, detail) in [(1.0, "full"), (900.0, "light"), (100e3, "full")] {
        let rig = Rig::new();
        let scene = PlacardScene::new(&rig, distance_m);
        let _backend = rig.fly_frozen(&format!("{}[channel.front]\nfov_deg = 50", scene.scenario));
        let screenshot = Screenshot::take(&rig, &format!("--size 800x600 --detail {detail}"));

        let [forward_m, right_m, down_m] = scene.from_eye_m;
        let focal_px = 400.0 / 25_f64.to_radians().tan();
        let expected = Point {
            x: 400.0 + focal_px * right_m / forward_m,
            y: 300.0 + focal_px * down_m / forward_m,
        };
        let error_px = placard_error_px(&screenshot, expected);
        assert!(error_px < 1.0, "{error_px} px from {expected:?} at {distance_m} m");
        if distance_m < 1000.0 {
            assert!(screenshot.centroid(is_red).x + 15.0 < screenshot.centroid(is_blue).x);
        }
    }
}

/// A screen that is 0.8 m ahead and off the eye's axis. At 600 by 400 pixels, a pixel is a
/// millimetre.
const SCREEN: &str = "corners_m = [[0.8, -0.5, 0.1], [0.8, 0.1, 0.1], [0.8, -0.5, -0.3]]";

/// Returns the pixel at which the line from the head to a target crosses [`SCREEN`]. Both are given
/// forward, right and down from the eye's resting position.
fn crossing_of_screen(head_m: Vector, target_m: Vector) -> Point<f64> {
    let share = (0.8 - head_m[X]) / (target_m[X] - head_m[X]);
    let crossing_m = |axis: usize| head_m[axis] + share * (target_m[axis] - head_m[axis]);
    Point { x: (crossing_m(Y) + 0.5) * 1000.0, y: (crossing_m(Z) + 0.3) * 1000.0 }
}

#[test]
fn physical_screen_is_a_window_that_the_tracked_head_looks_through() {
    let rig = Rig::new();
    let scene = PlacardScene::new(&rig, 2.0);
    let address = spare_address();
    let keys = format!(
        "[channel.front]\n\
         {SCREEN}\n\
         [head_tracker]\n\
         listen = '{address}'"
    );
    let _backend = rig.fly_frozen(&format!("{}{keys}", scene.scenario));
    let is_seen_from = |head_m: Vector| {
        let screenshot = Screenshot::take(&rig, "--size 600x400");
        placard_error_px(&screenshot, crossing_of_screen(head_m, scene.from_eye_m)) < 1.0
    };
    assert!(is_seen_from([0.0; 3]));

    // The tracker must keep sending while another thread takes screenshots.
    std::thread::scope(|scope| {
        let observer = scope.spawn(|| wait_until("the lean", || is_seen_from([0.1, -0.12, 0.05])));
        // A packet has centimetres left, up and back, and then angles. Turning the head does not
        // turn a window.
        let packet = [12.0, -5.0, -10.0, 30.0, 0.0, 0.0].map(f64::to_le_bytes);
        let tracker = UdpPeer::new();
        wait_until("the screenshot", || {
            tracker.send_to(packet.as_flattened(), &address);
            tracker.send_to(b"garbage", &address);
            observer.is_finished()
        });
    });
    wait_until("the eye's return", || is_seen_from([0.0; 3]));
}

/// Returns a scenario with no terrain, in which an untrimmed trainer heads north.
fn trainer_at(position: Position, pitch_deg: f64, roll_deg: f64) -> String {
    let pose = pose_keys(position, Attitude::new(0.0, pitch_deg, roll_deg));
    format!(
        "world.terrain = 'none'\n\
         [entity.ownship]\n\
         type = 'trainer'\n\
         trim = false\n\
         {pose}"
    )
}

#[test]
fn horizon_lies_where_the_attitude_puts_it_anywhere_on_earth() {
    struct Case {
        position: Position,
        pitch_deg: f64,
        roll_deg: f64,
    }
    for Case { position, pitch_deg, roll_deg } in [
        Case { position: Position::new(-33.9, 180.0, 100.0), pitch_deg: 8.0, roll_deg: -25.0 },
        Case { position: Position::new(90.0, 0.0, 100.0), pitch_deg: -8.0, roll_deg: 10.0 },
    ] {
        let rig = Rig::new();
        let _backend = rig.fly_frozen(&trainer_at(position, pitch_deg, roll_deg));
        let screenshot = Screenshot::take(&rig, "--size 1000x800");
        assert_within(screenshot.bank_deg(10), roll_deg, 0.3);

        let focal_px = 500.0 / 37.5_f64.to_radians().tan();
        let below_px = (screenshot.horizon_row(10) + screenshot.horizon_row(989)) / 2.0 - 400.0;
        let shown_deg = (below_px * roll_deg.to_radians().cos()).atan2(focal_px).to_degrees();
        // The true horizon dips by a third of a degree from this height.
        assert_within(shown_deg, pitch_deg + 0.32, 0.2);
    }
}

#[test]
fn horizon_is_continuous_across_three_screens() {
    /// The rows at which the horizon meets the edges of one screen.
    #[derive(Debug)]
    struct Edges {
        left: f64,
        right: f64,
    }

    let rig = Rig::new();
    let no_bezels = "channel = { left.bezel_m = 0, front.bezel_m = 0, right.bezel_m = 0 }";
    let scenario = trainer_at(Position::new(47.0, 11.0, 30.0), 2.0, 7.0);
    let _backend = rig.fly_frozen(&format!("include = ['three-screens']\n{no_bezels}\n{scenario}"));
    let screens = ["left", "front", "right"].map(|channel| {
        let screenshot = Screenshot::take(&rig, &format!("--channel {channel}"));
        Edges {
            left: screenshot.horizon_row(0),
            right: screenshot.horizon_row(screenshot.width - 1),
        }
    });
    for edges in &screens {
        assert!(edges.left - edges.right > 60.0, "{screens:?}");
    }
    for pair in screens.windows(2) {
        assert!((pair[0].right - pair[1].left).abs() <= 1.0, "{screens:?}");
    }
}

#[test]
fn hud_horizon_lies_on_the_real_one() {
    // From high up, the Earth's edge is below the level line, and only the dots are on it.
    for (altitude_m, expected_columns) in [(5.0, 200..450), (2500.0, 20..90)] {
        let rig = Rig::new();
        let _backend =
            rig.fly_frozen(&trainer_at(Position::new(47.0, 11.0, altitude_m), 6.0, 20.0));
        let without_hud = Screenshot::take(&rig, "");
        rig.succeed("set sim.camera.hud true");
        let with_hud = Screenshot::take(&rig, "");

        let is_marked = |&x: &usize| {
            let y = without_hud.horizon_row(x) as usize;
            is_hud_green(with_hud.pixel(x, y)) || is_hud_green(with_hud.pixel(x, y - 1))
        };
        let marked = (400..880).filter(is_marked).count();
        assert!(expected_columns.contains(&marked), "{marked} columns at {altitude_m} m");
    }
}
