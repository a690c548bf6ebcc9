//! `ironbird devices`.

mod listing;
mod sticks;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use console::Term;
use ironbird_io::joystick::Joysticks;
use ironbird_io::serial::{Panel, Probe, Status};
use listing::Listing;
pub(crate) use sticks::{Move, Sticks};
use tracing::info;

use crate::Plugins;
use crate::arguments::DevicesArguments;
use crate::failure::{Failure, print};
use crate::run::stop_on_signals;
use crate::scenario::Hardware;

const REDRAW: Duration = Duration::from_millis(50);
/// For a board to start and to say something.
const PATIENCE: Duration = Duration::from_secs(5);
/// A board that does not say when it has said all says it within this.
const ONE_ROUND: Duration = Duration::from_millis(1200);

/// A board that is being looked at.
#[derive(Default)]
struct Watched {
    status: Mutex<Status>,
    is_done: AtomicBool,
}

impl Watched {
    fn status(&self) -> Status {
        self.status.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn follow(&self, label: &str, panel: Panel, lamp_test: bool, stop: &AtomicBool) {
        let (mut probe, began, mut heard) = (Probe::from(panel), Instant::now(), None);
        while !stop.load(Relaxed) {
            let tested = probe.status.tested;
            probe.turn(lamp_test);
            let status = &probe.status;
            let is_round = status.tested > status.outputs.len();
            if let Some(name) =
                status.testing.as_ref().filter(|_| status.tested > tested && !is_round)
            {
                info!("serial `{}`: lamp test: `{}`", label.escape_debug(), name.escape_debug());
            }
            let has_spoken = !status.inputs.is_empty()
                && heard.get_or_insert_with(Instant::now).elapsed() > ONE_ROUND;
            let is_read = status.is_settled || has_spoken || began.elapsed() > PATIENCE;
            *self.status.lock().unwrap_or_else(PoisonError::into_inner) = status.clone();
            self.is_done
                .store(is_read && (!lamp_test || is_round || status.outputs.is_empty()), Relaxed);
        }
    }
}

fn show(
    arguments: &DevicesArguments,
    sections: (&Joysticks, &[String]),
    boards: &[(String, Watched)],
    stop: &AtomicBool,
) -> Result<(), Failure> {
    let (mut sticks, terminal, mut shown) = (Sticks::open()?, Term::stdout(), String::new());
    loop {
        let until = Instant::now() + REDRAW;
        while sticks.follow(until.saturating_duration_since(Instant::now())).is_some()
            && Instant::now() < until
        {}
        let stopped = stop.load(Relaxed);
        let is_last =
            stopped || !arguments.watch && boards.iter().all(|board| board.1.is_done.load(Relaxed));
        if is_last || arguments.watch {
            let statuses = boards.iter().map(|(label, board)| (label.as_str(), board.status()));
            let listing = Listing::new(&sticks, sections, statuses.collect());
            let text =
                if arguments.json { listing.to_json().to_string() } else { listing.to_string() };
            if text != shown {
                if arguments.watch && !arguments.json && terminal.is_term() {
                    terminal.clear_screen().map_err(Failure::failed)?;
                }
                print(&text)?;
                shown = text;
            }
        }
        if is_last {
            return Ok(());
        }
    }
}

pub(crate) fn devices(arguments: &DevicesArguments, plugins: &Plugins) -> Result<(), Failure> {
    let DevicesArguments { rig, port, protocol, baud, lamp_test, .. } = arguments;
    let given = port.as_deref().map(toml::Value::from);
    let given = given.map(|port| {
        format!("serial.given={{ port = {port}, protocol = '{protocol}', baud = {baud} }}")
    });
    let Hardware { joysticks, sticks, panels, .. } =
        Hardware::load(rig.as_deref().unwrap_or(Path::new("circuit")), given.as_slice(), plugins)?;
    if *lamp_test && panels.is_empty() {
        return Err(Failure::BadInput(
            "--lamp-test needs --port, or a rig with a [serial] section".into(),
        ));
    }
    let (boards, panels): (Vec<_>, Vec<_>) =
        panels.into_iter().map(|(label, panel)| ((label, Watched::default()), panel)).unzip();
    let stop = stop_on_signals()?;
    thread::scope(|scope| {
        for ((label, board), panel) in boards.iter().zip(panels) {
            scope.spawn(|| board.follow(label, panel, *lamp_test, &stop));
        }
        let shown = show(arguments, (&joysticks, &sticks), &boards, &stop);
        stop.store(true, Relaxed);
        shown
    })?;
    if *lamp_test && boards.iter().all(|(_, board)| board.status().port.is_none()) {
        return Err(Failure::failed("no board is open, so no lamp was tested"));
    }
    Ok(())
}
