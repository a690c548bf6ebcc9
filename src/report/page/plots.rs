//! Draws the page's plots as SVG.

use std::collections::VecDeque;

use ironbird_engine::{Cause, JudgedSeries, Miss};
use maud::{Markup, html};

use crate::timing_text::format_time;

const WIDTH: f64 = 960.0;
const HEIGHT: f64 = 280.0;

/// The left and bottom margins hold the labels of the axes.
const LEFT_MARGIN: f64 = 64.0;
const BOTTOM_MARGIN: f64 = 24.0;
const RIGHT_MARGIN: f64 = 28.0;
const TOP_MARGIN: f64 = 10.0;

/// A plot of chains has the outputs' names in a wider left margin, and one row for each.
const CHAIN_LEFT_MARGIN: f64 = 230.0;
const CHAIN_ROW_HEIGHT: f64 = 26.0;

const MAX_TICKS: u8 = 8;
const CURVE_SEGMENTS: u8 = 120;

const COLOURS: [&str; 10] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#444444",
    "#a6a600", "#8c564b",
];

/// Each cause of a miss has the colour at its own index.
const CAUSES: [Cause; 6] = [
    Cause::WokeLate,
    Cause::RanLong,
    Cause::Preempted,
    Cause::PageFault,
    Cause::SwarmsLate,
    Cause::TerrainLate,
];

/// The delay from an input to one output.
pub(super) struct Chain {
    pub(super) name: String,
    /// The mean time of each link.
    pub(super) links_ms: Vec<f64>,
    pub(super) longest_ms: f64,
}

impl Chain {
    pub(super) fn mean_ms(&self) -> f64 {
        self.links_ms.iter().sum()
    }
}

/// A linear horizontal axis from 0, and a logarithmic vertical axis of time that spans whole decades.
struct Axes {
    max_x: f64,
    /// The powers of ten of the times in microseconds at the bottom and at the top.
    bottom_decade: f64,
    top_decade: f64,
}

/// A vertical grid line.
struct Tick {
    x: f64,
    label: String,
}

/// Plots time against percentile, on a scale where each further nine is one step. A ring marks each limit.
pub(super) fn percentiles(all: &[&JudgedSeries<'_>]) -> Markup {
    html! {
        @for group in all.chunks(COLOURS.len()) { (percentile_plot(group)) }
    }
}

fn percentile_plot(all: &[&JudgedSeries<'_>]) -> Markup {
    let mut times_us = Vec::new();
    for judged in all {
        times_us.push(judged.series.percentile_us(0.0));
        times_us.push(judged.series.percentile_us(100.0));
        times_us.extend(judged.limit.map(|limit| limit.limit_us));
    }
    let max_nines = all.iter().map(|judged| nines_to_maximum(judged)).fold(3.0, f64::max).ceil();
    let axes = Axes::new(max_nines, &times_us);

    let marks = html! {
        @for (index, (judged, colour)) in all.iter().zip(COLOURS).enumerate() {
            polyline points=(curve_points(judged, &axes)) fill="none" stroke=(colour) stroke-width="2" {
                title { (judged.title()) }
            }
            @if let Some(limit) = judged.limit {
                // Rings of equal limits grow, so that each can be seen.
                @let equal_limits = all[..index].iter().filter(|other| other.limit == judged.limit);
                @let radius = 5 + 3 * equal_limits.count();
                @let nines = -(1.0 - limit.percentile / 100.0).log10();
                circle cx=(axes.x(nines)) cy=(axes.y(limit.limit_us)) r=(radius)
                    fill="none" stroke=(colour) stroke-width="2" {
                    title { "the limit of " (judged.title()) }
                }
            }
        }
    };
    let ticks = (0..=max_nines as u8).map(|nines| {
        let decimals = usize::from(nines.saturating_sub(2));
        let label = format!("{:.decimals$} %", percentile_of_nines(nines.into()));
        Tick { x: nines.into(), label }
    });
    let titles: Vec<_> = all.iter().map(|judged| judged.title()).collect();
    html! {
        (axes.draw("Time by percentile", ticks, &marks))
        (legend(titles.iter().map(String::as_str)))
    }
}

/// Returns the number of nines by which the percentiles of a series have reached its maximum.
fn nines_to_maximum(judged: &JudgedSeries<'_>) -> f64 {
    (judged.series.count() as f64).log10() + 0.05
}

/// Two nines are the 99th percentile, and three are the 99.9th.
fn percentile_of_nines(nines: f64) -> f64 {
    100.0 - 100.0 / 10_f64.powf(nines)
}

fn curve_points(judged: &JudgedSeries<'_>, axes: &Axes) -> String {
    let mut points = String::new();
    for step in 0..=CURVE_SEGMENTS {
        let nines = nines_to_maximum(judged) * f64::from(step) / f64::from(CURVE_SEGMENTS);
        let time_us = judged.series.percentile_us(percentile_of_nines(nines));
        points += &format!("{},{} ", axes.x(nines), axes.y(time_us));
    }
    points
}

/// Plots how late each miss was against when it happened.
pub(super) fn timeline(misses: &VecDeque<Miss>, duration_s: f64) -> Markup {
    let times_us: Vec<_> = misses.iter().map(|miss| miss.late_us).collect();
    let axes = Axes::new(duration_s.max(0.001), &times_us);
    let marks = html! {
        @for miss in misses {
            @let index = CAUSES.iter().position(|&cause| cause == miss.cause);
            @let colour = COLOURS[index.unwrap_or(CAUSES.len())];
            circle cx=(axes.x(miss.time_s)) cy=(axes.y(miss.late_us)) r="4" fill=(colour) opacity="0.8" {
                title { "frame " (miss.frame) ", " (miss.deadlines) " missed: " (miss.describe_cause()) }
            }
        }
    };
    let ticks = round_numbers(axes.max_x).map(|x| Tick { x, label: format!("{x} s") });
    html! {
        (axes.draw("Missed deadlines in time", ticks, &marks))
        (legend(CAUSES.map(Cause::label)))
    }
}

/// Plots a bar for each chain, divided into its links, with a whisker to its longest delay.
pub(super) fn chains(all: &[Chain], link_titles: &[&str], limit_ms: Option<f64>) -> Markup {
    let longest_ms = all.iter().map(|chain| chain.longest_ms).chain(limit_ms).fold(0.001, f64::max);
    let max_ms = 1.05 * longest_ms;
    let x = |time_ms: f64| {
        round_coordinate(
            CHAIN_LEFT_MARGIN + (WIDTH - CHAIN_LEFT_MARGIN - RIGHT_MARGIN) * time_ms / max_ms,
        )
    };
    let bottom = CHAIN_ROW_HEIGHT * all.len() as f64;
    html! {
        svg viewBox={ "0 0 " (WIDTH) " " (bottom + BOTTOM_MARGIN) } role="img"
            aria-label="The delay to each output, link by link" {
            @for time_ms in round_numbers(max_ms) {
                line.grid x1=(x(time_ms)) x2=(x(time_ms)) y1="0" y2=(bottom) {}
                text x=(x(time_ms)) y=(bottom + 16.0) text-anchor="middle" { (time_ms) " ms" }
            }
            @for (row, chain) in all.iter().enumerate() {
                (chain_bar(chain, link_titles, CHAIN_ROW_HEIGHT * row as f64 + 4.0, x))
            }
            @if let Some(limit_ms) = limit_ms {
                line x1=(x(limit_ms)) x2=(x(limit_ms)) y1="0" y2=(bottom)
                    stroke="#b3261e" stroke-width="2" stroke-dasharray="5 3" {
                    title { "the limit" }
                }
            }
        }
        (legend(link_titles.iter().copied()))
    }
}

/// `x` gives the horizontal coordinate of a time in milliseconds.
fn chain_bar(chain: &Chain, link_titles: &[&str], top: f64, x: impl Fn(f64) -> f64) -> Markup {
    let whisker_x = x(chain.longest_ms);
    html! {
        text x=(CHAIN_LEFT_MARGIN - 8.0) y=(top + 13.0) text-anchor="end" { (chain.name) }
        @for (link, &time_ms) in chain.links_ms.iter().enumerate() {
            @let start_ms: f64 = chain.links_ms[..link].iter().sum();
            @let width = round_coordinate(x(time_ms.max(0.0)) - CHAIN_LEFT_MARGIN);
            rect x=(x(start_ms)) y=(top) width=(width) height="18" fill=(COLOURS[link]) {
                title { (link_titles[link]) ": " (format_time(time_ms * 1e3)) }
            }
        }
        line x1=(x(chain.mean_ms())) x2=(whisker_x) y1=(top + 9.0) y2=(top + 9.0) stroke="#444" {}
        line x1=(whisker_x) x2=(whisker_x) y1=(top + 3.0) y2=(top + 15.0) stroke="#444" {}
    }
}

impl Axes {
    /// Makes the vertical axis just tall enough for `times_us`.
    fn new(max_x: f64, times_us: &[f64]) -> Self {
        let min_us = times_us.iter().copied().fold(f64::MAX, f64::min);
        let max_us = times_us.iter().copied().fold(0.1, f64::max);
        let bottom_decade = min_us.clamp(0.01, max_us).log10().floor();
        let top_decade = max_us.log10().ceil().max(bottom_decade + 1.0);
        Self { max_x, bottom_decade, top_decade }
    }

    fn x(&self, value: f64) -> f64 {
        let share = (value / self.max_x).min(1.0);
        round_coordinate(LEFT_MARGIN + (WIDTH - LEFT_MARGIN - RIGHT_MARGIN) * share)
    }

    fn y(&self, time_us: f64) -> f64 {
        let share = (time_us.log10() - self.bottom_decade) / (self.top_decade - self.bottom_decade);
        let bottom = HEIGHT - BOTTOM_MARGIN;
        round_coordinate(bottom - (bottom - TOP_MARGIN) * share.clamp(0.0, 1.0))
    }

    /// Draws the grid and its labels, with `marks` over them. `title` is for screen readers.
    fn draw(&self, title: &str, ticks: impl Iterator<Item = Tick>, marks: &Markup) -> Markup {
        html! {
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(title) {
                @for decade in self.bottom_decade as i32..=self.top_decade as i32 {
                    @let time_us = 10_f64.powi(decade);
                    @let y = self.y(time_us);
                    line.grid x1=(LEFT_MARGIN) x2=(WIDTH - RIGHT_MARGIN) y1=(y) y2=(y) {}
                    text x=(LEFT_MARGIN - 6.0) y=(y + 4.0) text-anchor="end" { (format_time(time_us)) }
                }
                @for tick in ticks {
                    @let x = self.x(tick.x);
                    line.grid x1=(x) x2=(x) y1=(TOP_MARGIN) y2=(HEIGHT - BOTTOM_MARGIN) {}
                    text x=(x) y=(HEIGHT - 6.0) text-anchor="middle" { (tick.label) }
                }
                (marks)
            }
        }
    }
}

fn legend<'a>(names: impl IntoIterator<Item = &'a str>) -> Markup {
    html! {
        p.legend {
            @for (name, colour) in names.into_iter().zip(COLOURS) {
                span { i style={ "background:" (colour) } {} (name) }
            }
        }
    }
}

/// Returns evenly spaced round numbers from 0 to `max`, in at most [`MAX_TICKS`] steps.
fn round_numbers(max: f64) -> impl Iterator<Item = f64> {
    let step_count = f64::from(MAX_TICKS);
    let decade = 10_f64.powf((max / step_count).log10().floor());
    let factor = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * decade * step_count >= max);
    let step = factor.unwrap_or(10.0) * decade;
    // Rounding removes the noise of binary fractions, which the labels would otherwise show.
    let numbers = (0..=MAX_TICKS).map(move |tick| (f64::from(tick) * step * 1e6).round() / 1e6);
    numbers.filter(move |&number| number <= max)
}

/// A tenth of a pixel is fine enough, and keeps the page small.
fn round_coordinate(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0
}
