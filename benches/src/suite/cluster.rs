//! Measures a mirror on loopback: the latency that it adds to a frame's way to a client, beside a
//! bare TCP stream of as many bytes, and what it takes to carry a large exercise.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle, sleep};
use std::time::Duration;

use anyhow::Result;
use ironbird_bus::{monotonic_ns, sleep_until};

use crate::harness::command::{attach, attach_to, bus_name, ironbird};
use crate::harness::dis_traffic::{ENTITY_COUNT, free_udp_address, send_traffic};
use crate::harness::process::{Process, start_backend};
use crate::harness::report::Report;
use crate::harness::statistics::{max_of, median, percentile};
use crate::harness::table::{Targets, print_header, print_spaced_header};
use crate::harness::threads::{OBSERVER_PRIORITY, set_realtime_priority, unless_panicked};

const ROUNDS: usize = 5;
const FRAME_TIMEOUT: Duration = Duration::from_secs(10);
/// Frames are counted for this long at a time.
const SECONDS: u64 = 10;
const REALTIME_PRIORITY: u8 = 10;
const ORDINARY_PRIORITY: u8 = 0;

/// The latency is measured with this many aircraft, at this rate.
const AIRCRAFT_COUNT: u32 = 100;
const LATENCY_RATE_HZ: u64 = 250;
const BARE_TCP_PACKETS: u64 = 1000;

/// The large exercise is sent for this many stretches of [`SECONDS`].
const EXERCISE_STRETCHES: u64 = 6;
const EXERCISE_PDUS_PER_MS: u64 = 10;

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    let folder = tempfile::tempdir()?;
    print_header(
        "priority | added p50 | p99 | p99.9 | % seen | bare TCP p50 | p99 | bytes for each entity | clock offset",
    );
    let mut realtime_p99s_us = Vec::new();
    let mut ordinary_p99s_us = Vec::new();
    for _ in 0..ROUNDS {
        realtime_p99s_us.push(measure_added_latency_us(folder.path(), REALTIME_PRIORITY)?);
        ordinary_p99s_us.push(measure_added_latency_us(folder.path(), ORDINARY_PRIORITY)?);
    }
    let stretches = measure_large_exercise(folder.path())?;
    let slowest_rate_hz = stretches.iter().map(|stretch| stretch.rate_hz).fold(f64::MAX, f64::min);
    let first = &stretches[0];
    let growth_mib = max_of(&stretches, |stretch| {
        (stretch.backend_mib - first.backend_mib).max(stretch.mirror_mib - first.mirror_mib)
    });

    targets.at_most(
        "what a mirror adds at p99 in µs at priority 10, median round",
        median(&realtime_p99s_us),
        1000.0,
    );
    targets.at_most("the same at ordinary priority", median(&ordinary_p99s_us), 1000.0);
    // One frame in a hundred may fall outside a stretch.
    targets.at_most("60 Hz over the slowest stretch's rate", 60.0 / slowest_rate_hz, 1.01);
    targets.at_most("growth of memory in MiB", growth_mib, 8.0);
    Ok(())
}

fn mirror_bus_name() -> String {
    bus_name() + "-wall"
}

/// A backend, and one mirror of it that is called `wall`.
struct Cluster {
    backend: Process,
    mirror: Process,
    report_path: PathBuf,
}

impl Cluster {
    fn start(folder: &Path, scenario: &str, priority: u8) -> Result<Self> {
        let endpoint = format!("tcp/{}", TcpListener::bind("127.0.0.1:0")?.local_addr()?);
        let scenario_path = folder.join("s.toml");
        let report_path = folder.join("r.json");
        let whole_scenario = format!(
            "realtime = {{ keep_awake = true, cluster_priority = {priority} }}\n\
             cluster.listen = '{endpoint}'\n\
             {scenario}"
        );
        std::fs::write(&scenario_path, whole_scenario)?;
        let backend = start_backend(&[
            &scenario_path.to_string_lossy(),
            "--report",
            &report_path.to_string_lossy(),
        ])?;

        let mut command = ironbird()?;
        command.args(["mirror", &endpoint, "--headless", &format!("--priority={priority}")]);
        command.args(["--host", "wall", "--bus", &mirror_bus_name()]);
        let mirror = Process::start(&mut command)?;
        // The mirror's bus appears once it has reached the backend.
        drop(attach_to(&mirror_bus_name())?);
        sleep(Duration::from_secs(1));
        Ok(Self { backend, mirror, report_path })
    }

    /// Ends both processes, and returns the backend's report.
    fn stop(self) -> Result<Report> {
        drop(self.mirror);
        drop(self.backend);
        Report::read(&self.report_path)
    }
}

fn bytes_per_frame(report: &Report) -> f64 {
    report.number_or_zero("/cluster/wall/bytes") / report.number_or_zero("/cluster/wall/frames")
}

/// The time at which a waiting client first had each frame, by the frame's sequence number.
type ArrivalTimes = HashMap<u64, u64>;

/// Starts a thread that notes the arrival of frames on a bus for [`SECONDS`].
fn start_arrival_reader(bus_name: String) -> JoinHandle<Result<ArrivalTimes>> {
    thread::spawn(move || {
        set_realtime_priority(OBSERVER_PRIORITY)?;
        let mut client = attach_to(&bus_name)?;
        let mut arrivals_ns = HashMap::with_capacity(20_000);
        let until_ns = monotonic_ns() + SECONDS * 1_000_000_000;
        // The frame that is already there did not arrive just now.
        client.wait(FRAME_TIMEOUT);
        while monotonic_ns() < until_ns && client.wait(FRAME_TIMEOUT) {
            let sequence = client.frame()?.info.sequence;
            arrivals_ns.entry(sequence).or_insert(monotonic_ns());
        }
        Ok(arrivals_ns)
    })
}

/// Prints a row of the table of latencies, and returns what the mirror adds at p99.
fn measure_added_latency_us(folder: &Path, priority: u8) -> Result<f64> {
    let mut scenario = format!("rate_hz = {LATENCY_RATE_HZ}\nwind.turbulence_mps = 1\n");
    for number in 0..AIRCRAFT_COUNT {
        scenario += &format!(
            "entity.a{number} = {{ type = 'trainer', trim = true, heading_deg = {number}, altitude_m = 5000 }}\n"
        );
    }
    let cluster = Cluster::start(folder, &scenario, priority)?;
    let backend_reader = start_arrival_reader(bus_name());
    let mirror_reader = start_arrival_reader(mirror_bus_name());
    let backend_arrivals_ns = unless_panicked(backend_reader.join(), "a reader")??;
    let mirror_arrivals_ns = unless_panicked(mirror_reader.join(), "a reader")??;
    let report = cluster.stop()?;

    let mut added_us = Vec::new();
    for (sequence, &at_mirror_ns) in &mirror_arrivals_ns {
        if let Some(&at_backend_ns) = backend_arrivals_ns.get(sequence) {
            added_us.push((at_mirror_ns as f64 - at_backend_ns as f64) / 1e3);
        }
    }
    let p50_us = percentile(&added_us, 50.0);
    let p99_us = percentile(&added_us, 99.0);
    let p999_us = percentile(&added_us, 99.9);
    let seen_percent = 100.0 * added_us.len() as f64 / backend_arrivals_ns.len() as f64;
    let frame_bytes = bytes_per_frame(&report);
    let entity_bytes = frame_bytes / f64::from(AIRCRAFT_COUNT);
    let bare_us = bare_tcp_latencies_us(frame_bytes as usize)?;
    let bare_p50_us = percentile(&bare_us, 50.0);
    let bare_p99_us = percentile(&bare_us, 99.0);
    let offset_us = report.number_or_zero("/cluster/wall/clock_offset_us");
    let uncertainty_us = report.number_or_zero("/cluster/wall/clock_uncertainty_us");
    println!(
        "| {priority} | {p50_us:.0} | {p99_us:.0} | {p999_us:.0} | {seen_percent:.1} \
         | {bare_p50_us:.0} | {bare_p99_us:.0} | {entity_bytes:.0} \
         | {offset_us:.0} ± {uncertainty_us:.0} |"
    );
    Ok(p99_us)
}

/// Sends packets of this size between two threads, and returns the one-way latency of each. A
/// packet starts with the time at which it was sent.
fn bare_tcp_latencies_us(packet_bytes: usize) -> Result<Vec<f64>> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let mut sender = TcpStream::connect(listener.local_addr()?)?;
    let (mut receiver, _) = listener.accept()?;
    sender.set_nodelay(true)?;
    let reader = thread::spawn(move || {
        let mut packet = vec![0; packet_bytes];
        let mut latencies_us = Vec::new();
        while receiver.read_exact(&mut packet).is_ok() {
            let (words, _) = packet.as_chunks();
            let sent_ns = u64::from_ne_bytes(words[0]);
            latencies_us.push((monotonic_ns() - sent_ns) as f64 / 1e3);
        }
        latencies_us
    });

    let period_ns = 1_000_000_000 / LATENCY_RATE_HZ;
    let mut packet = vec![0; packet_bytes];
    let began_ns = monotonic_ns();
    for number in 1..=BARE_TCP_PACKETS {
        sleep_until(began_ns + number * period_ns);
        packet[..size_of::<u64>()].copy_from_slice(&monotonic_ns().to_ne_bytes());
        sender.write_all(&packet)?;
    }
    drop(sender);
    unless_panicked(reader.join(), "the reader")
}

/// The figures of one stretch of the large exercise.
struct Stretch {
    /// The rate at which frames reached a client of the mirror.
    rate_hz: f64,
    backend_mib: f64,
    mirror_mib: f64,
}

/// Carries 10,000 remote entities to a mirror, and prints a row for each stretch.
fn measure_large_exercise(folder: &Path) -> Result<Vec<Stretch>> {
    let dis_address = free_udp_address()?;
    let scenario =
        format!("include = ['circuit']\ndis.listen = '{dis_address}'\ncluster.rate_hz = 60");
    let cluster = Cluster::start(folder, &scenario, ORDINARY_PRIORITY)?;
    let centre_ecef_m = attach()?.frame()?.entities[0].position();
    // The entities appear during a first stretch, which is not measured.
    send_traffic(dis_address, centre_ecef_m, EXERCISE_PDUS_PER_MS)?;

    print_spaced_header("until, s | entities | frames a second | backend, MiB | mirror, MiB");
    let mut stretches = Vec::new();
    for number in 1..=EXERCISE_STRETCHES {
        let reader = start_arrival_reader(mirror_bus_name());
        send_traffic(dis_address, centre_ecef_m, EXERCISE_PDUS_PER_MS)?;
        let frame_count = unless_panicked(reader.join(), "the reader")??.len();
        let rate_hz = frame_count as f64 / SECONDS as f64;
        // The client stays attached while memory is read, and so takes its share of the bus's
        // pages.
        let mut mirror_client = attach_to(&mirror_bus_name())?;
        let entity_count = mirror_client.frame()?.entities.len();
        let backend_mib = cluster.backend.memory_mib()?;
        let mirror_mib = cluster.mirror.memory_mib()?;
        drop(mirror_client);
        let until_s = number * SECONDS;
        println!(
            "| {until_s} | {entity_count} | {rate_hz:.1} | {backend_mib:.0} | {mirror_mib:.0} |"
        );
        stretches.push(Stretch { rate_hz, backend_mib, mirror_mib });
    }

    let report = cluster.stop()?;
    let entity_bytes = bytes_per_frame(&report) / ENTITY_COUNT as f64;
    let work_p99_us = report.number_or_zero("/latency_us/work/p99");
    let missed = report.number_or_zero("/missed");
    println!(
        "\n{entity_bytes:.0} bytes for each entity and frame. \
         The loop's work at p99 was {work_p99_us:.0} µs, and it missed {missed} deadlines.\n"
    );
    Ok(stretches)
}
