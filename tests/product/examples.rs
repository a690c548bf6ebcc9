//! The programs in `examples/`, against the real backend. pytest runs the Python one.

use std::mem::offset_of;

use ironbird_world::entity::EntityState;
use ironbird_world::swarm::{Drone, SwarmInfo};

use crate::support::{Ended, REPOSITORY, Rig, Signal, built_path, wait_until};

/// Compiles and runs a C program that uses the header and the library.
fn compile_and_run_c(rig: &Rig, source: &str) -> Ended {
    let include = format!("-I{REPOSITORY}/runtime/bus/c/include");
    let library_folder = built_path("deps");
    let search = format!("-L{library_folder}");
    // An rpath of the old kind comes before the library path, where cargo may have left an older
    // build.
    let rpath = format!("-Wl,--disable-new-dtags,-rpath,{library_folder}");
    let mut arguments = vec![source, &include, &search, &rpath];
    arguments.extend(
        "-std=c11 -Wall -Wextra -Wpedantic -Werror -lironbird_client -lm -o program".split(' '),
    );
    let compiled = rig.start_program("gcc", &arguments).end();
    assert_eq!(compiled.code, Some(0), "{}", compiled.stderr);
    rig.start_program(&rig.path("program").display().to_string(), &[]).end()
}

/// Asserts that the example client in one language banks the aircraft, and announces that on the
/// bus.
fn assert_client_banks(language: &str, run: impl FnOnce(&Rig) -> Ended) {
    let rig = Rig::new();
    let _backend = rig.fly("run");
    let tracer = rig.trace("example.*");
    let ended = run(&rig);
    ended.assert_status(0);
    assert!(ended.stdout.starts_with("found "), "{ended:?}");
    ended.assert_stdout_contains("ownship");
    ended.assert_stdout_contains("\nbanked at 5");
    tracer.wait_for_stdout(&format!("example.banked language=\"{language}\""));
    assert!(rig.get("ownship.roll_deg") > 10.0);
}

#[test]
fn rust_client_banks_the_aircraft() {
    assert_client_banks("Rust", |rig| rig.start_program(&built_path("examples/client"), &[]).end());
}

#[test]
fn c_client_banks_the_aircraft() {
    assert_client_banks("C", |rig| {
        compile_and_run_c(rig, &format!("{REPOSITORY}/examples/client.c"))
    });
}

#[test]
fn c_header_lays_out_records_as_the_bus_does_and_mistakes_are_errors() {
    /// Writes C assertions that a struct has the size and the offsets of its Rust counterpart.
    macro_rules! same_layout {
        ($c:literal, $rust:ty: $($field:ident)+) => {
            [
                $(format!(
                    "assert(offsetof({}, {}) == {});",
                    $c,
                    stringify!($field),
                    offset_of!($rust, $field)
                ),)+
                format!("assert(sizeof({}) == {});", $c, size_of::<$rust>()),
            ]
            .concat()
        };
    }
    let asserts = [
        same_layout!("ironbird_entity", EntityState: name display_name id parent schema first_value
            flags kind damage dis_type position_ecef_m velocity_ecef_mps acceleration_ecef_mps2
            ecef_from_body body_rates_radps),
        same_layout!("ironbird_drone", Drone: position_ned_m velocity_ned_mps ned_from_body battery
            light status),
        same_layout!("ironbird_swarm", SwarmInfo: name first count time_s origin_ecef_m
            ecef_from_ned centre_ned_m radius_m),
    ]
    .concat();
    let source = format!(
        r#"#include <assert.h>
        #include <ironbird.h>
        #include <math.h>
        #include <string.h>
        static int waits(void *bus, const char *name, const char *json, int seat) {{
            assert(seat >= 0 && !strcmp(name, "my.own") && !strcmp(json, "{{\"n\":1}}"));
            assert(ironbird_wait(bus, 0) == IRONBIRD_INVALID && ironbird_health(bus) >= 0);
            return IRONBIRD_EATEN;
        }}
        int main(void) {{
            {asserts}
            ironbird_client *bus;
            const char *json;
            double value;
            assert(ironbird_attach("test-nobody", 0, &bus) == IRONBIRD_NO_BACKEND);
            assert(ironbird_attach(NULL, -1, &bus) == IRONBIRD_OK);
            assert(ironbird_get(NULL, "sim.frame", &value) == IRONBIRD_INVALID);
            assert(ironbird_get(bus, NULL, &value) == IRONBIRD_INVALID);
            assert(ironbird_get(bus, "sim.frame", NULL) == IRONBIRD_INVALID);
            assert(ironbird_get(bus, "\xff", &value) == IRONBIRD_INVALID);
            assert(ironbird_get(bus, "sim.fram", &value) < 0 && strstr(ironbird_error(), "`sim.frame`?"));
            assert(ironbird_set(bus, "ownship.controls.roll", NAN) == IRONBIRD_INVALID);
            assert(ironbird_send(bus, "my.own", "[1") == IRONBIRD_INVALID);
            assert(ironbird_request(bus, "entity.remove", "{{\"entity\": 9}}", -1) == IRONBIRD_REFUSED);
            assert(ironbird_get_json(bus, "sim.frozen", &json) == 0 && !strcmp(json, "{{\"sim.frozen\":false}}"));
            assert(ironbird_subscribe(bus, "my.*", waits, bus, NULL) == IRONBIRD_OK);
            assert(ironbird_send(bus, "my.own", "{{\"n\": 1}}") == IRONBIRD_OK);
            ironbird_detach(bus);
            ironbird_detach(NULL);
        }}"#
    );
    let rig = Rig::new();
    let _backend = rig.fly("run");
    rig.write("mistakes.c", source);
    let ended = compile_and_run_c(&rig, "mistakes.c");
    ended.assert_status(0);
}

#[test]
fn plug_ins_fly_log_and_take_their_own_message() {
    let rig = Rig::new();
    rig.write("rig/plugins.toml", include_str!("../../examples/plugins.toml"));
    let backend = rig.start_program(&built_path("examples/plugins"), &["run", "rig/plugins.toml"]);
    backend.wait_for_stderr("Ctrl-C ends the run");
    rig.run("send autopilot.bank bank=20").assert_stderr_contains("did you mean `bank_deg`?");
    assert_eq!(rig.succeed("send autopilot.bank bank_deg=20"), "applied\n");
    assert_eq!(rig.get("ownship.autopilot.bank_deg"), 20.0);
    wait_until("the bank in the log", || {
        let log = rig.read_text("rig/roll.log");
        log.lines()
            .any(|line| line.parse().is_ok_and(|roll_deg: f64| (roll_deg - 20.0).abs() < 2.0))
    });
    wait_until("the staircase", || (rig.offset_neu_m("stairs-1", "stairs-5")[2] - 8.0).abs() < 0.1);
}

#[test]
fn connection_that_panics_is_reported_and_restarted_while_the_loop_goes_on() {
    let rig = Rig::new();
    rig.write("plugins.toml", include_str!("../../examples/plugins.toml"));
    let run = ["run", "plugins.toml", "--set", "connection.log.file=/dev/full"];
    let backend = rig.start_program(&built_path("examples/plugins"), &run);
    backend.wait_for_stderr("connection `connection.log` panicked; restarting it in 400ms");
    rig.wait_for_frames();
    let ended = backend.end_by(Signal::INT);
    ended.assert_status(0);
    ended.assert_stdout_contains("connection.log.failures: ");
}
