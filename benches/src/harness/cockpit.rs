//! Stands in for a cockpit's hardware and its network: two serial boards and a DIS viewer.

use std::io::{Read, Write};
use std::net::UdpSocket;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::dis_traffic::{bind_loopback, free_udp_address};
use super::terminal::Terminal;

/// The boards take turns at this period, which is not in step with the loop.
const TURN_PERIOD: Duration = Duration::from_micros(4937);
const LEVER_AMPLITUDE: f64 = 0.02;
const GAUGES: [&str; 5] = ["airspeed_mps", "altitude_m", "heading_deg", "pitch_deg", "roll_deg"];

pub(crate) struct Cockpit {
    boards: [Terminal; 2],
    /// The run sends its PDUs here. Nothing reads them.
    _viewer: UdpSocket,
}

impl Cockpit {
    /// Makes a cockpit, and writes a scenario for it that includes the built-in `base_scenario`.
    pub(crate) fn new(base_scenario: &str, scenario_path: &Path) -> Result<Self> {
        let rudder_board = Terminal::open()?;
        let trim_board = Terminal::open()?;
        let viewer = bind_loopback()?;
        let listen = free_udp_address()?;
        let send = viewer.local_addr()?;
        let mut scenario = format!(
            "include = ['{base_scenario}']\n\
             entity.ownship.set.autopilot = {{ altitude_hold = true, heading_hold = true }}\n\
             dis = {{ listen = '{listen}', send = '{send}' }}\n"
        );
        scenario += &board_section("one", &rudder_board, "yaw");
        scenario += &board_section("two", &trim_board, "pitch_trim");
        std::fs::write(scenario_path, scenario)?;
        Ok(Self { boards: [rudder_board, trim_board], _viewer: viewer })
    }

    /// Moves a lever on each board 100 times a second, for as long as `work` runs.
    pub(crate) fn move_levers_during<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| self.move_levers_until(&is_done));
            let result = work();
            is_done.store(true, Relaxed);
            result
        })
    }

    fn move_levers_until(&mut self, is_done: &AtomicBool) {
        let mut turn = 0;
        while !is_done.load(Relaxed) {
            let board = &mut self.boards[turn % 2].board_end;
            let position = LEVER_AMPLITUDE * (turn as f64 / 100.0).sin();
            // The gauges' values are discarded. Either call may fail while the port is not open,
            // and a real board would carry on too.
            let _ = board.read(&mut [0; 4096]);
            let _ = writeln!(board, "x={position:.4}");
            thread::sleep(TURN_PERIOD);
            turn += 1;
        }
    }
}

/// Returns the scenario's section for a board that has one lever, for `control`, and some gauges.
fn board_section(name: &str, board: &Terminal, control: &str) -> String {
    let port = &board.port_path;
    let outputs =
        GAUGES.map(|gauge| format!("outputs.{gauge}.from = 'ownship.{gauge}'\n")).concat();
    format!(
        "[serial.{name}]\n\
         port = '{port}'\n\
         inputs.x = {{ to = 'ownship.controls.{control}', range = [-1, 1], agree = false }}\n\
         {outputs}"
    )
}
