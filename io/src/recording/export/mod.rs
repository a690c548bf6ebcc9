//! Recordings in other programs' formats.

mod acmi;
mod csv;
mod foxglove;
mod spreadsheet;

use std::io;
use std::rc::Rc;

pub use acmi::to_acmi;
pub use csv::to_csv;
pub use foxglove::to_foxglove;
use ironbird_world::message::{Comment, Detonation, Fire, Message, Packet};

use ironbird_world::entity::EntityState;
use ironbird_world::property::Catalogue;
use ironbird_world::swarm::Drone;

use super::drones::Drones;
use super::format::Gap;
use super::stored::{self, Stored};
use super::{Cursor, Item, Letter, Recording, Sample};

/// What an export for Foxglove says has written it. It is near the start of the file.
pub const FOXGLOVE_LIBRARY: &str = "Ironbird's export for Foxglove";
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

/// A sample of the entities, with what goes with it.
struct Held {
    time_s: f64,
    sample: Sample,
    stored: Rc<Stored>,
}

/// The entities, or the drones, at one time.
struct Moment<'a> {
    time_s: f64,
    sample: &'a Sample,
    is_of_drones: bool,
    /// The newest sample of the entities, which has the simulation's own properties.
    sim: &'a Sample,
    stored: &'a Stored,
    /// The comments, shots and detonations since the last moment, in their wire form.
    markers: &'a [Vec<u8>],
}

/// Turns a recording's items into moments whose times never fall.
struct Timeline<Each> {
    each: Each,
    drone_schema: u32,
    /// It is given once a sample of a later time has come.
    held: Option<Held>,
    /// The drones that have come since that.
    flown: Vec<Drones>,
    stored: Rc<Stored>,
    /// Those that belong to the held sample, and then those that have come since.
    markers: Vec<Vec<u8>>,
    held_markers: usize,
}

impl<Each: FnMut(&Moment<'_>) -> io::Result<()>> Timeline<Each> {
    fn take_letter(&mut self, letter: Letter) {
        let Ok(packet) = Packet::parse(&letter.wire) else { return };
        if stored::is_changed_by(&packet) {
            stored::note(Rc::make_mut(&mut self.stored), &packet);
        } else if [Comment::NAME, Fire::NAME, Detonation::NAME].contains(&packet.name()) {
            self.markers.push(letter.wire);
        }
    }

    fn take_drones(&mut self, drones: Drones) {
        // Only the last at one time is given, so a long freeze must not pile them up.
        self.flown.pop_if(|last| time_of(last) == time_of(&drones));
        self.flown.push(drones);
    }

    /// Gives the held sample, and the drones that are of a time before `next_s`.
    fn give(&mut self, next_s: f64) -> io::Result<()> {
        let Some(Held { time_s, sample, stored }) = self.held.take() else { return Ok(()) };
        let markers: Vec<_> = self.markers.drain(..self.held_markers).collect();
        let entities = Moment {
            time_s,
            sample: &sample,
            is_of_drones: false,
            sim: &sample,
            stored: &stored,
            markers: &markers,
        };
        (self.each)(&entities)?;

        // Around a reset their clock may be a step off. A later sample then stands for an earlier one.
        let mut due: Vec<(f64, Drones)> = Vec::new();
        for drones in self.flown.drain(..) {
            let own_s = rounded(time_of(&drones)).min(next_s).max(time_s);
            while due.pop_if(|last| last.0 >= own_s).is_some() {}
            due.push((own_s, drones));
        }
        self.flown.extend(due.pop_if(|last| last.0 == next_s).map(|(_, drones)| drones));
        for (time_s, drones) in due {
            let sample = as_sample(&drones, self.drone_schema, time_s);
            (self.each)(&Moment {
                time_s,
                sample: &sample,
                is_of_drones: true,
                markers: &[],
                ..entities
            })?;
        }
        Ok(())
    }

    fn take_sample(&mut self, time_s: f64, sample: Sample) -> io::Result<()> {
        if self.held.as_ref().is_some_and(|held| held.time_s < time_s) {
            self.give(time_s)?;
        }
        self.held = Some(Held { time_s, sample, stored: self.stored.clone() });
        self.held_markers = self.markers.len();
        Ok(())
    }
}

fn time_of(drones: &Drones) -> f64 {
    drones.infos.first().map_or(0.0, |info| info.time_s)
}

/// To the nanosecond, so that 114.1 is not written as 114.10000000000001.
fn rounded(time_s: f64) -> f64 {
    (time_s * 1e9).round() / 1e9
}

/// Hands `each` the samples in order of their simulation times, those of drones apart from those of
/// entities. Of those that a frozen run had at one time it gives the last. `progress` is told the
/// frame that has been reached.
fn each_moment(
    recording: &Recording,
    mut progress: impl FnMut(u64),
    each: impl FnMut(&Moment<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let mut timeline = Timeline {
        each,
        drone_schema: catalogue(recording).1,
        held: None,
        flown: Vec::new(),
        stored: Rc::default(),
        markers: Vec::new(),
        held_markers: 0,
    };
    for item in Cursor::new(recording) {
        match item {
            Item::Input(letter) | Item::Event(letter) => {
                if let Some(letter) = letter.decode().filter(Letter::was_heard) {
                    timeline.take_letter(letter);
                }
            }
            Item::Snapshot(snapshot) => {
                timeline.stored = snapshot.stored().map_or(timeline.stored, Rc::new);
                // A snapshot follows the sample of its frame.
                if let Some(held) =
                    timeline.held.as_mut().filter(|held| held.sample.frame == snapshot.frame)
                {
                    held.stored = timeline.stored.clone();
                }
            }
            Item::Drones(sample) => {
                if let Some(drones) = sample.unpack_in(recording) {
                    timeline.take_drones(drones);
                }
            }
            Item::Sample(sample) => {
                progress(sample.frame);
                if let Some(sample) = sample.decode_in(recording)
                    && let Some(time_s) = sample.value(None, "time_s", &recording.catalogue)
                {
                    timeline.take_sample(rounded(time_s), sample)?;
                }
            }
            Item::Gap(gap) => {
                if let Some(Gap { first_frame, last_frame: Some(last_frame), .. }) = gap.parse() {
                    recording.note_gap(first_frame, last_frame);
                }
            }
            Item::Frames(_) => {}
        }
    }
    timeline.give(f64::MAX)
}
