//! Checks whether the kernel takes time away from real-time threads.
//!
//! Before Linux 6.12 it stops them once they have used `sched_rt_runtime_us` of a period. From 6.12
//! each processor has a fair server, which gives starved ordinary threads its `runtime` in each
//! `period`. The older limit then acts only in a kernel that has real-time control groups.

use super::finding::Finding;
use super::kernel::Kernel;

const TOPIC: &str = "throttling";

const FIRST_WITH_FAIR_SERVER: Version = Version { major: 6, minor: 12 };
/// Only root can read this folder.
const FAIR_SERVER_FOLDER: &str = "sys/kernel/debug/sched/fair_server";
const DEFAULT_FAIR_SERVER: Pause = Pause { length_us: 50_000, period_us: 1_000_000 };

/// The loop never fills more of a processor than this.
const LOOP_PERCENT: u64 = 91;

#[derive(PartialEq, PartialOrd)]
struct Version {
    major: u32,
    minor: u32,
}

/// The time for which real-time threads can be stopped in each period.
#[derive(Clone, Copy)]
struct Pause {
    length_us: u64,
    period_us: u64,
}

impl Pause {
    /// Returns the share of a processor that is left to real-time threads.
    fn left_percent(self) -> u64 {
        let left_us = self.period_us.saturating_sub(self.length_us);
        left_us.saturating_mul(100) / self.period_us.max(1)
    }

    fn finding(self, explanation: &str, fix: impl Into<String>) -> Finding {
        let percent = self.left_percent();
        let spares_the_loop = percent > LOOP_PERCENT;
        let consequence = if spares_the_loop {
            "The loop alone uses less, so this matters only if you also fly thousands of drones."
        } else {
            "A busy loop can use more than that, and would then miss its deadlines."
        };
        let found = format!(
            "real-time threads that fill {percent} % of a processor are stopped for {} ms. {consequence} {explanation} To turn it off until the next restart, run:",
            self.length_us / 1000
        );
        if spares_the_loop {
            Finding::advice(TOPIC, found, fix)
        } else {
            Finding::problem(TOPIC, found, fix)
        }
    }
}

/// Returns a finding for each throttling mechanism that is in force, or else one good finding.
pub(super) fn findings(kernel: &Kernel<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let has_fair_server = has_fair_server(kernel);
    if has_fair_server {
        findings.extend(fair_server(kernel));
    }
    if !has_fair_server || has_realtime_groups(kernel) {
        findings.extend(runtime_limit(kernel));
    }
    if findings.is_empty() {
        findings.push(Finding::good(TOPIC, "real-time threads are not throttled"));
    }
    findings
}

/// The version alone does not tell, because some distributions have added it to older kernels.
fn has_fair_server(kernel: &Kernel<'_>) -> bool {
    let release = kernel.release();
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(|part| part.parse().ok());
    let major = numbers.next().flatten().unwrap_or(0);
    let minor = numbers.next().flatten().unwrap_or(0);
    let version = Version { major, minor };
    version >= FIRST_WITH_FAIR_SERVER || kernel.has(FAIR_SERVER_FOLDER)
}

fn has_realtime_groups(kernel: &Kernel<'_>) -> bool {
    let configuration = kernel.read(&format!("boot/config-{}", kernel.release()));
    configuration.lines().any(|line| line == "CONFIG_RT_GROUP_SCHED=y")
        || kernel.has("sys/fs/cgroup/cpu/cpu.rt_runtime_us")
}

fn fair_server(kernel: &Kernel<'_>) -> Option<Finding> {
    let pause_of = |cpu: usize| {
        let microseconds = |name: &str| {
            let path = format!("{FAIR_SERVER_FOLDER}/cpu{cpu}/{name}");
            kernel.read(&path).parse::<u64>().ok().map(|nanoseconds| nanoseconds / 1000)
        };
        Some(Pause { length_us: microseconds("runtime")?, period_us: microseconds("period")? })
    };
    // Root's shell has to expand the pattern, because no other can list the folder.
    let fix = format!("sudo sh -c 'echo 0 | tee /{FAIR_SERVER_FOLDER}/cpu*/runtime'");
    let pauses = kernel.online_cpus().into_iter().filter_map(pause_of);
    match pauses.min_by_key(|pause| pause.left_percent()) {
        Some(Pause { length_us: 0, .. }) => None,
        Some(worst) => Some(worst.finding("The kernel's fair server does this, to give time to ordinary threads.", fix)),
        None => Some(DEFAULT_FAIR_SERVER.finding(
            "That is the default of the kernel's fair server, which gives time to ordinary threads. Its setting could not be read, as that needs root and debugfs.",
            fix,
        )),
    }
}

fn runtime_limit(kernel: &Kernel<'_>) -> Option<Finding> {
    // A runtime of -1 means no limit, and does not parse as an unsigned number.
    let microseconds =
        |name: &str| kernel.read(&format!("proc/sys/kernel/{name}")).parse::<u64>().ok();
    let runtime_us = microseconds("sched_rt_runtime_us")?;
    let period_us = microseconds("sched_rt_period_us")?;
    if runtime_us >= period_us {
        return None;
    }
    let pause = Pause { length_us: period_us - runtime_us, period_us };
    Some(pause.finding(
        "The kernel's limit on real-time threads does this.",
        "sudo sysctl kernel.sched_rt_runtime_us=-1",
    ))
}

#[cfg(test)]
mod tests {
    use super::super::kernel::host_with;
    use super::*;

    const SYSCTL: &str = "sudo sysctl kernel.sched_rt_runtime_us=-1";
    const DEBUGFS: &str =
        "sudo sh -c 'echo 0 | tee /sys/kernel/debug/sched/fair_server/cpu*/runtime'";

    fn fixes(release: &str, runtime_us: &str, more: &[(&str, &str)]) -> Vec<String> {
        let files = [
            ("proc/sys/kernel/osrelease", release),
            ("proc/sys/kernel/sched_rt_runtime_us", runtime_us),
        ];
        let root = host_with(&[&files, more].concat());
        findings(&Kernel { root: root.path() })
            .into_iter()
            .filter_map(|finding| finding.fix)
            .collect()
    }

    fn fair_servers(last_runtime_ns: &str) -> [(&str, &str); 4] {
        [
            ("sys/kernel/debug/sched/fair_server/cpu0/runtime", "0\n"),
            ("sys/kernel/debug/sched/fair_server/cpu0/period", "1000000000\n"),
            ("sys/kernel/debug/sched/fair_server/cpu7/runtime", last_runtime_ns),
            ("sys/kernel/debug/sched/fair_server/cpu7/period", "1000000000\n"),
        ]
    }

    #[test]
    fn cure_for_throttling_is_the_one_that_this_kernel_obeys() {
        assert_eq!(fixes("6.1.0-18-amd64", "950000", &[]), [SYSCTL]);
        assert_eq!(fixes("6.8.0-45-generic", "950000", &[]), [SYSCTL]);
        assert_eq!(fixes("6.12.25+rpt-rpi-2712", "950000", &[]), [DEBUGFS]);
        assert_eq!(fixes("7.0-rc1", "1000000", &[]), [DEBUGFS]);
        assert_eq!(fixes("5.14.0-611.el9", "-1", &fair_servers("50000000\n")), [DEBUGFS]);
        let with_groups = [("boot/config-6.14.0", "CONFIG_SMP=y\nCONFIG_RT_GROUP_SCHED=y\n")];
        assert_eq!(fixes("6.14.0", "950000", &with_groups), [DEBUGFS, SYSCTL]);
    }

    #[test]
    fn host_is_not_called_unthrottled_until_every_fair_server_is_seen_to_be_off() {
        assert_eq!(fixes("6.12.0", "-1", &[]), [DEBUGFS]);
        assert_eq!(fixes("6.12.0", "-1", &fair_servers("50000000\n")), [DEBUGFS]);
        assert!(fixes("6.12.0", "950000", &fair_servers("0\n")).is_empty());
        assert!(fixes("6.11.9", "-1", &[]).is_empty());
    }
}
