//! Exports a recording as Tacview's ACMI 2.2, in its text form.

use std::collections::BTreeMap;
use std::io::{self, Write};

use ironbird_world::entity::{Damage, EntityId, EntityKind, EntityState};
use ironbird_world::message::{Comment, Detonation, Fire, Packet};
use ironbird_world::property::pose_values;
use ironbird_world::remote::Protocol;
use serde_json::Value;

use super::timeline::{Moment, Subject, visit_moments};
use crate::recording::reader::Recording;
use crate::recording::sample::Sample;

/// One of Tacview's numeric fields, and the property that fills it.
struct Field {
    acmi_name: &'static str,
    property: &'static str,
    decimals: usize,
}

const FIELDS: [Field; 10] = [
    Field { acmi_name: "TAS", property: "airspeed_mps", decimals: 2 },
    Field { acmi_name: "CAS", property: "calibrated_airspeed_mps", decimals: 2 },
    Field { acmi_name: "Mach", property: "mach", decimals: 4 },
    Field { acmi_name: "AOA", property: "alpha_deg", decimals: 2 },
    Field { acmi_name: "AOS", property: "beta_deg", decimals: 2 },
    Field { acmi_name: "AGL", property: "height_m", decimals: 2 },
    Field { acmi_name: "Throttle", property: "controls.throttle", decimals: 3 },
    Field { acmi_name: "Flaps", property: "controls.flaps", decimals: 3 },
    Field { acmi_name: "LandingGear", property: "gear.extension", decimals: 3 },
    Field { acmi_name: "FuelWeight", property: "resources.fuel_kg", decimals: 1 },
];

/// A backslash escapes a comma or joins two lines, and the format gives no way to write one. So it
/// becomes a full-width backslash.
fn escape(text: &str) -> String {
    text.replace('\\', "\u{ff3c}").replace(',', "\\,").replace(char::is_control, " ")
}

/// The parts of an event are separated by bars, so a bar in its text becomes a broken bar.
fn escape_event_text(text: &str) -> String {
    escape(text).replace('|', "\u{a6}")
}

/// Tacview's tags for an entity, from the kind, the domain and the category of SISO-REF-010.
fn type_tags(entity: &EntityState) -> &'static str {
    let [kind, domain, _country, category, ..] = entity.dis_type;
    match (entity.kind(), [kind, domain, category]) {
        (EntityKind::FixedWing, _) => "Air+FixedWing",
        (EntityKind::Multirotor, _) => "Air+Rotorcraft",
        (_, [1, 1, 1]) => "Ground+Heavy+Armor+Vehicle+Tank",
        (_, [1, 1, 2..=4]) => "Ground+Armor+Vehicle",
        (_, [1, 1, 28]) => "Ground+AntiAircraft",
        (_, [1, 3, 1]) => "Sea+Watercraft+AircraftCarrier",
        (_, [1, 3, 2..=9 | 50]) => "Sea+Watercraft+Warship",
        (_, [1, 3, _]) => "Sea+Watercraft",
        (_, [1, 4, _]) => "Sea+Watercraft+Submarine",
        (_, [2, _, 1]) => "Weapon+Missile",
        (_, [3, 1, _]) => "Ground+Light+Human+Infantry",
        (_, [5, ..]) => "Ground+Static+Building",
        (EntityKind::GroundVehicle, _) => "Ground+Vehicle",
        (EntityKind::Ballistic, _) => "Weapon+Projectile",
        _ => "Misc",
    }
}

struct Side {
    coalition: &'static str,
    colour: &'static str,
}

/// Tacview's side for a DIS force. From 1 on, every third force is on the same side.
fn side_of(force: u8) -> Side {
    match force.checked_sub(1).map(|force| force % 3) {
        Some(0) => Side { coalition: "Allies", colour: "Blue" },
        Some(1) => Side { coalition: "Enemies", colour: "Red" },
        Some(_) => Side { coalition: "Neutrals", colour: "Green" },
        None => Side { coalition: "Other", colour: "Violet" },
    }
}

/// The force of the run's own entities, from the first connection to an exercise that names one.
fn local_force(scenario: &str) -> u8 {
    let scenario = scenario.parse::<toml::Table>().unwrap_or_default();
    let kinds = Protocol::ALL.iter().map(|protocol| protocol.name());
    let mut sections: Vec<_> = kinds.clone().filter_map(|kind| scenario.get(kind)).collect();
    if let Some(connections) = scenario.get("connection").and_then(toml::Value::as_table) {
        let joins_exercise = |keys: &&toml::Value| {
            let kind = keys.get("type").and_then(toml::Value::as_str);
            kinds.clone().any(|known| Some(known) == kind)
        };
        sections.extend(connections.values().filter(joins_exercise));
    }
    match sections.iter().find_map(|keys| keys.get("force")?.as_str()) {
        Some("other") => 0,
        Some("opposing") => 2,
        Some("neutral") => 3,
        _ => 1,
    }
}

fn elements(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The name of an entity's type in the recording's `scenery`, or else the numbers of its DIS type.
fn type_name(entity: &EntityState, scenery: &Value) -> String {
    if entity.id.is_drone() {
        let swarm_name = entity.name.as_str().rsplit_once('-').map(|(swarm, _)| swarm);
        let swarm = elements(&scenery["formations"])
            .iter()
            .find(|formation| formation["name"].as_str() == swarm_name);
        return swarm.and_then(|swarm| swarm["type_name"].as_str()).unwrap_or("quadcopter").into();
    }
    let schema = Value::from(entity.schema);
    let entity_type = elements(&scenery["types"])
        .iter()
        .find(|entity_type| elements(&entity_type["schemas"]).contains(&schema));
    match entity_type.and_then(|entity_type| entity_type["name"].as_str()) {
        Some(name) => name.into(),
        None if entity.dis_type == [0; 8] => "object".into(),
        None => entity.dis_type[..7].iter().map(u16::to_string).collect::<Vec<_>>().join(":"),
    }
}

/// Whether Tacview's text fields for an entity are as they were.
fn has_same_identity(entity: &EntityState, earlier: &EntityState) -> bool {
    entity.dis_type == earlier.dis_type
        && entity.kind == earlier.kind
        && entity.name == earlier.name
        && entity.display_name == earlier.display_name
}

/// The ids of the entities that an event is about, each followed by a bar.
fn event_ids(entity: EntityId, target: Option<EntityId>) -> String {
    let ids = [entity, target.unwrap_or(EntityId::SIM)];
    ids.into_iter()
        .filter(|&id| id != EntityId::SIM)
        .map(|EntityId(id)| format!("{id:x}|"))
        .collect()
}

struct AcmiWriter<'a> {
    recording: &'a Recording,
    out: &'a mut dyn Write,
    local_force: u8,
    /// The time of the last moment that was written.
    written_s: Option<f64>,
    /// The entities of the last moment of entities.
    last_entities: BTreeMap<EntityId, EntityState>,
    /// The drones of the last moment of drones.
    last_drones: BTreeMap<EntityId, EntityState>,
}

impl AcmiWriter<'_> {
    fn write_moment(&mut self, moment: &Moment<'_>) -> io::Result<()> {
        self.write_time(moment.time_s)?;
        let last = match moment.subject {
            Subject::Entities => &mut self.last_entities,
            Subject::Drones => &mut self.last_drones,
        };
        let present = moment.sample.entities.iter().map(|entity| (entity.id, *entity)).collect();
        let mut unmatched = std::mem::replace(last, present);
        for entity in &moment.sample.entities {
            let earlier = unmatched.remove(&entity.id);
            self.write_entity(moment.sample, entity, earlier.as_ref())?;
        }
        for packet in moment.markers.iter().filter_map(|wire| Packet::parse(wire).ok()) {
            self.write_marker(&packet)?;
        }
        for (EntityId(id), gone) in unmatched {
            // Tacview takes a removal that has no such event for a kill.
            if gone.damage() != Damage::Destroyed {
                writeln!(self.out, "0,Event=LeftArea|{id:x}|")?;
            }
            writeln!(self.out, "-{id:x}")?;
        }
        Ok(())
    }

    fn write_time(&mut self, time_s: f64) -> io::Result<()> {
        if self.written_s.is_none() {
            // A flight that was taken over does not start at the time 0.
            let date_of_zero = self.recording.clock.date_before_start(time_s);
            writeln!(self.out, "0,ReferenceTime={date_of_zero}\n0,DataSource=Ironbird")?;
        }
        if self.written_s != Some(time_s) {
            writeln!(self.out, "#{time_s}")?;
            self.written_s = Some(time_s);
        }
        Ok(())
    }

    fn write_entity(
        &mut self,
        sample: &Sample,
        entity: &EntityState,
        earlier: Option<&EntityState>,
    ) -> io::Result<()> {
        let EntityId(id) = entity.id;
        let [latitude, longitude, altitude_m, heading, pitch, roll] = pose_values(entity);
        let msl_m = altitude_m - self.recording.header.description.site.geoid_height_m;
        write!(
            self.out,
            "{id:x},T={longitude:.8}|{latitude:.8}|{msl_m:.3}|{roll:.3}|{pitch:.3}|{heading:.3}"
        )?;
        for Field { acmi_name, property, decimals } in FIELDS {
            if let Some(value) = sample.entity_value(entity, property, &self.recording.catalogue) {
                write!(self.out, ",{acmi_name}={value:.decimals$}")?;
            }
        }
        if !earlier.is_some_and(|earlier| has_same_identity(entity, earlier)) {
            self.write_identity(sample, entity)?;
        }
        writeln!(self.out)?;
        let has_damage_changed = earlier.is_some_and(|earlier| earlier.damage != entity.damage);
        if has_damage_changed && entity.damage() == Damage::Destroyed {
            writeln!(self.out, "0,Event=Destroyed|{id:x}|")?;
        }
        Ok(())
    }

    fn write_identity(&mut self, sample: &Sample, entity: &EntityState) -> io::Result<()> {
        let tags = type_tags(entity);
        let type_name = escape(&type_name(entity, &self.recording.header.description.scenery));
        let name = escape(entity.name.as_str());
        let call_sign = escape(entity.display_name.as_str());
        write!(self.out, ",Type={tags},Name={type_name},Pilot={name},CallSign={call_sign}")?;
        let remote_force = sample.entity_value(entity, "dis.force", &self.recording.catalogue);
        let side = side_of(remote_force.map_or(self.local_force, |force| force as u8));
        write!(self.out, ",Coalition={},Color={}", side.coalition, side.colour)
    }

    fn write_marker(&mut self, packet: &Packet<'_>) -> io::Result<()> {
        if let Ok(Comment { text, .. }) = packet.decode() {
            writeln!(self.out, "0,Event=Bookmark|{}", escape_event_text(text.as_str()))?;
        } else if let Ok(Fire { entity, target, munition, .. }) = packet.decode() {
            let munition = escape_event_text(munition.as_str());
            writeln!(self.out, "0,Event=Message|{}Fired {munition}", event_ids(entity, target))?;
        } else if let Ok(Detonation { entity, target, munition, .. }) = packet.decode() {
            let munition = escape_event_text(munition.as_str());
            writeln!(
                self.out,
                "0,Event=Message|{}Detonation of {munition}",
                event_ids(entity, target)
            )?;
        }
        Ok(())
    }
}

/// Writes a recording as ACMI. Each entity is an object with its id, and heights are above sea
/// level. `progress` is given each frame that is reached.
pub fn to_acmi(
    recording: &Recording,
    out: &mut dyn Write,
    progress: &mut dyn FnMut(u64),
) -> io::Result<()> {
    writeln!(out, "FileType=text/acmi/tacview\nFileVersion=2.2")?;
    let mut writer = AcmiWriter {
        recording,
        out,
        local_force: local_force(&recording.header.scenario),
        written_s: None,
        last_entities: BTreeMap::new(),
        last_drones: BTreeMap::new(),
    };
    visit_moments(recording, progress, |moment| writer.write_moment(moment))?;
    writer.out.flush()
}
