//! Real ground that is read while the run goes on.

use crate::scenery::slope_tile;
use crate::support::picture::Picture;
use crate::support::{Rig, Signal};

/// Tiles of the same slope at the origin, 47° N 11° E, and in cells that are far from it. In the
/// middle of each the ground is 1,800 m high.
fn rig_with_tiles(far: &[&str]) -> Rig {
    let rig = Rig::new();
    rig.write("tiles/N47E011.hgt", slope_tile());
    for name in far {
        std::os::unix::fs::symlink("N47E011.hgt", rig.path(&format!("tiles/{name}.hgt"))).unwrap();
    }
    rig
}

const WORLD: &str = "world = { latitude_deg = 47.1, longitude_deg = 11.1, terrain = 'tiles', terrain_radius_m = 30e3 }\n";

#[test]
fn entity_far_from_the_origin_cannot_start_under_real_ground() {
    let rig = rig_with_tiles(&["S34E151"]);
    let far = "entity.far = { type = 'jet', latitude_deg = -33.5, longitude_deg = 151.5, altitude_m = 500 }";
    rig.write("far.toml", format!("{WORLD}{far}"));
    let refused = rig.run("check far.toml");
    assert!(refused.code == Some(2) && refused.err.contains("is at 1800 m"), "{refused:?}");
}

#[test]
fn entities_that_are_put_far_away_meet_real_ground_and_the_recording_verifies() {
    let rig = rig_with_tiles(&["S34E151", "N10W070", "N60E025"]);
    rig.write(
        "s.toml",
        format!(
            "rate_hz = 200\n{WORLD}entity.ownship = {{ type = 'trainer', trim = true }}\n\
             entity.sent = {{ type = 'truck' }}\n[event.send]\nat_s = 0.05\n\
             send = [{{ message = 'entity.set.location', entity = 'sent', latitude_deg = 60.5, longitude_deg = 25.5, on_ground = true }}]"
        ),
    );
    let backend = rig.fly("run s.toml --headless --record r.mcap --report r.json");
    let relocate = "send entity.set.location entity=ownship latitude_deg=-33.5 longitude_deg=151.5";
    assert!(rig.run(&format!("{relocate} altitude_m=1700")).err.contains("underground"));
    rig.succeed(&format!("{relocate} altitude_m=2500"));
    assert!((rig.get("ownship.height_m") - 700.0).abs() < 100.0);
    rig.succeed("send entity.create name=van type=truck latitude_deg=10.5 longitude_deg=-69.5");
    for name in ["van", "sent"] {
        rig.becomes(&format!("{name}.altitude_m"), |altitude_m| (altitude_m - 1801.0).abs() < 2.0);
    }
    rig.succeed("set sim.reset true");
    rig.frames_advance();
    backend.end_by(Signal::INT);
    assert!(rig.succeed("replay r.mcap --verify").contains("VERIFIED"));
}

#[test]
fn long_flight_meets_the_ground_of_a_tile_that_was_not_read_at_its_start() {
    let rig = Rig::new();
    rig.write("tiles/N00E000.hgt", [0, 0].repeat(1201 * 1201));
    rig.write("tiles/N00E001.hgt", [0, 0].repeat(1201 * 1201));
    rig.write("tiles/N00E002.hgt", 3000_i16.to_be_bytes().repeat(1201 * 1201));
    rig.write(
        "s.toml",
        "rate_hz = 50\nworld = { terrain = 'tiles', terrain_radius_m = 0 }\n\
         [entity.jet]\ntype = 'jet'\nlatitude_deg = 0.5\nlongitude_deg = 0.99\nheading_deg = 90\n\
         altitude_m = 1500\nairspeed_mps = 210\ntrim = true",
    );
    rig.run("run s.toml --headless --unpaced --duration 700 --record r.mcap");
    assert!(rig.succeed("replay r.mcap --verify").contains("VERIFIED"));
    rig.succeed("export r.mcap r.csv");
    let rows = std::fs::read_to_string(rig.path("r.csv")).unwrap();
    let longitude_deg: f64 =
        rows.lines().last().unwrap().split(',').nth(3).unwrap().parse().unwrap();
    assert!((longitude_deg - 2.0).abs() < 0.001, "{longitude_deg}");
}

#[test]
fn display_draws_the_ground_where_the_aircraft_has_gone() {
    let rig = rig_with_tiles(&["N47E100"]);
    let _backend = rig.pose(&format!(
        "{WORLD}type.trainer.model.eye_m = [0, 0, 0]\nchannel.front.fov_deg = 20\n\
         entity.ownship = {{ type = 'trainer', latitude_deg = 47.25, longitude_deg = 11.75, altitude_m = 2200, heading_deg = 90 }}"
    ));
    let at_home = Picture::take(&rig, "").horizon(640);
    rig.succeed("send entity.set.location entity=ownship longitude_deg=100.75");
    let far_away = Picture::take(&rig, "").horizon(640);
    assert!(at_home < 300.0 && (far_away - at_home).abs() < 4.0, "{at_home} {far_away}");
}

#[test]
fn flat_ground_is_level_and_solid_far_from_the_airfield() {
    let rig = Rig::new();
    let _backend = rig.pose(
        "world = { latitude_deg = 47.26, longitude_deg = 11.34, elevation_m = 580, terrain = 'flat' }\n\
         entity.van = { type = 'truck', latitude_deg = 47.35 }",
    );
    assert!((rig.get("van.altitude_m") - 581.0).abs() < 1.0);
}

#[test]
fn recording_whose_start_has_come_to_be_underground_opens() {
    let rig = Rig::new();
    rig.write("tiles/N47E011.hgt", [0, 0].repeat(1201 * 1201));
    rig.write(
        "s.toml",
        format!("{WORLD}entity.jet = {{ type = 'jet', altitude_m = 300, trim = true }}"),
    );
    rig.succeed("run s.toml --unpaced --duration 0.1 --record r.mcap");
    rig.write("tiles/N47E011.hgt", slope_tile());
    rig.expect_end("replay r.mcap --verify", 1, "DIFFERS");
    rig.succeed("run r.mcap --unpaced --duration 0.1");
}
