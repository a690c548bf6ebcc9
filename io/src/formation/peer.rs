//! Another party, as this one hears it: datagrams in, and its UAVs' states out. Time is a parameter.

use glam::{DQuat, DVec3};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::SetState;
use ironbird_world::reckoning::Kinematics;

use super::compact::{Compact, Pose};
use super::config::{Party, Protocol};
use super::estimate::Estimate;
use super::notes::NodeStatus;
use super::sequence::{Counts, Header, SILENCE_MS, Sequencer};
use crate::dis::plain::{self, Plain};

/// A late state is carried on by its delay, up to this.
const MOST_CARRIED_MS: f64 = 100.0;
/// Several times as long as from one status to the next.
const STATUS_TIMEOUT_MS: f64 = 1000.0;

/// What compact packets are measured from: the ground at the world's origin.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub(super) ecef_m: DVec3,
    pub(super) ecef_from_ned: DQuat,
}

/// A UAV's state for the loop; or with `true`, the last good one, at which it is to be held.
pub(super) type News = (EntityId, Kinematics, bool);

pub(super) struct Peer {
    pub(super) party: Party,
    pub(super) counts: Counts,
    period_ms: f64,
    /// For each UAV, though compact packets use only the first.
    sequencers: Vec<Sequencer>,
    estimates: Vec<Estimate>,
    /// The last good state of each that is not being held, and when it came.
    live: Vec<Option<(Kinematics, f64)>>,
    /// The last good state of each, however old.
    last: Vec<Option<Kinematics>>,
    /// What it last said of itself, and when. A flight computer says nothing.
    status: Option<(NodeStatus, f64)>,
    /// When its first state came.
    first_ms: Option<f64>,
    /// It has said that within the last second.
    is_talking: bool,
}

/// What has changed with a peer's status.
#[derive(Default)]
pub(super) struct Changes {
    /// It has not said anything for a while, or ever.
    pub(super) is_new: bool,
    /// Each UAV that has become a wreck, where it was last heard.
    pub(super) crashed: Vec<(EntityId, Kinematics)>,
    /// Each wreck that flies again.
    pub(super) mended: Vec<EntityId>,
}

/// What tells the loop of it.
pub(super) fn state_message((entity, motion, is_held): News) -> SetState {
    let mut record = EntityState::default();
    if is_held { motion.at_rest() } else { motion }.put_in(&mut record);
    let (place, attitude) = record.pose();
    let ned = |vector: [f64; 3]| Some(place.ecef_from_ned().inverse() * DVec3::from(vector));
    SetState {
        entity,
        latitude_deg: place.latitude_rad.to_degrees(),
        longitude_deg: place.longitude_rad.to_degrees(),
        altitude_m: place.altitude_m,
        heading_deg: attitude.heading_deg(),
        pitch_deg: attitude.pitch_rad.to_degrees(),
        roll_deg: attitude.roll_rad.to_degrees(),
        velocity_ned_mps: ned(record.velocity_ecef_mps),
        acceleration_ned_mps2: ned(record.acceleration_ecef_mps2),
        specific_force_mps2: None,
        body_rates_dps: Some(record.body_rates_radps.map(f64::to_degrees).into()),
        time_s: None,
        sequence: None,
        placement: None,
        on_ground: None,
        crashed: None,
        engine_running: None,
        aileron_deg: None,
        elevator_deg: None,
        rudder_deg: None,
        flaps_deg: None,
        gear_extension: None,
        lost: Some(is_held),
    }
}

impl Origin {
    pub(super) fn pose_of(&self, entity: &EntityState) -> Pose {
        let ned_from_ecef = self.ecef_from_ned.inverse();
        Pose {
            position_m: ned_from_ecef * (entity.position() - self.ecef_m),
            attitude: Euler::of(ned_from_ecef * entity.attitude()),
        }
    }

    fn to_ecef(self, local: Kinematics) -> Kinematics {
        Kinematics {
            position_ecef_m: self.ecef_m + self.ecef_from_ned * local.position_ecef_m,
            velocity_ecef_mps: self.ecef_from_ned * local.velocity_ecef_mps,
            acceleration_ecef_mps2: self.ecef_from_ned * local.acceleration_ecef_mps2,
            ecef_from_body: self.ecef_from_ned * local.ecef_from_body,
            ..local
        }
    }
}

impl Peer {
    pub(super) fn new(party: Party, rate_hz: f64) -> Self {
        let count = party.uavs.len();
        let sequencers = std::iter::repeat_with(Sequencer::default).take(count).collect();
        Self {
            party,
            counts: Counts::default(),
            period_ms: 1000.0 / rate_hz,
            sequencers,
            estimates: vec![Estimate::default(); count],
            live: vec![None; count],
            last: vec![None; count],
            status: None,
            first_ms: None,
            is_talking: false,
        }
    }

    pub(super) fn is_live(&self) -> bool {
        self.is_talking || self.is_flying()
    }

    /// Whether the states of any of its UAVs are arriving.
    pub(super) fn is_flying(&self) -> bool {
        self.live.iter().any(Option::is_some)
    }

    /// False for a UAV of which it has said that it has crashed, or been removed.
    pub(super) fn is_expected(&self, uav: EntityId) -> bool {
        self.party.uavs.iter().position(|&own| own == uav).is_some_and(|index| !self.is_out(index))
    }

    /// Whether it is an Ironbird node that is running.
    pub(super) fn obeys(&self) -> bool {
        self.is_talking && self.party.name.is_some()
    }

    /// Whether it has sent states for a while, and never a status.
    pub(super) fn is_flight_computer(&self, now_ms: f64) -> bool {
        self.status.is_none()
            && self.first_ms.is_some_and(|first_ms| now_ms - first_ms > STATUS_TIMEOUT_MS / 2.0)
    }

    /// Whether its status says that nothing more is to be heard of a UAV.
    fn is_out(&self, index: usize) -> bool {
        self.status
            .as_ref()
            .is_some_and(|(status, _)| (status.crashed | status.removed) >> index & 1 != 0)
    }

    pub(super) fn take_status(&mut self, mut status: NodeStatus, now_ms: f64) -> Changes {
        let mut changes = Changes {
            is_new: !std::mem::replace(&mut self.is_talking, true),
            ..Changes::default()
        };
        let were_crashed = self.status.as_ref().map_or(0, |(before, _)| before.crashed);
        for (index, &uav) in self.party.uavs.iter().enumerate() {
            let [was_wreck, is_wreck] =
                [were_crashed, status.crashed].map(|bits| bits >> index & 1 != 0);
            match self.last[index] {
                Some(motion) if is_wreck && !was_wreck => changes.crashed.push((uav, motion)),
                // With no state of it yet, it is told when there is one.
                None => status.crashed &= !(1 << index),
                _ if was_wreck && !is_wreck => changes.mended.push(uav),
                _ => {}
            }
        }
        self.status = Some((status, now_ms));
        changes
    }

    fn take(&mut self, index: usize, motion: Kinematics, [now_ms, delay_ms]: [f64; 2]) -> News {
        self.first_ms.get_or_insert(now_ms);
        self.last[index] = Some(motion);
        if self.is_out(index) {
            self.live[index] = None;
            return (self.party.uavs[index], motion, true);
        }
        self.live[index] = Some((motion, now_ms));
        (self.party.uavs[index], motion.after(delay_ms.min(MOST_CARRIED_MS) / 1000.0), false)
    }

    /// `None` if it is wrong.
    fn hear_compact(&mut self, datagram: &[u8], origin: Origin, now_ms: f64) -> Option<Vec<News>> {
        let Compact { sequence, time_ms, poses } =
            Compact::decode(datagram, self.party.uavs.len())?;
        let fresh = self.sequencers.first_mut()?.hear(
            Header::Compact { sequence, time_ms },
            now_ms,
            &mut self.counts,
        );
        poses.iter().all(Pose::is_plausible).then_some(())?;
        let Some(fresh) = fresh else { return Some(Vec::new()) };
        fresh.is_first.then(|| self.estimates.fill(Estimate::default()));
        let (time_s, all) = (fresh.time_ms / 1000.0, self.estimates.iter_mut().zip(&poses));
        if !all.fold(true, |all, (estimate, pose)| estimate.admits(pose, time_s) & all) {
            // A node's UAVs leap when they are reset or moved. Its next packet bears that out.
            return self.is_talking.then(Vec::new);
        }
        let take = |(index, pose): (usize, _)| {
            let motion = origin.to_ecef(self.estimates[index].take(pose, time_s));
            self.take(index, motion, [now_ms, fresh.delay_ms])
        };
        Some(poses.into_iter().enumerate().map(take).collect())
    }

    fn hear_pdu(&mut self, pdu: Option<Plain>, now_ms: f64) -> Option<Vec<News>> {
        let Plain { entity, stamp, motion } = pdu?;
        let (index, header) =
            (usize::from(entity).checked_sub(1)?, Header::Dis { stamp, period_ms: self.period_ms });
        let fresh = self.sequencers.get_mut(index)?.hear(header, now_ms, &mut self.counts);
        Some(
            fresh
                .map(|fresh| self.take(index, motion, [now_ms, fresh.delay_ms]))
                .into_iter()
                .collect(),
        )
    }

    pub(super) fn hear(&mut self, datagram: &[u8], origin: Origin, now_ms: f64) -> Vec<News> {
        let packets: Vec<_> = match self.party.protocol {
            Protocol::Compact => vec![self.hear_compact(datagram, origin, now_ms)],
            Protocol::Dis => {
                plain::decode(datagram).map(|pdu| self.hear_pdu(pdu, now_ms)).collect()
            }
        };
        self.counts.received += packets.iter().flatten().count() as u64;
        self.counts.errors += packets.iter().filter(|packet| packet.is_none()).count() as u64;
        packets.into_iter().flatten().flatten().collect()
    }

    /// Of those that have just gone silent.
    pub(super) fn silent(&mut self, now_ms: f64) -> Vec<News> {
        self.is_talking &=
            self.status.as_ref().is_some_and(|(_, said_ms)| now_ms - said_ms < STATUS_TIMEOUT_MS);
        let lose = |(live, &id): (&mut Option<(Kinematics, f64)>, _)| {
            Some((id, live.take_if(|own| now_ms - own.1 > SILENCE_MS)?.0, true))
        };
        self.live.iter_mut().zip(&self.party.uavs).filter_map(lose).collect()
    }
}
