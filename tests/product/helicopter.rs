//! `examples/helicopter.rs`: a load model, a component and an instrument that come from outside.

use crate::support::network::spare_endpoint;
use crate::support::screenshot::{Rgb, Screenshot};
use crate::support::{Ended, Process, Rig, Signal, wait_until};

/// The colour of the tachometer's safe range.
const GREEN_ARC: Rgb = Rgb { red: 90, green: 255, blue: 115 };

/// These options leave nothing else green in a rendered frame.
const NO_HUD: &str = "--set camera.hud=false --set camera.labels=false";

fn rig_with_scenario() -> Rig {
    let rig = Rig::new();
    rig.write("helicopter.toml", include_str!("../../examples/helicopter.toml"));
    rig
}

/// Runs the example's command to its end, which must be a success.
fn succeed(rig: &Rig, arguments: &str) -> Ended {
    let ended = rig.start_example("helicopter", arguments).end();
    ended.assert_status(0);
    ended
}

fn fly(rig: &Rig, options: &str) -> Process {
    let backend =
        rig.start_example("helicopter", &format!("run helicopter.toml --headless {options}"));
    backend.wait_for_stderr("Ctrl-C ends the run");
    rig.wait_for_frames();
    backend
}

#[test]
fn helicopter_hovers_in_a_gusty_wind_and_its_recording_verifies() {
    let rig = rig_with_scenario();
    let wind = "--set wind.speed_mps=5 --set wind.turbulence_mps=0.5";
    succeed(
        &rig,
        &format!("run helicopter.toml --unpaced --duration 30 --record hover.mcap {wind}"),
    );
    succeed(&rig, "replay hover.mcap --verify").assert_stdout_contains("VERIFIED: 30001 frames");

    for altitude_m in rig.numbers("hover.mcap", "ownship", "altitude_m") {
        assert!((altitude_m - 15.0).abs() < 2.0, "{altitude_m}");
    }
    for speed_mps in rig.numbers("hover.mcap", "ownship", "ground_speed_mps") {
        assert!(speed_mps < 1.0, "{speed_mps}");
    }
    for speed_rpm in rig.numbers("hover.mcap", "ownship", "rotor.speed_rpm") {
        assert!((speed_rpm - 530.0).abs() < 5.0, "{speed_rpm}");
    }
}

#[test]
fn flight_that_goes_on_from_a_snapshot_repeats_to_the_bit_with_no_code_for_that() {
    let rig = rig_with_scenario();
    let backend = fly(&rig, "--set entity.ownship.altitude_m=500 --record flight.mcap");
    // The rotor's speed and inflow are then both on their way somewhere.
    rig.succeed("set ownship.failures.engine true");
    rig.becomes("ownship.rotor.speed_rpm", |speed_rpm| speed_rpm < 520.0);
    rig.succeed("set sim.frozen true");
    rig.succeed("snapshot save falling.json");
    rig.succeed("set sim.step 300");
    rig.becomes("sim.step", |frames| frames == 0.0);
    let first_time = rig.get_all("ownship.*");

    rig.succeed("set sim.reset true");
    rig.becomes("ownship.rotor.speed_rpm", |speed_rpm| speed_rpm == 530.0);
    rig.succeed("snapshot restore falling.json");
    rig.succeed("set sim.step 300");
    rig.becomes("sim.step", |frames| frames == 0.0);
    assert_eq!(rig.get_all("ownship.*"), first_time);

    backend.end_by(Signal::INT).assert_status(0);
    succeed(&rig, "replay flight.mcap --verify").assert_stdout_contains("VERIFIED");
}

#[test]
fn mirror_shows_the_helicopter_with_its_own_instrument() {
    let home = rig_with_scenario();
    let away = Rig::new();
    let endpoint = spare_endpoint();
    let _backend =
        fly(&home, &format!("{NO_HUD} --set cluster.listen={endpoint} --set cluster.timeout_s=30"));
    let mirror = away.start_example("helicopter", &format!("mirror {endpoint} --headless"));
    mirror.wait_for_stderr("Ctrl-C ends the mirror");
    away.becomes("ownship.rotor.speed_rpm", |speed_rpm| (speed_rpm - 530.0).abs() < 5.0);

    wait_until("the tachometer", || {
        succeed(&away, "display --screenshot shot.png");
        Screenshot::read(&away).count(|colour| colour == GREEN_ARC) > 100
    });

    // A command that lacks the plug-in says so, and draws all the rest.
    let plain = away.run("display --screenshot shot.png");
    plain.assert_status(0);
    plain.assert_stderr_contains("rotor_tachometer");
    assert_eq!(Screenshot::read(&away).count(|colour| colour == GREEN_ARC), 0);
}

#[test]
fn mistakes_in_the_keys_of_a_load_model_and_of_an_instrument_are_refused_with_their_lines() {
    let rig = Rig::new();
    let scenario = include_str!("../../examples/helicopter.toml");
    for (right, wrong) in [
        ("solidity = 0.032", "solidty = 0.032"),
        ("type = \"helicopter_rotors\"", "type = \"helicopter_rotor\""),
        ("normal_rpm = 530", "normal_rpm = 0"),
        ("from = \"ownship.rotor.speed_rpm\"", "from = \"ownship.rotor.sped_rpm\""),
    ] {
        rig.write("wrong.toml", scenario.replace(right, wrong));
        let line = 1 + scenario.lines().position(|line| line == right).unwrap();
        let ended = rig.start_example("helicopter", "check wrong.toml").end();
        ended.assert_status(2);
        ended.assert_stderr_contains(&format!("wrong.toml:{line}: "));
    }
}
