//! The first section of a snapshot.

use ironbird_world::Text;

use crate::simulation::clock::ClockState;
use crate::simulation::cockpit::CockpitState;
use crate::simulation::environment::snapshot::WorldIdentity;

ironbird_world::message! {
    /// The section `clock`, which has the few numbers that several parts keep outside any table.
    pub(crate) struct Header = "" {
        rate_hz: u32,
        earth: Option<Text<16>>,
        latitude_deg: Option<f64>,
        longitude_deg: Option<f64>,
        show_checksum: Option<u32>,
        frame: u64,
        elapsed_frames: u64,
        next_event: u32,
        last_id: u32,
        awaited_seats: Option<u64>,
        stays_frozen: Option<bool>,
    }
}

impl Header {
    pub(crate) fn clock(&self) -> ClockState {
        ClockState { rate_hz: self.rate_hz, frame: self.frame, elapsed_frames: self.elapsed_frames }
    }

    pub(crate) fn world(&self) -> WorldIdentity {
        WorldIdentity {
            earth: self.earth,
            origin_latitude_deg: self.latitude_deg,
            origin_longitude_deg: self.longitude_deg,
        }
    }

    pub(crate) fn cockpit(&self) -> CockpitState {
        CockpitState { awaited_slots: self.awaited_seats, stays_frozen: self.stays_frozen }
    }
}
