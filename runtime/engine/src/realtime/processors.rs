//! Tells the fast processors from the slow ones, on a host that has both kinds.

use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use crate::os::MAX_CPU;

/// A core that reaches this share of the best core's speed is of the same kind. A favoured core's
/// top frequency is a few percent above that of its kind, and a small core's is a fifth or more below.
const SAME_KIND_PERCENT: u64 = 90;
/// The files in a processor's folder that give its speed. Arm has the first. Only the second tells
/// AMD's compact cores, and Intel's low-power efficiency cores.
const SPEED_FILES: [&str; 2] = ["cpu_capacity", "cpufreq/cpuinfo_max_freq"];

/// The processors of a list in the kernel's form, such as `0-3,8`.
pub fn parse_cpu_list(list: &str) -> Vec<usize> {
    list.trim().split(',').filter_map(parse_cpu_range).flatten().collect()
}

fn parse_cpu_range(range: &str) -> Option<RangeInclusive<usize>> {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let last: usize = last.parse().ok()?;
    Some(first.parse().ok()?..=last.min(MAX_CPU))
}

/// Those of `cpus` that are of the fastest kind among them, in the same order. `root` is the folder
/// that holds `sys`.
pub fn fastest_cpus(root: &Path, cpus: &[usize]) -> Vec<usize> {
    // Only a hybrid Intel processor has this list, which is of its performance cores.
    let listed = fs::read_to_string(root.join("sys/devices/cpu_core/cpus")).unwrap_or_default();
    let performance_cores = parse_cpu_list(&listed);
    let mut fastest = cpus.to_vec();
    if cpus.iter().any(|cpu| performance_cores.contains(cpu)) {
        fastest.retain(|cpu| performance_cores.contains(cpu));
        return fastest;
    }
    for file in SPEED_FILES {
        let speeds: Option<Vec<u64>> =
            fastest.iter().map(|&cpu| read_speed(root, cpu, file)).collect();
        let Some(speeds) = speeds else { continue };
        let best = speeds.iter().copied().max().unwrap_or(0);
        fastest = std::iter::zip(fastest, speeds)
            .filter(|&(_, speed)| speed * 100 >= best * SAME_KIND_PERCENT)
            .map(|(cpu, _)| cpu)
            .collect();
    }
    fastest
}

fn read_speed(root: &Path, cpu: usize, file: &str) -> Option<u64> {
    let path = root.join(format!("sys/devices/system/cpu/cpu{cpu}/{file}"));
    let speed: u32 = fs::read_to_string(path).ok()?.trim().parse().ok()?;
    Some(speed.into())
}

/// The processor among `allowed` that the loop takes unless it is given one. It is the last of the
/// fastest kind, because interrupts gather on the first.
pub fn default_cpu(root: &Path, allowed: &[usize]) -> Option<usize> {
    fastest_cpus(root, allowed).into_iter().max()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Processors that are alike. A speed of 0 leaves its file out.
    struct Cluster {
        cpus: &'static str,
        capacity: u32,
        top_mhz: u32,
    }

    fn cluster(cpus: &'static str, capacity: u32, top_mhz: u32) -> Cluster {
        Cluster { cpus, capacity, top_mhz }
    }

    fn chosen_cpu(performance_cores: &str, clusters: &[Cluster], allowed: &str) -> usize {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: String| {
            let path = root.path().join("sys/devices").join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text + "\n").unwrap();
        };
        if !performance_cores.is_empty() {
            write("cpu_core/cpus", performance_cores.into());
        }
        for cluster in clusters {
            let speeds = [cluster.capacity, cluster.top_mhz * 1000];
            for cpu in parse_cpu_list(cluster.cpus) {
                for (file, speed) in SPEED_FILES.into_iter().zip(speeds) {
                    if speed > 0 {
                        write(&format!("system/cpu/cpu{cpu}/{file}"), speed.to_string());
                    }
                }
            }
        }
        default_cpu(root.path(), &parse_cpu_list(allowed)).unwrap()
    }

    #[test]
    fn loop_takes_the_last_performance_core_of_a_hybrid_intel_processor() {
        let favoured = [
            cluster("0-7,12-15", 1024, 5500),
            cluster("8-11", 1024, 5800),
            cluster("16-31", 1024, 4300),
        ];
        assert_eq!(chosen_cpu("0-15", &favoured, "0-31"), 15);
        assert_eq!(chosen_cpu("", &favoured, "0-31"), 15);
        let interleaved = [cluster("0-1,6-9", 0, 5000), cluster("2-5,10-13", 0, 4600)];
        assert_eq!(chosen_cpu("0-1,6-9", &interleaved, "0-13"), 9);
    }

    #[test]
    fn loop_takes_the_last_big_core_of_other_processors_with_two_kinds() {
        let big_little = [cluster("0-3", 1024, 2000), cluster("4-7", 446, 2000)];
        assert_eq!(chosen_cpu("", &big_little, "0-7"), 3);
        let three_clusters =
            [cluster("0-3", 414, 1800), cluster("4-5", 1024, 2304), cluster("6-7", 1002, 2256)];
        assert_eq!(chosen_cpu("", &three_clusters, "0-7"), 7);
        let compact = [cluster("0-3,12-15", 1024, 5100), cluster("4-11,16-23", 1024, 3300)];
        assert_eq!(chosen_cpu("", &compact, "0-23"), 15);
    }

    #[test]
    fn loop_takes_the_last_processor_where_all_are_of_one_kind() {
        assert_eq!(chosen_cpu("", &[], "0-3"), 3);
        let favoured = [cluster("0-1", 1024, 5300), cluster("2-9", 1024, 5100)];
        assert_eq!(chosen_cpu("", &favoured, "0-9"), 9);
        assert_eq!(chosen_cpu("", &[cluster("0-1", 1024, 2400)], "0-3"), 3);
    }

    #[test]
    fn loop_takes_the_fastest_processor_that_its_affinity_mask_allows() {
        let low_power =
            [cluster("0-11", 0, 4800), cluster("12-19", 0, 3800), cluster("20-21", 0, 2500)];
        assert_eq!(chosen_cpu("0-11", &low_power, "2-5,12-21"), 5);
        assert_eq!(chosen_cpu("0-11", &low_power, "12-21"), 19);
        assert_eq!(chosen_cpu("0-11", &low_power, "21"), 21);
    }
}
