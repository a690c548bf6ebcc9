//! Measures eight serial boards on pseudo-terminals at 115,200 baud, saturated both ways with
//! encoder clicks and gauges. A ninth terminal is read by a bare thread, which shows the latency of
//! the kernel alone.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use ironbird_bus::{Client, monotonic_ns, sleep_until};

use crate::harness::command::{attach, ironbird};
use crate::harness::process::Process;
use crate::harness::statistics::{median_of, sum_of};
use crate::harness::table::{Targets, print_header};
use crate::harness::terminal::Terminal;
use crate::harness::threads::{OBSERVER_PRIORITY, set_realtime_priority, unless_panicked};

const ROUNDS: usize = 5;
/// The backend has this many boards. One more goes to the bare reader.
const BOARD_COUNT: usize = 8;
const GAUGES_PER_BOARD: usize = 24;
const CLICKING_S: f64 = 10.0;
/// The boards are served without clicks for this long before the clicking, and again after it.
const QUIET_S: f64 = 1.0;
const LINE_BYTES_PER_S: f64 = 11_520.0;
/// A line carries this many bytes during the clicking, and so no more clicks than this.
const LINE_CAPACITY_BYTES: usize = (CLICKING_S * LINE_BYTES_PER_S) as usize;
/// USB hands over a board's bytes about once a millisecond, and not in step with the loop.
const USB_PERIOD_NS: u64 = 1_003_700;
const FRAME_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    print_header("round | clicks | lost | % of the line out | p50 | p99 | p99.9 | bare reader p99");
    let mut rounds = Vec::new();
    for number in 1..=ROUNDS {
        rounds.push(measure_round(number)?);
    }
    println!();
    let p99_us = median_of(&rounds, |round| round.p99_us);
    targets.at_most("µs from a byte to the state at p99, median round", p99_us, 1200.0);
    targets.at_most("clicks lost", sum_of(&rounds, |round| round.lost_clicks as f64), 0.0);
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Protocol {
    Lines,
    MobiFlight,
}

/// Plays a board that has one encoder and many gauges.
struct Board {
    number: usize,
    terminal: Terminal,
    protocol: Protocol,
    /// The time at which each click was written.
    click_times_ns: Vec<u64>,
    /// The start of a MobiFlight command whose end has not yet been received.
    partial_command: Vec<u8>,
    received_bytes: usize,
}

impl Board {
    /// Makes a board. Those with odd numbers speak MobiFlight's protocol.
    fn new(number: usize) -> Result<Self> {
        Ok(Self {
            number,
            terminal: Terminal::open()?,
            protocol: if number % 2 == 1 { Protocol::MobiFlight } else { Protocol::Lines },
            click_times_ns: Vec::with_capacity(LINE_CAPACITY_BYTES),
            partial_command: Vec::new(),
            received_bytes: 0,
        })
    }

    /// Returns the scenario's sections for the board, and for the property that counts its clicks.
    fn scenario_sections(&self) -> String {
        let number = self.number;
        let port = &self.terminal.port_path;
        let protocol = match self.protocol {
            Protocol::Lines => "lines",
            Protocol::MobiFlight => "mobiflight",
        };
        let outputs: String = (0..GAUGES_PER_BOARD)
            .map(|gauge| format!("outputs.g{gauge} = {{ from = 'sim.frame' }}\n"))
            .collect();
        format!(
            "[property.sim.clicks{number}]\n\
             type = 'integer'\n\
             [serial.board{number}]\n\
             port = '{port}'\n\
             protocol = '{protocol}'\n\
             rate_hz = 100\n\
             inputs.hdg = {{ to = 'sim.clicks{number}', step = 1 }}\n\
             {outputs}"
        )
    }

    /// Reads what has been written to the board, and answers as the firmware would.
    fn receive(&mut self) -> Result<()> {
        let mut buffer = [0; 4096];
        let length = self.terminal.board_end.read(&mut buffer).unwrap_or(0);
        self.received_bytes += length;
        if self.protocol != Protocol::MobiFlight {
            return Ok(());
        }
        for &byte in &buffer[..length] {
            self.partial_command.push(byte);
            if byte != b';' {
                continue;
            }
            if let Some(answer) = mobiflight_answer(&self.partial_command) {
                self.terminal.board_end.write_all(answer.as_bytes())?;
            }
            self.partial_command.clear();
        }
        Ok(())
    }

    /// Writes the clicks that a saturated line would have carried after `elapsed_s`.
    fn send_due_clicks(&mut self, elapsed_s: f64) -> Result<()> {
        let click = match self.protocol {
            Protocol::Lines => "hdg=1\n",
            Protocol::MobiFlight => "6,hdg,2;\r\n",
        };
        let due_count = (elapsed_s * LINE_BYTES_PER_S) as usize / click.len();
        let clicks = click.repeat(due_count - self.click_times_ns.len());
        self.click_times_ns.resize(due_count, monotonic_ns());
        Ok(self.terminal.board_end.write_all(clicks.as_bytes())?)
    }
}

/// Returns the firmware's answer to a request for its identity (9) or its configuration (12).
fn mobiflight_answer(command: &[u8]) -> Option<String> {
    match command {
        b"9;" => Some("10,MobiFlight Mega,Bench,SN-1,3.1.1,3.1.1;\r\n".into()),
        b"12;" => {
            let gauges: String =
                (0..GAUGES_PER_BOARD).map(|gauge| format!("5.1.2.3.4.g{gauge}:")).collect();
            Some(format!("10,8.1.2.0.hdg:{gauges};\r\n"))
        }
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Quiet,
    Clicking,
}

/// Serves each board once in every USB period, at evenly spread times, for the length of a phase.
fn serve_boards(boards: &mut [Board], phase: Phase) -> Result<()> {
    let duration_s = if phase == Phase::Clicking { CLICKING_S } else { QUIET_S };
    let board_count = boards.len() as u64;
    let turn_count = (duration_s * 1e9) as u64 * board_count / USB_PERIOD_NS;
    let began_ns = monotonic_ns();
    for turn in 0..turn_count {
        let elapsed_ns = turn * USB_PERIOD_NS / board_count;
        let board = &mut boards[(turn % board_count) as usize];
        sleep_until(began_ns + elapsed_ns);
        board.receive()?;
        if phase == Phase::Clicking {
            board.send_due_clicks(elapsed_ns as f64 / 1e9)?;
        }
    }
    Ok(())
}

/// Plays the boards through a whole round. Returns the bytes that they received while clicking.
fn play_boards(boards: &mut [Board]) -> Result<usize> {
    let received_bytes =
        |boards: &[Board]| boards.iter().map(|board| board.received_bytes).sum::<usize>();
    set_realtime_priority(OBSERVER_PRIORITY)?;
    serve_boards(boards, Phase::Quiet)?;
    let bytes_before = received_bytes(boards);
    serve_boards(boards, Phase::Clicking)?;
    let bytes_while_clicking = received_bytes(boards) - bytes_before;
    serve_boards(boards, Phase::Quiet)?;
    Ok(bytes_while_clicking)
}

/// Returns, for each board, the time at which a client that waits for frames first saw each click.
fn observe_clicks(mut client: Client, is_done: &AtomicBool) -> Result<Vec<Vec<u64>>> {
    set_realtime_priority(OBSERVER_PRIORITY)?;
    let directory = client.directory()?;
    let mut counters = Vec::new();
    let mut seen_times_ns = Vec::new();
    for number in 0..BOARD_COUNT {
        counters.push(directory.find(&format!("sim.clicks{number}")).map_err(anyhow::Error::msg)?);
        seen_times_ns.push(Vec::with_capacity(LINE_CAPACITY_BYTES));
    }
    while !is_done.load(Relaxed) && client.wait(FRAME_TIMEOUT) {
        let frame = client.frame()?;
        let now_ns = monotonic_ns();
        for (counter, times_ns) in counters.iter().zip(&mut seen_times_ns) {
            let click_count = frame.value(counter).unwrap_or(0.0) as usize;
            times_ns.resize(click_count, now_ns);
        }
    }
    Ok(seen_times_ns)
}

/// Returns the time at which each line could be read from a port, until the port is closed.
fn read_lines_bare(mut port: File) -> Vec<u64> {
    // The round's other threads report it if real-time priority is refused.
    let _ = set_realtime_priority(OBSERVER_PRIORITY);
    let mut line_times_ns = Vec::new();
    let mut buffer = [0; 1024];
    while let Ok(length @ 1..) = port.read(&mut buffer) {
        let now_ns = monotonic_ns();
        let line_count = buffer[..length].iter().filter(|&&byte| byte == b'\n').count();
        line_times_ns.resize(line_times_ns.len() + line_count, now_ns);
    }
    line_times_ns
}

/// The times from writing clicks until they were seen.
#[derive(Default)]
struct Latencies {
    latencies_ns: Vec<u64>,
}

impl Latencies {
    fn add(&mut self, written_times_ns: &[u64], seen_times_ns: &[u64]) {
        for (written_ns, seen_ns) in written_times_ns.iter().zip(seen_times_ns) {
            self.latencies_ns.push(seen_ns.saturating_sub(*written_ns));
        }
    }

    /// Returns the latency below which a `share` of them lie, or NaN if there are none.
    fn quantile_us(&mut self, share: f64) -> f64 {
        self.latencies_ns.sort_unstable();
        let index = (share * self.latencies_ns.len() as f64) as usize;
        self.latencies_ns.get(index).map_or(f64::NAN, |&latency_ns| latency_ns as f64 / 1000.0)
    }
}

struct Round {
    p99_us: f64,
    lost_clicks: usize,
}

/// Runs a backend with the boards, and prints a row of the table.
fn measure_round(round_number: usize) -> Result<Round> {
    let mut boards = (0..=BOARD_COUNT).map(Board::new).collect::<Result<Vec<_>>>()?;
    let sections: String = boards[..BOARD_COUNT].iter().map(Board::scenario_sections).collect();
    let scenario = tempfile::Builder::new().suffix(".toml").tempfile()?;
    std::fs::write(&scenario, format!("include = ['circuit']\n{sections}"))?;
    let run_s = CLICKING_S + 3.0 * QUIET_S;
    let mut command = ironbird()?;
    command.args(["run", "--headless", "--duration", &run_s.to_string()]).arg(scenario.path());
    let mut backend = Process::start(&mut command)?;
    let client = attach()?;

    let bare_port = File::open(&boards[BOARD_COUNT].terminal.port_path)?;
    let bare_reader = thread::spawn(|| read_lines_bare(bare_port));
    let is_done = AtomicBool::new(false);
    let (observed, played) = thread::scope(|scope| {
        let observer = scope.spawn(|| observe_clicks(client, &is_done));
        let played = scope.spawn(|| play_boards(&mut boards)).join();
        is_done.store(true, Relaxed);
        (observer.join(), played)
    });
    ensure!(backend.wait()?.success(), "the run failed");
    let seen_times_ns = unless_panicked(observed, "the observer")??;
    let received_bytes = unless_panicked(played, "the boards' thread")??;
    // Dropping the boards closes their terminals, which ends the bare reader.
    let click_times_ns: Vec<_> = boards.into_iter().map(|board| board.click_times_ns).collect();
    let bare_seen_times_ns = unless_panicked(bare_reader.join(), "the bare reader")?;

    let mut latencies = Latencies::default();
    let mut click_count = 0;
    let mut lost_clicks = 0;
    for (written_ns, seen_ns) in click_times_ns.iter().zip(&seen_times_ns) {
        latencies.add(written_ns, seen_ns);
        click_count += written_ns.len();
        lost_clicks += written_ns.len().abs_diff(seen_ns.len());
    }
    let mut bare_latencies = Latencies::default();
    bare_latencies.add(&click_times_ns[BOARD_COUNT], &bare_seen_times_ns);

    let line_percent = 100.0 * received_bytes as f64 / (BOARD_COUNT * LINE_CAPACITY_BYTES) as f64;
    let p50_us = latencies.quantile_us(0.5);
    let p99_us = latencies.quantile_us(0.99);
    let p999_us = latencies.quantile_us(0.999);
    let bare_p99_us = bare_latencies.quantile_us(0.99);
    println!(
        "| {round_number} | {click_count} | {lost_clicks} | {line_percent:.0} | {p50_us:.0} \
         | {p99_us:.0} | {p999_us:.0} | {bare_p99_us:.0} |"
    );
    Ok(Round { p99_us, lost_clicks })
}
