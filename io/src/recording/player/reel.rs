//! The state of a recording at any moment, with the messages on the way there.

use glam::DVec3;
use ironbird_world::entity::EntityState;
use ironbird_world::message::Packet;

use super::super::stored::{Stored, note};
use super::super::{Cursor, Item, Lazy, Letter, Recording, Sample};

/// Further ahead than this it jumps, and passes no messages on.
const LONGEST_RUN_S: f64 = 30.0;
/// An entity has been put elsewhere if it is this far, and as far again as it could have flown,
/// from where its velocity would have taken it.
const JUMP_M: f64 = 0.5;

pub(super) struct Reel<'a> {
    recording: &'a Recording,
    cursor: Cursor<'a>,
    /// It has gone through all up to this frame.
    reached: Option<u64>,
    /// The samples on either side.
    behind: Sample,
    ahead: Option<Sample>,
    /// Read on the way to `ahead`, and not yet due.
    waiting: Vec<Item>,
    pub(super) stored: Stored,
}

fn frame_of(item: &Item) -> u64 {
    match item {
        Item::Input(Lazy { frame, .. }) | Item::Event(Lazy { frame, .. }) => *frame,
        Item::Snapshot(Lazy { frame, .. }) | Item::Sample(Lazy { frame, .. }) => *frame,
        Item::Drones(Lazy { frame, .. }) => *frame,
        Item::Gap(Lazy { frame, .. }) | Item::Frames(Lazy { frame, .. }) => *frame,
    }
}

/// Moves `entity` the share `t` of the way to `next`, which is `span_s` later.
fn blend(entity: &mut EntityState, next: &EntityState, t: f64, span_s: f64) {
    let [from, to] = [entity.velocity_ecef_mps, next.velocity_ecef_mps]
        .map(|velocity| DVec3::from(velocity) * span_s);
    let moved = next.position() - entity.position();
    if (entity.flags | next.flags) & EntityState::HALTED != 0
        || moved.distance(from.midpoint(to)) > JUMP_M + 0.25 * from.length().min(to.length())
    {
        return;
    }
    // Hermite's cubic.
    let along = moved * t * t * (3.0 - 2.0 * t) + (from * (1.0 - t) - to * t) * t * (1.0 - t);
    entity.position_ecef_m = (entity.position() + along).into();
    entity.velocity_ecef_mps = (from.lerp(to, t) / span_s).into();
    entity.ecef_from_body = entity.attitude().slerp(next.attitude(), t).into();
}

impl<'a> Reel<'a> {
    pub(super) fn new(recording: &'a Recording) -> Self {
        let (cursor, behind, stored) = (Cursor::new(recording), Sample::default(), Stored::new());
        Self { recording, cursor, reached: None, behind, ahead: None, waiting: Vec::new(), stored }
    }

    /// Goes to `frame` by way of the snapshot before it, for the stored values.
    pub(super) fn seek(&mut self, frame: u64) {
        let mut samples = Cursor::at_sample(self.recording, frame);
        let sample = samples.find_map(|item| match item {
            Item::Sample(sample) => sample.decode_in(self.recording),
            _ => None,
        });
        self.behind = sample.unwrap_or_default();
        self.cursor = Cursor::at_snapshot(self.recording, frame);
        (self.ahead, self.reached, self.waiting) = (None, Some(frame), Vec::new());
        self.wind(frame, |_| {});
    }

    /// Goes on to `frame`, and hands `hear` each message that clients got on the way.
    pub(super) fn advance(&mut self, frame: u64, hear: impl FnMut(&[u8])) {
        let longest = self.recording.frame_at(LONGEST_RUN_S);
        match self.reached.replace(frame) {
            Some(reached) if (reached..=reached.saturating_add(longest)).contains(&frame) => {
                self.wind(frame, hear)
            }
            _ => self.seek(frame),
        }
    }

    fn wind(&mut self, frame: u64, mut hear: impl FnMut(&[u8])) {
        let due = self.waiting.extract_if(.., |item| frame_of(item) <= frame).collect::<Vec<_>>();
        due.iter().for_each(|item| self.pass(item, &mut hear));
        if let Some(reached) = self.ahead.take_if(|ahead| ahead.frame <= frame) {
            self.behind = reached;
        }
        // Only the last of the samples that it passes is decoded.
        let mut passed = None;
        while self.ahead.is_none()
            && let Some(item) = self.cursor.next()
        {
            match item {
                Item::Sample(sample) if sample.frame <= frame => passed = Some(sample),
                Item::Sample(sample) => self.ahead = sample.decode_in(self.recording),
                Item::Frames(_) | Item::Drones(_) => {}
                _ if frame_of(&item) <= frame => self.pass(&item, &mut hear),
                _ => self.waiting.push(item),
            }
        }
        if let Some(passed) = passed.and_then(|sample| sample.decode_in(self.recording)) {
            self.behind = passed;
        }
    }

    fn pass(&mut self, item: &Item, hear: &mut impl FnMut(&[u8])) {
        match item {
            Item::Input(letter) | Item::Event(letter) => {
                let Some(letter) = letter.decode().filter(Letter::was_heard) else { return };
                Packet::parse(&letter.wire)
                    .iter()
                    .for_each(|packet| note(&mut self.stored, packet));
                hear(&letter.wire);
            }
            Item::Snapshot(snapshot) => self.stored = snapshot.stored().unwrap_or_default(),
            _ => {}
        }
    }

    /// Whether nothing is known of the present moment.
    fn is_in_gap(&self) -> bool {
        self.waiting.iter().any(|item| matches!(item, Item::Gap(_)))
    }

    /// The state at `position`, in frames. Poses lie between the samples; values are the last's.
    pub(super) fn state(&self, position: f64) -> Sample {
        let mut state = self.behind.clone();
        let Some(ahead) =
            self.ahead.as_ref().filter(|ahead| ahead.frame > state.frame && !self.is_in_gap())
        else {
            state
                .entities
                .iter_mut()
                .filter(|_| self.ahead.is_some())
                .for_each(|entity| entity.flags |= EntityState::HALTED);
            return state;
        };
        let (span, gone) = (ahead.frame - state.frame, (position - state.frame as f64).max(0.0));
        for entity in state.entities.iter_mut().filter(|_| gone > 0.0) {
            if let Ok(next) = ahead.entities.binary_search_by_key(&entity.id, |next| next.id) {
                blend(
                    entity,
                    &ahead.entities[next],
                    gone / span as f64,
                    self.recording.seconds(span),
                );
            }
        }
        let schema = self.recording.catalogue.schema(0);
        let slots = ["frame", "time_s"]
            .map(|name| schema.iter().position(|info| info.name.as_str() == name));
        if let [Some(frame), Some(time_s)] = slots
            && frame.max(time_s) < state.values.len()
        {
            state.values[frame] = (state.values[frame] + gone.floor()).min(ahead.values[frame]);
            state.values[time_s] = self.recording.seconds(state.values[frame] as u64);
        }
        state
    }
}
