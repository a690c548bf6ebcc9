//! The command `ironbird doctor`, which finds what about this host helps or hinders a real-time rig.
//! It changes nothing.

mod finding;
mod graphics;
mod isolation;
mod kernel;
mod limits;
mod peripherals;
mod scheduling;
mod throttling;

use std::path::Path;

use finding::{Finding, Status};
use kernel::Kernel;

use crate::failure::Failure;
use crate::terminal::{mask_controls, print};

pub(crate) fn doctor(json: bool, enforce: bool) -> Result<(), Failure> {
    let findings = examine_host();
    let count = |status| findings.iter().filter(|finding| finding.status == status).count();
    let problems = count(Status::Problem);
    if json {
        print(serde_json::json!({ "passed": problems == 0, "findings": findings }))?;
    } else {
        for finding in &findings {
            print_finding(finding)?;
        }
        let advice = count(Status::Advice);
        print(format!("\nProblems: {problems}. Advice: {advice}. Nothing has been changed."))?;
    }
    if enforce && problems > 0 {
        return Err(Failure::Missed("this host has a problem; the commands above cure it".into()));
    }
    Ok(())
}

/// Makes every check. A run's HTML report shows these findings too.
pub(crate) fn examine_host() -> Vec<Finding> {
    let kernel = Kernel { root: Path::new("/") };
    let mut findings = vec![identify(&kernel), limits::priority(), limits::memory_lock(&kernel)];
    findings.extend(scheduling::findings(&kernel));
    findings.push(limits::shared_memory());
    findings.extend(peripherals::joysticks());
    findings.extend(peripherals::serial_ports());
    findings.extend(peripherals::latency_timers(&kernel));
    findings.extend(graphics::findings());
    findings
}

fn identify(kernel: &Kernel<'_>) -> Finding {
    // An Arm processor has no "model name", but a Raspberry Pi gives the "Model" of its board.
    let names = ["model name", "Model"].map(|field| kernel.field("proc/cpuinfo", field));
    let model = names.into_iter().find(|name| !name.is_empty());
    let model = model.unwrap_or_else(|| std::env::consts::ARCH.into());
    let count = kernel.online_cpus().len();
    Finding::good("host", format!("Linux {} on {count} processors, {model}", kernel.release()))
}

fn print_finding(finding: &Finding) -> Result<(), Failure> {
    let Finding { topic, status, found, fix } = finding;
    print(format!("{:<8} {topic:<14} {}", status.name(), mask_controls(found)))?;
    if let Some(fix) = fix {
        print(format!("{:<23} $ {fix}", ""))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::kernel::host_with;
    use super::*;

    /// The texts of the files in which a tuned host differs from a desktop.
    struct Host {
        version: &'static str,
        governor: &'static str,
        isolated: &'static str,
        realtime_runtime_us: &'static str,
        locked_bytes: &'static str,
        latency_timer_ms: &'static str,
    }

    /// Returns the findings that are not good.
    fn complaints(host: &Host) -> Vec<Finding> {
        let locked = host.locked_bytes;
        let limits = format!("Max locked memory         {locked}              {locked}      bytes");
        let root = host_with(&[
            ("proc/sys/kernel/version", host.version),
            ("sys/devices/system/cpu/cpufreq/policy0/scaling_governor", "performance\n"),
            ("sys/devices/system/cpu/cpufreq/policy7/scaling_governor", host.governor),
            ("sys/devices/system/cpu/isolated", host.isolated),
            ("proc/sys/kernel/sched_rt_runtime_us", host.realtime_runtime_us),
            ("proc/self/limits", &limits),
            ("sys/bus/usb-serial/devices/ttyUSB0/latency_timer", host.latency_timer_ms),
        ]);
        let kernel = Kernel { root: root.path() };
        let mut findings = scheduling::findings(&kernel);
        findings.push(limits::memory_lock(&kernel));
        findings.extend(peripherals::latency_timers(&kernel));
        findings.retain(|finding| finding.status != Status::Good);
        findings
    }

    #[test]
    fn tuned_host_gets_no_complaint() {
        let found = complaints(&Host {
            version: "#1 SMP PREEMPT_RT Debian 6.1.76-1",
            governor: "performance",
            isolated: "7",
            realtime_runtime_us: "-1",
            locked_bytes: "unlimited",
            latency_timer_ms: "1",
        });
        assert!(found.is_empty(), "{found:?}");
    }

    #[test]
    fn desktop_as_installed_gets_a_fix_for_each_finding() {
        let found = complaints(&Host {
            version: "#1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1",
            governor: "schedutil",
            isolated: "\n",
            realtime_runtime_us: "950000",
            locked_bytes: "8388608",
            latency_timer_ms: "16\n",
        });
        let expected = [
            ("preemption", "preempt=full"),
            ("governor", "echo performance"),
            ("isolated cores", "managed_irq,7 "),
            ("throttling", "sched_rt_runtime_us=-1"),
            ("memory lock", "memlock unlimited"),
            ("latency timer", "tee /sys/bus/usb-serial/devices/ttyUSB0/latency_timer"),
        ];
        assert_eq!(found.len(), expected.len(), "{found:?}");
        for (finding, (topic, part_of_fix)) in found.iter().zip(expected) {
            assert_eq!(finding.topic, topic);
            assert!(finding.fix.as_ref().unwrap().contains(part_of_fix), "{finding:?}");
        }
    }
}
