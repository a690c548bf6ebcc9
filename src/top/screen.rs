//! Lays out the screen of `ironbird top`: a heading, the latencies, the misses and the clients.

use std::collections::BTreeSet;

use ironbird_bus::{Health, Histogram, Peer};
use ironbird_world::stage::Stage;
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Widget};

use super::status::Status;
use super::table::{TextRow, TextTable, alert_style};
use crate::status_block::SeriesStatus;
use crate::terminal::mask_controls;
use crate::timing_text::{MissCount, PERCENTILE_COLUMNS, count_misses, describe_held, format_time};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The heading of the histograms, which have a column for each doubling of the time from 64 ns.
const HISTOGRAM_SCALE: &str = "    1 µs      1 ms      1 s";
const BUCKETS_PER_DOUBLING: usize = 8;

/// A terminal of this width has room for every column.
const WIDE_TERMINAL: u16 = 112;

/// In a narrower terminal, the columns of p99.9 and of the count give way to the histogram. The later one
/// is named first, so that removing it does not move the other.
const COLUMNS_ONLY_IF_WIDE: [usize; 2] = [4, 1];

const MAX_PARTS: usize = 4;
const MAX_MISSES: usize = 4;

/// The blank lines between the four sections.
const GAP_LINES: u16 = 3;

/// Draws the screen, with the first `scroll` clients left out. Returns how many lines it would need.
pub(super) fn draw(status: &Status, scroll: usize, area: Rect, buffer: &mut Buffer) -> u16 {
    let heading = heading(status);
    let latencies = latency_table(status, area.width >= WIDE_TERMINAL);
    let misses = miss_lines(status);
    let clients = client_table(status, scroll);
    let heading_height = heading.len() as u16;
    let misses_height = misses.len() as u16;

    let [heading_area, latency_area, miss_area, client_area] = Layout::vertical([
        Constraint::Length(heading_height),
        Constraint::Length(latencies.height()),
        Constraint::Length(misses_height),
        Constraint::Fill(1),
    ])
    .spacing(1)
    .areas(area);
    Paragraph::new(heading).render(heading_area, buffer);
    latencies.to_widget().render(latency_area, buffer);
    Paragraph::new(misses).render(miss_area, buffer);
    draw_clients(&clients, client_area, buffer);

    heading_height + latencies.height() + misses_height + clients.height() + GAP_LINES
}

/// Returns the screen as plain text, for a file or a pipe.
pub(super) fn to_text(status: &Status) -> String {
    let area = Rect::new(0, 0, 160, 250);
    let mut buffer = Buffer::empty(area);
    let height = draw(status, 0, area, &mut buffer);
    let mut lines = Vec::new();
    for cells in buffer.content.chunks(area.width.into()).take(height.into()) {
        let line: String = cells.iter().map(Cell::symbol).collect();
        lines.push(line.trim_end().to_owned());
    }
    lines.join("\n")
}

fn draw_clients(clients: &TextTable, area: Rect, buffer: &mut Buffer) {
    if clients.height() <= area.height {
        clients.to_widget().render(area, buffer);
        return;
    }
    let [table_area, note_area] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(area);
    clients.to_widget().render(table_area, buffer);
    let hidden = clients.height() - table_area.height.max(1);
    Line::from(format!("… {hidden} more; the arrows scroll")).italic().render(note_area, buffer);
}

fn heading(status: &Status) -> Vec<Line<'static>> {
    let block = &status.block;
    let state = match (status.health, block.passed) {
        (Health::Gone, _) => "the backend has ended",
        (Health::Stale, _) => "NO FRAMES",
        (Health::Live, Some(true)) => "the budget holds",
        (Health::Live, Some(false)) => "the budget is MISSED",
        (Health::Live, None) => "no budget",
    };
    let is_alert = status.health != Health::Live || block.passed == Some(false);
    let measured_hz = status.measured_hz.map_or("-".into(), |rate_hz| format!("{rate_hz:.0}"));
    let summary = format!(
        "{state}: {measured_hz} of {} Hz, spin {}, bus `{}`",
        status.rate_hz,
        format_time(block.spin_us),
        status.bus
    );
    let mut lines = vec![Line::styled(summary, alert_style(is_alert).bold())];
    if let Some(hang) = &block.hang {
        lines.push(Line::styled(mask_controls(hang), alert_style(true)));
    }
    lines
}

/// Lists every stage, and the parts of the frame that have missed their limits or that take longest.
fn latency_table(status: &Status, is_wide: bool) -> TextTable {
    let has_missed = |series: &SeriesStatus| series.held == Some(false);
    let mut parts: Vec<_> = status.block.parts.iter().collect();
    parts.sort_by(|one, other| {
        let missed_first = has_missed(other).cmp(&has_missed(one));
        missed_first.then(other.p99_us().total_cmp(&one.p99_us()))
    });
    parts.truncate(MAX_PARTS);

    let mut header = vec!["stage".to_owned(), "count".to_owned()];
    header.extend(PERCENTILE_COLUMNS.map(|column| column.title.into()));
    header.extend(["budget".into(), HISTOGRAM_SCALE.into()]);

    let mut rows = Vec::new();
    for series in status.block.stages.iter().chain(parts) {
        let held = describe_held(series.held);
        let mut cells = vec![series.name.clone(), series.count.to_string()];
        cells.extend(series.percentiles_us.map(format_time));
        cells.push(if is_wide { format!("{} {held}", series.limit) } else { held.into() });
        cells.push(status.histograms.get(series.name.as_str()).map(bars).unwrap_or_default());
        rows.push(TextRow { cells, has_missed_budget: has_missed(series) });
    }

    if !is_wide {
        for column in COLUMNS_ONLY_IF_WIDE {
            header.remove(column);
            for row in &mut rows {
                row.cells.remove(column);
            }
        }
    }
    // All is numbers but the name at the start, and the budget and the histogram at the end.
    let number_columns = 1..header.len() - 2;
    TextTable { header, rows, number_columns }
}

/// The height of each bar goes with the logarithm of its count, so that a single sample shows.
fn bars(histogram: &Histogram) -> String {
    let buckets: Vec<u64> = histogram.buckets().map(|(_, count)| count).collect();
    let doublings = buckets.chunks(BUCKETS_PER_DOUBLING).take(HISTOGRAM_SCALE.chars().count());
    let counts: Vec<_> = doublings.map(|buckets| buckets.iter().sum::<u64>() as f64).collect();
    let max_logarithm = counts.iter().copied().fold(2.0, f64::max).ln();
    let tallest_bar = (BARS.len() - 1) as f64;
    let mut bars = String::new();
    for count in counts {
        if count == 0.0 {
            bars.push(' ');
        } else {
            bars.push(BARS[(tallest_bar * count.ln() / max_logarithm) as usize]);
        }
    }
    bars
}

fn miss_lines(status: &Status) -> Vec<Line<'static>> {
    let block = &status.block;
    let summary = format!(
        "missed {} in {} frames: {} skipped, at most {} in a row",
        block.missed, block.frames, block.skipped, block.max_consecutive
    );
    let mut lines = vec![Line::from(summary).reversed()];

    let causes: Vec<_> = count_misses(&block.by_cause, &block.by_part)
        .into_iter()
        .map(|MissCount { cause, deadlines, .. }| format!("{cause}: {deadlines}"))
        .collect();
    if !causes.is_empty() {
        lines.push(mask_controls(&causes.join("; ")).into());
    }
    for miss in block.latest.iter().take(MAX_MISSES) {
        let text = format!(
            "  at {:.1} s, frame {}: {} missed, by up to {}: {}",
            miss.time_s,
            miss.frame,
            miss.deadlines,
            format_time(miss.late_us),
            miss.describe_cause()
        );
        lines.push(mask_controls(&text).into());
    }
    lines
}

fn client_table(status: &Status, scroll: usize) -> TextTable {
    let mut rows = Vec::new();
    // The clients on other hosts, and those that have left, have samples and no slot on this bus.
    let mut absent: BTreeSet<_> = status.block.outputs.iter().map(|series| &*series.name).collect();
    for peer in &status.peers {
        rows.push(client_row(status, peer.name.as_str(), Some(peer)));
        absent.remove(peer.name.as_str());
    }
    rows.extend(absent.into_iter().map(|name| client_row(status, name, None)));
    rows.drain(..scroll.min(rows.len()));

    let header = ["client", "age", "last sent", "sent", "drops", "input p99", ""];
    TextTable { header: header.map(String::from).into(), rows, number_columns: 1..6 }
}

fn client_row(status: &Status, name: &str, peer: Option<&Peer>) -> TextRow {
    let measured: Vec<_> =
        status.block.outputs.iter().filter(|series| series.name == name).collect();
    let sample_age_us = measured.iter().find_map(|series| series.age_us);
    let read_age_us = status.age_us(peer.and_then(|peer| peer.read_age)).or(sample_age_us);
    let sent_age_us = status.age_us(peer.and_then(|peer| peer.sent_age));
    let input_series = measured.iter().find(|series| is_input_to_output(series));

    let mut notes = Vec::new();
    for series in measured.iter().filter(|series| !is_input_to_output(series)) {
        let stage = series.stage.as_deref().unwrap_or_default();
        notes.push(format!("{stage} p99 {}", format_time(series.p99_us())));
    }
    let count_prefix = format!("{name}.");
    for (count_name, count) in &status.block.counts {
        if let Some(what) = count_name.strip_prefix(&count_prefix) {
            notes.push(format!("{what} {count}"));
        }
    }

    let time_cell = |time_us: Option<f64>| time_us.map_or("-".into(), format_time);
    let cells = vec![
        name.into(),
        time_cell(read_age_us),
        time_cell(sent_age_us),
        peer.map_or("-".into(), |peer| peer.messages.to_string()),
        peer.map_or("-".into(), |peer| peer.drops.to_string()),
        time_cell(input_series.map(|series| series.p99_us())),
        notes.join(", "),
    ];
    TextRow { cells, has_missed_budget: measured.iter().any(|series| series.held == Some(false)) }
}

/// Returns whether a client's series times inputs all the way to that client's output.
fn is_input_to_output(series: &SeriesStatus) -> bool {
    Stage::ALL
        .iter()
        .any(|stage| stage.is_output() && series.stage.as_deref() == Some(stage.name()))
}
