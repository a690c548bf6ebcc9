//! The loop with everything on: three channels, two panels, DIS both ways and a recording. A bare
//! timer loop runs at the same time on the same processor, between its frames, and so has the same load.

use std::fs::File;
use std::io::{Read, Write};
use std::net::UdpSocket;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::display::xvfb;
use crate::process::Reporting;
use crate::{attach, bare, figure, ironbird, judge, median, print_header, terminal};

const ROUNDS: usize = 5;
const SECONDS: u64 = 20;

/// What stands in for a cockpit's hardware and its network.
pub(crate) struct Cockpit {
    boards: [File; 2],
    _viewer: UdpSocket,
}

impl Cockpit {
    /// Writes a scenario for it to `path`, on top of the built-in `base`.
    pub(crate) fn new(base: &str, path: &Path) -> Result<Self> {
        let ([first, second], viewer) =
            ([terminal::open()?, terminal::open()?], UdpSocket::bind("127.0.0.1:0")?);
        let panel = |name: &str, port: &str, control: &str| {
            let gauges = ["airspeed_mps", "altitude_m", "heading_deg", "pitch_deg", "roll_deg"]
                .map(|own| format!("outputs.{own}.from = 'ownship.{own}'\n"));
            format!(
                "[serial.{name}]\nport = '{port}'\ninputs.x = {{ to = 'ownship.controls.{control}', range = [-1, 1], agree = false }}\n{}",
                gauges.concat()
            )
        };
        let (listen, send) = (UdpSocket::bind("127.0.0.1:0")?.local_addr()?, viewer.local_addr()?);
        let holds = "entity.ownship.set.autopilot = { altitude_hold = true, heading_hold = true }";
        let panels = panel("one", &first.1, "yaw") + &panel("two", &second.1, "pitch_trim");
        std::fs::write(
            path,
            format!(
                "include = ['{base}']\n{holds}\ndis = {{ listen = '{listen}', send = '{send}' }}\n{panels}"
            ),
        )?;
        Ok(Self { boards: [first.0, second.0], _viewer: viewer })
    }

    /// Moves a lever on each board 100 times a second, while `work` runs.
    pub(crate) fn during<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let stop = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                for turn in (0..).take_while(|_| !stop.load(Relaxed)) {
                    let board = &mut self.boards[turn % 2];
                    let _ = (
                        board.read(&mut [0; 4096]),
                        writeln!(board, "x={:.4}", 0.02 * (turn as f64 / 100.0).sin()),
                    );
                    thread::sleep(Duration::from_micros(4937));
                }
            });
            let result = work();
            stop.store(true, Relaxed);
            result
        })
    }
}

/// Gives work at p99, and the deadlines that the loop and the bare loop missed in the same time.
fn round(screen: &str) -> Result<[f64; 3]> {
    let folder = tempfile::tempdir()?;
    let mut cockpit = Cockpit::new("three-screens", &folder.path().join("s.toml"))?;
    let arguments = ["run", "s.toml", "--record", "r.mcap", "--duration", &SECONDS.to_string()];
    let run =
        Reporting::start(ironbird()?.args(arguments).current_dir(&folder).env("DISPLAY", screen))?;
    let mut client = attach("")?;
    // Until the loop has its pace.
    while client.number("sim.frame")? == 0.0 && client.wait(Duration::from_secs(10)) {}
    drop(client);
    let bare_missed = bare::missed(&cockpit.during(|| bare::latenesses_us(SECONDS, 0, 900))?);
    let report = run.wait()?;
    let own = |pointer| figure(&report, pointer);
    let pictures = ["left", "front", "right"]
        .map(|name| figure(&report, &format!("/outputs/channel.{name}/picture/count")));
    let fewest = pictures
        .into_iter()
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .reduce(f64::min)
        .context("no channel")?;
    let [p50, p99, missed, inputs] = [
        own("/latency_us/work/p50")?,
        own("/latency_us/work/p99")?,
        own("/missed")?,
        own("/latency_us/input_to_state/count")?,
    ];
    println!(
        "| {p50:.1} | {p99:.1} | {missed} | {bare_missed} | {inputs} | {:.0} |",
        fewest / SECONDS as f64
    );
    Ok([p99, missed, bare_missed])
}

pub(crate) fn run() -> Result<bool> {
    let (_server, screen) = xvfb()?;
    print_header("work p50 | p99 | missed | bare loop's | inputs | pictures a second");
    let rounds = (0..ROUNDS).map(|_| round(&screen)).collect::<Result<Vec<_>>>()?;
    let [missed, bare_missed] = [1, 2].map(|column| rounds.iter().map(|own| own[column]).sum());
    Ok(judge(
        "work at p99 in µs, median round",
        median(rounds.iter().map(|own| own[0]).collect()),
        30.0,
    ) & judge("deadlines missed against the bare timer loop's, all rounds", missed, bare_missed))
}
