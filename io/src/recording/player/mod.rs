//! Plays a recording onto a bus. It stands in for the loop, and simulates nothing.

mod controls;
mod flypast;
mod reel;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use controls::Controls;
pub use controls::Playback;
use flypast::Flypast;
use glam::DVec3;
use ironbird_bus::{
    Backend, BusName, CreateError, Plan, Steward, SwarmPlan, monotonic_ns, sleep_until,
};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::{
    Answer, AttributeChanged, ClientLeft, EntityChanged, EntityDiscovered, EntityRemoved,
    MAX_MESSAGE_BYTES, Message, Packet,
};
use ironbird_world::property::Directory;
use ironbird_world::store::StoreEntry;
use reel::Reel;
use zerocopy::FromZeros;

use super::Recording;
use super::stored::Stored;

/// Faster than any display, and slow enough to leave the processor to them.
const FASTEST_HZ: u32 = 250;
/// Messages taken from each seat in one frame.
const QUOTA: usize = 64;

/// Why a replay has ended.
#[derive(Clone, Copy, Debug)]
pub enum Ending {
    /// It reached the end, or was stopped.
    Over,
    /// Someone wants to fly on from this frame.
    TakenOver {
        /// Of the recording.
        frame: u64,
        /// Whether the replay was paused.
        paused: bool,
    },
}

/// A recording on a bus.
pub struct Player<'a> {
    /// For writing the settings.
    pub backend: Backend,
    recording: &'a Recording,
    reel: Reel<'a>,
    flypast: Option<Flypast<'a>>,
    controls: Controls,
    period_ns: u64,
    /// What clients have been shown.
    entities: Vec<EntityState>,
    stored: Stored,
}

fn raise(backend: &mut Backend, message: &impl Message) {
    message.encode(&mut [0; MAX_MESSAGE_BYTES]).iter().for_each(|wire| backend.raise(None, wire));
}

/// The player makes these itself, from what changes, so that they are right after a seek too.
fn is_played_back(wire: &[u8]) -> bool {
    let own = [
        EntityDiscovered::NAME,
        EntityChanged::NAME,
        EntityRemoved::NAME,
        AttributeChanged::NAME,
        ClientLeft::NAME,
        // It would be taken for the answer to a request of now.
        Answer::NAME,
    ];
    wire.len() <= MAX_MESSAGE_BYTES
        && Packet::parse(wire).is_ok_and(|packet| !own.contains(&packet.name()))
}

impl<'a> Player<'a> {
    /// Makes the bus. Clients can attach once [`Self::show`] has been called.
    pub fn new(
        bus: &BusName,
        recording: &'a Recording,
        playback: Playback,
        seats: u32,
        visuals: &str,
    ) -> Result<(Self, Steward), CreateError> {
        let description = &recording.header.description;
        let controls = Controls::new(playback, recording.seconds(recording.last_frame));
        let catalogue = description.catalogue(&Controls::properties(controls.duration_s));
        let rate_hz = description.rate_hz.min(FASTEST_HZ);
        let plan = Plan {
            rate_hz,
            seats,
            entities: description.most_entities,
            values: description.most_values + controls.values().len() as u32,
            catalogue: &catalogue,
            entries: description.most_entries,
            types: &description.message_types,
            visuals,
            journal_bytes: 0,
            swarms: SwarmPlan {
                swarms: description.swarms,
                drones: description.drones,
                annexed_bytes: 0,
            },
        };
        let (mut backend, steward) = Backend::create(bus, plan)?;
        let flypast = backend.swarm_publisher().map(|publisher| Flypast::new(recording, publisher));
        let (reel, period_ns) = (Reel::new(recording), 1_000_000_000 / u64::from(rate_hz));
        let (entities, stored) = Default::default();
        Ok((
            Self { backend, recording, reel, flypast, controls, period_ns, entities, stored },
            steward,
        ))
    }

    /// The properties of a recording's first frame, and of its replay.
    pub fn directory(recording: &Recording) -> Directory {
        let mut reel = Reel::new(recording);
        reel.seek(0);
        let own = Controls::properties(recording.seconds(recording.last_frame));
        recording.header.description.catalogue(&own).directory(&reel.state(0.0).entities, 0)
    }

    /// In frames. One that is within rounding of a whole frame is on it.
    fn position(&self) -> f64 {
        let frames = self.controls.playback.position_s
            * f64::from(self.recording.header.description.rate_hz);
        if (frames - frames.round()).abs() < 1e-6 { frames.round() } else { frames }
    }

    /// Plays until the end, a take-over, or `stop`.
    pub fn run(&mut self, stop: &AtomicBool) -> Ending {
        let mut last_ns = monotonic_ns();
        while !stop.load(Ordering::Relaxed) {
            sleep_until(last_ns + self.period_ns);
            let now_ns = monotonic_ns();
            let passed_s = (now_ns - std::mem::replace(&mut last_ns, now_ns)) as f64 / 1e9;
            self.backend.drain(QUOTA, |inbound| self.controls.handle(inbound.bytes));
            let is_over = self.move_on(passed_s);
            self.show();
            if std::mem::take(&mut self.controls.takes_over) {
                return Ending::TakenOver {
                    frame: self.position() as u64,
                    paused: self.controls.playback.paused,
                };
            } else if is_over {
                break;
            }
        }
        Ending::Over
    }

    /// True if this is the last frame to show.
    fn move_on(&mut self, passed_s: f64) -> bool {
        let frame = self.position() as u64;
        let Controls { playback, duration_s, sought, steps, takes_over, .. } = &mut self.controls;
        if *steps > 0.0 {
            playback.position_s =
                self.recording.seconds(frame.saturating_add(std::mem::take(steps) as u64));
        } else if playback.paused || *sought || *takes_over {
            return false;
        } else if playback.position_s < *duration_s {
            playback.position_s += passed_s * playback.speed;
        } else if playback.looping {
            (playback.position_s, *sought) = (0.0, true);
        } else {
            playback.paused = playback.stays;
            return !playback.stays;
        }
        playback.position_s = playback.position_s.min(*duration_s);
        false
    }

    /// Publishes the present moment.
    pub fn show(&mut self) {
        let position = self.position();
        if std::mem::take(&mut self.controls.sought) {
            self.reel.seek(position as u64);
        }
        self.reel.advance(position as u64, |wire| {
            if is_played_back(wire) {
                self.backend.raise(None, wire);
            }
        });
        let (mut state, playback) = (self.reel.state(position), self.controls.playback);
        let (own, more) = (self.recording.catalogue.schema(0), self.controls.values());
        for (info, value) in own.iter().zip(&mut state.values) {
            match info.name.as_str() {
                "frozen" => *value = playback.paused.into(),
                "step" => *value = 0.0,
                _ => {}
            }
        }
        state.values.resize(state.values.len().max(own.len()), 0.0);
        state.values.splice(own.len()..own.len(), more);
        for entity in &mut state.entities {
            entity.first_value += more.len() as u32;
            entity.flags |= if playback.paused { EntityState::HALTED } else { 0 };
            // As the entity now moves, which is what dead reckoning needs.
            let scaled = |vector: [f64; 3], by: f64| (DVec3::from(vector) * by).into();
            entity.velocity_ecef_mps = scaled(entity.velocity_ecef_mps, playback.speed);
            entity.body_rates_radps = scaled(entity.body_rates_radps, playback.speed);
            entity.acceleration_ecef_mps2 =
                scaled(entity.acceleration_ecef_mps2, playback.speed * playback.speed);
        }
        let staged =
            self.flypast.as_mut().and_then(|flypast| flypast.stage(position, !playback.paused));
        staged.inspect(|&staged| self.backend.adopt(staged));
        self.announce(&state.entities);
        self.store();
        self.backend.publish(monotonic_ns(), state.entities.len(), |frame| {
            frame.entities.copy_from_slice(&state.entities);
            frame.values.iter_mut().zip(&state.values).for_each(|(shown, value)| *shown = *value);
            0
        });
        self.backend.signal();
        self.entities = state.entities;
    }

    fn announce(&mut self, entities: &[EntityState]) {
        let mut before: BTreeMap<_, _> =
            self.entities.iter().map(|entity| ((entity.id, entity.name), entity)).collect();
        let known: Vec<_> =
            entities.iter().map(|entity| before.remove(&(entity.id, entity.name))).collect();
        before
            .into_keys()
            .for_each(|(entity, name)| raise(&mut self.backend, &EntityRemoved { entity, name }));
        for (entity, known) in entities.iter().zip(known) {
            match known.map(EntityChanged::from) {
                None => raise(&mut self.backend, &EntityDiscovered::from(entity)),
                Some(was) if was != entity.into() => {
                    raise(&mut self.backend, &EntityChanged::from(entity))
                }
                Some(_) => {}
            }
        }
    }

    fn store(&mut self) {
        if self.stored == self.reel.stored {
            return;
        }
        let (before, now) =
            (std::mem::replace(&mut self.stored, self.reel.stored.clone()), &self.stored);
        let keys = before.keys().filter(|key| !now.contains_key(key)).chain(now.keys());
        for &(entity, key) in
            keys.filter(|key| key.0 == EntityId::SIM && before.get(key) != now.get(key))
        {
            raise(
                &mut self.backend,
                &AttributeChanged { key, value: now.get(&(entity, key)).copied() },
            );
        }
        let entries = now.iter().map(|(&(entity, key), &value)| StoreEntry {
            entity,
            key,
            value,
            ..StoreEntry::new_zeroed()
        });
        let places = before
            .len()
            .max(now.len())
            .min(self.recording.header.description.most_entries as usize);
        for (place, entry) in
            entries.chain(std::iter::repeat_with(StoreEntry::new_zeroed)).take(places).enumerate()
        {
            self.backend.write_entry(place, &entry);
        }
    }
}
