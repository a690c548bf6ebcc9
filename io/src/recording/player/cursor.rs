//! Gives the state of a recording at any moment, and the messages on the way there.

use glam::DVec3;
use ironbird_world::entity::EntityState;
use ironbird_world::message::Packet;

use crate::recording::reader::{Cursor, Item, Recording};
use crate::recording::sample::{SIM_SCHEMA, Sample, property_index};
use crate::recording::stored::{StoredValues, apply_message};
use crate::recording::topic::Topic;

/// To go further ahead than this the cursor seeks, and delivers no messages.
const MAX_ADVANCE_S: f64 = 30.0;
/// An entity has been put elsewhere if it ends up further from where its velocities would have
/// taken it than this distance, plus this fraction of the distance that it flew.
const JUMP_M: f64 = 0.5;
const JUMP_FRACTION: f64 = 0.25;

pub(super) struct PlaybackCursor<'a> {
    recording: &'a Recording,
    items: Cursor<'a>,
    /// All the items up to this frame have been applied.
    reached_frame: Option<u64>,
    /// The last sample at or before that frame.
    previous: Sample,
    /// The first sample after that frame.
    next: Option<Sample>,
    /// The items that were read on the way to `next`, and are not yet due.
    read_ahead: Vec<Item>,
    pub(super) stored: StoredValues,
}

/// Moves `entity` the fraction `t` of the way to `next`, which is `span_s` later.
fn interpolate(entity: &mut EntityState, next: &EntityState, t: f64, span_s: f64) {
    let start_tangent_m = DVec3::from(entity.velocity_ecef_mps) * span_s;
    let end_tangent_m = DVec3::from(next.velocity_ecef_mps) * span_s;
    let moved_m = next.position() - entity.position();
    let is_halted = (entity.flags | next.flags) & EntityState::HALTED != 0;
    let flown_m = start_tangent_m.length().min(end_tangent_m.length());
    let has_jumped = moved_m.distance(start_tangent_m.midpoint(end_tangent_m))
        > JUMP_M + JUMP_FRACTION * flown_m;
    if is_halted || has_jumped {
        return;
    }
    // This is a cubic Hermite spline.
    let offset_m = moved_m * t * t * (3.0 - 2.0 * t)
        + (start_tangent_m * (1.0 - t) - end_tangent_m * t) * t * (1.0 - t);
    entity.position_ecef_m = (entity.position() + offset_m).into();
    entity.velocity_ecef_mps = (start_tangent_m.lerp(end_tangent_m, t) / span_s).into();
    entity.ecef_from_body = entity.attitude().slerp(next.attitude(), t).into();
}

impl<'a> PlaybackCursor<'a> {
    pub(super) fn new(recording: &'a Recording) -> Self {
        Self {
            recording,
            items: Cursor::new(recording),
            reached_frame: None,
            previous: Sample::default(),
            next: None,
            read_ahead: Vec::new(),
            stored: StoredValues::new(),
        }
    }

    /// Goes to `frame` by way of the snapshot before it, which has the stored values.
    pub(super) fn seek(&mut self, frame: u64) {
        let first_readable =
            Cursor::at_last(self.recording, Topic::Sim, frame).find_map(|item| match item {
                Item::Sample(sample) => sample.decode_in(self.recording),
                _ => None,
            });
        self.previous = first_readable.unwrap_or_default();
        self.items = Cursor::at_snapshot(self.recording, frame);
        self.next = None;
        self.reached_frame = Some(frame);
        self.read_ahead.clear();
        self.read_through(frame, |_| {});
    }

    /// Goes on to `frame`, and calls `deliver` with each message that clients got on the way.
    pub(super) fn advance(&mut self, frame: u64, deliver: impl FnMut(&[u8])) {
        let max_frames = self.recording.frame_at(MAX_ADVANCE_S);
        let is_just_ahead = self
            .reached_frame
            .is_some_and(|reached| (reached..=reached.saturating_add(max_frames)).contains(&frame));
        if is_just_ahead {
            self.reached_frame = Some(frame);
            self.read_through(frame, deliver);
        } else {
            self.seek(frame);
        }
    }

    /// Applies the items up to `frame`, and reads on to the first sample after it.
    fn read_through(&mut self, frame: u64, mut deliver: impl FnMut(&[u8])) {
        for item in self.read_ahead.extract_if(.., |item| item.frame() <= frame) {
            apply_item(&item, &mut self.stored, &mut deliver);
        }
        if let Some(reached) = self.next.take_if(|next| next.frame <= frame) {
            self.previous = reached;
        }
        // Of the samples that are passed, only the last is decoded.
        let mut last_passed = None;
        while self.next.is_none()
            && let Some(item) = self.items.next()
        {
            match item {
                Item::Sample(sample) if sample.frame <= frame => last_passed = Some(sample),
                Item::Sample(sample) => self.next = sample.decode_in(self.recording),
                Item::Frames(_) | Item::Drones(_) => {}
                _ if item.frame() <= frame => apply_item(&item, &mut self.stored, &mut deliver),
                _ => self.read_ahead.push(item),
            }
        }
        if let Some(sample) = last_passed.and_then(|sample| sample.decode_in(self.recording)) {
            self.previous = sample;
        }
    }

    /// The state at `position`, which is in frames. Poses are interpolated between the samples on
    /// either side, and values are those of the sample before.
    pub(super) fn state_at(&self, position: f64) -> Sample {
        let mut state = self.previous.clone();
        let Some(next) = &self.next else { return state };
        let is_in_gap = self.read_ahead.iter().any(|item| matches!(item, Item::Gap(_)));
        if is_in_gap || next.frame <= state.frame {
            // Nothing is known of this moment, so displays must not extrapolate the entities.
            for entity in &mut state.entities {
                entity.flags |= EntityState::HALTED;
            }
            return state;
        }

        let span_frames = next.frame - state.frame;
        let elapsed_frames = (position - state.frame as f64).max(0.0);
        if elapsed_frames > 0.0 {
            let fraction = elapsed_frames / span_frames as f64;
            let span_s = self.recording.seconds(span_frames);
            for entity in &mut state.entities {
                if let Ok(index) = next.entities.binary_search_by_key(&entity.id, |later| later.id)
                {
                    interpolate(entity, &next.entities[index], fraction, span_s);
                }
            }
        }
        self.advance_sim_clock(&mut state, next, elapsed_frames);
        state
    }

    /// Moves `sim.frame` and `sim.time_s` on from their sampled values, but not past those of
    /// `next`, since the run may have been frozen.
    fn advance_sim_clock(&self, state: &mut Sample, next: &Sample, elapsed_frames: f64) {
        let schema = self.recording.catalogue.schema(SIM_SCHEMA);
        if let Some(frame_index) = property_index(schema, "frame")
            && let Some(time_index) = property_index(schema, "time_s")
            && frame_index.max(time_index) < state.values.len()
        {
            let frame =
                (state.values[frame_index] + elapsed_frames.floor()).min(next.values[frame_index]);
            state.values[frame_index] = frame;
            state.values[time_index] = self.recording.seconds(frame as u64);
        }
    }
}

fn apply_item(item: &Item, stored: &mut StoredValues, deliver: &mut impl FnMut(&[u8])) {
    match item {
        Item::Input(message) | Item::Event(message) => {
            let Some(wire) = message.broadcast_wire() else { return };
            if let Ok(packet) = Packet::parse(&wire) {
                apply_message(stored, &packet);
            }
            deliver(&wire);
        }
        Item::Snapshot(snapshot) => *stored = snapshot.stored_values().unwrap_or_default(),
        _ => {}
    }
}
