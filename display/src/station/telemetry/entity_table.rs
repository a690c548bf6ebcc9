//! The table of entities and drones, in which a click selects one.

use egui::{Button, RichText, ScrollArea, Sense, TextWrapMode, Ui};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::number_format::{fixed, north_as_zero};
use ironbird_world::property::pose_values;

use crate::scene::Scene;

/// The table takes at most this share of the pane's height.
const MAX_HEIGHT_SHARE: f32 = 0.3;

/// A word that the last column shows while one of an entity's properties is 1.
struct Condition {
    property: &'static str,
    word: &'static str,
}

/// The first of these that holds is shown.
const CONDITIONS: [Condition; 6] = [
    Condition { property: "external.stale", word: "stale" },
    Condition { property: "crashed", word: "crashed" },
    Condition { property: "diverged", word: "diverged" },
    Condition { property: "stall_warning", word: "stall" },
    Condition { property: "saturated", word: "saturated" },
    Condition { property: "on_ground", word: "on ground" },
];

/// The cells of one row. A row is one monospaced text, so that it can be clicked as a whole.
struct Row<'a> {
    name: &'a str,
    type_name: &'a str,
    latitude: &'a str,
    longitude: &'a str,
    /// The columns from the altitude to the battery, which all have the same width.
    numbers: [&'a str; 7],
    condition: &'a str,
}

const HEADINGS: Row<'static> = Row {
    name: "entity",
    type_name: "type",
    latitude: "latitude",
    longitude: "longitude",
    numbers: ["alt m", "heading", "roll", "TAS m/s", "GS m/s", "up m/s", "batt. %"],
    condition: "",
};

impl Row<'_> {
    fn text(&self) -> RichText {
        let Self { name, type_name, latitude, longitude, numbers, condition } = self;
        let numbers = numbers.map(|number| format!("{number:>9}")).concat();
        let line = format!(
            "{name:<15.14}{type_name:<11.10}{latitude:>10}{longitude:>11}{numbers}  {condition:<9}"
        );
        RichText::new(line).monospace()
    }
}

pub(super) fn show(ui: &mut Ui, scene: &Scene<'_>, selected: &mut EntityId) {
    ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
    // The headings are a button that cannot be clicked, so that they line up with the rows.
    ui.add(Button::new(HEADINGS.text().strong()).frame_when_inactive(false).sense(Sense::hover()));

    let row_height = ui.spacing().interact_size.y;
    let row_count = scene.entities.len() + scene.swarms.drones.len();
    ScrollArea::vertical()
        .max_height(ui.available_height() * MAX_HEIGHT_SHARE)
        .min_scrolled_height(row_height)
        .auto_shrink([false, true])
        .show_rows(ui, row_height, row_count, |ui, visible_rows| {
            for entity in visible_rows.filter_map(|row| entity_in_row(scene, row)) {
                ui.push_id(entity.id.0, |ui| {
                    ui.selectable_value(selected, entity.id, row_text(scene, &entity))
                });
            }
        });
}

/// The entities come first, and then the drones.
fn entity_in_row(scene: &Scene<'_>, row: usize) -> Option<EntityState> {
    if let Some(entity) = scene.entities.get(row) {
        return Some(*entity);
    }
    let drone_number = (row - scene.entities.len()) as u32;
    let (swarm, index) = scene.swarms.find(EntityId(EntityId::FIRST_DRONE.0 + drone_number))?;
    Some(scene.drone(&swarm, index))
}

fn row_text(scene: &Scene<'_>, entity: &EntityState) -> RichText {
    let cell = |value: Option<f64>, decimals: u8| match value {
        Some(value) if scene.is_live => fixed(value, decimals),
        _ => "-".into(),
    };
    let [latitude_deg, longitude_deg, altitude_m, heading_deg, _pitch_deg, roll_deg] =
        pose_values(entity);
    let row = Row {
        name: entity.display_name.as_str(),
        type_name: scene.assets.type_name(entity),
        latitude: &cell(Some(latitude_deg), 5),
        longitude: &cell(Some(longitude_deg), 5),
        numbers: [
            &cell(Some(altitude_m), 0),
            &cell(Some(north_as_zero(heading_deg, 360.0, 0)), 0),
            &cell(Some(roll_deg), 0),
            &cell(scene.value(entity.id, "airspeed_mps"), 1),
            &cell(scene.value(entity.id, "ground_speed_mps"), 1),
            &cell(scene.value(entity.id, "vertical_speed_mps"), 1),
            &cell(battery_share(scene, entity.id).map(|share| 100.0 * share), 0),
        ],
        condition: condition_word(scene, entity.id),
    };
    row.text()
}

fn condition_word(scene: &Scene<'_>, id: EntityId) -> &'static str {
    if !scene.is_live {
        return "stale";
    }
    let holding =
        CONDITIONS.iter().find(|condition| scene.value(id, condition.property) == Some(1.0));
    holding.map_or("", |condition| condition.word)
}

/// The share of its charge that is left in a drone's battery, or in all of an entity's batteries.
/// An entity's batteries are its properties in watt-hours that have limits.
fn battery_share(scene: &Scene<'_>, id: EntityId) -> Option<f64> {
    let mut has_batteries = false;
    let mut charge_wh = 0.0;
    let mut capacity_wh = 0.0;
    for property in scene.directory.all_of(id) {
        if property.info.unit.as_str() == "wh"
            && property.info.has_ends()
            && let Some(value) = scene.frame.value(property)
        {
            has_batteries = true;
            charge_wh += value;
            capacity_wh += property.info.max;
        }
    }
    if has_batteries { Some(charge_wh / capacity_wh) } else { scene.value(id, "battery") }
}
