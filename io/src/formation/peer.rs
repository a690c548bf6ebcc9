//! Turns another party's datagrams into the states of its UAVs. Time is a parameter.

use ironbird_world::entity::EntityId;
use ironbird_world::reckoning::Kinematics;

use super::compact::{CompactPacket, Pose};
use super::config::Protocol;
use super::control_messages::{NodeStatus, has_uav_bit};
use super::origin::Origin;
use super::packet_counts::PacketCounts;
use super::party::Party;
use super::rate_estimator::RateEstimator;
use super::sequence::{Header, SILENCE_TIMEOUT_MS, SequenceTracker};
use super::uav_update::UavUpdate;
use crate::dis::standalone::{self, StandaloneState};

/// A late state is extrapolated by its delay, up to this.
const MAX_EXTRAPOLATION_MS: f64 = 100.0;
/// This is several times as long as from one status to the next.
const STATUS_TIMEOUT_MS: f64 = 1000.0;

/// What is known of one of a peer's UAVs.
#[derive(Default)]
struct Track {
    /// Compact packets have one sequence for all UAVs, and use the tracker of the first.
    sequence: SequenceTracker,
    rates: RateEstimator,
    /// The last good state, however old it is.
    last_motion: Option<Kinematics>,
    /// When that state came, unless the UAV is being held.
    live_at_ms: Option<f64>,
}

struct ReceivedStatus {
    status: NodeStatus,
    time_ms: f64,
}

/// What a new status has changed.
#[derive(Default)]
pub(super) struct StatusChanges {
    /// The peer had sent no status for a while, or ever.
    pub(super) has_joined: bool,
    /// The last state of each UAV that has become a wreck.
    pub(super) crashed: Vec<UavUpdate>,
    /// The wrecks that are flying again.
    pub(super) restored: Vec<EntityId>,
}

/// A packet has the wrong length or type, or its states are not plausible.
struct Malformed;

pub(super) struct Peer {
    pub(super) party: Party,
    pub(super) counts: PacketCounts,
    period_ms: f64,
    /// There is a track for each of the party's UAVs, in the same order.
    tracks: Vec<Track>,
    /// The peer's last status. A flight computer sends none.
    last_status: Option<ReceivedStatus>,
    /// That status has not timed out.
    has_recent_status: bool,
    first_state_ms: Option<f64>,
}

impl Peer {
    pub(super) fn new(party: Party, rate_hz: f64) -> Self {
        Self {
            tracks: party.uavs.iter().map(|_| Track::default()).collect(),
            party,
            counts: PacketCounts::default(),
            period_ms: 1000.0 / rate_hz,
            last_status: None,
            has_recent_status: false,
            first_state_ms: None,
        }
    }

    pub(super) fn is_live(&self) -> bool {
        self.has_recent_status || self.is_flying()
    }

    /// Whether the states of any of the peer's UAVs are arriving.
    pub(super) fn is_flying(&self) -> bool {
        self.tracks.iter().any(|track| track.live_at_ms.is_some())
    }

    /// Whether `uav` is this peer's, and has not been reported as crashed or removed.
    pub(super) fn expects_states_of(&self, uav: EntityId) -> bool {
        let index = self.party.uavs.iter().position(|&candidate| candidate == uav);
        index.is_some_and(|index| !self.is_crashed_or_removed(index))
    }

    /// Whether the peer is an Ironbird node that is running.
    pub(super) fn accepts_commands(&self) -> bool {
        self.has_recent_status && !self.party.is_hub()
    }

    /// Whether the peer has sent states for a while, and never a status.
    pub(super) fn is_flight_computer(&self, now_ms: f64) -> bool {
        self.last_status.is_none()
            && self
                .first_state_ms
                .is_some_and(|first_ms| now_ms - first_ms > STATUS_TIMEOUT_MS / 2.0)
    }

    fn is_crashed_or_removed(&self, uav_index: usize) -> bool {
        let Some(ReceivedStatus { status, .. }) = &self.last_status else { return false };
        has_uav_bit(status.crashed | status.removed, uav_index)
    }

    pub(super) fn receive_status(&mut self, mut status: NodeStatus, now_ms: f64) -> StatusChanges {
        let mut changes =
            StatusChanges { has_joined: !self.has_recent_status, ..StatusChanges::default() };
        let crashed_before = self.last_status.as_ref().map_or(0, |last| last.status.crashed);
        for (index, &entity) in self.party.uavs.iter().enumerate() {
            let Some(motion) = self.tracks[index].last_motion else {
                // The loop cannot be told of a crash without a state, so that waits for one.
                status.crashed &= !(1 << index);
                continue;
            };
            let was_wreck = has_uav_bit(crashed_before, index);
            let is_wreck = has_uav_bit(status.crashed, index);
            if is_wreck && !was_wreck {
                changes.crashed.push(UavUpdate { entity, motion, is_held: false });
            } else if was_wreck && !is_wreck {
                changes.restored.push(entity);
            }
        }
        self.last_status = Some(ReceivedStatus { status, time_ms: now_ms });
        self.has_recent_status = true;
        changes
    }

    /// Counts the packets of a datagram, and returns the new states that they hold.
    pub(super) fn receive_states(
        &mut self,
        datagram: &[u8],
        origin: Origin,
        now_ms: f64,
    ) -> Vec<UavUpdate> {
        let packets = match self.party.protocol {
            Protocol::Compact => vec![self.receive_compact(datagram, origin, now_ms)],
            Protocol::Dis => standalone::decode(datagram)
                .map(|state| self.receive_pdu(state.ok_or(Malformed)?, now_ms))
                .collect(),
        };
        let mut updates = Vec::new();
        for packet in packets {
            match packet {
                Ok(new_updates) => {
                    self.counts.received += 1;
                    updates.extend(new_updates);
                }
                Err(Malformed) => self.counts.errors += 1,
            }
        }
        updates
    }

    fn receive_compact(
        &mut self,
        datagram: &[u8],
        origin: Origin,
        now_ms: f64,
    ) -> Result<Vec<UavUpdate>, Malformed> {
        let packet = CompactPacket::decode(datagram, self.party.uavs.len()).ok_or(Malformed)?;
        let header = Header::Compact { sequence: packet.sequence, time_ms: packet.time_ms };
        let first_track = self.tracks.first_mut().ok_or(Malformed)?;
        let timing = first_track.sequence.receive(header, now_ms, &mut self.counts);
        if !packet.poses.iter().all(Pose::is_plausible) {
            return Err(Malformed);
        }
        let Some(timing) = timing else { return Ok(Vec::new()) };

        let time_s = timing.sender_time_ms / 1000.0;
        let mut has_jumped = false;
        for (track, pose) in self.tracks.iter_mut().zip(&packet.poses) {
            if timing.is_first {
                track.rates = RateEstimator::default();
            }
            has_jumped |= !track.rates.vet(pose, time_s);
        }
        if has_jumped {
            // A node's UAVs jump when they are reset or moved, and its next packet confirms that.
            return if self.has_recent_status { Ok(Vec::new()) } else { Err(Malformed) };
        }

        let mut updates = Vec::with_capacity(packet.poses.len());
        for (index, pose) in packet.poses.into_iter().enumerate() {
            let motion = origin.to_ecef(self.tracks[index].rates.update(pose, time_s));
            updates.push(self.accept_state(index, motion, now_ms, timing.delay_ms));
        }
        Ok(updates)
    }

    fn receive_pdu(
        &mut self,
        state: StandaloneState,
        now_ms: f64,
    ) -> Result<Vec<UavUpdate>, Malformed> {
        let index = usize::from(state.entity_number).checked_sub(1).ok_or(Malformed)?;
        let track = self.tracks.get_mut(index).ok_or(Malformed)?;
        let header = Header::Dis { timestamp: state.timestamp, period_ms: self.period_ms };
        let Some(timing) = track.sequence.receive(header, now_ms, &mut self.counts) else {
            return Ok(Vec::new());
        };
        Ok(vec![self.accept_state(index, state.motion, now_ms, timing.delay_ms)])
    }

    fn accept_state(
        &mut self,
        uav_index: usize,
        motion: Kinematics,
        now_ms: f64,
        delay_ms: f64,
    ) -> UavUpdate {
        self.first_state_ms.get_or_insert(now_ms);
        let entity = self.party.uavs[uav_index];
        let is_held = self.is_crashed_or_removed(uav_index);
        let track = &mut self.tracks[uav_index];
        track.last_motion = Some(motion);
        if is_held {
            track.live_at_ms = None;
            return UavUpdate { entity, motion, is_held };
        }
        track.live_at_ms = Some(now_ms);
        let extrapolated = motion.after(delay_ms.min(MAX_EXTRAPOLATION_MS) / 1000.0);
        UavUpdate { entity, motion: extrapolated, is_held }
    }

    /// Applies the time-outs, and returns the last good state of each UAV that has just gone
    /// silent.
    pub(super) fn expire(&mut self, now_ms: f64) -> Vec<UavUpdate> {
        self.has_recent_status &=
            self.last_status.as_ref().is_some_and(|last| now_ms - last.time_ms < STATUS_TIMEOUT_MS);
        let mut held = Vec::new();
        for (track, &entity) in self.tracks.iter_mut().zip(&self.party.uavs) {
            let is_overdue =
                track.live_at_ms.is_some_and(|live_at_ms| now_ms - live_at_ms > SILENCE_TIMEOUT_MS);
            if is_overdue && let Some(motion) = track.last_motion {
                track.live_at_ms = None;
                held.push(UavUpdate { entity, motion, is_held: true });
            }
        }
        held
    }
}
