//! Exports a recording as an MCAP file of Foxglove's own message types, for the Map and 3D panels
//! of Foxglove and Lichtblick.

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

use super::timeline::{Moment, Subject, visit_moments};
use crate::recording::reader::Recording;

/// The name that an export for Foxglove gives as its writer's, near the start of the file.
pub const FOXGLOVE_LIBRARY: &str = "Ironbird's export for Foxglove";

/// The coordinate frame that points east, north and up from the ground at the world's origin.
const WORLD_FRAME: &str = "world";
/// MCAP has 65,535 channels. Entities with further names have transforms, but no locations.
const MAX_LOCATION_CHANNELS: usize = 20_000;

/// The JSON Schemas of Foxglove's message types.
struct Schemas {
    location_fix: Value,
    frame_transforms: Value,
    poses_in_frame: Value,
}

fn object(fields: Value) -> Value {
    json!({ "type": "object", "properties": fields })
}

fn list(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

fn schemas() -> Schemas {
    let integer = json!({ "type": "integer" });
    let number = json!({ "type": "number" });
    let string = json!({ "type": "string" });
    let time = object(json!({ "sec": integer, "nsec": integer }));
    let vector = object(json!({ "x": number, "y": number, "z": number }));
    let quaternion = object(json!({ "x": number, "y": number, "z": number, "w": number }));
    let location_fix = object(json!({
        "timestamp": time, "frame_id": string,
        "latitude": number, "longitude": number, "altitude": number,
        "position_covariance": list(number.clone()), "position_covariance_type": integer,
    }));
    let transform = object(json!({
        "timestamp": time, "parent_frame_id": string, "child_frame_id": string,
        "translation": vector, "rotation": quaternion,
    }));
    let pose = object(json!({ "position": vector, "orientation": quaternion }));
    Schemas {
        location_fix,
        frame_transforms: object(json!({ "transforms": list(transform) })),
        poses_in_frame: object(
            json!({ "timestamp": time, "frame_id": string, "poses": list(pose) }),
        ),
    }
}

fn timestamp(time_ns: u64) -> Value {
    json!({ "sec": time_ns / 1_000_000_000, "nsec": time_ns % 1_000_000_000 })
}

struct FoxgloveWriter<'a> {
    writer: Writer<NoSeek<&'a mut dyn Write>>,
    origin_ecef_m: DVec3,
    world_from_ecef: DQuat,
    location_schema: u16,
    location_channels: BTreeMap<EntityName, u16>,
    transforms_channel: u16,
    drones_channel: u16,
}

impl<'a> FoxgloveWriter<'a> {
    fn new(recording: &Recording, out: &'a mut dyn Write) -> McapResult<Self> {
        let options = WriteOptions::new()
            .library(FOXGLOVE_LIBRARY)
            .disable_seeking(true)
            .compression_threads(0);
        let mut writer = options.create(NoSeek::new(out))?;
        let mut add_schema = |name, schema: &Value| {
            writer.add_schema(name, "jsonschema", schema.to_string().as_bytes())
        };
        let schemas = schemas();
        let location_schema = add_schema("foxglove.LocationFix", &schemas.location_fix)?;
        let transforms_schema = add_schema("foxglove.FrameTransforms", &schemas.frame_transforms)?;
        let poses_schema = add_schema("foxglove.PosesInFrame", &schemas.poses_in_frame)?;
        let transforms_channel =
            writer.add_channel(transforms_schema, "/tf", "json", &BTreeMap::new())?;
        let drones_channel =
            writer.add_channel(poses_schema, "/drones", "json", &BTreeMap::new())?;

        let site = &recording.header.description.site;
        let origin = Geodetic::from_degrees(
            site.latitude_deg,
            site.longitude_deg,
            site.elevation_m + site.geoid_height_m,
        );
        let enu_from_ned = DQuat::from_axis_angle(DVec3::new(1.0, 1.0, 0.0).normalize(), PI);
        Ok(Self {
            writer,
            origin_ecef_m: origin.to_ecef(),
            world_from_ecef: enu_from_ned * origin.ecef_from_ned().inverse(),
            location_schema,
            location_channels: BTreeMap::new(),
            transforms_channel,
            drones_channel,
        })
    }

    fn position(&self, entity: &EntityState) -> Value {
        let position = self.world_from_ecef * (entity.position() - self.origin_ecef_m);
        json!({ "x": position.x, "y": position.y, "z": position.z })
    }

    /// Foxglove's body axes are x forward, y left and z up.
    fn orientation(&self, entity: &EntityState) -> Value {
        let rotation = self.world_from_ecef * entity.attitude() * DQuat::from_rotation_x(PI);
        json!({ "x": rotation.x, "y": rotation.y, "z": rotation.z, "w": rotation.w })
    }

    fn write(&mut self, channel_id: u16, time_ns: u64, message: &Value) -> McapResult<()> {
        let header =
            MessageHeader { channel_id, sequence: 0, log_time: time_ns, publish_time: time_ns };
        self.writer.write_to_known_channel(&header, message.to_string().as_bytes())
    }

    fn write_moment(&mut self, moment: &Moment<'_>, time_ns: u64) -> McapResult<()> {
        let entities = &moment.sample.entities;
        if moment.subject == Subject::Drones {
            return self.write_drones(entities, time_ns);
        }
        self.write_transforms(entities, time_ns)?;
        for entity in entities {
            self.write_location(entity, time_ns)?;
        }
        Ok(())
    }

    fn write_drones(&mut self, drones: &[EntityState], time_ns: u64) -> McapResult<()> {
        let mut poses = Vec::with_capacity(drones.len());
        for drone in drones {
            poses.push(json!({
                "position": self.position(drone),
                "orientation": self.orientation(drone),
            }));
        }
        let message =
            json!({ "timestamp": timestamp(time_ns), "frame_id": WORLD_FRAME, "poses": poses });
        self.write(self.drones_channel, time_ns, &message)
    }

    fn write_transforms(&mut self, entities: &[EntityState], time_ns: u64) -> McapResult<()> {
        let timestamp = timestamp(time_ns);
        let mut transforms = Vec::with_capacity(entities.len());
        for entity in entities {
            transforms.push(json!({
                "timestamp": timestamp,
                "parent_frame_id": WORLD_FRAME,
                "child_frame_id": entity.name.as_str(),
                "translation": self.position(entity),
                "rotation": self.orientation(entity),
            }));
        }
        self.write(self.transforms_channel, time_ns, &json!({ "transforms": transforms }))
    }

    fn write_location(&mut self, entity: &EntityState, time_ns: u64) -> McapResult<()> {
        if !self.location_channels.contains_key(&entity.name)
            && self.location_channels.len() < MAX_LOCATION_CHANNELS
        {
            let topic = format!("/location/{}", entity.name);
            let channel =
                self.writer.add_channel(self.location_schema, &topic, "json", &BTreeMap::new())?;
            self.location_channels.insert(entity.name, channel);
        }
        let Some(&channel) = self.location_channels.get(&entity.name) else { return Ok(()) };
        let position = Geodetic::from_ecef(entity.position());
        let unknown_covariance = [0.0; 9];
        let fix = json!({
            "timestamp": timestamp(time_ns),
            "frame_id": entity.name.as_str(),
            "latitude": position.latitude_rad.to_degrees(),
            "longitude": position.longitude_rad.to_degrees(),
            "altitude": position.altitude_m,
            "position_covariance": unknown_covariance,
            "position_covariance_type": 0,
        });
        self.write(channel, time_ns, &fix)
    }
}

/// Writes a recording for Foxglove. The times are those of the recording's own messages, so the two
/// files can be opened side by side. `progress` is given each frame that is reached.
pub fn to_foxglove(
    recording: &Recording,
    out: &mut dyn Write,
    progress: &mut dyn FnMut(u64),
) -> io::Result<()> {
    let mut export = FoxgloveWriter::new(recording, out).map_err(io::Error::other)?;
    visit_moments(recording, progress, |moment| {
        let time_ns = recording.clock.time_ns(moment.sample.frame);
        export.write_moment(moment, time_ns).map_err(io::Error::other)
    })?;
    export.writer.finish().map_err(io::Error::other)?;
    Ok(())
}
