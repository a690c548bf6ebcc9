//! The camera and the head as paths. They are settings and not properties, so they can be changed
//! in a replay too.

use std::ops::RangeInclusive;

use ironbird_world::config::unknown;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::settings::{Camera, Head, View};
use serde_json::Value;

use super::Client;
use crate::error::RequestError::{self, Invalid};

const TURN_DEG: RangeInclusive<f64> = -360.0..=360.0;
const ELEVATION_DEG: RangeInclusive<f64> = -90.0..=90.0;
const DISTANCE_M: RangeInclusive<f64> = 0.0..=Camera::FARTHEST_M;
const REACH_M: RangeInclusive<f64> = -Head::REACH_M..=Head::REACH_M;

/// The field of the camera or the head that one path leads to.
struct Field<'a> {
    path: &'static str,
    /// What `ironbird get --describe` says of it.
    description: &'static str,
    value: FieldValue<'a>,
}

enum FieldValue<'a> {
    /// The entity or drone that the camera follows, which is read and written by name.
    Entity,
    /// The camera's view, which is read and written by name.
    View,
    Number {
        number: &'a mut f64,
        range: RangeInclusive<f64>,
    },
    Switch(&'a mut u16),
}

impl<'a> FieldValue<'a> {
    fn number(number: &'a mut f64, range: RangeInclusive<f64>) -> Self {
        Self::Number { number, range }
    }

    fn at(self, path: &'static str, description: &'static str) -> Field<'a> {
        Field { path, description, value: self }
    }
}

/// Every path of the camera and the head. One list serves both reading and writing.
fn fields<'a>(camera: &'a mut Camera, head: &'a mut Head) -> [Field<'a>; 15] {
    let [forward_m, right_m, down_m] = &mut head.offset_m;
    let [yaw_deg, pitch_deg, roll_deg] = &mut head.angles_deg;
    [
        FieldValue::Entity.at(
            "sim.camera.entity",
            "The name of the entity, drone or swarm that the camera follows",
        ),
        FieldValue::View
            .at("sim.camera.view", "The view: `cockpit`, `chase`, `top-down`, `tower` or `orbit`"),
        FieldValue::number(&mut camera.azimuth_deg, TURN_DEG).at(
            "sim.camera.azimuth_deg",
            "In the orbit view, the bearing from the entity to the eye",
        ),
        FieldValue::number(&mut camera.elevation_deg, ELEVATION_DEG).at(
            "sim.camera.elevation_deg",
            "In the orbit view, the angle of the eye above the entity",
        ),
        FieldValue::number(&mut camera.distance_m, DISTANCE_M).at(
            "sim.camera.distance_m",
            "The distance from the entity to the eye. 0 suits the entity",
        ),
        FieldValue::Switch(&mut camera.hud)
            .at("sim.camera.hud", "Whether the head-up display is drawn"),
        FieldValue::Switch(&mut camera.labels)
            .at("sim.camera.labels", "Whether other entities are labelled"),
        FieldValue::Switch(&mut camera.trails)
            .at("sim.camera.trails", "Whether entities leave trails"),
        FieldValue::Switch(&mut camera.overlay)
            .at("sim.camera.overlay", "Whether the frame rate and the latency are shown"),
        FieldValue::number(forward_m, REACH_M)
            .at("sim.head.forward_m", "How far the pilot's eye is moved forward"),
        FieldValue::number(right_m, REACH_M)
            .at("sim.head.right_m", "How far the pilot's eye is moved to the right"),
        FieldValue::number(down_m, REACH_M)
            .at("sim.head.down_m", "How far the pilot's eye is moved down"),
        FieldValue::number(yaw_deg, TURN_DEG)
            .at("sim.head.yaw_deg", "How far the pilot's head is turned to the right"),
        FieldValue::number(pitch_deg, TURN_DEG)
            .at("sim.head.pitch_deg", "How far the pilot's head is tilted up"),
        FieldValue::number(roll_deg, TURN_DEG)
            .at("sim.head.roll_deg", "How far the pilot's head is leant to the right"),
    ]
}

impl Client {
    /// Calls `visit` with each path of the camera and the head, and its value.
    pub(super) fn visit_viewpoint(
        &self,
        entities: &[EntityState],
        mut visit: impl FnMut(&str, Value),
    ) {
        let mut camera: Camera = self.setting();
        let mut head: Head = self.setting();
        let view = camera.view();
        let followed_name = self.name_of(camera.entity, entities).unwrap_or_default();
        for field in fields(&mut camera, &mut head) {
            let value = match field.value {
                FieldValue::Entity => followed_name.clone().into(),
                FieldValue::View => view.name().into(),
                FieldValue::Number { number, .. } => (*number).into(),
                FieldValue::Switch(switch) => (*switch != 0).into(),
            };
            visit(field.path, value);
        }
    }

    /// Returns the description of `path`, if it is one of the camera's or the head's.
    pub(super) fn describe_viewpoint(&self, path: &str) -> Option<&'static str> {
        let mut camera: Camera = self.setting();
        let mut head: Head = self.setting();
        let field = fields(&mut camera, &mut head).into_iter().find(|field| field.path == path);
        field.map(|field| field.description)
    }

    /// Writes one path of the camera or the head. Returns false if `path` is not one of theirs.
    pub(super) fn set_viewpoint(&self, path: &str, value: &Value) -> Result<bool, RequestError> {
        let mut camera: Camera = self.setting();
        let mut head: Head = self.setting();
        let mut all_fields = fields(&mut camera, &mut head).into_iter();
        let Some(field) = all_fields.find(|field| field.path == path) else { return Ok(false) };
        drop(all_fields);

        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        let wrong_value =
            |expected: &str| Invalid(format!("`{path}` takes {expected}, not {value}"));
        match field.value {
            FieldValue::Entity => camera.entity = self.id_of(&text)?,
            FieldValue::View => camera.view = text.parse::<View>().map_err(Invalid)? as u32,
            FieldValue::Number { number, range } => {
                let Some(given) = value.as_f64().filter(|given| range.contains(given)) else {
                    let expected = format!("a number from {} to {}", range.start(), range.end());
                    return Err(wrong_value(&expected));
                };
                *number = given;
            }
            FieldValue::Switch(switch) => {
                let Some(given) = value.as_bool() else { return Err(wrong_value("true or false")) };
                *switch = given.into();
            }
        }

        if path.starts_with("sim.head.") {
            self.write_setting(&head)?;
        } else {
            self.write_setting(&camera)?;
        }
        Ok(true)
    }

    /// The name of the entity, drone or swarm that has this id.
    fn name_of(&self, id: EntityId, entities: &[EntityState]) -> Option<String> {
        match entities.iter().find(|entity| entity.id == id) {
            Some(entity) => Some(entity.name.to_string()),
            None => self.with_swarms(|swarms| swarms.name_of(id)).ok()?,
        }
    }

    /// The id of the drone, swarm or entity that has this name.
    fn id_of(&self, name: &str) -> Result<EntityId, RequestError> {
        let entity_id = self.with_frame(|frame| {
            match frame.present_entities().find(|entity| entity.name.as_str() == name) {
                Some(entity) => Ok(entity.id),
                None => {
                    let names = frame.present_entities().map(|entity| entity.name.as_str());
                    Err(Invalid(unknown("entity", name, names)))
                }
            }
        })?;
        match self.with_swarms(|swarms| swarms.id_of(name))? {
            Some(id) => Ok(id),
            None => entity_id,
        }
    }
}
