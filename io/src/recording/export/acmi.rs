//! Tacview's ACMI 2.2, as text.

use std::collections::BTreeMap;
use std::io::{self, Write};

use ironbird_world::entity::{Damage, EntityKind, EntityState};
use ironbird_world::property::pose_values;

use super::super::{Recording, Sample};
use super::each_moment;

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

fn tags(kind: EntityKind) -> &'static str {
    match kind {
        EntityKind::FixedWing => "Air+FixedWing",
        EntityKind::Multirotor => "Air+Rotorcraft",
        EntityKind::GroundVehicle => "Ground+Vehicle",
        EntityKind::Ballistic => "Weapon+Projectile",
        _ => "Misc",
    }
}

fn write_entity(
    out: &mut impl Write,
    (recording, sample): (&Recording, &Sample),
    entity: &EntityState,
    before: Option<&EntityState>,
) -> io::Result<()> {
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
    let identity = |entity: &EntityState| (entity.kind, entity.name, entity.display_name);
    if before.map(identity) != Some(identity(entity)) {
        let [name, label] = [entity.name, entity.display_name].map(|text| escaped(text.as_str()));
        write!(out, ",Type={},Name={name},CallSign={label}", tags(entity.kind()))?;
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
    each_moment(recording, progress, |time_s, sample| {
        // A flight that was taken over does not start at 0.
        if let Some(zero) = clock.take().map(|clock| clock.before_start(time_s)) {
            writeln!(out, "0,ReferenceTime={zero}\n0,DataSource=Ironbird")?;
        }
        if written_s.replace(time_s) != Some(time_s) {
            writeln!(out, "#{time_s}")?;
        }
        let present = sample.entities.iter().map(|entity| (entity.id.0, *entity)).collect();
        let mut before = std::mem::replace(
            &mut known
                [usize::from(sample.entities.first().is_some_and(|first| first.id.is_drone()))],
            present,
        );
        for entity in &sample.entities {
            write_entity(
                &mut out,
                (recording, sample),
                entity,
                before.remove(&entity.id.0).as_ref(),
            )?;
        }
        before.keys().try_for_each(|id| writeln!(out, "-{id:x}"))
    })?;
    out.flush()
}
