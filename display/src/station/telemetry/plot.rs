//! A plot of the last minute of one property of the selected entity.

use std::collections::VecDeque;

use egui::{Color32, ComboBox, Ui};
use egui_plot::{AxisHints, Line, Plot, PlotPoint, PlotPoints};
use ironbird_world::entity::EntityId;

use crate::scene::Scene;

const HISTORY_S: f64 = 60.0;
/// The plot shows at least this much above and below the newest value. Otherwise the last digits of
/// a steady value would fill it.
const MIN_HALF_RANGE: f64 = 0.1;

pub(super) struct PropertyPlot {
    /// The name by which egui tells this plot's widgets from those of another.
    id: &'static str,
    /// The name of the property below the entity.
    property: String,
    /// The entity from which the points were taken.
    entity: EntityId,
    /// Each point has the simulation time as x, and the value as y.
    points: VecDeque<PlotPoint>,
}

impl PropertyPlot {
    pub(super) fn new(id: &'static str, property: &str) -> Self {
        Self { id, property: property.into(), entity: EntityId::SIM, points: VecDeque::new() }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, scene: &Scene<'_>, colour: Color32) {
        let selected = scene.camera.entity;
        let previous_property = self.property.clone();
        ComboBox::from_id_salt(("property", self.id))
            .selected_text(&self.property)
            .height(400.0)
            .show_ui(ui, |ui| {
                for property in scene.directory.all_of(selected) {
                    let name = property.info.name.as_str();
                    ui.selectable_value(&mut self.property, name.into(), name);
                }
            });
        if self.entity != selected || self.property != previous_property {
            self.entity = selected;
            self.points.clear();
        }

        // Points from the present or the future go too, so that a reset or a seek leaves none
        // behind.
        let time_s = scene.time_s();
        self.points.retain(|point| (time_s - HISTORY_S..time_s).contains(&point.x));
        if let Some(value) = scene.value(selected, &self.property) {
            self.points.push_back(PlotPoint::new(time_s, value));
        }

        let newest = self.points.back().map_or(0.0, |point| point.y);
        let line =
            Line::new(&*self.property, PlotPoints::Owned(self.points.iter().copied().collect()))
                .color(colour);
        Plot::new(("plot", self.id))
            .allow_drag(false)
            .allow_zoom(false)
            .allow_scroll(false)
            .allow_boxed_zoom(false)
            .include_x((time_s - HISTORY_S).max(0.0))
            .include_x(time_s.max(HISTORY_S))
            .custom_x_axes(vec![AxisHints::new_x().label_spacing(20.0..=30.0)])
            .include_y(newest - MIN_HALF_RANGE)
            .include_y(newest + MIN_HALF_RANGE)
            .y_axis_min_width(40.0)
            .show_background(false)
            .height(ui.available_height())
            .show(ui, |plot| plot.line(line));
    }
}
