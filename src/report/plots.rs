//! The page's plots, as SVG.

use ironbird_engine::{Cause, Judged, Miss};
use maud::{Markup, html};

use super::spoken;

const WIDTH: f64 = 960.0;
const HEIGHT: f64 = 280.0;
/// Of the axes' labels.
const LEFT: f64 = 64.0;
const BELOW: f64 = 24.0;
const MARGIN: f64 = 28.0;
const COLOURS: [&str; 10] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#444444",
    "#a6a600", "#8c564b",
];
const CAUSES: [Cause; 6] = [
    Cause::WokeLate,
    Cause::RanLong,
    Cause::Preempted,
    Cause::PageFault,
    Cause::SwarmsLate,
    Cause::TerrainLate,
];

/// Any quantity from 0 across, and a time in whole decades up.
struct Axes {
    widest: f64,
    decades: [f64; 2],
}

fn tenths(figure: f64) -> f64 {
    (figure * 10.0).round() / 10.0
}

fn legend<'a>(names: impl IntoIterator<Item = &'a str>) -> Markup {
    html! { p.legend { @for (name, colour) in names.into_iter().zip(COLOURS) { span { i style={ "background:" (colour) } {} (name) } } } }
}

/// Round numbers from 0 to `most`, eight at most.
fn ticks(most: f64) -> impl Iterator<Item = f64> {
    let decade = 10_f64.powf((most / 8.0).log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|step| step * decade * 8.0 >= most).unwrap_or(10.0)
        * decade;
    (0..=8)
        .map(move |tick| (f64::from(tick) * step * 1e6).round() / 1e6)
        .filter(move |&tick| tick <= most)
}

impl Axes {
    fn new(widest: f64, times_us: impl Iterator<Item = f64>) -> Self {
        let [least, most] = times_us.fold([f64::MAX, 0.1], |[least, most], time_us| {
            [least.min(time_us), most.max(time_us)]
        });
        let bottom = least.clamp(0.01, most).log10().floor();
        Self { widest, decades: [bottom, most.log10().ceil().max(bottom + 1.0)] }
    }

    fn x(&self, across: f64) -> f64 {
        tenths(LEFT + (WIDTH - LEFT - MARGIN) * (across / self.widest).min(1.0))
    }

    fn y(&self, time_us: f64) -> f64 {
        let [bottom, top] = self.decades;
        tenths(
            HEIGHT
                - BELOW
                - (HEIGHT - BELOW - 10.0)
                    * ((time_us.log10() - bottom) / (top - bottom)).clamp(0.0, 1.0),
        )
    }

    fn draw(
        &self,
        label: &str,
        across: impl Iterator<Item = (f64, String)>,
        marks: &Markup,
    ) -> Markup {
        let times_us =
            (self.decades[0] as i32..=self.decades[1] as i32).map(|decade| 10_f64.powi(decade));
        html! {
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(label) {
                @for time_us in times_us {
                    line.grid x1=(LEFT) x2=(WIDTH - MARGIN) y1=(self.y(time_us)) y2=(self.y(time_us)) {}
                    text x=(LEFT - 6.0) y=(self.y(time_us) + 4.0) text-anchor="end" { (spoken(time_us)) }
                }
                @for (at, text) in across {
                    line.grid x1=(self.x(at)) x2=(self.x(at)) y1="10" y2=(HEIGHT - BELOW) {}
                    text x=(self.x(at)) y=(HEIGHT - 6.0) text-anchor="middle" { (text) }
                }
                (marks)
            }
        }
    }
}

/// Time against percentile, where each nine is one step. A ring marks each limit.
pub(super) fn percentiles(all: &[&Judged<'_>]) -> Markup {
    html! { @for some in all.chunks(COLOURS.len()) { (percentiles_of(some)) } }
}

fn percentiles_of(all: &[&Judged<'_>]) -> Markup {
    // By this many nines the maximum has been reached.
    let nines = |judged: &Judged<'_>| (judged.series.count() as f64).log10() + 0.05;
    let ends_us =
        all.iter().flat_map(|own| [own.series.percentile_us(0.0), own.series.percentile_us(100.0)]);
    let limits_us = all.iter().filter_map(|own| Some(own.limit?.limit_us));
    let axes = Axes::new(
        all.iter().map(|own| nines(own)).fold(3.0, f64::max).ceil(),
        ends_us.chain(limits_us),
    );
    let curve = |judged: &Judged<'_>| {
        let point = |step: u8| {
            let across = nines(judged) * f64::from(step) / 120.0;
            format!(
                "{},{} ",
                axes.x(across),
                axes.y(judged.series.percentile_us(100.0 - 100.0 / 10_f64.powf(across)))
            )
        };
        (0..=120).map(point).collect::<String>()
    };
    let marks = html! {
        @for (place, (judged, colour)) in all.iter().zip(COLOURS).enumerate() {
            polyline points=(curve(judged)) fill="none" stroke=(colour) stroke-width="2" { title { (judged.title()) } }
            @if let Some(limit) = judged.limit {
                @let radius = 5 + 3 * all[..place].iter().filter(|own| own.limit == judged.limit).count();
                circle cx=(axes.x(-(1.0 - limit.percentile / 100.0).log10())) cy=(axes.y(limit.limit_us)) r=(radius) fill="none" stroke=(colour) stroke-width="2" {
                    title { "the limit of " (judged.title()) }
                }
            }
        }
    };
    let percent = |nines: i32| {
        format!("{:.*} %", (nines - 2).max(0) as usize, 100.0 - 100.0 / 10_f64.powi(nines))
    };
    let titles: Vec<_> = all.iter().map(|own| own.title()).collect();
    html! {
        (axes.draw("Time by percentile", (0..=axes.widest as i32).map(|nines| (nines.into(), percent(nines))), &marks))
        (legend(titles.iter().map(String::as_str)))
    }
}

/// How late each miss was, against when.
pub(super) fn timeline<'a>(
    misses: impl Iterator<Item = &'a Miss> + Clone,
    length_s: f64,
) -> Markup {
    let axes = Axes::new(length_s.max(0.001), misses.clone().map(|own| own.late_us));
    let colour = |miss: &Miss| {
        COLOURS[CAUSES.iter().position(|&own| own == miss.cause).unwrap_or(CAUSES.len())]
    };
    let marks = html! {
        @for miss in misses {
            circle cx=(axes.x(miss.time_s)) cy=(axes.y(miss.late_us)) r="4" fill=(colour(miss)) opacity="0.8" {
                title { "frame " (miss.frame) ", " (miss.deadlines) " missed: " (miss.why()) }
            }
        }
    };
    html! {
        (axes.draw("Missed deadlines in time", ticks(axes.widest).map(|at| (at, format!("{at} s"))), &marks))
        (legend(CAUSES.map(Cause::label)))
    }
}

/// One output's delay.
pub(super) struct Chain {
    pub(super) name: String,
    /// The mean of each link.
    pub(super) links_ms: Vec<f64>,
    pub(super) longest_ms: f64,
}

/// A bar for each output, in its `links`, with a mark at its longest delay.
pub(super) fn chains(all: &[Chain], links: &[&str], limit_ms: Option<f64>) -> Markup {
    const NAMES: f64 = 230.0;
    const ROW: f64 = 26.0;
    let most_ms = 1.05 * all.iter().map(|own| own.longest_ms).chain(limit_ms).fold(0.001, f64::max);
    let (x, bottom) = (
        |time_ms: f64| tenths(NAMES + (WIDTH - NAMES - MARGIN) * time_ms / most_ms),
        ROW * all.len() as f64,
    );
    html! {
        svg viewBox={ "0 0 " (WIDTH) " " (bottom + BELOW) } role="img" aria-label="The delay to each output, link by link" {
            @for at in ticks(most_ms) {
                line.grid x1=(x(at)) x2=(x(at)) y1="0" y2=(bottom) {}
                text x=(x(at)) y=(bottom + 16.0) text-anchor="middle" { (at) " ms" }
            }
            @for (row, chain) in all.iter().enumerate() {
                @let top = ROW * row as f64 + 4.0;
                text x=(NAMES - 8.0) y=(top + 13.0) text-anchor="end" { (chain.name) }
                @for (place, ((&time_ms, link), colour)) in chain.links_ms.iter().zip(links).zip(COLOURS).enumerate() {
                    rect x=(x(chain.links_ms[..place].iter().sum())) y=(top) width=(tenths(x(time_ms.max(0.0)) - NAMES)) height="18" fill=(colour) {
                        title { (link) ": " (spoken(time_ms * 1e3)) }
                    }
                }
                line x1=(x(chain.links_ms.iter().sum())) x2=(x(chain.longest_ms)) y1=(top + 9.0) y2=(top + 9.0) stroke="#444" {}
                line x1=(x(chain.longest_ms)) x2=(x(chain.longest_ms)) y1=(top + 3.0) y2=(top + 15.0) stroke="#444" {}
            }
            @if let Some(limit_ms) = limit_ms {
                line x1=(x(limit_ms)) x2=(x(limit_ms)) y1="0" y2=(bottom) stroke="#b3261e" stroke-width="2" stroke-dasharray="5 3" { title { "the limit" } }
            }
        }
        (legend(links.iter().copied()))
    }
}
