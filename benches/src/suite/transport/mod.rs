//! Measures the one-way latency of the bus between processes, beside that of iceoryx2.
//!
//! The writer reads the clock, gets a buffer, writes that time into every word of it and publishes.
//! A reader reads the clock once it has read every word. The two transports take turns.

mod case;
mod iceoryx;
mod ironbird;

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use case::{Case, Transport};
use iceoryx::ICEORYX;
use ironbird::IRONBIRD;
use ironbird_bus::{monotonic_ns, sleep_until};

use crate::harness::statistics::median_of;
use crate::harness::table::{Targets, print_spaced_header};
use crate::harness::threads::pin_to_cpus;

/// With this first argument, the program is a reader that its parent process has started.
pub(crate) const READER_COMMAND: &str = "reader";

const ROUNDS: usize = 5;
/// This many samples are discarded at the start of each round.
const WARM_UP_SAMPLES: usize = 100;
/// A payload that holds this in place of a time ends the round.
const END_OF_ROUND: u64 = 0;
const SMALL_BYTES: usize = 256;
const PAYLOAD_BYTES: [usize; 3] = [SMALL_BYTES, 64 << 10, 1 << 20];

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    pin_to_cpus(0..=0)?;
    print_spaced_header(
        "bytes | readers | p50 | p99 | p99.9 | % seen | iceoryx2 p50 | p99 | p99.9 | % seen | ratio at p50 | at p99",
    );
    for bytes in PAYLOAD_BYTES {
        for waiting_readers in [0, 1, 8] {
            let case = Case { bytes, waiting_readers };
            let ratios = compare(case)?;
            let name = format!("{bytes} B, {}", describe_readers(case));
            let limit = match case {
                _ if bytes != SMALL_BYTES => 1.0,
                _ if case.is_polled() => 0.5,
                _ => 0.7,
            };
            targets.at_most(&format!("{name}: p50 over iceoryx2's"), ratios.p50, limit);
            if bytes == SMALL_BYTES && !case.is_polled() {
                targets.at_most(&format!("{name}: p99 over iceoryx2's"), ratios.p99, limit);
            }
        }
    }
    println!();
    Ok(())
}

fn describe_readers(case: Case) -> String {
    if case.is_polled() { "1 polling".into() } else { format!("{} waiting", case.waiting_readers) }
}

/// The bus's latencies over iceoryx2's.
struct Ratios {
    p50: f64,
    p99: f64,
}

/// Measures one case on both transports, and prints a row of the table. Returns the median rounds'
/// ratios.
fn compare(case: Case) -> Result<Ratios> {
    let mut all_ironbird_ns = Vec::new();
    let mut all_iceoryx_ns = Vec::new();
    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        let mut ironbird_ns = measure_round_ns(IRONBIRD, case)?;
        let mut iceoryx_ns = measure_round_ns(ICEORYX, case)?;
        let mut ratio_at =
            |share| quantile_us(&mut ironbird_ns, share) / quantile_us(&mut iceoryx_ns, share);
        ratios.push(Ratios { p50: ratio_at(0.5), p99: ratio_at(0.99) });
        all_ironbird_ns.extend(ironbird_ns);
        all_iceoryx_ns.extend(iceoryx_ns);
    }
    let readers = describe_readers(case);
    let ironbird_cells = summary_cells(&mut all_ironbird_ns, case);
    let iceoryx_cells = summary_cells(&mut all_iceoryx_ns, case);
    let p50 = median_of(&ratios, |round| round.p50);
    let p99 = median_of(&ratios, |round| round.p99);
    println!(
        "| {} | {readers} | {ironbird_cells} | {iceoryx_cells} | {p50:.2} | {p99:.2} |",
        case.bytes
    );
    Ok(Ratios { p50, p99 })
}

/// Returns one transport's cells of the table, from the latencies of all its rounds.
fn summary_cells(latencies_ns: &mut [u64], case: Case) -> String {
    let p50_us = quantile_us(latencies_ns, 0.5);
    let p99_us = quantile_us(latencies_ns, 0.99);
    let p999_us = quantile_us(latencies_ns, 0.999);
    let sent_count = ROUNDS * case.sample_count() * case.reader_count();
    let seen_percent = 100.0 * latencies_ns.len() as f64 / sent_count as f64;
    format!("{p50_us:.2} | {p99_us:.1} | {p999_us:.1} | {seen_percent:.1}")
}

/// Returns the latency below which a `share` of them lie.
fn quantile_us(latencies_ns: &mut [u64], share: f64) -> f64 {
    let index = ((latencies_ns.len() - 1) as f64 * share) as usize;
    let (_, &mut latency_ns, _) = latencies_ns.select_nth_unstable(index);
    latency_ns as f64 / 1000.0
}

/// Writes one round's payloads, and returns the latencies that all the readers measured.
fn measure_round_ns(transport: Transport, case: Case) -> Result<Vec<u64>> {
    let channel_name = format!("bench-{}-{}", std::process::id(), monotonic_ns());
    let mut publish = (transport.open_writer)(&channel_name, case)?;
    let mut readers = Vec::new();
    for _ in 0..case.reader_count() {
        readers.push(ReaderProcess::start(transport, &channel_name, case)?);
    }

    for _ in 0..case.sample_count() + WARM_UP_SAMPLES {
        let began_ns = monotonic_ns();
        publish(began_ns)?;
        let next_ns = began_ns + case.period_ns();
        // Several readers need the writer's processor too, so then it sleeps and does not spin.
        if case.reader_count() > 1 {
            sleep_until(next_ns);
        }
        while monotonic_ns() < next_ns {}
    }
    publish(END_OF_ROUND)?;

    let mut latencies_ns = Vec::new();
    for reader in readers {
        latencies_ns.extend(reader.finish()?);
    }
    Ok(latencies_ns)
}

/// A child process that runs [`run_reader`].
struct ReaderProcess {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl ReaderProcess {
    /// Starts a reader, and waits until it is ready.
    fn start(transport: Transport, channel_name: &str, case: Case) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args([READER_COMMAND, transport.name, channel_name]);
        command.args([case.bytes.to_string(), case.waiting_readers.to_string()]);
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let mut output = BufReader::new(child.stdout.take().context("no pipe")?).lines();
        output.next().context("a reader did not start")??;
        Ok(Self { child, output })
    }

    /// Waits until the reader ends, and returns the latencies that it measured.
    fn finish(mut self) -> Result<Vec<u64>> {
        let line = self.output.next().context("a reader failed")??;
        let latencies_ns = serde_json::from_str(&line)?;
        ensure!(self.child.wait()?.success());
        Ok(latencies_ns)
    }
}

/// Runs a reader, whose arguments are `TRANSPORT CHANNEL BYTES WAITING_READERS`. It prints a line
/// when it is ready, and its latencies as JSON when the round ends.
pub(crate) fn run_reader(arguments: &[&str]) -> Result<()> {
    let &[transport_name, channel_name, bytes, waiting_readers] = arguments else {
        bail!("not for people");
    };
    let transport = if transport_name == IRONBIRD.name { IRONBIRD } else { ICEORYX };
    let case = Case { bytes: bytes.parse()?, waiting_readers: waiting_readers.parse()? };
    // A lone reader has the second processor to itself, and eight share both with the writer.
    pin_to_cpus(if case.reader_count() == 1 { 1..=1 } else { 0..=1 })?;
    // Filling the vector first touches its pages, so that no page fault is measured.
    let mut latencies_ns = vec![1; case.sample_count() + WARM_UP_SAMPLES];
    latencies_ns.clear();

    (transport.read)(channel_name, case, &mut |payload| {
        let Some(latency_ns) = read_latency_ns(payload) else { return false };
        latencies_ns.push(latency_ns);
        true
    })?;
    let measured_ns = latencies_ns.get(WARM_UP_SAMPLES..).unwrap_or_default();
    println!("{}", serde_json::to_string(measured_ns)?);
    Ok(())
}

/// Reads every word of a payload, and returns its latency. Returns `None` at the end of the round.
fn read_latency_ns(payload: &[f64]) -> Option<u64> {
    let began_ns = payload[0].to_bits();
    let differing_bits = payload.iter().fold(0, |bits, word| bits | (word.to_bits() ^ began_ns));
    assert_eq!(differing_bits, 0, "torn payload");
    if began_ns == END_OF_ROUND {
        return None;
    }
    Some(monotonic_ns() - began_ns)
}
