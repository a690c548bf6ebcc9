//! The latency histograms. Both axes are logarithmic, so that one late frame in a million shows.

use egui::{Align2, Color32, FontId, Label, Rect, Stroke, Ui, pos2, vec2};
use ironbird_bus::{Client, Histogram};
use ironbird_world::stage::Stage;

const AXIS_MIN_NS: f32 = 50.0;
const AXIS_MAX_NS: f32 = 1e9;
/// The labels of the time axis, which are a decade apart.
const AXIS_LABELS: [&str; 6] = ["1 µs", "10", "100", "1 ms", "10", "100"];
const FIRST_LABEL_NS: f32 = 1e3;

/// The heights that the axis's labels and each histogram's title take.
const AXIS_HEIGHT: f32 = 18.0;
const TITLE_HEIGHT: f32 = 21.0;
const MIN_STRIP_HEIGHT: f32 = 6.0;
const MAX_STRIP_HEIGHT: f32 = 40.0;
const MIN_BAR_HEIGHT: f32 = 2.0;

pub(in crate::station) struct StageLatency {
    stage: Stage,
    histogram: Histogram,
}

impl StageLatency {
    /// Reads the histogram of each stage that has any samples.
    pub(in crate::station) fn read_all(client: &Client) -> Vec<Self> {
        let all = Stage::ALL.iter().map(|&stage| Self { stage, histogram: client.latency(stage) });
        all.filter(|latency| latency.histogram.count() > 0).collect()
    }

    fn title(&self) -> String {
        let percentile =
            |percent| duration_text(self.histogram.percentile_ns(percent).unwrap_or(0));
        format!(
            "{}:  p50 {},  p99 {},  max {}",
            self.stage.name(),
            percentile(50.0),
            percentile(99.0),
            percentile(100.0)
        )
    }
}

struct TimeAxis {
    left: f32,
    width: f32,
}

impl TimeAxis {
    fn x(&self, time_ns: f32) -> f32 {
        let share = (time_ns / AXIS_MIN_NS).ln() / (AXIS_MAX_NS / AXIS_MIN_NS).ln();
        self.left + self.width * share.clamp(0.0, 1.0)
    }
}

pub(super) fn show(ui: &mut Ui, latencies: &[StageLatency], bar_colour: Color32) {
    let height_for_each = (ui.available_height() - AXIS_HEIGHT) / latencies.len().max(1) as f32;
    let strip_height = (height_for_each - TITLE_HEIGHT).clamp(MIN_STRIP_HEIGHT, MAX_STRIP_HEIGHT);
    let axis = TimeAxis { left: ui.cursor().left(), width: ui.available_width() };

    for latency in latencies {
        ui.add(Label::new(latency.title()).truncate());
        let (_, strip) = ui.allocate_space(vec2(axis.width, strip_height));
        ui.painter().hline(
            strip.x_range(),
            strip.bottom(),
            Stroke::new(1.0, Color32::from_gray(70)),
        );

        let full_height_log = (latency.histogram.count() as f32).ln_1p();
        for (range_ns, count) in latency.histogram.buckets() {
            if count == 0 {
                continue;
            }
            let bar_height =
                (strip_height * (count as f32).ln_1p() / full_height_log).max(MIN_BAR_HEIGHT);
            let top_left = pos2(axis.x(range_ns.start as f32), strip.bottom() - bar_height);
            // Half a point more keeps a narrow bar visible.
            let bottom_right = pos2(axis.x(range_ns.end as f32) + 0.5, strip.bottom());
            ui.painter().rect_filled(Rect::from_min_max(top_left, bottom_right), 0.0, bar_colour);
        }
    }

    let mut label_ns = FIRST_LABEL_NS;
    for label in AXIS_LABELS {
        let anchor = pos2(axis.x(label_ns), ui.cursor().top());
        ui.painter().text(
            anchor,
            Align2::CENTER_TOP,
            label,
            FontId::proportional(11.0),
            Color32::GRAY,
        );
        label_ns *= 10.0;
    }
}

fn duration_text(duration_ns: u64) -> String {
    match duration_ns as f64 {
        ns @ ..1e4 => format!("{:.1} µs", ns / 1e3),
        ns @ ..1e6 => format!("{:.0} µs", ns / 1e3),
        ns => format!("{:.1} ms", ns / 1e6),
    }
}
