//! The controls that move the selected entity: to a typed location, to the runway or to a final
//! approach.

use egui::{DragValue, Grid, Ui};
use glam::DVec2;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::{Message, SetApproach, SetLocation};
use ironbird_world::property::pose_values;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Geodetic;
use serde_json::{Value, json};

use super::context::ControlContext;
use crate::scene::{Scene, airfield};

/// An aircraft is put on the runway this far past the threshold.
const LINE_UP_DISTANCE_M: f64 = 30.0;
/// An airspeed of no more than this is not sent, so that the aircraft keeps its own.
const MIN_SENT_AIRSPEED_MPS: f64 = 0.5;

/// The values that the operator can type.
#[derive(Clone, Copy, Default)]
struct Destination {
    latitude_deg: f64,
    longitude_deg: f64,
    altitude_m: f64,
    heading_deg: f64,
    airspeed_mps: f64,
}

impl Destination {
    /// Where the entity is now.
    fn of(entity: &EntityState, scene: &Scene<'_>) -> Self {
        let [latitude_deg, longitude_deg, altitude_m, heading_deg, ..] = pose_values(entity);
        let airspeed_mps = scene.value(entity.id, "airspeed_mps").unwrap_or(0.0);
        Self { latitude_deg, longitude_deg, altitude_m, heading_deg, airspeed_mps }
    }

    fn edit(&mut self, ui: &mut Ui) {
        Grid::new("destination").show(ui, |ui| {
            edit_field(ui, "latitude", &mut self.latitude_deg, 1e-3, 5);
            edit_field(ui, "longitude", &mut self.longitude_deg, 1e-3, 5);
            ui.end_row();
            edit_field(ui, "altitude, m", &mut self.altitude_m, 5.0, 0);
            edit_field(ui, "heading, °", &mut self.heading_deg, 0.5, 0);
            ui.end_row();
            edit_field(ui, "airspeed, m/s", &mut self.airspeed_mps, 0.2, 1);
        });
    }

    /// The fields of the message that puts an entity here.
    fn message_fields(&self, entity: EntityId) -> Value {
        let mut fields = json!({
            "entity": entity.0,
            "on_ground": false,
            "latitude_deg": self.latitude_deg,
            "longitude_deg": self.longitude_deg,
            "altitude_m": self.altitude_m,
            "heading_deg": self.heading_deg,
        });
        if self.airspeed_mps > MIN_SENT_AIRSPEED_MPS {
            fields["airspeed_mps"] = json!(self.airspeed_mps);
        }
        fields
    }
}

fn edit_field(ui: &mut Ui, label: &str, value: &mut f64, change_per_point: f64, decimals: usize) {
    ui.label(label);
    ui.add(DragValue::new(value).speed(change_per_point).fixed_decimals(decimals));
}

/// The fields of the message that puts an entity at the start of the runway.
fn runway_message_fields(entity: EntityId, terrain: &Terrain) -> Value {
    let runway = terrain.site().runway;
    let position_m = DVec2::X * (LINE_UP_DISTANCE_M - runway.length_m / 2.0);
    let location = Geodetic::from_ecef(airfield::point_ecef_m(terrain, position_m, 0.0));
    json!({
        "entity": entity.0,
        "on_ground": true,
        "latitude_deg": location.latitude_rad.to_degrees(),
        "longitude_deg": location.longitude_rad.to_degrees(),
        "heading_deg": runway.heading_deg,
    })
}

#[derive(Default)]
pub(super) struct RepositionControls {
    destination: Destination,
    /// The entity for which the fields were filled in. They start again when another is selected.
    entity: EntityId,
}

impl RepositionControls {
    pub(super) fn show(
        &mut self,
        ui: &mut Ui,
        context: &mut ControlContext<'_>,
        entity: &EntityState,
    ) {
        if self.entity != entity.id {
            self.entity = entity.id;
            self.destination = Destination::of(entity, context.scene);
        }
        self.destination.edit(ui);

        ui.horizontal_wrapped(|ui| {
            if ui.button("Move").clicked() {
                context
                    .requests
                    .send(SetLocation::NAME, self.destination.message_fields(entity.id));
            }
            if ui
                .button("Read place")
                .on_hover_text("Fills these in from where it is now")
                .clicked()
            {
                self.destination = Destination::of(entity, context.scene);
            }
            if ui.button("To runway").clicked() {
                context.requests.send(
                    SetLocation::NAME,
                    runway_message_fields(entity.id, &context.scene.assets.terrain),
                );
            }
            let hint =
                "Three miles out on the PAPI's slope, at approach speed with gear and flaps down";
            if ui.button("To final").on_hover_text(hint).clicked() {
                context.requests.send(SetApproach::NAME, json!({ "entity": entity.id.0 }));
            }
        });
    }
}
