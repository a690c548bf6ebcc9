//! The command `ironbird top`, which shows a running simulation's rate, latencies, misses and clients.

mod screen;
mod status;
mod table;

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};
use status::StatusReader;

use crate::attach::BACKEND_TIMEOUT;
use crate::failure::Failure;
use crate::process::stop_on_signals;
use crate::terminal::print;

const REFRESH_PERIOD: Duration = Duration::from_millis(500);

pub(crate) fn top(bus: &BusName, once: bool, json: bool) -> Result<(), Failure> {
    // This does not insist on live frames, because a backend that has hung is worth looking at.
    let mut client = Client::attach_within(bus, BACKEND_TIMEOUT)?;
    client.introduce("top");
    let mut reader = StatusReader::new(client);

    if once || json || !io::stdout().is_terminal() {
        // The frame rate is measured between two readings.
        reader.read();
        std::thread::sleep(REFRESH_PERIOD);
        let status = reader.read();
        return if json { print(status.to_json()) } else { print(screen::to_text(&status)) };
    }

    let stop = stop_on_signals()?;
    let shown =
        ratatui::try_init().and_then(|mut terminal| show(&mut reader, &mut terminal, &stop));
    let restored = ratatui::try_restore();
    shown.and(restored).map_err(Failure::failed)
}

/// Redraws the screen until Q, Escape, Ctrl-C or a signal.
fn show(
    reader: &mut StatusReader,
    terminal: &mut DefaultTerminal,
    stop: &AtomicBool,
) -> io::Result<()> {
    let mut scroll = 0_usize;
    while !stop.load(Relaxed) {
        let status = reader.read();
        let next_refresh = Instant::now() + REFRESH_PERIOD;
        while let Some(timeout) = next_refresh.checked_duration_since(Instant::now()) {
            scroll = scroll.min(status.peers.len() + status.block.outputs.len());
            terminal.draw(|frame| {
                screen::draw(&status, scroll, frame.area(), frame.buffer_mut());
            })?;
            let Some(key) = read_key(timeout)? else { continue };
            match key.code {
                KeyCode::Char('q' | 'Q') | KeyCode::Esc => return Ok(()),
                KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                    return Ok(());
                }
                KeyCode::Down => scroll += 1,
                KeyCode::Up => scroll = scroll.saturating_sub(1),
                _ => {}
            }
        }
    }
    Ok(())
}

fn read_key(timeout: Duration) -> io::Result<Option<KeyEvent>> {
    if !event::poll(timeout)? {
        return Ok(None);
    }
    Ok(event::read()?.as_key_press_event())
}
