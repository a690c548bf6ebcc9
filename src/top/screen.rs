//! Lays out one look.

use std::collections::BTreeSet;

use ironbird_bus::{Health, Histogram, Peer};
use ironbird_world::stage::Stage;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Paragraph, Row, Table, Widget};

use super::Look;
use crate::report::{COLUMNS, describe_causes, describe_held, spoken};

const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// A histogram has a column for each doubling from 64 ns.
const SCALE: &str = "    1 µs      1 ms      1 s";
/// The width from which there is room for every column.
const WIDE: u16 = 112;
const MOST_PARTS: usize = 4;
const MOST_MISSES: usize = 4;

/// The height of each bar goes with the logarithm of its count, so that one sample shows.
fn bars(histogram: &Histogram) -> String {
    let counts: Vec<_> = histogram.buckets().map(|own| own.1).collect();
    let counts: Vec<_> = counts
        .chunks(8)
        .take(SCALE.chars().count())
        .map(|octave| octave.iter().sum::<u64>() as f64)
        .collect();
    let tallest = counts.iter().copied().fold(2.0, f64::max).ln();
    counts
        .iter()
        .map(
            |&count| {
                if count == 0.0 { BARS[0] } else { BARS[1 + (7.0 * count.ln() / tallest) as usize] }
            },
        )
        .collect()
}

fn styled(held: Option<bool>) -> Style {
    if held == Some(false) { Style::new().red().bold() } else { Style::new() }
}

fn plain(text: &str) -> String {
    text.replace(char::is_control, "?")
}

/// Each column is as wide as its widest cell. Those `numbers` are set to the right.
fn table(
    header: Vec<String>,
    rows: Vec<(Vec<String>, Option<bool>)>,
    numbers: std::ops::Range<usize>,
) -> (Table<'static>, usize) {
    let all = || [&header].into_iter().chain(rows.iter().map(|own| &own.0));
    let width = |column: usize| {
        all().map(|cells| Line::from(&*cells[column]).width()).max().unwrap_or(0) as u16
    };
    let last = header.len() - 1;
    let widths: Vec<_> = (0..last)
        .map(|column| Constraint::Length(width(column)))
        .chain([Constraint::Fill(1)])
        .collect();
    let row = |cells: Vec<String>| {
        let cell = |(column, text): (usize, String)| {
            if numbers.contains(&column) {
                Text::from(plain(&text)).right_aligned()
            } else {
                plain(&text).into()
            }
        };
        Row::new(cells.into_iter().enumerate().map(cell))
    };
    let height = rows.len() + 1;
    (
        Table::new(rows.into_iter().map(|(cells, held)| row(cells).style(styled(held))), widths)
            .header(row(header).reversed()),
        height,
    )
}

fn heading(look: &Look) -> Vec<Line<'static>> {
    let bulletin = &look.bulletin;
    let measured = look.measured_hz.map_or("-".into(), |rate_hz| format!("{rate_hz:.0}"));
    let (state, held) = match (look.health, bulletin.passed) {
        (Health::Gone, _) => ("the backend has ended", Some(false)),
        (Health::Stale, _) => ("NO FRAMES", Some(false)),
        (_, Some(true)) => ("the budget holds", None),
        (_, Some(false)) => ("the budget is MISSED", Some(false)),
        (_, None) => ("no budget", None),
    };
    let first = format!(
        "{state}: {measured} of {} Hz, spin {:.0} µs, bus `{}`",
        look.rate_hz, bulletin.spin_us, look.bus
    );
    let lines = [Line::styled(first, styled(held).bold())].into_iter();
    lines
        .chain(bulletin.hang.iter().map(|hang| Line::styled(plain(hang), styled(Some(false)))))
        .collect()
}

fn times(look: &Look, is_wide: bool) -> (Table<'static>, usize) {
    let mut parts: Vec<_> = look.bulletin.parts.iter().collect();
    parts.sort_by(|one, other| {
        (other.held == Some(false))
            .cmp(&(one.held == Some(false)))
            .then(other.percentiles_us[1].total_cmp(&one.percentiles_us[1]))
    });
    let row = |row: &crate::bulletin::Row| {
        let histogram =
            look.histograms.iter().find(|own| own.0.name() == row.name).map(|own| bars(&own.1));
        let budget = if is_wide {
            format!("{} {}", row.limit, describe_held(row.held))
        } else {
            describe_held(row.held).into()
        };
        let figures = [row.name.clone(), row.count.to_string()]
            .into_iter()
            .chain(row.percentiles_us.map(spoken));
        (figures.chain([budget, histogram.unwrap_or_default()]).collect::<Vec<_>>(), row.held)
    };
    let header = ["stage", "count"]
        .into_iter()
        .chain(COLUMNS.map(|own| own.0))
        .chain(["budget", SCALE])
        .map(String::from)
        .collect();
    // In a narrow terminal the count and p99.9 give way to the histogram.
    let fit = |cells: Vec<String>| {
        (0..)
            .zip(cells)
            .filter(|own| is_wide || ![1, 4].contains(&own.0))
            .map(|own| own.1)
            .collect()
    };
    let rows = look
        .bulletin
        .stages
        .iter()
        .chain(parts.into_iter().take(MOST_PARTS))
        .map(row)
        .map(|(cells, held)| (fit(cells), held));
    table(fit(header), rows.collect(), if is_wide { 1..6 } else { 1..4 })
}

fn misses(look: &Look) -> Vec<Line<'static>> {
    let own = &look.bulletin;
    let first = format!(
        "missed {} in {} frames: {} skipped, at most {} in a row",
        own.missed, own.frames, own.skipped, own.most_consecutive
    );
    let causes: Vec<_> = describe_causes(&own.by_cause, &own.by_part)
        .map(|(why, count)| format!("{why}: {count}"))
        .collect();
    let latest = own.latest.iter().take(MOST_MISSES).map(|miss| {
        plain(&format!(
            "  at {:.1} s, frame {}: {} missed, by up to {}: {}",
            miss.time_s,
            miss.frame,
            miss.deadlines,
            spoken(miss.late_us),
            miss.why()
        ))
        .into()
    });
    let causes = (!causes.is_empty()).then(|| plain(&causes.join("; ")).into());
    [Line::from(first).reversed()].into_iter().chain(causes).chain(latest).collect()
}

fn clients(look: &Look, first: usize) -> (Table<'static>, usize) {
    let outputs = &look.bulletin.outputs;
    let time = |time_us: Option<f64>| time_us.map_or("-".into(), spoken);
    let row = |name: &str, peer: Option<&Peer>| {
        let own = || outputs.iter().filter(|own| own.name == name);
        let is_output = |row: &&crate::bulletin::Row| {
            Stage::ALL
                .iter()
                .any(|stage| stage.is_output() && row.stage.as_deref() == Some(stage.name()))
        };
        let counts = look.bulletin.counts.iter().filter_map(|(what, count)| {
            Some(format!("{} {count}", what.strip_prefix(name)?.strip_prefix('.')?))
        });
        let others = own().filter(|row| !is_output(row)).map(|row| {
            format!(
                "{} p99 {}",
                row.stage.as_deref().unwrap_or_default(),
                spoken(row.percentiles_us[1])
            )
        });
        let cells = vec![
            name.into(),
            time(
                look.age_us(peer.and_then(|own| own.read_age)).or(own().find_map(|row| row.age_us)),
            ),
            time(look.age_us(peer.and_then(|own| own.sent_age))),
            peer.map_or("-".into(), |own| own.messages.to_string()),
            peer.map_or("-".into(), |own| own.drops.to_string()),
            time(own().find(is_output).map(|row| row.percentiles_us[1])),
            others.chain(counts).collect::<Vec<_>>().join(", "),
        ];
        (cells, own().filter_map(|row| row.held).min())
    };
    // Those on other hosts, and those that have left.
    let absent: BTreeSet<_> = outputs
        .iter()
        .map(|own| &*own.name)
        .filter(|name| !look.peers.iter().any(|own| own.name.as_str() == *name))
        .collect();
    let rows = look
        .peers
        .iter()
        .map(|own| row(own.name.as_str(), Some(own)))
        .chain(absent.into_iter().map(|name| row(name, None)));
    let header =
        ["client", "age", "last sent", "sent", "drops", "input p99", ""].map(String::from).into();
    table(header, rows.skip(first).collect(), 1..6)
}

/// Gives how many lines it would need.
pub(super) fn draw(look: &Look, first_client: usize, area: Rect, buffer: &mut Buffer) -> u16 {
    let (heading, times, misses, clients) =
        (heading(look), times(look, area.width >= WIDE), misses(look), clients(look, first_client));
    let heights = [heading.len(), times.1, misses.len(), clients.1].map(|lines| lines as u16);
    let [first, second, third, _] = heights.map(Constraint::Length);
    let areas: [Rect; 4] =
        Layout::vertical([first, second, third, Constraint::Fill(1)]).spacing(1).areas(area);
    Paragraph::new(heading).render(areas[0], buffer);
    times.0.render(areas[1], buffer);
    Paragraph::new(misses).render(areas[2], buffer);
    if heights[3] > areas[3].height {
        let [shown, note] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(areas[3]);
        clients.0.render(shown, buffer);
        let more = heights[3] - shown.height.max(1);
        Line::from(format!("… {more} more; the arrows scroll")).italic().render(note, buffer);
    } else {
        clients.0.render(areas[3], buffer);
    }
    heights.iter().sum::<u16>() + 3
}

/// For a file or a pipe.
pub(super) fn to_text(look: &Look) -> String {
    let area = Rect::new(0, 0, 160, 250);
    let mut buffer = Buffer::empty(area);
    let height = draw(look, 0, area, &mut buffer);
    let line = |row: &[ratatui::buffer::Cell]| {
        row.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned()
    };
    buffer
        .content
        .chunks(area.width.into())
        .take(height.into())
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}
