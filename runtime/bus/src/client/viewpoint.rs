//! The camera and the head as paths. They are settings, so they can be changed in a replay too.

use ironbird_world::config::unknown;
use ironbird_world::entity::EntityState;
use ironbird_world::settings::{Camera, Head, View};
use serde_json::Value;

use crate::Client;
use crate::RequestError::{self, Invalid};

enum Field<'a> {
    Entity,
    View,
    Number(&'a mut f64, [f64; 2]),
    Switch(&'a mut u16),
}

fn fields<'a>(camera: &'a mut Camera, head: &'a mut Head) -> [(&'static str, Field<'a>); 15] {
    let ([forward, right, down], [yaw, pitch, roll]) = (&mut head.offset_m, &mut head.angles_deg);
    let (reach, turn) = ([-Head::REACH_M, Head::REACH_M], [-360.0, 360.0]);
    [
        ("sim.camera.entity", Field::Entity),
        ("sim.camera.view", Field::View),
        ("sim.camera.azimuth_deg", Field::Number(&mut camera.azimuth_deg, turn)),
        ("sim.camera.elevation_deg", Field::Number(&mut camera.elevation_deg, [-90.0, 90.0])),
        ("sim.camera.distance_m", Field::Number(&mut camera.distance_m, [0.0, Camera::FARTHEST_M])),
        ("sim.camera.hud", Field::Switch(&mut camera.hud)),
        ("sim.camera.labels", Field::Switch(&mut camera.labels)),
        ("sim.camera.trails", Field::Switch(&mut camera.trails)),
        ("sim.camera.overlay", Field::Switch(&mut camera.overlay)),
        ("sim.head.forward_m", Field::Number(forward, reach)),
        ("sim.head.right_m", Field::Number(right, reach)),
        ("sim.head.down_m", Field::Number(down, reach)),
        ("sim.head.yaw_deg", Field::Number(yaw, turn)),
        ("sim.head.pitch_deg", Field::Number(pitch, turn)),
        ("sim.head.roll_deg", Field::Number(roll, turn)),
    ]
}

impl Client {
    /// Each path with its value.
    pub(super) fn viewpoint(&self, entities: &[EntityState]) -> [(&'static str, Value); 15] {
        let (mut camera, mut head) = (self.setting::<Camera>(), self.setting());
        let (view, followed) = (camera.view(), entities.iter().find(|own| own.id == camera.entity));
        let drone = || self.with_swarms(|swarms| swarms.name_of(camera.entity)).ok()?;
        let name =
            followed.map(|entity| entity.name.to_string()).or_else(drone).unwrap_or_default();
        fields(&mut camera, &mut head).map(|(path, field)| match field {
            Field::Entity => (path, name.clone().into()),
            Field::View => (path, view.name().into()),
            Field::Number(number, _) => (path, (*number).into()),
            Field::Switch(on) => (path, (*on != 0).into()),
        })
    }

    /// False if `path` is none of these.
    pub(super) fn set_viewpoint(&self, path: &str, value: &Value) -> Result<bool, RequestError> {
        let (mut camera, mut head) = (self.setting::<Camera>(), self.setting::<Head>());
        let found = fields(&mut camera, &mut head).into_iter().find(|field| field.0 == path);
        let word = value.as_str().map_or(value.to_string(), String::from);
        let unfit = |takes: String| Invalid(format!("`{path}` takes {takes}, not {value}"));
        match found.map(|field| field.1) {
            None => return Ok(false),
            Some(Field::Entity) => {
                let found = self.with_frame(|frame| {
                    let entity = frame.entities.iter().find(|own| own.name.as_str() == word);
                    let names = frame.entities.iter().map(|own| own.name.as_str());
                    entity.map(|entity| entity.id).ok_or_else(|| unknown("entity", &word, names))
                });
                camera.entity = self
                    .with_swarms(|swarms| swarms.id_of(&word))?
                    .map_or(found?, Ok)
                    .map_err(Invalid)?;
            }
            Some(Field::View) => camera.view = word.parse::<View>().map_err(Invalid)? as u32,
            Some(Field::Number(number, [least, most])) => {
                let given = value.as_f64().filter(|given| (least..=most).contains(given));
                *number = given.ok_or_else(|| unfit(format!("a number from {least} to {most}")))?;
            }
            Some(Field::Switch(on)) => {
                *on = value.as_bool().ok_or_else(|| unfit("true or false".into()))?.into()
            }
        }
        let is_head = path.starts_with("sim.head.");
        if is_head { self.write_setting(&head) } else { self.write_setting(&camera) }?;
        Ok(true)
    }
}
