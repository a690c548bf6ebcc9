//! Checks the kernel's settings that decide how promptly the loop gets its processor.

use std::collections::BTreeSet;

use super::finding::Finding;
use super::kernel::Kernel;
use super::{isolation, throttling};

pub(super) fn findings(kernel: &Kernel<'_>) -> Vec<Finding> {
    let mut findings = vec![preemption(kernel), governor(kernel), isolation::finding(kernel)];
    findings.extend(throttling::findings(kernel));
    findings.extend(virtual_machine(kernel));
    findings
}

fn preemption(kernel: &Kernel<'_>) -> Finding {
    let topic = "preemption";
    let version = kernel.read("proc/sys/kernel/version");
    let was_built_with = |option: &str| version.split(' ').any(|word| word == option);
    if was_built_with("PREEMPT_RT") {
        return Finding::good(topic, "PREEMPT_RT");
    }
    if was_built_with("PREEMPT") {
        return Finding::good(topic, "full");
    }
    if !was_built_with("PREEMPT_DYNAMIC") {
        return Finding::advice(
            topic,
            "the kernel cannot be preempted, and may hold the loop up for milliseconds. On Debian, run this command and restart the host:",
            "sudo apt install linux-image-rt-$(dpkg --print-architecture)",
        );
    }
    let model = dynamic_preemption_model(kernel);
    let model = model.as_deref().unwrap_or("the kernel's default, mostly `voluntary`");
    if matches!(model, "full" | "lazy") {
        return Finding::good(topic, model);
    }
    let found = format!(
        "the kernel's preemption model is {model}, under which it may hold the loop up. Run this command, and restart the host:"
    );
    Finding::advice(topic, found, kernel.boot_option_command("preempt", "preempt=full"))
}

/// Only root can read the model that is in force. Other users see the one that was asked for at boot.
fn dynamic_preemption_model(kernel: &Kernel<'_>) -> Option<String> {
    // This file lists every model, with the chosen one in parentheses.
    let models = kernel.read("sys/kernel/debug/sched/preempt");
    if let Some(chosen) = models.split(['(', ')']).nth(1) {
        return Some(chosen.into());
    }
    let command_line = kernel.read("proc/cmdline");
    command_line.rsplit(' ').find_map(|word| word.strip_prefix("preempt=")).map(String::from)
}

fn governor(kernel: &Kernel<'_>) -> Finding {
    let topic = "governor";
    let folder = "sys/devices/system/cpu/cpufreq";
    let governors: BTreeSet<_> = kernel
        .list(folder)
        .iter()
        .map(|policy| kernel.read(&format!("{folder}/{policy}/scaling_governor")))
        .filter(|governor| !governor.is_empty())
        .collect();
    if governors.is_empty() {
        return Finding::good(topic, "this kernel does not set the processors' speed");
    }
    match governors.iter().find(|governor| *governor != "performance") {
        None => Finding::good(topic, "performance"),
        Some(governor) => Finding::advice(
            topic,
            format!(
                "`{governor}` slows a processor down between frames. To change that until the next restart, run:"
            ),
            "echo performance | sudo tee /sys/devices/system/cpu/cpufreq/policy*/scaling_governor",
        ),
    }
}

fn virtual_machine(kernel: &Kernel<'_>) -> Option<Finding> {
    let flags = kernel.field("proc/cpuinfo", "flags");
    if !flags.split(' ').any(|flag| flag == "hypervisor") {
        return None;
    }
    Some(Finding::advice(
        "virtual host",
        "this is a virtual machine. Its host can pause it, and is slow to give back a halted processor. The loop keeps its processor from halting once a few wake-ups have been late. To have that from the first frame, add this --set option to your runs:",
        "ironbird run --set realtime.keep_awake=true",
    ))
}
