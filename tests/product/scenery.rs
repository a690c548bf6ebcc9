//! The ground, the airfield and the sky.

use crate::support::fixtures::slope_tile;
use crate::support::screenshot::{Point, Rgb, Screenshot, is_amber, is_red};
use crate::support::{Rig, Signal, assert_within};

const METRES_PER_DEGREE: f64 = 110_574.0;

/// Returns `R` if a red light is near a point of a screenshot, `W` for a white one, and `-` for
/// none.
fn light_at(screenshot: &Screenshot, light: Point) -> char {
    let is_at_light =
        |point: &Point| point.x.abs_diff(light.x) < 9 && point.y.abs_diff(light.y) < 9;
    if screenshot.find(|colour| is_red(colour) && colour.red > 150).iter().any(is_at_light) {
        'R'
    } else if screenshot.find(|colour| colour.blue > 180).iter().any(is_at_light) {
        'W'
    } else {
        '-'
    }
}

#[test]
fn papi_reads_true() {
    let rig = Rig::new();
    // The threshold is 1,000 m south of the origin and the PAPI 300 m past it. The eye is 1,500 m
    // short of the PAPI, and in line with it.
    let south_deg = -2200.0 / METRES_PER_DEGREE;
    let left_deg = -51.0 / 111_320.0;
    let _backend = rig.fly_frozen(&format!(
        "sky.time_h = 0\n\
         world = {{ latitude_deg = 0, longitude_deg = 0, runway.heading_deg = 0 }}\n\
         type.ball.model.eye_m = [0, 0, 0]\n\
         channel.front = {{ fov_deg = 1.4, pitch_deg = -3 }}\n\
         entity.ownship = {{ type = 'ball', latitude_deg = {south_deg}, \
         longitude_deg = {left_deg} }}"
    ));
    // The four lights are listed from left to right, as the pilot sees them.
    for (slope_deg, expected) in
        [(2.45, "RRRR"), (2.55, "WRRR"), (3.0, "WWRR"), (3.22, "WWWR"), (3.55, "WWWW")]
    {
        let altitude_m = 0.5 + 1500.0 * f64::to_radians(slope_deg).tan();
        rig.succeed(&format!("send entity.set.location entity=ownship altitude_m={altitude_m}"));
        let screenshot = Screenshot::take(&rig, "--size 400x400");
        let focal_px = 200.0 / 0.7_f64.to_radians().tan();
        let pixel_at = |angle_rad: f64| (200.0 + focal_px * angle_rad) as usize;
        let y = pixel_at((slope_deg - 3.0).to_radians());
        let read = [-13.5, -4.5, 4.5, 13.5]
            .map(|right_m| light_at(&screenshot, Point { x: pixel_at(right_m / 1500.0), y }));
        assert_eq!(String::from_iter(read), expected, "at {slope_deg}°");
    }
}

/// Returns whether a pixel is much bluer than both of its neighbours, in its row or in its column.
/// The screenshot has the default size, and a pixel on its border is no speck.
fn is_speck(screenshot: &Screenshot, Point { x, y }: Point) -> bool {
    if !(1..1279).contains(&x) || !(1..719).contains(&y) {
        return false;
    }
    let is_bluer_than = |other_x, other_y| {
        screenshot.pixel(x, y).blue > screenshot.pixel(other_x, other_y).blue + 45
    };
    let stands_out_in_row = is_bluer_than(x - 1, y) && is_bluer_than(x + 1, y);
    let stands_out_in_column = is_bluer_than(x, y - 1) && is_bluer_than(x, y + 1);
    stands_out_in_row || stands_out_in_column
}

#[test]
fn no_sky_shows_through_the_ground_where_levels_of_detail_meet() {
    let rig = Rig::new();
    let _backend = rig.fly_frozen(
        "world = { latitude_deg = 47.26, longitude_deg = 11.34 }\n\
         channel.front.pitch_deg = -29\n\
         entity.ownship = { type = 'ball', latitude_deg = 47.35, altitude_m = 1500, \
         heading_deg = 20 }",
    );
    for detail in ["light", "full"] {
        let screenshot = Screenshot::take(&rig, &format!("--detail {detail}"));
        let mut specks = screenshot.find(|Rgb { red, blue, .. }| blue > 190 && blue > red + 12);
        specks.retain(|&point| is_speck(&screenshot, point));
        assert_eq!(specks, [], "{detail}");
    }
}

#[test]
fn time_and_weather_change_what_is_rendered() {
    let rig = Rig::new();
    let _backend = rig.fly_frozen("include = ['circuit']");
    let after_setting = |setting: &str| {
        rig.succeed(&format!("set sim.sky.{setting}"));
        Screenshot::take(&rig, "--size 320x180")
    };
    let blue_sky = |screenshot: Screenshot| {
        screenshot.count(|Rgb { red, blue, .. }| blue > 160 && blue > red + 50)
    };
    assert!(blue_sky(after_setting("cloud_cover 0")) > 15_000);
    assert!(blue_sky(after_setting("cloud_cover 1")) < 1000);
    let green =
        |screenshot: Screenshot| screenshot.count(|Rgb { green, blue, .. }| green > blue + 8);
    assert!(green(after_setting("cloud_cover 0")) > 5000);
    assert_eq!(green(after_setting("visibility_m 300")), 0);
    after_setting("visibility_m 100000");
    let is_dark = |Rgb { red, green, blue }| red < 60 && green < 60 && blue < 60;
    assert!(after_setting("time_h 0").count(is_dark) > 55_000);
}

#[test]
fn elevation_tiles_are_both_flown_over_and_drawn_and_a_missing_one_is_reported() {
    let rig = Rig::new();
    rig.write("srtm/n47e011.SRTMGL3.hgt", slope_tile());
    let backend = rig.fly_frozen(
        "world = { latitude_deg = 47.5, longitude_deg = 11.5, terrain = 'srtm', \
         terrain_radius_m = 45e3 }\n\
         type.trainer.model.eye_m = [0, 0, 0]\n\
         channel.front.fov_deg = 20\n\
         entity.ownship = { type = 'trainer', latitude_deg = 47.25, longitude_deg = 11.75, \
         altitude_m = 2200, heading_deg = 90 }",
    );
    backend.wait_for_stderr("lacks N47E012, N47E010;");
    assert_within(rig.get("ownship.height_m"), 2200.0 - 300.0 - 1800.0, 0.01);
    // The skyline is the tile's east edge: 500 m higher, at 18.92 km, less 28 m for the Earth's
    // curve.
    let screenshot = Screenshot::take(&rig, "");
    let skyline_slope = (360.0 - screenshot.horizon_row(640)) / 640.0 * 10_f64.to_radians().tan();
    assert_within(skyline_slope * 18_920.0, 472.0, 30.0);
    assert_eq!(screenshot.count(is_amber), 0);
    rig.succeed("send entity.set.location entity=ownship longitude_deg=12.2 altitude_m=3000");
    // Where a tile is missing, the height at the edge of its neighbour is carried on.
    assert_within(rig.get("ownship.height_m"), 3000.0 - 300.0 - 2400.0, 0.01);
    assert!(Screenshot::take(&rig, "").count(is_amber) > 100);
    backend.end_by(Signal::INT);

    rig.write("srtm/N47E012.hgt", b"PK\x03\x04");
    let refused = rig.run("check pose.toml");
    refused.assert_status(2);
    refused.assert_stderr_contains("N47E012.hgt: it has 4 bytes");
}

#[test]
fn screenshot_at_a_low_resolution_lacks_none_of_the_ground() {
    let rig = Rig::new();
    let _backend = rig.fly_frozen(
        "entity.ownship = { type = 'trainer', altitude_m = 1500, heading_deg = 80, trim = true }\n\
         channel.sharp = { resolution = 1 }\n\
         channel.coarse = { resolution = 0.33 }",
    );
    let sharp = Screenshot::take(&rig, "--size 640x360 --channel sharp");
    let coarse = Screenshot::take(&rig, "--size 640x360 --channel coarse");
    let changed_count = sharp.changes(&coarse).len();
    assert!((1..640 * 360 / 10).contains(&changed_count), "{changed_count}");
}
