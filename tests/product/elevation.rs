//! Real ground that is read while the run goes on.

use crate::support::fixtures::{level_tile, slope_tile};
use crate::support::screenshot::Screenshot;
use crate::support::{Rig, Signal, assert_within};

/// Makes a rig that has the same sloping tile at the origin, 47° N 11° E, and in the `far` cells.
/// In the middle of each tile the ground is 1,800 m high.
fn rig_with_tiles(far: &[&str]) -> Rig {
    let rig = Rig::new();
    rig.write("tiles/N47E011.hgt", slope_tile());
    for name in far {
        std::os::unix::fs::symlink("N47E011.hgt", rig.path(&format!("tiles/{name}.hgt"))).unwrap();
    }
    rig
}

const WORLD: &str = "world = { latitude_deg = 47.1, longitude_deg = 11.1, terrain = 'tiles', \
    terrain_radius_m = 30e3 }\n";

#[test]
fn entity_far_from_the_origin_cannot_start_under_real_ground() {
    let rig = rig_with_tiles(&["S34E151"]);
    let far = "entity.far = { type = 'jet', latitude_deg = -33.5, longitude_deg = 151.5, \
        altitude_m = 500 }";
    rig.write("far.toml", format!("{WORLD}{far}"));
    let refused = rig.run("check far.toml");
    refused.assert_status(2);
    refused.assert_stderr_contains("is at 1800 m");
}

#[test]
fn entities_that_are_put_far_away_meet_real_ground_and_the_recording_verifies() {
    let rig = rig_with_tiles(&["S34E151", "N10W070", "N60E025"]);
    rig.write(
        "s.toml",
        format!(
            "rate_hz = 200\n\
             {WORLD}entity.ownship = {{ type = 'trainer', trim = true }}\n\
             entity.sent = {{ type = 'truck' }}\n\
             [event.send]\n\
             at_s = 0.05\n\
             send = [{{ message = 'entity.set.location', entity = 'sent', latitude_deg = 60.5, \
             longitude_deg = 25.5, on_ground = true }}]"
        ),
    );
    let backend = rig.fly("run s.toml --headless --record r.mcap --report r.json");
    let relocate = "send entity.set.location entity=ownship latitude_deg=-33.5 longitude_deg=151.5";
    rig.run(&format!("{relocate} altitude_m=1700")).assert_stderr_contains("underground");
    rig.succeed(&format!("{relocate} altitude_m=2500"));
    assert_within(rig.get("ownship.height_m"), 700.0, 100.0);
    rig.succeed("send entity.create name=van type=truck latitude_deg=10.5 longitude_deg=-69.5");
    for name in ["van", "sent"] {
        rig.becomes(&format!("{name}.altitude_m"), |altitude_m| (altitude_m - 1801.0).abs() < 2.0);
    }
    rig.succeed("set sim.reset true");
    rig.wait_for_frames();
    backend.end_by(Signal::INT);
    assert!(rig.succeed("replay r.mcap --verify").contains("VERIFIED"));
}

#[test]
fn long_flight_meets_the_ground_of_a_tile_that_was_not_read_at_its_start() {
    let rig = Rig::new();
    rig.write("tiles/N00E000.hgt", level_tile(0));
    rig.write("tiles/N00E001.hgt", level_tile(0));
    rig.write("tiles/N00E002.hgt", level_tile(3000));
    rig.write(
        "s.toml",
        "rate_hz = 50\n\
         world = { terrain = 'tiles', terrain_radius_m = 0 }\n\
         [entity.jet]\n\
         type = 'jet'\n\
         latitude_deg = 0.5\n\
         longitude_deg = 0.99\n\
         heading_deg = 90\n\
         altitude_m = 1500\n\
         airspeed_mps = 210\n\
         trim = true",
    );
    rig.run("run s.toml --headless --unpaced --duration 700 --record r.mcap");
    assert!(rig.succeed("replay r.mcap --verify").contains("VERIFIED"));
    // The jet ends where it has hit the high tile's edge.
    let table = rig.table("r.mcap");
    assert_within(table.number(table.last_row(), "longitude_deg"), 2.0, 0.001);
}

#[test]
fn display_draws_the_ground_where_the_aircraft_has_gone() {
    let rig = rig_with_tiles(&["N47E100"]);
    let _backend = rig.fly_frozen(&format!(
        "{WORLD}type.trainer.model.eye_m = [0, 0, 0]\n\
         channel.front.fov_deg = 20\n\
         entity.ownship = {{ type = 'trainer', latitude_deg = 47.25, longitude_deg = 11.75, \
         altitude_m = 2200, heading_deg = 90 }}"
    ));
    let near_origin_row = Screenshot::take(&rig, "").horizon_row(640);
    rig.succeed("send entity.set.location entity=ownship longitude_deg=100.75");
    let far_row = Screenshot::take(&rig, "").horizon_row(640);
    assert!(near_origin_row < 300.0, "{near_origin_row} {far_row}");
    assert!((far_row - near_origin_row).abs() < 4.0, "{near_origin_row} {far_row}");
}

#[test]
fn flat_ground_is_level_and_solid_far_from_the_airfield() {
    let rig = Rig::new();
    let _backend = rig.fly_frozen(
        "world = { latitude_deg = 47.26, longitude_deg = 11.34, elevation_m = 580, \
         terrain = 'flat' }\n\
         entity.van = { type = 'truck', latitude_deg = 47.35 }",
    );
    assert_within(rig.get("van.altitude_m"), 581.0, 1.0);
}

#[test]
fn recording_whose_start_has_come_to_be_underground_opens() {
    let rig = Rig::new();
    rig.write("tiles/N47E011.hgt", level_tile(0));
    rig.write(
        "s.toml",
        format!("{WORLD}entity.jet = {{ type = 'jet', altitude_m = 300, trim = true }}"),
    );
    rig.succeed("run s.toml --unpaced --duration 0.1 --record r.mcap");
    rig.write("tiles/N47E011.hgt", slope_tile());
    rig.expect_end("replay r.mcap --verify", 1, "DIFFERS");
    rig.succeed("run r.mcap --unpaced --duration 0.1");
}
