//! The station's pane of telemetry: a table of the entities, two plots of the selected one, and the
//! latency histograms.

mod entity_table;
mod histograms;
mod plot;

use egui::{Color32, Ui, UiBuilder};
pub(super) use histograms::StageLatency;
use ironbird_world::entity::EntityId;
use plot::PropertyPlot;

use crate::scene::Scene;

const DATA_COLOUR: Color32 = Color32::from_rgb(100, 175, 255);

pub(super) struct Telemetry {
    left_plot: PropertyPlot,
    right_plot: PropertyPlot,
}

impl Default for Telemetry {
    fn default() -> Self {
        Self {
            left_plot: PropertyPlot::new("left", "altitude_m"),
            right_plot: PropertyPlot::new("right", "airspeed_mps"),
        }
    }
}

impl Telemetry {
    /// A click on a row of the table changes `selected`.
    pub(super) fn show(
        &mut self,
        ui: &mut Ui,
        scene: &Scene<'_>,
        latencies: &[StageLatency],
        selected: &mut EntityId,
    ) {
        // The pane keeps the size that the operator gave it, whatever is in it.
        let (_, pane) = ui.allocate_space(ui.available_size());
        let mut pane_ui = ui.new_child(UiBuilder::new().max_rect(pane));
        pane_ui.shrink_clip_rect(pane.expand(2.0));
        pane_ui.scope(|ui| entity_table::show(ui, scene, selected));
        pane_ui.separator();

        let below_table = pane.with_min_y(pane_ui.cursor().top());
        pane_ui.new_child(UiBuilder::new().max_rect(below_table)).columns_const(
            |[left, middle, right]| {
                self.left_plot.show(left, scene, DATA_COLOUR);
                self.right_plot.show(middle, scene, DATA_COLOUR);
                histograms::show(right, latencies, DATA_COLOUR);
            },
        );
    }
}
