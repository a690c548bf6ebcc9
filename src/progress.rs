//! Shows how far long work has come: as a bar on a terminal, and otherwise as a line now and then.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle, WeakProgressBar};

const FIRST_LINE_PERIOD: Duration = Duration::from_secs(1);
const BAR_PERIOD: Duration = Duration::from_millis(100);

/// The bar that is on the terminal, if one is.
static SHOWN_BAR: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

/// Calls `write` with the bar off the terminal, so that the lines which it writes stand alone.
pub(crate) fn without_bar<T>(write: impl FnOnce() -> T) -> T {
    let shown = SHOWN_BAR.lock().unwrap_or_else(PoisonError::into_inner).clone();
    match shown.and_then(|bar| bar.upgrade()) {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// Dropping this clears the bar.
pub(crate) struct Progress {
    bar: ProgressBar,
    last_shown: Instant,
    period: Duration,
}

impl Progress {
    /// `activity` is what the user is told, such as "exporting".
    pub(crate) fn new(activity: &'static str, total: u64) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent} %, {eta} left");
        let bar = ProgressBar::new(total.max(1))
            .with_message(activity)
            .with_finish(ProgressFinish::AndClear)
            .with_style(style.expect("the template is valid"));
        let period = if bar.is_hidden() { FIRST_LINE_PERIOD } else { BAR_PERIOD };
        if !bar.is_hidden() {
            *SHOWN_BAR.lock().unwrap_or_else(PoisonError::into_inner) = Some(bar.downgrade());
        }
        Self { bar, last_shown: Instant::now(), period }
    }

    /// Notes that `done` of the total is done. This is cheap enough to call for every item.
    pub(crate) fn update(&mut self, done: u64) {
        if self.last_shown.elapsed() < self.period {
            return;
        }
        self.last_shown = Instant::now();
        self.bar.set_position(done);
        if self.bar.is_hidden() {
            let percent = 100.0 * done as f64 / self.bar.length().unwrap_or(1) as f64;
            tracing::info!("{}: {percent:.0} %", self.bar.message());
            // The lines come ever more rarely, so that they do not fill a log.
            self.period += self.period / 4;
        }
    }
}
