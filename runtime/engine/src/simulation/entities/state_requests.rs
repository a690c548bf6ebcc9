//! Sends clients the detailed state of a local or a remote entity, once or at a rate.

use glam::DVec3;
use ironbird_bus::ClientId;
use ironbird_world::entity::EntityState;
use ironbird_world::message::{DetailedState, Message, Outcome, RequestState};

use super::Entities;
use super::state_stream::{MAX_STREAMS, StateStream};
use crate::simulation::clock::Clock;
use crate::simulation::incoming::{Handled, Incoming, Reply, refuse};
use crate::simulation::outbox::Outbox;
use crate::simulation::remote_entities::RemoteEntities;

/// How many messages all streams together may give in a second. They share the journal with everyone's
/// messages, and at this rate it still holds nearly two seconds.
const MAX_TOTAL_RATE_HZ: f64 = 2000.0;
/// Rates that add up to exactly the limit must not be refused for their rounding errors.
const RATE_MARGIN_HZ: f64 = 1e-6;

fn detailed_state(state: &EntityState, time_s: f64) -> DetailedState {
    let (position, attitude) = state.pose();
    let ned_from_ecef = position.ecef_from_ned().inverse();
    DetailedState {
        entity: state.id,
        time_s,
        latitude_deg: position.latitude_rad.to_degrees(),
        longitude_deg: position.longitude_rad.to_degrees(),
        altitude_m: position.altitude_m,
        heading_deg: attitude.heading_deg(),
        pitch_deg: attitude.pitch_rad.to_degrees(),
        roll_deg: attitude.roll_rad.to_degrees(),
        velocity_ned_mps: ned_from_ecef * DVec3::from(state.velocity_ecef_mps),
        acceleration_ned_mps2: ned_from_ecef * DVec3::from(state.acceleration_ecef_mps2),
        body_rates_dps: state.body_rates_radps.map(f64::to_degrees).into(),
        damage: state.damage(),
    }
}

impl Entities {
    pub(crate) fn handle_state_request(
        &mut self,
        message: Incoming<'_>,
        clock: &Clock,
        remotes: &RemoteEntities,
        outbox: &mut Outbox,
    ) -> Handled {
        if message.name() != RequestState::NAME {
            return Ok(None);
        }
        let RequestState { entity, rate_hz } = message.decode()?;
        let state = self.state_of(entity, remotes).ok_or(Outcome::NoSuchTarget)?;
        if rate_hz.is_some_and(|rate_hz| rate_hz < 0.0) {
            return refuse(Outcome::OutOfRange);
        }
        // Any request takes the place of the sender's earlier one for that entity.
        self.streams.retain(|stream| stream.recipient != message.sender || stream.entity != entity);
        if let Some(rate_hz) = rate_hz {
            self.start_stream(message.sender, &state, rate_hz, clock)?;
        } else {
            outbox.send_to(message.sender, &detailed_state(&state, clock.run_time_s()));
        }
        Ok(Some(Outcome::Applied))
    }

    /// A rate of 0 starts none.
    fn start_stream(
        &mut self,
        recipient: ClientId,
        state: &EntityState,
        rate_hz: f64,
        clock: &Clock,
    ) -> Reply<()> {
        let frame_rate_hz = f64::from(clock.rate_hz());
        let messages_per_frame = (rate_hz / frame_rate_hz).min(1.0);
        if messages_per_frame == 0.0 {
            return Ok(());
        }
        let others_per_frame: f64 =
            self.streams.iter().map(|stream| stream.messages_per_frame).sum();
        let total_rate_hz = (others_per_frame + messages_per_frame) * frame_rate_hz;
        if self.streams.len() == MAX_STREAMS || total_rate_hz > MAX_TOTAL_RATE_HZ + RATE_MARGIN_HZ {
            return refuse(Outcome::NoRoom);
        }
        // The first message is due in this very frame.
        self.streams.push(StateStream {
            recipient,
            entity: state.id,
            messages_per_frame,
            owed: 1.0 - messages_per_frame,
        });
        Ok(())
    }

    /// Sends the states that are due. Streams count published frames, so they go on while frozen.
    pub(crate) fn serve_streams(
        &mut self,
        clock: &Clock,
        remotes: &RemoteEntities,
        outbox: &mut Outbox,
    ) {
        self.streams.retain(|stream| !stream.entity.is_remote() || remotes.contains(stream.entity));
        for index in 0..self.streams.len() {
            if !self.streams[index].count_frame() {
                continue;
            }
            let stream = &self.streams[index];
            if let Some(state) = self.state_of(stream.entity, remotes) {
                outbox.send_to(stream.recipient, &detailed_state(&state, clock.run_time_s()));
            }
        }
    }
}
