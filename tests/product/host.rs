//! The loop on hosts that this one is made to look like.

use crate::support::{IRONBIRD, Rig};

#[test]
#[ignore = "needs user namespaces"]
fn loop_is_pinned_to_a_fast_processor_though_a_slow_one_comes_last_in_namespaces() {
    let rig = Rig::new();
    let allowed = rustix::thread::sched_getaffinity(None).unwrap();
    let first = (0..).find(|&cpu| allowed.is_set(cpu)).unwrap();
    rig.write("devices/cpu_core/cpus", format!("{first}\n"));
    // `keep_awake` pins the loop even where it has no priority.
    let script = "mount --bind devices /sys/devices && exec \"$0\" run --headless --duration 0.05 \
        --set realtime.keep_awake=true --report r.json";
    rig.output_of("unshare", &["--map-root-user", "--mount", "sh", "-c", script, IRONBIRD]);
    assert_eq!(rig.json("r.json")["realtime"]["cpu"], first);
}
