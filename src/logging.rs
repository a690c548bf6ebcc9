//! Everything that is not a result goes to standard error, one line each.

use std::fmt;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

pub(crate) fn start() {
    let lines = tracing_subscriber::fmt::layer().log_internal_errors(false).event_format(Plain);
    // These libraries remark on things that are handled, such as a stick with no gamepad mapping.
    let quiet = ["gilrs", "winit", "zenoh"].map(|library| (library, LevelFilter::OFF));
    let ours = Targets::new().with_default(Level::INFO).with_targets(quiet);
    // A program that embeds the command may have set up its own.
    let _ = tracing_subscriber::registry()
        .with(lines.with_writer(std::io::stderr))
        .with(ours)
        .try_init();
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
