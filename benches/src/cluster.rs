//! A mirror on loopback: what it adds to a frame's way to a client, beside a bare TCP stream of as
//! many bytes; and what it takes to carry a large exercise.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::path::Path;
use std::process::Stdio;
use std::thread::{self, sleep};
use std::time::Duration;

use anyhow::{Context, Result};
use ironbird_bus::{monotonic_ns, sleep_until};
use serde_json::Value;

use crate::bare::hurry;
use crate::dis::flood;
use crate::process::{Running, backend};
use crate::{attach, bus_name, ironbird, judge, median, percentile};

const ROUNDS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(10);
const SECONDS: u64 = 10;

struct Pair {
    home: Running,
    away: Running,
}

impl Pair {
    fn start(folder: &Path, scenario: &str, priority: u8) -> Result<Self> {
        let (endpoint, path) = (
            format!("tcp/{}", TcpListener::bind("127.0.0.1:0")?.local_addr()?),
            folder.join("s.toml"),
        );
        std::fs::write(
            &path,
            format!(
                "realtime = {{ keep_awake = true, cluster_priority = {priority} }}\ncluster.listen = '{endpoint}'\n{scenario}"
            ),
        )?;
        let home = backend(&[
            &path.to_string_lossy(),
            "--report",
            &folder.join("r.json").to_string_lossy(),
        ])?;
        let mut mirror = ironbird()?;
        mirror.args([
            "mirror",
            &endpoint,
            "--headless",
            &format!("--priority={priority}"),
            "--host",
            "wall",
            "--bus",
            &(bus_name() + "-wall"),
        ]);
        let away = Running(mirror.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        attach("-wall")?;
        sleep(Duration::from_secs(1));
        Ok(Self { home, away })
    }

    /// Gives a figure of the backend's report by its pointer.
    fn end(self, folder: &Path) -> Result<impl Fn(&str) -> f64 + use<>> {
        drop(self.away);
        drop(self.home);
        let report: Value = serde_json::from_reader(std::fs::File::open(folder.join("r.json"))?)?;
        Ok(move |pointer: &str| report.pointer(pointer).and_then(Value::as_f64).unwrap_or(0.0))
    }
}

/// When a waiting client has each frame, by its sequence.
fn arrivals(suffix: &'static str) -> thread::JoinHandle<Result<HashMap<u64, u64>>> {
    thread::spawn(move || {
        hurry(50)?;
        let (mut client, mut times, until_ns) = (
            attach(suffix)?,
            HashMap::with_capacity(20_000),
            monotonic_ns() + SECONDS * 1_000_000_000,
        );
        client.wait(PATIENCE);
        while monotonic_ns() < until_ns && client.wait(PATIENCE) {
            let sequence = client.frame()?.info.sequence;
            times.entry(sequence).or_insert(monotonic_ns());
        }
        Ok(times)
    })
}

/// One way, in microseconds at p50 and p99, between two threads at 250 Hz.
fn bare_tcp_us(bytes: usize) -> Result<[f64; 2]> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let (mut writer, mut reader) =
        (TcpStream::connect(listener.local_addr()?)?, listener.accept()?.0);
    writer.set_nodelay(true)?;
    let reading = thread::spawn(move || {
        let mut packet = vec![0; bytes];
        let next = || {
            reader.read_exact(&mut packet).ok().map(|()| {
                (monotonic_ns() - u64::from_ne_bytes(packet.as_chunks().0[0])) as f64 / 1e3
            })
        };
        std::iter::from_fn(next).collect::<Vec<_>>()
    });
    let (mut packet, began_ns) = (vec![0; bytes], monotonic_ns());
    for step in 1..=1000 {
        sleep_until(began_ns + step * 4_000_000);
        packet[..8].copy_from_slice(&monotonic_ns().to_ne_bytes());
        writer.write_all(&packet)?;
    }
    drop(writer);
    let times_us = reading.join().ok().context("the reader panicked")?;
    Ok([50.0, 99.0].map(|share| percentile(times_us.clone(), share)))
}

/// Gives what the mirror adds at p99, in microseconds.
fn hundred(folder: &Path, priority: u8) -> Result<f64> {
    let aircraft = (0..100).map(|number| format!("entity.a{number} = {{ type = 'trainer', trim = true, heading_deg = {number}, altitude_m = 5000 }}\n"));
    let pair = Pair::start(
        folder,
        &format!("rate_hz = 250\nwind.turbulence_mps = 1\n{}", aircraft.collect::<String>()),
        priority,
    )?;
    let [home, away] = ["", "-wall"]
        .map(arrivals)
        .map(|thread| thread.join().ok().context("a reader panicked")?);
    let (home, away, figure) = (home?, away?, pair.end(folder)?);
    let added_us: Vec<_> = away
        .iter()
        .filter_map(|(sequence, &away_ns)| {
            Some((away_ns as f64 - *home.get(sequence)? as f64) / 1e3)
        })
        .collect();
    let ([p50, p99, p999], seen) = (
        [50.0, 99.0, 99.9].map(|share| percentile(added_us.clone(), share)),
        100.0 * added_us.len() as f64 / home.len() as f64,
    );
    let bytes = figure("/cluster/wall/bytes") / figure("/cluster/wall/frames");
    let [bare_p50, bare_p99] = bare_tcp_us(bytes as usize)?;
    let bound_us = figure("/cluster/wall/clock_uncertainty_us");
    println!(
        "| {priority} | {p50:.0} | {p99:.0} | {p999:.0} | {seen:.1} | {bare_p50:.0} | {bare_p99:.0} | {:.0} | {:.0} ± {bound_us:.0} |",
        bytes / 100.0,
        figure("/cluster/wall/clock_offset_us")
    );
    Ok(p99)
}

/// Gives the frames a second in the slowest stretch, and the most that either side's memory grew after the first, in MiB.
fn ten_thousand(folder: &Path) -> Result<[f64; 2]> {
    let at = UdpSocket::bind("127.0.0.1:0")?.local_addr()?;
    let pair = Pair::start(
        folder,
        &format!("include = ['circuit']\ndis.listen = '{at}'\ncluster.rate_hz = 60"),
        0,
    )?;
    let (centre, mut stretches) = (attach("")?.frame()?.entities[0].position(), Vec::new());
    flood(at, centre, 10)?;
    println!(
        "\n| until, s | entities | frames a second | backend, MiB | mirror, MiB |\n|{}",
        " --- |".repeat(5)
    );
    for stretch in 1..=6 {
        let (frames, _) = (arrivals("-wall"), flood(at, centre, 10)?);
        let rate_hz =
            frames.join().ok().context("the reader panicked")??.len() as f64 / SECONDS as f64;
        let (entities, home_mib, away_mib) = (
            attach("-wall")?.frame()?.entities.len(),
            pair.home.memory_mib()?,
            pair.away.memory_mib()?,
        );
        println!(
            "| {} | {entities} | {rate_hz:.1} | {home_mib:.0} | {away_mib:.0} |",
            stretch * SECONDS
        );
        stretches.push([rate_hz, home_mib, away_mib]);
    }
    let figure = pair.end(folder)?;
    let bytes = figure("/cluster/wall/bytes") / figure("/cluster/wall/frames") / 10_000.0;
    println!(
        "\n{bytes:.0} bytes for each entity and frame. The loop's work at p99 was {:.0} µs, and it missed {} deadlines.\n",
        figure("/latency_us/work/p99"),
        figure("/missed")
    );
    let growth =
        stretches.iter().flat_map(|own| [own[1] - stretches[0][1], own[2] - stretches[0][2]]);
    Ok([stretches.iter().map(|own| own[0]).fold(f64::MAX, f64::min), growth.fold(0.0, f64::max)])
}

pub(crate) fn run() -> Result<bool> {
    let temporary = tempfile::tempdir()?;
    println!(
        "| priority | added p50 | p99 | p99.9 | % seen | bare TCP p50 | p99 | bytes for each entity | clock offset |\n|{}",
        " --- |".repeat(9)
    );
    let (mut hurried_us, mut ordinary_us) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        hurried_us.push(hundred(temporary.path(), 10)?);
        ordinary_us.push(hundred(temporary.path(), 0)?);
    }
    let [rate_hz, growth_mib] = ten_thousand(temporary.path())?;
    Ok(
        judge("what a mirror adds at p99 in µs at priority 10, median round", median(hurried_us), 1000.0)
 & judge("the same at ordinary priority", median(ordinary_us), 1000.0)
        // One frame in a hundred may fall outside a stretch.
        & judge("60 Hz over the slowest stretch's rate", 60.0 / rate_hz, 1.01)
        & judge("growth of memory in MiB", growth_mib, 8.0),
    )
}
