//! Eight boards on pseudo-terminals at 115,200 baud, saturated both ways with encoder clicks and
//! gauges. A ninth terminal, read by a bare thread, shows what the kernel alone takes.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ironbird_bus::{Client, monotonic_ns, sleep_until};

use crate::bare::hurry;
use crate::{attach, ironbird, judge, median, terminal};

const ROUNDS: usize = 5;
const PORTS: usize = 8;
const GAUGES: usize = 24;
const SECONDS: f64 = 10.0;
const BYTES_PER_S: f64 = 11_520.0;
/// USB hands over a board's bytes about once a millisecond, and not in step with the loop.
const PACKET_NS: u64 = 1_003_700;
/// Hardware does not wait for a processor, and nor must what stands in for it or watches it.
const PRIORITY: i32 = 50;
const PATIENCE: Duration = Duration::from_secs(10);

/// The board's end of a terminal. Every other one is a MobiFlight board.
struct Board {
    master: File,
    path: String,
    is_mobiflight: bool,
    /// When each click was written.
    clicks_ns: Vec<u64>,
    heard: Vec<u8>,
    bytes_heard: usize,
}

impl Board {
    fn new(number: usize) -> Result<Self> {
        let ((master, path), is_mobiflight) = (terminal::open()?, number % 2 == 1);
        let clicks_ns = Vec::with_capacity((SECONDS * BYTES_PER_S) as usize);
        Ok(Self { master, path, is_mobiflight, clicks_ns, heard: Vec::new(), bytes_heard: 0 })
    }

    fn section(&self, number: usize) -> String {
        let protocol = if self.is_mobiflight { "mobiflight" } else { "lines" };
        let gauge = |gauge| format!("outputs.g{gauge} = {{ from = 'sim.frame' }}\n");
        format!(
            "[property.sim.clicks{number}]\ntype = 'integer'\n[serial.board{number}]\nport = '{}'\n\
             protocol = '{protocol}'\nrate_hz = 100\ninputs.hdg = {{ to = 'sim.clicks{number}', step = 1 }}\n{}",
            self.path,
            (0..GAUGES).map(gauge).collect::<String>()
        )
    }

    /// Takes what has been written to it, and answers as the firmware would.
    fn listen(&mut self) -> Result<()> {
        let mut bytes = [0; 4096];
        let length = self.master.read(&mut bytes).unwrap_or(0);
        self.bytes_heard += length;
        for &byte in bytes[..length].iter().filter(|_| self.is_mobiflight) {
            self.heard.push(byte);
            let answer = match &self.heard[..] {
                b"9;" => "10,MobiFlight Mega,Bench,SN-1,3.1.1,3.1.1;\r\n".into(),
                b"12;" => format!(
                    "10,8.1.2.0.hdg:{};\r\n",
                    (0..GAUGES).map(|n| format!("5.1.2.3.4.g{n}:")).collect::<String>()
                ),
                [.., b';'] => String::new(),
                _ => continue,
            };
            self.heard.clear();
            if !answer.is_empty() {
                self.master.write_all(answer.as_bytes())?;
            }
        }
        Ok(())
    }

    /// Writes the clicks that the line has carried by now.
    fn click(&mut self, elapsed_s: f64) -> Result<()> {
        let click = if self.is_mobiflight { "6,hdg,2;\r\n" } else { "hdg=1\n" };
        let due = (elapsed_s * BYTES_PER_S) as usize / click.len();
        let bytes = click.repeat(due - self.clicks_ns.len());
        self.clicks_ns.resize(due, monotonic_ns());
        Ok(self.master.write_all(bytes.as_bytes())?)
    }
}

/// Works every board in turn, evenly spread: with `clicking`, for `SECONDS`; otherwise for one.
fn drive(boards: &mut [Board], clicking: bool) -> Result<()> {
    let (began_ns, count) = (monotonic_ns(), boards.len() as u64);
    for turn in 0..((if clicking { SECONDS } else { 1.0 }) * 1e9) as u64 * count / PACKET_NS {
        let (since_ns, board) = (turn * PACKET_NS / count, &mut boards[(turn % count) as usize]);
        sleep_until(began_ns + since_ns);
        board.listen()?;
        if clicking {
            board.click(since_ns as f64 / 1e9)?;
        }
    }
    Ok(())
}

/// For each port, when a client that waits for frames first saw each click.
fn watch(mut client: Client, stop: &AtomicBool) -> Result<Vec<Vec<u64>>> {
    hurry(PRIORITY)?;
    let directory = client.directory()?;
    let counts = (0..PORTS)
        .map(|port| directory.find(&format!("sim.clicks{port}")).map_err(anyhow::Error::msg));
    let counts = counts.collect::<Result<Vec<_>>>()?;
    let mut seen: Vec<_> =
        (0..PORTS).map(|_| Vec::with_capacity((SECONDS * BYTES_PER_S) as usize)).collect();
    while !stop.load(Relaxed) && client.wait(PATIENCE) {
        let (frame, now_ns) = (client.frame()?, monotonic_ns());
        for (count, seen_ns) in counts.iter().zip(&mut seen) {
            seen_ns.resize(frame.value(count).unwrap_or(0.0) as usize, now_ns);
        }
    }
    Ok(seen)
}

/// When each line could be read, until the terminal is closed.
fn read_bare(mut terminal: File) -> Vec<u64> {
    let _ = hurry(PRIORITY);
    let (mut seen_ns, mut bytes) = (Vec::new(), [0; 1024]);
    while let Ok(length @ 1..) = terminal.read(&mut bytes) {
        let now_ns = monotonic_ns();
        seen_ns.extend(bytes[..length].iter().filter(|&&byte| byte == b'\n').map(|_| now_ns));
    }
    seen_ns
}

/// p50, p99 and p99.9 of the times from `written` to `seen`.
fn percentiles_us<'a>(pairs: impl Iterator<Item = (&'a Vec<u64>, &'a Vec<u64>)>) -> [f64; 3] {
    let delays = pairs.flat_map(|(written, seen)| {
        written.iter().zip(seen).map(|(from, to)| to.saturating_sub(*from))
    });
    let mut delays_ns: Vec<_> = delays.collect();
    delays_ns.sort_unstable();
    [0.5, 0.99, 0.999].map(|share| {
        delays_ns
            .get((share * delays_ns.len() as f64) as usize)
            .map_or(f64::NAN, |&ns| ns as f64 / 1000.0)
    })
}

/// Prints its row, and gives p99 and the clicks that were lost.
fn round(number: usize) -> Result<(f64, usize)> {
    let mut boards = (0..=PORTS).map(Board::new).collect::<Result<Vec<_>>>()?;
    let sections: String =
        boards[..PORTS].iter().enumerate().map(|(number, board)| board.section(number)).collect();
    let scenario = tempfile::Builder::new().suffix(".toml").tempfile()?;
    std::fs::write(&scenario, format!("include = ['circuit']\n{sections}"))?;
    let mut run = ironbird()?;
    run.args(["run", "--headless", "--duration", &(SECONDS + 3.0).to_string()])
        .arg(scenario.path());
    let mut backend = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let client = attach("")?;
    let (bare, stop) = (File::open(&boards[PORTS].path)?, AtomicBool::new(false));
    let bare = thread::spawn(|| read_bare(bare));
    let (seen, heard) = thread::scope(|scope| {
        let watching = scope.spawn(|| watch(client, &stop));
        let driving = scope.spawn(|| -> Result<usize> {
            let heard =
                |boards: &[Board]| boards.iter().map(|board| board.bytes_heard).sum::<usize>();
            hurry(PRIORITY).and_then(|()| drive(&mut boards, false))?;
            let before = heard(&boards);
            drive(&mut boards, true)?;
            let during = heard(&boards) - before;
            drive(&mut boards, false).map(|()| during)
        });
        let heard = driving.join();
        stop.store(true, Relaxed);
        (watching.join(), heard)
    });
    ensure!(backend.wait()?.success(), "the run failed");
    let (seen, heard) = (seen.ok().context("it panicked")??, heard.ok().context("it panicked")??);
    let written: Vec<_> = boards.into_iter().map(|board| board.clicks_ns).collect();
    let bare = bare.join().ok().context("it panicked")?;
    let [p50, p99, p999] = percentiles_us(written.iter().zip(&seen));
    let [_, bare_p99, _] = percentiles_us([(&written[PORTS], &bare)].into_iter());
    let clicks: usize = written[..PORTS].iter().map(Vec::len).sum();
    let lost =
        written.iter().zip(&seen).map(|(written, seen)| written.len().abs_diff(seen.len())).sum();
    let used = 100.0 * heard as f64 / (PORTS as f64 * SECONDS * BYTES_PER_S);
    println!(
        "| {number} | {clicks} | {lost} | {used:.0} | {p50:.0} | {p99:.0} | {p999:.0} | {bare_p99:.0} |"
    );
    Ok((p99, lost))
}

pub(crate) fn run() -> Result<bool> {
    println!(
        "| round | clicks | lost | % of the line out | p50 | p99 | p99.9 | bare reader p99 |\n|{}",
        " --- |".repeat(8)
    );
    let (p99s, lost): (Vec<_>, Vec<_>) = (1..=ROUNDS).map(round).collect::<Result<_>>()?;
    println!();
    Ok(judge("µs from a byte to the state at p99, median round", median(p99s), 1200.0)
        & judge("clicks lost", lost.iter().sum::<usize>() as f64, 0.0))
}
