//! Checks the limits that the host puts on this user: priority, locked memory and shared memory.

use ironbird_engine::RealtimeConfig;
use rustix::fs::{Access, access, statvfs};

use super::finding::{Finding, MIB};
use super::kernel::Kernel;

/// The capability that lifts the limit on locked memory.
const CAP_IPC_LOCK: u64 = 1 << 14;

/// This much memory holds all but the largest swarms and exercises.
const AMPLE_MIB: u64 = 512;

/// Less shared memory than this holds no bus at all.
const MIN_BUS_MIB: u64 = 16;

pub(super) fn priority() -> Finding {
    let config = RealtimeConfig::default();
    let priority = config.priority;
    if config.may_have_priority() {
        return Finding::good(
            "priority",
            format!("the loop can have real-time priority (SCHED_FIFO {priority})"),
        );
    }
    let found = format!(
        "real-time priority (SCHED_FIFO {priority}) is refused, so any program can delay the loop. A container needs --cap-add SYS_NICE. Otherwise run this command, and log in again:"
    );
    Finding::problem("priority", found, raise_limit_command(&format!("rtprio {priority}")))
}

pub(super) fn memory_lock(kernel: &Kernel<'_>) -> Finding {
    let topic = "memory lock";
    let Some(limit_mib) = lock_limit_mib(kernel) else {
        return Finding::good(topic, "any amount of memory can be locked");
    };
    if limit_mib >= AMPLE_MIB {
        return Finding::good(topic, format!("{limit_mib} MiB can be locked"));
    }
    let found = format!(
        "only {limit_mib} MiB can be locked, so the loop may take page faults. Run this command, and log in again:"
    );
    Finding::problem(topic, found, raise_limit_command("memlock unlimited"))
}

fn lock_limit_mib(kernel: &Kernel<'_>) -> Option<u64> {
    let capabilities = kernel.field("proc/self/status", "CapEff");
    if u64::from_str_radix(&capabilities, 16).unwrap_or(0) & CAP_IPC_LOCK != 0 {
        return None;
    }
    // The line has the soft limit first, which is a number of bytes or the word "unlimited".
    let limits = kernel.field("proc/self/limits", "Max locked memory");
    let soft_limit_bytes: u64 = limits.split(' ').next()?.parse().ok()?;
    Some(soft_limit_bytes / MIB)
}

pub(super) fn shared_memory() -> Finding {
    let folder = "/dev/shm";
    let Ok(volume) = statvfs(folder) else {
        let fix = "sudo mount -m -t tmpfs -o mode=1777 tmpfs /dev/shm";
        return Finding::problem(
            folder,
            "this folder does not exist, and the bus needs it. To make it, run:",
            fix,
        );
    };
    if access(folder, Access::WRITE_OK).is_err() {
        let fix = "sudo chmod 1777 /dev/shm";
        return Finding::problem(
            folder,
            "this user cannot make a bus there. To allow it, run:",
            fix,
        );
    }
    let free_mib = volume.f_bavail * volume.f_frsize / MIB;
    let free = format!("{free_mib} MiB are free");
    let fix = "sudo mount -o remount,size=2G /dev/shm";
    if free_mib < MIN_BUS_MIB {
        Finding::problem(
            folder,
            format!("{free}, which is too few for a bus. To enlarge it, run:"),
            fix,
        )
    } else if free_mib < AMPLE_MIB {
        let found = format!(
            "{free}, which is enough for a cockpit but not for a large swarm or exercise. To enlarge it, run:"
        );
        Finding::advice(folder, found, fix)
    } else {
        Finding::good(folder, free)
    }
}

fn raise_limit_command(limit: &str) -> String {
    format!("echo \"$USER - {limit}\" | sudo tee -a /etc/security/limits.d/ironbird.conf")
}
