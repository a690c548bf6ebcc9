//! Tacview's ACMI 2.2, as text.

use std::collections::BTreeMap;
use std::io::{self, Write};

use ironbird_world::entity::{Damage, EntityId, EntityKind, EntityState};
use ironbird_world::message::{Comment, Detonation, Fire, Packet};
use ironbird_world::property::pose_values;

use super::super::{Recording, Sample};
use super::{Moment, each_moment};

/// Tacview's names for some properties, each with its decimals.
const PROPERTIES: [(&str, &str, usize); 10] = [
    ("TAS", "airspeed_mps", 2),
    ("CAS", "calibrated_airspeed_mps", 2),
    ("Mach", "mach", 4),
    ("AOA", "alpha_deg", 2),
    ("AOS", "beta_deg", 2),
    ("AGL", "height_m", 2),
    ("Throttle", "controls.throttle", 3),
    ("Flaps", "controls.flaps", 3),
    ("LandingGear", "gear.extension", 3),
    ("FuelWeight", "resources.fuel_kg", 1),
];

/// A backslash escapes a comma or joins two lines, and the format gives no way to write one. So it
/// becomes its full-width twin.
fn escaped(text: &str) -> String {
    text.replace('\\', "\u{ff3c}").replace(',', "\\,").replace(char::is_control, " ")
}

/// The parts of an event are set off by bars, so its text can have none.
fn event_text(text: &str) -> String {
    escaped(text).replace('|', "\u{a6}")
}

/// By the kind, the domain and the category of SISO-REF-010.
fn tags(entity: &EntityState) -> &'static str {
    let [kind, domain, _, category, ..] = entity.dis_type;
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

/// Tacview's coalition and colour for a DIS force, of which every third is on the same side.
fn side(force: u8) -> (&'static str, &'static str) {
    match force.checked_sub(1).map(|force| force % 3) {
        Some(0) => ("Allies", "Blue"),
        Some(1) => ("Enemies", "Red"),
        Some(_) => ("Neutrals", "Green"),
        None => ("Other", "Violet"),
    }
}

/// What the recording says of entities beyond their records.
struct Identities<'a> {
    recording: &'a Recording,
    /// That of the run's own entities.
    force: u8,
}

impl<'a> Identities<'a> {
    fn new(recording: &'a Recording) -> Self {
        let scenario = recording.header.scenario.parse::<toml::Table>().unwrap_or_default();
        let others = scenario.get("connection").and_then(|all| all.as_table()).into_iter();
        let others = others.flat_map(|all| all.values());
        let others =
            others.filter(|keys| keys.get("type").and_then(|own| own.as_str()) == Some("dis"));
        let mut sections = scenario.get("dis").into_iter().chain(others);
        let force = match sections.find_map(|keys| keys.get("force")?.as_str()) {
            Some("other") => 0,
            Some("opposing") => 2,
            Some("neutral") => 3,
            _ => 1,
        };
        Self { recording, force }
    }

    fn force(&self, entity: &EntityState, sample: &Sample) -> u8 {
        let reported = sample.value(Some(entity), "dis.force", &self.recording.catalogue);
        reported.map_or(self.force, |force| force as u8)
    }

    /// One of the scenario's types, or else the numbers of its DIS type.
    fn type_name(&self, entity: &EntityState) -> String {
        let scenery = &self.recording.header.description.scenery;
        let listed = |key: &str| scenery[key].as_array().into_iter().flatten();
        let named = if entity.id.is_drone() {
            let swarm = entity.name.as_str().rsplit_once('-').map(|(swarm, _)| swarm);
            let look = listed("formations").find(|look| look["name"].as_str() == swarm);
            look.and_then(|look| look["type_name"].as_str()).or(Some("quadcopter"))
        } else {
            let has_schema = |look: &&serde_json::Value| {
                look["schemas"].as_array().is_some_and(|all| all.contains(&entity.schema.into()))
            };
            listed("types").find(has_schema).and_then(|look| look["name"].as_str())
        };
        match named {
            Some(name) => name.into(),
            None if entity.dis_type == [0; 8] => "object".into(),
            None => entity.dis_type[..7].iter().map(u16::to_string).collect::<Vec<_>>().join(":"),
        }
    }
}

fn write_marker(out: &mut impl Write, packet: &Packet<'_>) -> io::Result<()> {
    let ids = |entity: EntityId, target: Option<EntityId>| -> String {
        let known = [entity].into_iter().chain(target).filter(|&id| id != EntityId::SIM);
        known.map(|id| format!("{:x}|", id.0)).collect()
    };
    if let Ok(Comment { text, .. }) = packet.decode() {
        writeln!(out, "0,Event=Bookmark|{}", event_text(text.as_str()))
    } else if let Ok(Fire { entity, target, munition, .. }) = packet.decode() {
        writeln!(
            out,
            "0,Event=Message|{}Fired {}",
            ids(entity, target),
            event_text(munition.as_str())
        )
    } else if let Ok(Detonation { entity, target, munition, .. }) = packet.decode() {
        writeln!(
            out,
            "0,Event=Message|{}Detonation of {}",
            ids(entity, target),
            event_text(munition.as_str())
        )
    } else {
        Ok(())
    }
}

fn write_entity(
    out: &mut impl Write,
    identities: &Identities<'_>,
    sample: &Sample,
    entity: &EntityState,
    before: Option<&EntityState>,
) -> io::Result<()> {
    let recording = identities.recording;
    let ([latitude, longitude, altitude_m, heading, pitch, roll], id) =
        (pose_values(entity), entity.id.0);
    let msl_m = altitude_m - recording.header.description.site.geoid_height_m;
    write!(
        out,
        "{id:x},T={longitude:.8}|{latitude:.8}|{msl_m:.3}|{roll:.3}|{pitch:.3}|{heading:.3}"
    )?;
    for (theirs, ours, decimals) in PROPERTIES {
        if let Some(value) = sample.value(Some(entity), ours, &recording.catalogue) {
            write!(out, ",{theirs}={value:.decimals$}")?;
        }
    }
    let identity =
        |entity: &EntityState| (entity.dis_type, entity.kind, entity.name, entity.display_name);
    if before.map(identity) != Some(identity(entity)) {
        let [name, label] = [entity.name, entity.display_name].map(|text| escaped(text.as_str()));
        let type_name = escaped(&identities.type_name(entity));
        let (coalition, colour) = side(identities.force(entity, sample));
        write!(out, ",Type={},Name={type_name},Pilot={name},CallSign={label}", tags(entity))?;
        write!(out, ",Coalition={coalition},Color={colour}")?;
    }
    writeln!(out)?;
    if entity.damage() == Damage::Destroyed
        && before.is_some_and(|before| before.damage != entity.damage)
    {
        writeln!(out, "0,Event=Destroyed|{id:x}|")?;
    }
    Ok(())
}

/// Each entity is an object with its id. Heights are above sea level.
pub fn to_acmi(
    recording: &Recording,
    mut out: &mut dyn Write,
    progress: &mut dyn FnMut(u64),
) -> io::Result<()> {
    writeln!(out, "FileType=text/acmi/tacview\nFileVersion=2.2")?;
    let (mut known, mut clock) = ([BTreeMap::new(), BTreeMap::new()], Some(recording.clock));
    let mut written_s = None;
    let identities = Identities::new(recording);
    each_moment(
        recording,
        progress,
        |&Moment { time_s, sample, is_of_drones, markers, .. }| {
            // A flight that was taken over does not start at 0.
            if let Some(zero) = clock.take().map(|clock| clock.before_start(time_s)) {
                writeln!(out, "0,ReferenceTime={zero}\n0,DataSource=Ironbird")?;
            }
            if written_s.replace(time_s) != Some(time_s) {
                writeln!(out, "#{time_s}")?;
            }
            let present = sample.entities.iter().map(|entity| (entity.id.0, *entity)).collect();
            let mut before = std::mem::replace(&mut known[usize::from(is_of_drones)], present);
            for entity in &sample.entities {
                write_entity(
                    &mut out,
                    &identities,
                    sample,
                    entity,
                    before.remove(&entity.id.0).as_ref(),
                )?;
            }
            for packet in markers.iter().filter_map(|wire| Packet::parse(wire).ok()) {
                write_marker(&mut out, &packet)?;
            }
            for (id, gone) in before {
                // Tacview takes a removal that has no such event for a kill.
                if gone.damage() != Damage::Destroyed {
                    writeln!(out, "0,Event=LeftArea|{id:x}|")?;
                }
                writeln!(out, "-{id:x}")?;
            }
            Ok(())
        },
    )?;
    out.flush()
}
