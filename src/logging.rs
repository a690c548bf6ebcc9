//! Everything that is not a result goes to standard error, one line each.
//!
//! A thread of its own writes them. Whoever logs a line waits for it only briefly, so a full pipe
//! holds up nothing: not a device, and not the end of a run.

use std::fmt;
use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::terminal::escaped;

const LINE_TIMEOUT: Duration = Duration::from_millis(200);
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_WAITING_BYTES: usize = 1 << 20;
const STACK_BYTES: usize = 64 << 10;

struct Queue {
    waiting: Vec<u8>,
    is_writing: bool,
    /// Standard error has not taken a line in time, so nobody waits for it until it has caught up.
    is_stalled: bool,
    dropped_lines: u64,
    has_thread: bool,
}

static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    waiting: Vec::new(),
    is_writing: false,
    is_stalled: false,
    dropped_lines: 0,
    has_thread: false,
});
static CHANGED: Condvar = Condvar::new();

fn queue() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn await_written(queue: MutexGuard<'static, Queue>, timeout: Duration) {
    let is_busy = |queue: &mut Queue| queue.is_writing || !queue.waiting.is_empty();
    let (mut queue, waited) =
        CHANGED.wait_timeout_while(queue, timeout, is_busy).unwrap_or_else(PoisonError::into_inner);
    queue.is_stalled = waited.timed_out();
}

fn write_for_ever() {
    loop {
        let mut state = CHANGED
            .wait_while(queue(), |queue| queue.waiting.is_empty())
            .unwrap_or_else(PoisonError::into_inner);
        let mut lines = std::mem::take(&mut state.waiting);
        match std::mem::take(&mut state.dropped_lines) {
            0 => {}
            count => lines.extend(
                format!("warning: {count} lines were dropped, as nobody was reading them\n")
                    .bytes(),
            ),
        }
        state.is_writing = true;
        drop(state);

        // There is nowhere to tell of a failure.
        let _ = io::stderr().write_all(&lines);
        let mut state = queue();
        state.is_writing = false;
        state.is_stalled &= !state.waiting.is_empty();
        CHANGED.notify_all();
    }
}

/// It is given one whole line at a time.
struct Lines;

impl Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = escaped(&String::from_utf8_lossy(bytes)).into_owned();
        let mut queue = queue();
        if !queue.has_thread {
            io::stderr().write_all(line.as_bytes())?;
        } else if queue.waiting.len() > MAX_WAITING_BYTES {
            queue.dropped_lines += 1;
        } else {
            queue.waiting.extend(line.bytes());
            CHANGED.notify_all();
            if !queue.is_stalled {
                await_written(queue, LINE_TIMEOUT);
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives the last lines a moment to be read.
pub(crate) fn finish() {
    await_written(queue(), EXIT_TIMEOUT);
}

pub(crate) fn start() {
    let writer = std::thread::Builder::new().name("log".into()).stack_size(STACK_BYTES);
    queue().has_thread = writer.spawn(write_for_ever).is_ok();
    let lines = tracing_subscriber::fmt::layer().log_internal_errors(false).event_format(Plain);
    // These libraries remark on things that are handled, such as a stick with no gamepad mapping.
    let quiet = ["gilrs", "winit", "zenoh"].map(|library| (library, LevelFilter::OFF));
    let ours = Targets::new().with_default(Level::INFO).with_targets(quiet);
    // A program that embeds the command may have set up its own.
    let _ = tracing_subscriber::registry().with(lines.with_writer(|| Lines)).with(ours).try_init();
}

struct Plain;

impl<S, N> FormatEvent<S, N> for Plain
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        writer.write_str(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        })?;
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}
