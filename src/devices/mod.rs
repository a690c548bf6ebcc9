//! The command `ironbird devices`, which lists the joysticks and serial boards with their values.

mod boards;
mod listing;
mod sticks;
mod text;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub(crate) use boards::{BoardSample, Boards};
use console::Term;
use ironbird_io::serial::LampTest;
use listing::Listing;
pub(crate) use sticks::{StickMovement, Sticks};

use crate::arguments::DevicesArguments;
use crate::failure::Failure;
use crate::plugins::Plugins;
use crate::process::stop_on_signals;
use crate::scenario::Hardware;
use crate::terminal::print;

const REDRAW_PERIOD: Duration = Duration::from_millis(50);

pub(crate) fn devices(arguments: &DevicesArguments, plugins: &Plugins) -> Result<(), Failure> {
    let rig = arguments.rig.as_deref().unwrap_or(Path::new("circuit"));
    let given_board = arguments.board.section().map(|keys| format!("serial.given={keys}"));
    let mut hardware = Hardware::load(rig, given_board.as_slice(), plugins)?;
    if arguments.lamp_test && hardware.boards.is_empty() {
        return Err(Failure::bad_input(
            "--lamp-test needs --port, or a rig with a [serial] section",
        ));
    }
    let stop = stop_on_signals()?;
    let lamp_test = if arguments.lamp_test { LampTest::On } else { LampTest::Off };
    let boards = Boards::open(std::mem::take(&mut hardware.boards), lamp_test);
    print_listings(arguments, &hardware, &boards, &stop)?;
    if arguments.lamp_test && boards.statuses().values().all(|status| status.port.is_none()) {
        return Err(Failure::failed("no board is open, so no lamp was tested"));
    }
    Ok(())
}

/// Prints the listing once the boards are ready. With `--watch`, prints it each time that it changes.
fn print_listings(
    arguments: &DevicesArguments,
    hardware: &Hardware,
    boards: &Boards,
    stop: &AtomicBool,
) -> Result<(), Failure> {
    let mut sticks = Sticks::open()?;
    let terminal = Term::stdout();
    let clears_screen = arguments.watch && !arguments.json && terminal.is_term();
    let mut printed = String::new();
    loop {
        follow_sticks(&mut sticks, Instant::now() + REDRAW_PERIOD);
        let is_last = stop.load(Relaxed) || (!arguments.watch && boards.are_ready());
        if !is_last && !arguments.watch {
            continue;
        }
        let listing = Listing::new(&sticks, hardware, boards.statuses());
        let text = if arguments.json { listing.to_json().to_string() } else { listing.to_string() };
        if text != printed {
            if clears_screen {
                terminal.clear_screen().map_err(Failure::failed)?;
            }
            print(&text)?;
            printed = text;
        }
        if is_last {
            return Ok(());
        }
    }
}

fn follow_sticks(sticks: &mut Sticks, deadline: Instant) {
    loop {
        let timeout = deadline.saturating_duration_since(Instant::now());
        if sticks.next_movement(timeout).is_none() || Instant::now() >= deadline {
            return;
        }
    }
}
