//! Checks whether a processor is set aside for the loop, and says which one should be.

use ironbird_engine::{default_cpu, fastest_cpus, parse_cpu_list};

use super::finding::Finding;
use super::kernel::Kernel;

const TOPIC: &str = "isolated cores";
/// On a host with fewer processors than this, the displays need them all.
const MIN_CPUS_TO_ISOLATE_ONE: usize = 4;

pub(super) fn finding(kernel: &Kernel<'_>) -> Finding {
    let online = kernel.online_cpus();
    let listed = kernel.read("sys/devices/system/cpu/isolated");
    let isolated = parse_cpu_list(&listed);
    if isolated.is_empty() {
        let count = online.len();
        if count < MIN_CPUS_TO_ISOLATE_ONE {
            let found = format!(
                "no processor is isolated, which is right for a host with {count}, because the displays need them"
            );
            return Finding::good(TOPIC, found);
        }
        return advice(
            kernel,
            "no processor is isolated, so the loop shares its processor with interrupts",
        );
    }
    let fastest = fastest_cpus(kernel.root, &online);
    match isolated.iter().rfind(|cpu| fastest.contains(cpu)) {
        Some(cpu) => Finding::good(
            TOPIC,
            format!(
                "the isolated processors are {listed}. To run the loop on one, set `realtime.cpu = {cpu}`"
            ),
        ),
        None => advice(
            kernel,
            &format!(
                "the isolated processors are {listed}, but none of those is of this host's fastest kind"
            ),
        ),
    }
}

/// Advises the user to isolate the processor that the loop would choose.
fn advice(kernel: &Kernel<'_>, found: &str) -> Finding {
    let mut others = kernel.online_cpus();
    let mut allowed = parse_cpu_list(&kernel.field("proc/self/status", "Cpus_allowed_list"));
    allowed.retain(|cpu| others.contains(cpu));
    let candidates = if allowed.is_empty() { &others } else { &allowed };
    let cpu = default_cpu(kernel.root, candidates).unwrap_or(0);
    others.retain(|&other| other != cpu);
    let options = format!(
        "isolcpus=domain,managed_irq,{cpu} rcu_nocbs={cpu} irqaffinity={}",
        cpu_list(&others)
    );
    Finding::advice(
        TOPIC,
        format!(
            "{found}. To isolate one, run this command, restart the host, and set `realtime.cpu = {cpu}`:"
        ),
        kernel.boot_option_command("isolate", &options),
    )
}

/// Formats a list of processors as the kernel does, such as `0-3,8`.
fn cpu_list(cpus: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        single => single[0].to_string(),
    };
    let ranges: Vec<_> = cpus.chunk_by(|cpu, next| cpu + 1 == *next).map(range).collect();
    ranges.join(",")
}

#[cfg(test)]
mod tests {
    use super::super::kernel::host_with;
    use super::*;

    /// Returns the advised command on a host whose processors 4 to 7 are efficiency cores.
    fn fix(more: &[(&str, &str)]) -> Option<String> {
        let root = host_with(&[&[("sys/devices/cpu_core/cpus", "0-3\n")], more].concat());
        finding(&Kernel { root: root.path() }).fix
    }

    #[test]
    fn processor_to_isolate_is_the_last_fast_one_that_the_loop_may_use() {
        let wanted = "isolcpus=domain,managed_irq,3 rcu_nocbs=3 irqaffinity=0-2,4-7\"";
        assert!(fix(&[]).unwrap().contains(wanted));
        let masked = fix(&[("proc/self/status", "Cpus_allowed_list:\t0-1,6-31\n")]).unwrap();
        assert!(masked.contains("managed_irq,1 rcu_nocbs=1 irqaffinity=0,2-7\""), "{masked}");
    }

    #[test]
    fn isolated_efficiency_core_is_not_called_good() {
        let file = "sys/devices/system/cpu/isolated";
        assert!(fix(&[(file, "7\n")]).unwrap().contains("managed_irq,3 "));
        assert_eq!(fix(&[(file, "3\n")]), None);
    }

    #[test]
    fn raspberry_pi_is_given_its_boot_options_without_grub() {
        let fix = fix(&[("boot/firmware/cmdline.txt", "console=tty1 rootwait\n")]).unwrap();
        assert!(fix.ends_with(" /boot/firmware/cmdline.txt") && !fix.contains("grub"), "{fix}");
    }
}
