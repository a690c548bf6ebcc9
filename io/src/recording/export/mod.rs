//! Recordings in other programs' formats.

mod acmi;
mod csv;

use std::io;

pub use acmi::to_acmi;
pub use csv::to_csv;

use ironbird_world::entity::EntityState;
use ironbird_world::property::Catalogue;
use ironbird_world::swarm::Drone;

use super::drones::Drones;
use super::{Cursor, Item, Recording, Sample};

/// Drones are moved on by no more than this to the time of their rows.
const MOST_CARRIED_S: f64 = 0.05;

/// The recording's lists of properties, and last the one that its drones are given.
fn catalogue(recording: &Recording) -> (Catalogue, u32) {
    let mut catalogue = recording.catalogue.clone();
    let schema = catalogue.add_schema(Drone::properties());
    (catalogue, schema)
}

/// Drones as entities with the properties of `schema`, carried on to `time_s`.
fn as_sample(drones: &Drones, schema: u32, time_s: f64) -> Sample {
    let mut sample = Sample { frame: drones.frame, ..Sample::default() };
    for swarm in drones.swarms().iter() {
        for (index, drone) in swarm.drones.iter().enumerate() {
            let carried_s = time_s.min(swarm.info.time_s + MOST_CARRIED_S);
            sample.entities.push(EntityState {
                schema,
                first_value: sample.values.len() as u32,
                ..swarm.entity(index, carried_s)
            });
            sample.values.extend(drone.values());
        }
    }
    sample
}

/// Hands `each` the samples in order with their simulation times, those of drones apart from those of
/// entities. Of those that a frozen run had at one time it gives the last. `progress` is told the
/// frame that has been reached.
fn each_moment(
    recording: &Recording,
    mut progress: impl FnMut(u64),
    mut each: impl FnMut(f64, &Sample) -> io::Result<()>,
) -> io::Result<()> {
    let (schema, mut held, mut flown) =
        (catalogue(recording).1, None::<(f64, Sample)>, Vec::<Drones>::new());
    // To the nanosecond, so that 114.1 is not written as 114.10000000000001.
    let mut each = |time_s: f64, sample: &Sample| each((time_s * 1e9).round() / 1e9, sample);
    // Drones come after the sample of entities that is held, and before the one at `next_s`.
    let mut flush = |held: Option<(f64, Sample)>, flown: &mut Vec<Drones>, next_s: f64| {
        let Some((time_s, sample)) = held else { return Ok(()) };
        each(time_s, &sample)?;
        let timed =
            |drones: Drones| Some((drones.infos.first()?.time_s.min(next_s).max(time_s), drones));
        let mut timed = flown.drain(..).filter_map(timed).peekable();
        while let Some((time_s, drones)) = timed.next() {
            if timed.peek().is_none_or(|next| next.0 != time_s) {
                each(time_s, &as_sample(&drones, schema, time_s))?;
            }
        }
        Ok(())
    };
    for item in Cursor::new(recording) {
        if let Item::Drones(sample) = &item
            && let Some(drones) = sample.unpack_in(recording)
        {
            // Only the last at one time is given, so a long freeze must not pile them up.
            let time_of = |own: &Drones| own.infos.first().map(|info| info.time_s);
            flown.pop_if(|last| time_of(last) == time_of(&drones));
            flown.push(drones);
        }
        let Item::Sample(sample) = item else { continue };
        let timed = sample
            .decode_in(recording)
            .and_then(|own| Some((own.value(None, "time_s", &recording.catalogue)?, own)));
        let Some((time_s, sample)) = timed else { continue };
        progress(sample.frame);
        flush(held.replace((time_s, sample)).filter(|old| old.0 != time_s), &mut flown, time_s)?;
    }
    flush(held, &mut flown, f64::MAX)
}
