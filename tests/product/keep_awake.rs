//! Keeping the loop's processor awake: on request, by itself on a slow host, and never if forbidden.

use std::thread::{available_parallelism, sleep};
use std::time::Duration;

use rustix::thread::sched_getaffinity;

use crate::support::{Process, Rig, Signal, wait_until};

/// Linux's number for the policy of a thread that runs only when no other wants its processor.
const SCHED_IDLE: u32 = 5;

const ANNOUNCEMENT: &str = "now keeps its processor awake";

/// Makes one of the loop's wake-ups late, as a host that is slow to return a processor does.
fn pause(backend: &Process) {
    backend.signal(Signal::STOP);
    wait_until("the stop", || backend.threads().iter().all(|thread| thread.state() == Some("T")));
    sleep(Duration::from_millis(30));
    backend.signal(Signal::CONT);
}

fn has_processor_quota() -> bool {
    available_parallelism().unwrap().get() < sched_getaffinity(None).unwrap().count() as usize
}

fn wait_for_spinner(backend: &Process) {
    wait_until("the spinner", || {
        let Some(spinner) = backend.find_thread("(keep-awake)") else { return false };
        let Some(loop_thread) = backend.find_thread("(loop)") else { return false };
        spinner.processor() == loop_thread.processor()
            && spinner.scheduling_policy() == Some(SCHED_IDLE)
    });
}

#[test]
fn keeping_awake_spins_below_every_other_thread_on_the_processor_of_the_loop() {
    let rig = Rig::new();
    let backend = rig.fly("run --headless --set realtime.keep_awake=true --report r.json");
    wait_for_spinner(&backend);
    backend.end_by(Signal::INT).assert_status(0);
    assert_eq!(rig.json("r.json")["realtime"]["kept_awake"], true);
}

#[test]
fn loop_that_wakes_late_keeps_its_processor_awake_and_says_so_unless_it_has_a_quota() {
    let rig = Rig::new();
    let backend = rig.fly("run --headless --set rate_hz=100 --report r.json");
    if !has_processor_quota() {
        wait_until("the announcement", || {
            pause(&backend);
            backend.stderr().contains(ANNOUNCEMENT)
        });
        wait_for_spinner(&backend);
    }
    backend.end_by(Signal::INT).assert_status(0);
    assert_eq!(rig.json("r.json")["realtime"]["kept_awake"], !has_processor_quota());
}

#[test]
fn loop_lets_its_processor_halt_if_the_user_says_so() {
    let rig = Rig::new();
    let backend =
        rig.fly("run --headless --set rate_hz=100 --set realtime.keep_awake=false --report r.json");
    for _ in 0..8 {
        pause(&backend);
        rig.wait_for_frames();
    }
    let ended = backend.end_by(Signal::INT);
    assert!(!ended.stderr.contains(ANNOUNCEMENT), "{ended:?}");
    let report = rig.json("r.json");
    assert_ne!(report["missed"], 0);
    assert_eq!(report["realtime"]["kept_awake"], false);
}
