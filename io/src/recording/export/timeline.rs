//! Turns a recording's items into the moments that every export writes, in order of time.

use std::io;
use std::rc::Rc;

use ironbird_world::entity::EntityState;
use ironbird_world::message::{Comment, Detonation, Fire, Message, Packet};
use ironbird_world::property::Catalogue;
use ironbird_world::swarm::Drone;
use serde_json::Value;

use crate::recording::drones::SwarmBlock;
use crate::recording::reader::{Cursor, Item, Lazy, Recording};
use crate::recording::records::Gap;
use crate::recording::sample::Sample;
use crate::recording::stored::{StoredValues, affects_stored_values, apply_message};

/// Drones are extrapolated by no more than this to the time of their moment.
const MAX_EXTRAPOLATION_S: f64 = 0.05;
const MARKER_MESSAGES: [&str; 3] = [Comment::NAME, Fire::NAME, Detonation::NAME];

/// A recording's catalogue, with one more schema for its drones, which are exported as entities.
pub(super) struct ExportCatalogue {
    pub(super) catalogue: Catalogue,
    pub(super) drone_schema: u32,
}

impl ExportCatalogue {
    pub(super) fn of(recording: &Recording) -> Self {
        let mut catalogue = recording.catalogue.clone();
        let drone_schema = catalogue.add_schema(Drone::properties());
        Self { catalogue, drone_schema }
    }
}

/// Entities and drones are sampled at different times, so a moment has only one of the two.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    Entities,
    Drones,
}

/// The entities, or the drones, at one simulation time.
pub(super) struct Moment<'a> {
    pub(super) time_s: f64,
    pub(super) subject: Subject,
    pub(super) sample: &'a Sample,
    /// The newest sample of the entities, which has the simulation's own properties.
    pub(super) sim: &'a Sample,
    pub(super) stored: &'a StoredValues,
    /// The encoded comments, shots and detonations since the last moment.
    pub(super) markers: &'a [Vec<u8>],
}

/// A sample of the entities, which a later sample of the same time would replace.
struct HeldSample {
    time_s: f64,
    sample: Sample,
    stored: Rc<StoredValues>,
}

/// Drones, and the time under which they are exported.
struct TimedDrones {
    time_s: f64,
    block: SwarmBlock,
}

struct Timeline<Visit> {
    visit: Visit,
    drone_schema: u32,
    /// This sample is visited once a sample of a later time has come.
    held: Option<HeldSample>,
    /// The drones that have come since the held sample.
    drones: Vec<SwarmBlock>,
    stored: Rc<StoredValues>,
    /// The markers that belong to the held sample, and then those that have come since.
    markers: Vec<Vec<u8>>,
    held_marker_count: usize,
}

/// Without this, a time such as 114.1 would be written as 114.10000000000001.
fn round_to_nanoseconds(time_s: f64) -> f64 {
    (time_s * 1e9).round() / 1e9
}

/// Turns drones into entities with the properties of `schema`, extrapolated to `time_s`.
fn drones_as_sample(block: &SwarmBlock, schema: u32, time_s: f64) -> Sample {
    let mut sample = Sample { frame: block.frame, ..Sample::default() };
    for swarm in block.swarms().iter() {
        let extrapolated_s = time_s.min(swarm.info.time_s + MAX_EXTRAPOLATION_S);
        for (index, drone) in swarm.drones.iter().enumerate() {
            let first_value = sample.values.len() as u32;
            sample.entities.push(EntityState {
                schema,
                first_value,
                ..swarm.entity(index, extrapolated_s)
            });
            sample.values.extend(drone.values());
        }
    }
    sample
}

impl<Visit: FnMut(&Moment<'_>) -> io::Result<()>> Timeline<Visit> {
    fn add_message(&mut self, wire: Vec<u8>) {
        let Ok(packet) = Packet::parse(&wire) else { return };
        if affects_stored_values(&packet) {
            apply_message(Rc::make_mut(&mut self.stored), &packet);
        } else if MARKER_MESSAGES.contains(&packet.name()) {
            self.markers.push(wire);
        }
    }

    fn add_snapshot(&mut self, snapshot: &Lazy<Value>) {
        if let Some(stored) = snapshot.stored_values() {
            self.stored = Rc::new(stored);
        }
        // A snapshot follows the sample of its frame.
        if let Some(held) = &mut self.held
            && held.sample.frame == snapshot.frame
        {
            held.stored = self.stored.clone();
        }
    }

    fn add_drones(&mut self, block: SwarmBlock) {
        // Only the last block of one time is visited, so a long freeze must not pile them up.
        self.drones.pop_if(|last| last.time_s() == block.time_s());
        self.drones.push(block);
    }

    fn add_sample(&mut self, time_s: f64, sample: Sample) -> io::Result<()> {
        if self.held.as_ref().is_some_and(|held| held.time_s < time_s) {
            self.visit_until(time_s)?;
        }
        self.held = Some(HeldSample { time_s, sample, stored: self.stored.clone() });
        self.held_marker_count = self.markers.len();
        Ok(())
    }

    /// Visits the held sample, and then the drones whose time is before `next_s`.
    fn visit_until(&mut self, next_s: f64) -> io::Result<()> {
        let Some(held) = self.held.take() else { return Ok(()) };
        let markers: Vec<_> = self.markers.drain(..self.held_marker_count).collect();
        let entities = Moment {
            time_s: held.time_s,
            subject: Subject::Entities,
            sample: &held.sample,
            sim: &held.sample,
            stored: &held.stored,
            markers: &markers,
        };
        (self.visit)(&entities)?;
        for TimedDrones { time_s, block } in self.take_drones_between(held.time_s, next_s) {
            let sample = drones_as_sample(&block, self.drone_schema, time_s);
            (self.visit)(&Moment {
                time_s,
                subject: Subject::Drones,
                sample: &sample,
                markers: &[],
                ..entities
            })?;
        }
        Ok(())
    }

    /// Returns the drones with rising times from `start_s` on. Those of `next_s` stay for later.
    fn take_drones_between(&mut self, start_s: f64, next_s: f64) -> Vec<TimedDrones> {
        let mut due: Vec<TimedDrones> = Vec::new();
        for block in self.drones.drain(..) {
            // Around a reset, the drones' clock may be a step off. A later block then replaces any
            // earlier one whose time is not before its own.
            let time_s = round_to_nanoseconds(block.time_s()).min(next_s).max(start_s);
            while due.last().is_some_and(|last| last.time_s >= time_s) {
                due.pop();
            }
            due.push(TimedDrones { time_s, block });
        }
        if let Some(early) = due.pop_if(|last| last.time_s == next_s) {
            self.drones.push(early.block);
        }
        due
    }
}

/// Calls `visit` with each moment of a recording, in order of simulation time. Of the samples that
/// a frozen run had at one time, only the last is visited. `progress` is given each frame reached.
pub(super) fn visit_moments(
    recording: &Recording,
    mut progress: impl FnMut(u64),
    visit: impl FnMut(&Moment<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let mut timeline = Timeline {
        visit,
        drone_schema: ExportCatalogue::of(recording).drone_schema,
        held: None,
        drones: Vec::new(),
        stored: Rc::default(),
        markers: Vec::new(),
        held_marker_count: 0,
    };
    for item in Cursor::new(recording) {
        match item {
            Item::Input(message) | Item::Event(message) => {
                if let Some(wire) = message.broadcast_wire() {
                    timeline.add_message(wire);
                }
            }
            Item::Snapshot(snapshot) => timeline.add_snapshot(&snapshot),
            Item::Drones(drones) => {
                if let Some(block) = drones.decode_in(recording) {
                    timeline.add_drones(block);
                }
            }
            Item::Sample(encoded) => {
                progress(encoded.frame);
                if let Some(sample) = encoded.decode_in(recording)
                    && let Some(time_s) = sample.sim_value("time_s", &recording.catalogue)
                {
                    timeline.add_sample(round_to_nanoseconds(time_s), sample)?;
                }
            }
            Item::Gap(gap) => {
                if let Some(Gap { first_frame, last_frame: Some(last_frame), .. }) = gap.parse() {
                    recording.count_gap(first_frame, last_frame);
                }
            }
            Item::Frames(_) => {}
        }
    }
    timeline.visit_until(f64::MAX)
}
