//! The commands `ironbird dis` and `ironbird hla`, which show who is in an exercise.

mod dis;
mod hla;
mod table;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use console::Term;
pub(crate) use dis::dis;
pub(crate) use hla::hla;
use serde::Serialize;

use crate::arguments::ViewArguments;
use crate::failure::Failure;
use crate::process::stop_on_signals;
use crate::terminal::print;

const POLL_PERIOD: Duration = Duration::from_millis(100);
const REDRAW_PERIOD: Duration = Duration::from_secs(1);

/// Where the state of an exercise comes from: a running simulation, or a listener of the command's own.
trait Source {
    type Status: Serialize;

    /// For how long the command listens, unless the user says.
    fn default_duration_s(&self) -> f64;

    fn wait(&mut self, duration: Duration) -> Result<(), Failure>;

    fn status(&mut self) -> Result<Self::Status, Failure>;

    fn to_lines(status: &Self::Status) -> Vec<String>;
}

fn show(source: &mut impl Source, view: &ViewArguments) -> Result<(), Failure> {
    let duration_s = match view.duration {
        Some(duration_s) => duration_s,
        None if view.watch => f64::INFINITY,
        None => source.default_duration_s(),
    };
    let stop = stop_on_signals()?;
    let started = Instant::now();
    let mut last_printed = started;
    while started.elapsed().as_secs_f64() < duration_s && !stop.load(Relaxed) {
        source.wait(POLL_PERIOD)?;
        if view.watch && last_printed.elapsed() >= REDRAW_PERIOD {
            last_printed = Instant::now();
            print_status(source, view)?;
        }
    }
    print_status(source, view)
}

fn print_status<S: Source>(source: &mut S, view: &ViewArguments) -> Result<(), Failure> {
    let status = source.status()?;
    if view.json {
        return print(serde_json::json!(status));
    }
    let terminal = Term::stdout();
    if view.watch && terminal.is_term() {
        terminal.clear_screen().map_err(Failure::failed)?;
    }
    print(S::to_lines(&status).join("\n"))
}
