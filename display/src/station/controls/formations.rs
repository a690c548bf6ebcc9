//! The controls for one formation, one swarm or the show.

use egui::{Color32, DragValue, RichText, Ui};
use ironbird_world::message::{Lights, Message, SetFormation};
use serde_json::{Value, json};

use super::context::ControlContext;
use crate::config::FormationSummary;
use crate::scene::Scene;
use crate::station::requests::Requests;

/// A colour of the lights that has a button of its own.
struct Preset {
    name: &'static str,
    rgb: [f64; 3],
}

const PRESETS: [Preset; 6] = [
    Preset { name: "white", rgb: [1.0, 1.0, 1.0] },
    Preset { name: "red", rgb: [1.0, 0.0, 0.0] },
    Preset { name: "amber", rgb: [1.0, 0.6, 0.0] },
    Preset { name: "green", rgb: [0.0, 1.0, 0.0] },
    Preset { name: "cyan", rgb: [0.0, 0.8, 1.0] },
    Preset { name: "violet", rgb: [0.7, 0.2, 1.0] },
];

/// A text that is shown while one of the formation's properties is above 0.
struct Alert {
    property: &'static str,
    text: &'static str,
    colour: Color32,
}

const ALERTS: [Alert; 5] = [
    Alert { property: "changing", text: "changing pattern", colour: Color32::LIGHT_BLUE },
    Alert { property: "saturated", text: "some are at their limits", colour: Color32::YELLOW },
    Alert { property: "refused", text: "no safe way to that pattern", colour: Color32::YELLOW },
    Alert { property: "leader_lost", text: "the leader is lost", colour: Color32::LIGHT_RED },
    Alert { property: "breaches", text: "a limit has been broken", colour: Color32::LIGHT_RED },
];

pub(super) fn show(ui: &mut Ui, context: &mut ControlContext<'_>, formation: &FormationSummary) {
    if let Some(whole_swarm) = context.scene.swarms.id_of(&formation.name)
        && whole_swarm != context.station_camera.entity
        && ui.button("Show all of it").clicked()
    {
        context.station_camera.entity = whole_swarm;
        context.station_camera.distance_m = 0.0;
    }

    let mut controls =
        FormationControls { formation, scene: context.scene, requests: context.requests };
    // Only the show has no patterns, and it cannot be commanded.
    if formation.patterns.is_empty() {
        controls.show_progress(ui);
    } else {
        ui.horizontal_wrapped(|ui| controls.show_patterns(ui));
        ui.horizontal_wrapped(|ui| controls.show_light_modes(ui));
        ui.horizontal_wrapped(|ui| controls.show_colours(ui));
    }
    controls.show_status(ui);
}

struct FormationControls<'a> {
    formation: &'a FormationSummary,
    scene: &'a Scene<'a>,
    requests: &'a mut Requests,
}

impl FormationControls<'_> {
    /// The value of one of the formation's properties, or 0 if it has no such property.
    fn value(&self, name: &str) -> f64 {
        self.scene.sim_value(&format!("{}.{name}", self.formation.section)).unwrap_or(0.0)
    }

    fn request(&mut self, field: &str, value: Value) {
        self.requests
            .send(SetFormation::NAME, json!({ "formation": self.formation.name, field: value }));
    }

    fn show_progress(&self, ui: &mut Ui) {
        let count = self.value("count");
        let time_s = self.value("time_s");
        let duration_s = self.value("duration_s");
        ui.label(format!("{count} drones, {time_s:.0} s of {duration_s:.0} s"));
    }

    fn show_patterns(&mut self, ui: &mut Ui) {
        let current_pattern = self.value("pattern");
        for (number, name) in self.formation.patterns.iter().enumerate() {
            if ui.selectable_label(current_pattern == number as f64, name).clicked() {
                self.request("pattern", json!(name));
            }
        }
        let mut spacing_m = self.value("spacing_m");
        let spacing = DragValue::new(&mut spacing_m)
            .range(0.5..=2000.0)
            .speed(0.1)
            .suffix(" m apart")
            .update_while_editing(false);
        if ui.add(spacing).changed() {
            self.request("spacing_m", json!(spacing_m));
        }
    }

    fn show_light_modes(&mut self, ui: &mut Ui) {
        let current_mode = self.value("lights");
        for &mode in Lights::ALL {
            if ui.selectable_label(current_mode == f64::from(mode as u8), mode.name()).clicked() {
                self.request("lights", json!(mode.name()));
            }
        }
    }

    fn show_colours(&mut self, ui: &mut Ui) {
        let mut picked =
            ["red", "green", "blue"].map(|part| (self.value(part) * 255.0).round() as u8);
        if ui.color_edit_button_srgb(&mut picked).changed() {
            self.request("colour", json!(picked.map(|part| f64::from(part) / 255.0)));
        }
        for Preset { name, rgb } in PRESETS {
            // The name is written in a paler tint, so that it can be read on a dark button.
            let [red, green, blue] = rgb.map(|part| (60.0 + part * 195.0) as u8);
            if ui.button(RichText::new(name).color(Color32::from_rgb(red, green, blue))).clicked() {
                self.request("colour", json!(rgb));
            }
        }
    }

    fn show_status(&self, ui: &mut Ui) {
        // The distance is negative until there is a pair to measure.
        let closest_m = self.value("closest_m");
        let closest = if closest_m >= 0.0 { format!("{closest_m:.2} m") } else { "-".into() };
        let error_m = self.value("error_m");
        let battery_percent = 100.0 * self.value("battery");
        ui.label(format!(
            "closest {closest}, error {error_m:.2} m, battery {battery_percent:.0} %"
        ));
        for alert in &ALERTS {
            if self.value(alert.property) > 0.0 {
                ui.colored_label(alert.colour, alert.text);
            }
        }
    }
}
