//! The programs in `examples/`, against the real backend. pytest runs the Python one.

use std::mem::offset_of;
use std::path::Path;

use ironbird_world::entity::EntityState;
use ironbird_world::swarm::{Drone, SwarmInfo};

use crate::support::{Ended, IRONBIRD, Rig, Signal, wait_until};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Something that cargo has built beside the command.
pub(crate) fn built(path: &str) -> String {
    Path::new(IRONBIRD).with_file_name(path).display().to_string()
}

/// Compiles and runs a C program that uses the header and the library.
fn run_c(rig: &Rig, source: &str) -> Ended {
    let (include, library) = (format!("-I{ROOT}/runtime/bus/c/include"), built("deps"));
    // An rpath of the old kind comes before the library path, where cargo may have left an older build.
    let (search, rpath) =
        (format!("-L{library}"), format!("-Wl,--disable-new-dtags,-rpath,{library}"));
    let mut arguments = vec![source, &include, &search, &rpath];
    arguments.extend(
        "-std=c11 -Wall -Wextra -Wpedantic -Werror -lironbird_client -lm -o program".split(' '),
    );
    let compiled = rig.start_program("gcc", &arguments).end();
    assert_eq!(compiled.code, Some(0), "{}", compiled.err);
    rig.start_program(&rig.path("program").display().to_string(), &[]).end()
}

fn assert_banks(language: &str, run: impl FnOnce(&Rig) -> Ended) {
    let rig = Rig::new();
    let _backend = rig.fly("run");
    let tracer = rig.trace("example.*");
    let ended = run(&rig);
    assert_eq!(ended.code, Some(0), "{ended:?}");
    assert!(ended.out.starts_with("found ") && ended.out.contains("ownship"), "{ended:?}");
    assert!(ended.out.contains("\nbanked at 5"), "{ended:?}");
    tracer.prints(&format!("example.banked language=\"{language}\""));
    assert!(rig.get("ownship.roll_deg") > 10.0);
}

#[test]
fn rust_client_banks_the_aircraft() {
    assert_banks("Rust", |rig| rig.start_program(&built("examples/client"), &[]).end());
}

#[test]
fn c_client_banks_the_aircraft() {
    assert_banks("C", |rig| run_c(rig, &format!("{ROOT}/examples/client.c")));
}

#[test]
fn c_header_lays_out_records_as_the_bus_does_and_mistakes_are_errors() {
    macro_rules! same_layout {
        ($c:literal, $rust:ty: $($field:ident)+) => {
            [$(format!("assert(offsetof({}, {}) == {});", $c, stringify!($field), offset_of!($rust, $field))),+].concat()
                + &format!("assert(sizeof({}) == {});", $c, size_of::<$rust>())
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
    let ended = run_c(&rig, "mistakes.c");
    assert_eq!(ended.code, Some(0), "{ended:?}");
}

#[test]
fn plug_ins_fly_log_and_take_their_own_message() {
    let rig = Rig::new();
    rig.write("rig/plugins.toml", include_str!("../../examples/plugins.toml"));
    let backend = rig.start_program(&built("examples/plugins"), &["run", "rig/plugins.toml"]);
    backend.expect("Ctrl-C ends the run");
    assert!(rig.run("send autopilot.bank bank=20").err.contains("did you mean `bank_deg`?"));
    assert_eq!(rig.succeed("send autopilot.bank bank_deg=20"), "applied\n");
    assert_eq!(rig.get("ownship.autopilot.bank_deg"), 20.0);
    wait_until("the bank in the log", || {
        let log = std::fs::read_to_string(rig.path("rig/roll.log")).unwrap();
        log.lines()
            .any(|line| line.parse().is_ok_and(|roll_deg: f64| (roll_deg - 20.0).abs() < 2.0))
    });
    wait_until("the staircase", || (rig.apart_m("stairs-1", "stairs-5")[2] - 8.0).abs() < 0.1);
}

#[test]
fn connection_that_panics_is_reported_and_restarted_while_the_loop_goes_on() {
    let rig = Rig::new();
    rig.write("plugins.toml", include_str!("../../examples/plugins.toml"));
    let run = ["run", "plugins.toml", "--set", "connection.log.file=/dev/full"];
    let backend = rig.start_program(&built("examples/plugins"), &run);
    backend.expect("connection `connection.log` panicked; restarting it in 400ms");
    rig.frames_advance();
    let ended = backend.end_by(Signal::INT);
    assert!(ended.code == Some(0) && ended.out.contains("connection.log.failures: "), "{ended:?}");
}
