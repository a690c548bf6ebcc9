//! An MCAP file of Foxglove's own message types, for the Map and 3D panels of Foxglove and Lichtblick.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::io::{self, Write};

use glam::{DQuat, DVec3};
use ironbird_world::entity::{EntityName, EntityState};
use ironbird_world::wgs84::Geodetic;
use mcap::records::MessageHeader;
use mcap::write::NoSeek;
use mcap::{McapResult, WriteOptions, Writer};
use serde_json::{Value, json};

use super::super::Recording;
use super::{Moment, each_moment};

/// East, north and up from the ground at the world's origin.
const WORLD: &str = "world";
/// MCAP has 65,535 channels. Entities with further names have transforms alone.
const MAX_NAMES: usize = 20_000;

fn object(fields: Value) -> Value {
    json!({ "type": "object", "properties": fields })
}

/// The JSON Schemas of `LocationFix`, `FrameTransforms` and `PosesInFrame`.
fn schemas() -> [Value; 3] {
    let [integer, number, string] =
        ["integer", "number", "string"].map(|kind| json!({ "type": kind }));
    let list = |items: Value| json!({ "type": "array", "items": items });
    let time = object(json!({ "sec": integer, "nsec": integer }));
    let vector = object(json!({ "x": number, "y": number, "z": number }));
    let quaternion = object(json!({ "x": number, "y": number, "z": number, "w": number }));
    let location = json!({
        "timestamp": time, "frame_id": string, "latitude": number, "longitude": number, "altitude": number,
        "position_covariance": list(number.clone()), "position_covariance_type": integer,
    });
    let transform = json!({
        "timestamp": time, "parent_frame_id": string, "child_frame_id": string,
        "translation": vector, "rotation": quaternion,
    });
    let pose = json!({ "position": vector, "orientation": quaternion });
    [
        object(location),
        object(json!({ "transforms": list(object(transform)) })),
        object(json!({ "timestamp": time, "frame_id": string, "poses": list(object(pose)) })),
    ]
}

struct Export<'a> {
    writer: Writer<NoSeek<&'a mut dyn Write>>,
    origin_ecef_m: DVec3,
    world_from_ecef: DQuat,
    location_schema: u16,
    locations: BTreeMap<EntityName, u16>,
    transforms: u16,
    drones: u16,
}

impl<'a> Export<'a> {
    fn new(recording: &Recording, out: &'a mut dyn Write) -> McapResult<Self> {
        let options = WriteOptions::new()
            .library(super::FOXGLOVE_LIBRARY)
            .disable_seeking(true)
            .compression_threads(0);
        let mut writer = options.create(NoSeek::new(out))?;
        let mut add_schema = |name, schema: &Value| {
            writer.add_schema(name, "jsonschema", schema.to_string().as_bytes())
        };
        let [location, transforms, poses] = schemas();
        let location_schema = add_schema("foxglove.LocationFix", &location)?;
        let transforms = add_schema("foxglove.FrameTransforms", &transforms)?;
        let poses = add_schema("foxglove.PosesInFrame", &poses)?;

        let site = &recording.header.description.site;
        let origin = Geodetic::from_degrees(
            site.latitude_deg,
            site.longitude_deg,
            site.elevation_m + site.geoid_height_m,
        );
        let enu_from_ned = DQuat::from_axis_angle(DVec3::new(1.0, 1.0, 0.0).normalize(), PI);
        Ok(Self {
            origin_ecef_m: origin.to_ecef(),
            world_from_ecef: enu_from_ned * origin.ecef_from_ned().inverse(),
            location_schema,
            locations: BTreeMap::new(),
            transforms: writer.add_channel(transforms, "/tf", "json", &BTreeMap::new())?,
            drones: writer.add_channel(poses, "/drones", "json", &BTreeMap::new())?,
            writer,
        })
    }

    /// Its position, and its attitude with x forward, y left and z up.
    fn pose(&self, entity: &EntityState) -> [Value; 2] {
        let DVec3 { x, y, z } = self.world_from_ecef * (entity.position() - self.origin_ecef_m);
        let turn = self.world_from_ecef * entity.attitude() * DQuat::from_rotation_x(PI);
        [
            json!({ "x": x, "y": y, "z": z }),
            json!({ "x": turn.x, "y": turn.y, "z": turn.z, "w": turn.w }),
        ]
    }

    fn write(&mut self, channel_id: u16, time_ns: u64, message: &Value) -> McapResult<()> {
        let header =
            MessageHeader { channel_id, sequence: 0, log_time: time_ns, publish_time: time_ns };
        self.writer.write_to_known_channel(&header, message.to_string().as_bytes())
    }

    fn write_location(
        &mut self,
        entity: &EntityState,
        time_ns: u64,
        timestamp: &Value,
    ) -> McapResult<()> {
        if !self.locations.contains_key(&entity.name) && self.locations.len() < MAX_NAMES {
            let topic = format!("/location/{}", entity.name);
            let channel =
                self.writer.add_channel(self.location_schema, &topic, "json", &BTreeMap::new())?;
            self.locations.insert(entity.name, channel);
        }
        let Some(&channel) = self.locations.get(&entity.name) else { return Ok(()) };
        let place = Geodetic::from_ecef(entity.position());
        let unknown_covariance = [0.0; 9];
        let fix = json!({
            "timestamp": timestamp, "frame_id": entity.name.as_str(),
            "latitude": place.latitude_rad.to_degrees(), "longitude": place.longitude_rad.to_degrees(),
            "altitude": place.altitude_m, "position_covariance": unknown_covariance, "position_covariance_type": 0,
        });
        self.write(channel, time_ns, &fix)
    }

    fn write_moment(&mut self, moment: &Moment<'_>, time_ns: u64) -> McapResult<()> {
        let timestamp = json!({ "sec": time_ns / 1_000_000_000, "nsec": time_ns % 1_000_000_000 });
        let entities = &moment.sample.entities;
        if moment.is_of_drones {
            let poses = entities.iter().map(|drone| self.pose(drone));
            let poses: Vec<_> = poses.map(|[position, orientation]| json!({ "position": position, "orientation": orientation })).collect();
            return self.write(
                self.drones,
                time_ns,
                &json!({ "timestamp": timestamp, "frame_id": WORLD, "poses": poses }),
            );
        }
        let transform = |entity: &EntityState| {
            let [translation, rotation] = self.pose(entity);
            json!({
                "timestamp": timestamp, "parent_frame_id": WORLD, "child_frame_id": entity.name.as_str(),
                "translation": translation, "rotation": rotation,
            })
        };
        let transforms: Vec<_> = entities.iter().map(transform).collect();
        self.write(self.transforms, time_ns, &json!({ "transforms": transforms }))?;
        entities.iter().try_for_each(|entity| self.write_location(entity, time_ns, &timestamp))
    }
}

/// Its times are those of the recording's own messages, so the two can be opened side by side.
pub fn to_foxglove(
    recording: &Recording,
    out: &mut dyn Write,
    progress: &mut dyn FnMut(u64),
) -> io::Result<()> {
    let mut export = Export::new(recording, out).map_err(io::Error::other)?;
    each_moment(recording, progress, |moment| {
        export
            .write_moment(moment, recording.clock.time_ns(moment.sample.frame))
            .map_err(io::Error::other)
    })?;
    export.writer.finish().map(drop).map_err(io::Error::other)
}
