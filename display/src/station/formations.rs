//! The operator's controls for formations, swarms and the show.

use egui::{Color32, DragValue, RichText, Ui};
use ironbird_world::message::{Lights, Message, SetFormation};
use serde_json::{Value, json};

use super::controls::Room;
use crate::config::FormationLook;

const COLOURS: [(&str, [f64; 3]); 6] = [
    ("white", [1.0, 1.0, 1.0]),
    ("red", [1.0, 0.0, 0.0]),
    ("amber", [1.0, 0.6, 0.0]),
    ("green", [0.0, 1.0, 0.0]),
    ("cyan", [0.0, 0.8, 1.0]),
    ("violet", [0.7, 0.2, 1.0]),
];

fn status(ui: &mut Ui, value: impl Fn(&str) -> f64) {
    let closest = Some(value("closest_m"))
        .filter(|&closest_m| closest_m >= 0.0)
        .map_or("-".into(), |closest_m| format!("{closest_m:.2} m"));
    ui.label(format!(
        "closest {closest}, error {:.2} m, battery {:.0} %",
        value("error_m"),
        100.0 * value("battery")
    ));
    let alerts = [
        ("changing", "changing pattern", Color32::LIGHT_BLUE),
        ("saturated", "some are at their limits", Color32::YELLOW),
        ("refused", "no safe way to that pattern", Color32::YELLOW),
        ("leader_lost", "the leader is lost", Color32::LIGHT_RED),
        ("breaches", "a limit has been broken", Color32::LIGHT_RED),
    ];
    alerts
        .into_iter()
        .filter(|alert| value(alert.0) > 0.0)
        .for_each(|(_, text, colour)| _ = ui.colored_label(colour, text));
}

pub(super) fn show(ui: &mut Ui, room: &mut Room<'_>, look: &FormationLook) {
    let scene = room.scene;
    let value = |name: &str| scene.sim(&format!("{}.{name}", look.section)).unwrap_or(0.0);
    let mut ask = |field: &str, wanted: Value| {
        room.errands.send(SetFormation::NAME, json!({ "formation": look.name, field: wanted }))
    };
    if let Some(stage) = scene.swarms.id_of(&look.name).filter(|&stage| stage != room.own.entity) {
        ui.button("Show all of it")
            .clicked()
            .then(|| (room.own.entity, room.own.distance_m) = (stage, 0.0));
    }
    if look.patterns.is_empty() {
        ui.label(format!(
            "{} drones, {:.0} s of {:.0} s",
            value("count"),
            value("time_s"),
            value("duration_s")
        ));
        return status(ui, value);
    }
    ui.horizontal_wrapped(|ui| {
        for (number, name) in look.patterns.iter().enumerate() {
            ui.selectable_label(value("pattern") == number as f64, name)
                .clicked()
                .then(|| ask("pattern", json!(name)));
        }
        let mut spacing_m = value("spacing_m");
        let spacing = DragValue::new(&mut spacing_m)
            .range(0.5..=2000.0)
            .speed(0.1)
            .suffix(" m apart")
            .update_while_editing(false);
        ui.add(spacing).changed().then(|| ask("spacing_m", json!(spacing_m)));
    });
    ui.horizontal_wrapped(|ui| {
        for &lights in Lights::ALL {
            ui.selectable_label(value("lights") == f64::from(lights as u8), lights.name())
                .clicked()
                .then(|| ask("lights", json!(lights.name())));
        }
    });
    ui.horizontal_wrapped(|ui| {
        let mut own = ["red", "green", "blue"].map(|part| (value(part) * 255.0).round() as u8);
        ui.color_edit_button_srgb(&mut own)
            .changed()
            .then(|| ask("colour", json!(own.map(|part| f64::from(part) / 255.0))));
        for (name, colour) in COLOURS {
            let [red, green, blue] = colour.map(|part| (60.0 + part * 195.0) as u8);
            ui.button(RichText::new(name).color(Color32::from_rgb(red, green, blue)))
                .clicked()
                .then(|| ask("colour", json!(colour)));
        }
    });
    status(ui, value);
}
