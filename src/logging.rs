//! Writes everything that is not a result to standard error, one line for each event.
//!
//! A thread of its own does the writing. Whoever logs a line waits for that thread only briefly, so a
//! full pipe holds up neither a device nor the end of a run.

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

use crate::terminal::escape_controls;

const LINE_TIMEOUT: Duration = Duration::from_millis(200);
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_PENDING_BYTES: usize = 1 << 20;
const STACK_BYTES: usize = 64 << 10;

/// These libraries log things that Ironbird handles, such as a stick with no gamepad mapping.
const SILENCED_LIBRARIES: [&str; 3] = ["gilrs", "winit", "zenoh"];

struct Queue {
    pending: Vec<u8>,
    is_writing: bool,
    /// Standard error has not taken a line in time, so nobody waits for it until it has caught up.
    is_stalled: bool,
    dropped_lines: u64,
    has_writer_thread: bool,
}

static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    pending: Vec::new(),
    is_writing: false,
    is_stalled: false,
    dropped_lines: 0,
    has_writer_thread: false,
});
static QUEUE_CHANGED: Condvar = Condvar::new();

/// Starts the writer's thread, and sends `tracing`'s events to it.
pub(crate) fn start() {
    let builder = std::thread::Builder::new().name("log".into()).stack_size(STACK_BYTES);
    lock_queue().has_writer_thread = builder.spawn(run_writer).is_ok();

    let layer = tracing_subscriber::fmt::layer()
        .log_internal_errors(false)
        .event_format(PlainFormat)
        .with_writer(|| QueueWriter);
    let silenced = SILENCED_LIBRARIES.map(|library| (library, LevelFilter::OFF));
    let filter = Targets::new().with_default(Level::INFO).with_targets(silenced);
    // A program that embeds the command may have installed a subscriber of its own.
    let _ = tracing_subscriber::registry().with(layer).with(filter).try_init();
}

/// Gives the last lines a moment to be written before the process exits.
pub(crate) fn finish() {
    wait_until_written(lock_queue(), EXIT_TIMEOUT);
}

fn lock_queue() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wait_until_written(queue: MutexGuard<'static, Queue>, timeout: Duration) {
    let is_busy = |queue: &mut Queue| queue.is_writing || !queue.pending.is_empty();
    let waited = QUEUE_CHANGED.wait_timeout_while(queue, timeout, is_busy);
    let (mut queue, wait) = waited.unwrap_or_else(PoisonError::into_inner);
    queue.is_stalled = wait.timed_out();
}

fn run_writer() {
    loop {
        let lines = take_pending_lines();
        // There is nowhere to report a failure.
        let _ = crate::progress::without_bar(|| io::stderr().write_all(&lines));

        let mut queue = lock_queue();
        queue.is_writing = false;
        if queue.pending.is_empty() {
            queue.is_stalled = false;
        }
        QUEUE_CHANGED.notify_all();
    }
}

/// Waits until there is something to write, and takes it.
fn take_pending_lines() -> Vec<u8> {
    let waited = QUEUE_CHANGED.wait_while(lock_queue(), |queue| queue.pending.is_empty());
    let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
    let mut lines = std::mem::take(&mut queue.pending);
    let dropped = std::mem::take(&mut queue.dropped_lines);
    if dropped > 0 {
        let warning =
            format!("warning: {dropped} lines were dropped, as nobody was reading them\n");
        lines.extend(warning.bytes());
    }
    queue.is_writing = true;
    lines
}

/// Adds lines to the queue. `tracing` gives it one whole line in each call.
struct QueueWriter;

impl Write for QueueWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = escape_controls(&String::from_utf8_lossy(bytes)).into_owned();
        let mut queue = lock_queue();
        if !queue.has_writer_thread {
            io::stderr().write_all(line.as_bytes())?;
        } else if queue.pending.len() > MAX_PENDING_BYTES {
            queue.dropped_lines += 1;
        } else {
            queue.pending.extend(line.bytes());
            QUEUE_CHANGED.notify_all();
            if !queue.is_stalled {
                wait_until_written(queue, LINE_TIMEOUT);
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Formats an event as its message alone, after `error: ` or `warning: ` if it is one of those.
struct PlainFormat;

impl<S, N> FormatEvent<S, N> for PlainFormat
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
