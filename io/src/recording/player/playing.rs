//! The player's loop, which moves the position on and publishes a frame of the recording.

use std::sync::atomic::{AtomicBool, Ordering};

use glam::DVec3;
use ironbird_bus::{
    Backend, BusName, CreateError, Housekeeper, Plan, RemotePlan, SwarmPlan, monotonic_ns,
    sleep_until,
};
use ironbird_world::entity::EntityState;
use ironbird_world::property::Directory;

use super::announcer::{Announcer, replay_message};
use super::controls::{CONTROL_COUNT, Controls, Playback};
use super::cursor::PlaybackCursor;
use super::swarms::SwarmPlayback;
use crate::recording::reader::Recording;
use crate::recording::sample::{SIM_SCHEMA, Sample};

/// This is faster than any display, and slow enough to leave the processor to the displays.
const MAX_RATE_HZ: u32 = 250;
/// This many messages are taken from each client slot in one frame.
const MESSAGE_QUOTA: usize = 64;
/// A position that is within this many frames of a whole frame is on that frame.
const ROUNDING_FRAMES: f64 = 1e-6;

/// Why a replay has ended.
#[derive(Clone, Copy, Debug)]
pub enum ReplayEnd {
    /// The replay reached the end of the recording, or was stopped.
    Finished,
    /// A client has asked to fly on from the present moment.
    TakenOver {
        /// The frame of the recording to fly on from.
        frame: u64,
        /// Whether the replay was paused.
        paused: bool,
    },
}

/// Plays a recording onto a bus of its own.
pub struct Player<'a> {
    /// The loop's side of the bus, through which the caller writes the settings.
    pub backend: Backend,
    recording: &'a Recording,
    cursor: PlaybackCursor<'a>,
    swarms: Option<SwarmPlayback<'a>>,
    controls: Controls,
    announcer: Announcer,
    period_ns: u64,
}

/// Makes an entity's rates those at which it moves in the replay, which dead reckoning needs.
fn apply_playback(entity: &mut EntityState, playback: Playback) {
    if playback.paused {
        entity.flags |= EntityState::HALTED;
    }
    let speed = playback.speed;
    entity.velocity_ecef_mps = (DVec3::from(entity.velocity_ecef_mps) * speed).into();
    entity.body_rates_radps = (DVec3::from(entity.body_rates_radps) * speed).into();
    entity.acceleration_ecef_mps2 =
        (DVec3::from(entity.acceleration_ecef_mps2) * (speed * speed)).into();
}

impl<'a> Player<'a> {
    /// Creates the bus. Clients can attach once [`Self::publish_frame`] has been called.
    pub fn new(
        bus: &BusName,
        recording: &'a Recording,
        playback: Playback,
        client_slots: u32,
        visuals: &str,
    ) -> Result<(Self, Housekeeper), CreateError> {
        let description = &recording.header.description;
        let controls = Controls::new(playback, recording.seconds(recording.last_frame));
        let catalogue = description.catalogue(&Controls::properties(controls.duration_s));
        let rate_hz = description.rate_hz.min(MAX_RATE_HZ);
        // In an older recording, any entity may be a remote one whose identity takes a value that
        // `max_values` does not count.
        let max_identities = description.max_entities - description.remote_entities;
        let plan = Plan {
            rate_hz,
            client_slots,
            entities: description.max_entities,
            values: description.max_values + max_identities + CONTROL_COUNT as u32,
            catalogue: &catalogue,
            store_entries: description.max_entries,
            message_types: &description.message_types,
            visuals,
            journal_bytes: 0,
            remote: RemotePlan {
                entities: description.remote_entities,
                values_each: description.values_per_remote,
                journal_bytes: 0,
            },
            swarms: SwarmPlan {
                swarms: description.swarms,
                drones: description.drones,
                bulk_log_bytes_per_frame: 0,
            },
        };
        let (mut backend, housekeeper) = Backend::create(bus, plan)?;
        let player = Self {
            swarms: backend
                .take_swarm_publisher()
                .map(|publisher| SwarmPlayback::new(recording, publisher)),
            backend,
            recording,
            cursor: PlaybackCursor::new(recording),
            controls,
            announcer: Announcer::default(),
            period_ns: 1_000_000_000 / u64::from(rate_hz),
        };
        Ok((player, housekeeper))
    }

    /// The properties of a recording's first frame, together with those of its replay.
    pub fn directory(recording: &Recording) -> Directory {
        let mut cursor = PlaybackCursor::new(recording);
        cursor.seek(0);
        let controls = Controls::properties(recording.seconds(recording.last_frame));
        let catalogue = recording.header.description.catalogue(&controls);
        catalogue.directory(&cursor.state_at(0.0).entities, 0)
    }

    /// Plays until the recording ends, a client takes over, or `stop` is set.
    pub fn run(&mut self, stop: &AtomicBool) -> ReplayEnd {
        let mut last_ns = monotonic_ns();
        while !stop.load(Ordering::Relaxed) {
            sleep_until(last_ns + self.period_ns);
            let now_ns = monotonic_ns();
            let elapsed_s = (now_ns - last_ns) as f64 / 1e9;
            last_ns = now_ns;

            self.backend.drain(MESSAGE_QUOTA, |inbound| self.controls.handle(inbound.bytes));
            let is_last_frame = self.advance_position(elapsed_s);
            self.publish_frame();

            if self.controls.is_take_over_requested {
                self.controls.is_take_over_requested = false;
                let frame = self.position_in_frames() as u64;
                return ReplayEnd::TakenOver { frame, paused: self.controls.playback.paused };
            }
            if is_last_frame {
                break;
            }
        }
        ReplayEnd::Finished
    }

    fn position_in_frames(&self) -> f64 {
        let rate_hz = f64::from(self.recording.header.description.rate_hz);
        let frames = self.controls.playback.position_s * rate_hz;
        if (frames - frames.round()).abs() < ROUNDING_FRAMES { frames.round() } else { frames }
    }

    /// Moves the position on by `elapsed_s` of real time, and returns whether the replay is over.
    fn advance_position(&mut self, elapsed_s: f64) -> bool {
        let frame = self.position_in_frames() as u64;
        let controls = &mut self.controls;
        let playback = controls.playback;
        if controls.pending_steps > 0.0 {
            let steps = std::mem::take(&mut controls.pending_steps) as u64;
            let position_s = self.recording.seconds(frame.saturating_add(steps));
            controls.playback.position_s = position_s.min(controls.duration_s);
        } else if playback.paused || controls.is_seek_pending || controls.is_take_over_requested {
            // The position that was asked for is shown as it is.
        } else if playback.position_s < controls.duration_s {
            let position_s = playback.position_s + elapsed_s * playback.speed;
            controls.playback.position_s = position_s.min(controls.duration_s);
        } else if playback.looping {
            controls.seek(0.0);
        } else if playback.pauses_at_end {
            controls.playback.paused = true;
        } else {
            return true;
        }
        false
    }

    /// Publishes the recording's state at the present position, and the messages on the way there.
    pub fn publish_frame(&mut self) {
        let position = self.position_in_frames();
        if self.controls.is_seek_pending {
            self.controls.is_seek_pending = false;
            self.cursor.seek(position as u64);
        }
        self.cursor.advance(position as u64, |wire| replay_message(&mut self.backend, wire));

        let playback = self.controls.playback;
        let mut state = self.cursor.state_at(position);
        self.insert_controls(&mut state);
        for entity in &mut state.entities {
            apply_playback(entity, playback);
        }
        if let Some(swarms) = &mut self.swarms
            && let Some(staged) = swarms.stage(position, !playback.paused)
        {
            self.backend.adopt_swarm_block(staged);
        }

        let max_entries = self.recording.header.description.max_entries as usize;
        self.announcer.announce_entities(&mut self.backend, &state.entities);
        self.announcer.announce_stored(&mut self.backend, &self.cursor.stored, max_entries);
        self.backend.publish(monotonic_ns(), state.entities.len(), |frame| {
            frame.entities.copy_from_slice(&state.entities);
            for (published, value) in frame.values.iter_mut().zip(&state.values) {
                *published = *value;
            }
            // A replay simulates nothing, so it has no state hash.
            0
        });
        self.backend.signal();
    }

    /// Makes `sim.frozen` and `sim.step` show the replay, and not the recorded run, and puts the
    /// values of the replay's own properties after the simulation's.
    fn insert_controls(&self, state: &mut Sample) {
        let sim_properties = self.recording.catalogue.schema(SIM_SCHEMA);
        for (info, value) in sim_properties.iter().zip(&mut state.values) {
            match info.name.as_str() {
                "frozen" => *value = self.controls.playback.paused.into(),
                "step" => *value = 0.0,
                _ => {}
            }
        }
        let sim_end = sim_properties.len();
        if state.values.len() < sim_end {
            state.values.resize(sim_end, 0.0);
        }
        state.values.splice(sim_end..sim_end, self.controls.values());
        for entity in &mut state.entities {
            entity.first_value += CONTROL_COUNT as u32;
        }
    }
}
