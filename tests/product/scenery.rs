//! The ground, the airfield and the sky.

use crate::support::picture::{Picture, is_amber, is_red};
use crate::support::{Rig, Signal};

const METRES_PER_DEGREE: f64 = 110_574.0;

#[test]
fn papi_reads_true() {
    let rig = Rig::new();
    // The threshold is 1,000 m south of the origin and the PAPI 300 m past it. This is 1,500 m short of that.
    let (south_deg, left_deg) = (-2200.0 / METRES_PER_DEGREE, -51.0 / 111_320.0);
    let _backend = rig.pose(&format!(
        "sky.time_h = 0\nworld = {{ latitude_deg = 0, longitude_deg = 0, runway.heading_deg = 0 }}\n\
         type.ball.model.eye_m = [0, 0, 0]\nchannel.front = {{ fov_deg = 1.4, pitch_deg = -3 }}\n\
         entity.ownship = {{ type = 'ball', latitude_deg = {south_deg}, longitude_deg = {left_deg} }}"
    ));
    // From left to right, as the pilot sees them.
    for (slope_deg, expected) in
        [(2.45, "RRRR"), (2.55, "WRRR"), (3.0, "WWRR"), (3.22, "WWWR"), (3.55, "WWWW")]
    {
        let altitude_m = 0.5 + 1500.0 * f64::to_radians(slope_deg).tan();
        rig.succeed(&format!("send entity.set.location entity=ownship altitude_m={altitude_m}"));
        let picture = Picture::take(&rig, "--size 400x400");
        let (focal_px, row) = (200.0 / 0.7_f64.to_radians().tan(), |px: f64| (200.0 + px) as usize);
        let y = row(focal_px * (slope_deg - 3.0).to_radians());
        let read = [-13.5, -4.5, 4.5, 13.5].map(|right_m| {
            let x = row(focal_px * right_m / 1500.0);
            let near = |test: &dyn Fn([i32; 3]) -> bool| {
                picture.find(test).iter().any(|at| at[0].abs_diff(x) < 9 && at[1].abs_diff(y) < 9)
            };
            match (near(&|rgb| is_red(rgb) && rgb[0] > 150), near(&|rgb| rgb[2] > 180)) {
                (true, _) => 'R',
                (_, true) => 'W',
                _ => '-',
            }
        });
        assert_eq!(String::from_iter(read), expected, "at {slope_deg}°");
    }
}

#[test]
fn no_sky_shows_through_the_ground_where_levels_of_detail_meet() {
    let rig = Rig::new();
    let _backend = rig.pose(
        "world = { latitude_deg = 47.26, longitude_deg = 11.34 }\nchannel.front.pitch_deg = -29\n\
         entity.ownship = { type = 'ball', latitude_deg = 47.35, altitude_m = 1500, heading_deg = 20 }",
    );
    for detail in ["light", "full"] {
        let picture = Picture::take(&rig, &format!("--detail {detail}"));
        let is_speck = |&[x, y]: &[usize; 2]| {
            let stands_out = |[dx, dy]: [usize; 2]| {
                let around = [picture.pixel(x - dx, y - dy)[2], picture.pixel(x + dx, y + dy)[2]];
                around.iter().all(|blue| picture.pixel(x, y)[2] > blue + 45)
            };
            (1..1279).contains(&x)
                && (1..719).contains(&y)
                && (stands_out([1, 0]) || stands_out([0, 1]))
        };
        let pale = picture.find(|[red, _, blue]| blue > 190 && blue > red + 12);
        assert_eq!(pale.into_iter().filter(is_speck).collect::<Vec<_>>(), [[0; 2]; 0], "{detail}");
    }
}

#[test]
fn time_and_weather_change_the_picture() {
    let rig = Rig::new();
    let _backend = rig.pose("include = ['circuit']");
    let with = |setting: &str| {
        rig.succeed(&format!("set sim.sky.{setting}"));
        Picture::take(&rig, "--size 320x180")
    };
    let blue_sky = |picture: Picture| picture.count(|[red, _, blue]| blue > 160 && blue > red + 50);
    assert!(blue_sky(with("cloud_cover 0")) > 15_000);
    assert!(blue_sky(with("cloud_cover 1")) < 1000);
    let green = |picture: Picture| picture.count(|[_, green, blue]| green > blue + 8);
    assert!(green(with("cloud_cover 0")) > 5000);
    assert_eq!(green(with("visibility_m 300")), 0);
    with("visibility_m 100000");
    assert!(with("time_h 0").count(|rgb| rgb.iter().all(|&part| part < 60)) > 55_000);
}

/// A tile whose height is 1 m for each row from its south edge, and 2 m for each column from its west.
pub(crate) fn slope_tile() -> Vec<u8> {
    let row = |row: i16| (0..1201).flat_map(move |column| (1200 - row + 2 * column).to_be_bytes());
    (0..1201).flat_map(row).collect()
}

#[test]
fn elevation_tiles_are_both_flown_over_and_drawn_and_a_missing_one_is_told() {
    let rig = Rig::new();
    rig.write("srtm/n47e011.SRTMGL3.hgt", slope_tile());
    let backend = rig.pose(
        "world = { latitude_deg = 47.5, longitude_deg = 11.5, terrain = 'srtm', terrain_radius_m = 45e3 }\n\
         type.trainer.model.eye_m = [0, 0, 0]\nchannel.front.fov_deg = 20\n\
         entity.ownship = { type = 'trainer', latitude_deg = 47.25, longitude_deg = 11.75, altitude_m = 2200, heading_deg = 90 }",
    );
    backend.expect("lacks N47E012, N47E010;");
    assert!((rig.get("ownship.height_m") - (2200.0 - 300.0 - 1800.0)).abs() < 0.01);
    // The skyline is the tile's east edge: 500 m higher, at 18.92 km, less 28 m for the Earth's curve.
    let picture = Picture::take(&rig, "");
    let shown = (360.0 - picture.horizon(640)) / 640.0 * 10_f64.to_radians().tan();
    assert!((shown * 18_920.0 - 472.0).abs() < 30.0, "{}", shown * 18_920.0);
    assert_eq!(picture.count(is_amber), 0);
    rig.succeed("send entity.set.location entity=ownship longitude_deg=12.2 altitude_m=3000");
    // The tile's east edge is carried on.
    assert!((rig.get("ownship.height_m") - (3000.0 - 300.0 - 2400.0)).abs() < 0.01);
    assert!(Picture::take(&rig, "").count(is_amber) > 100);
    backend.end_by(Signal::INT);

    rig.write("srtm/N47E012.hgt", b"PK\x03\x04");
    let refused = rig.run("check pose.toml");
    assert!(
        refused.code == Some(2) && refused.err.contains("N47E012.hgt: it has 4 bytes"),
        "{refused:?}"
    );
}
