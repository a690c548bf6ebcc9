//! The settings of a run's part in an exercise, which a protocol fills from its scenario keys.

use std::collections::BTreeMap;

use ironbird_world::remote::{Address, Protocol};

/// Kind, domain, country, category, subcategory, specific and extra, as in SISO-REF-010.
pub(crate) type MunitionType = [u16; 7];

/// IEEE 1278.1-2012 sends an entity at rest once a minute, and times it out after 2.4 such periods.
const SLOW_HEARTBEAT_TIMEOUT_S: f32 = 144.0;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// The protocol's name is also that of its section in the scenario.
    pub(crate) protocol: Protocol,
    pub(crate) site: u16,
    pub(crate) application: u16,
    /// The force of the local entities: 1 is friendly, 2 opposing and 3 neutral.
    pub(crate) force: u8,
    /// How often it is decided which local entities are due to be published.
    pub(crate) rate_hz: f64,
    /// A local entity is published before a receiver's dead reckoning is this far off.
    pub(crate) threshold_m: f64,
    /// The threshold for a local entity's attitude and for its articulated parts.
    pub(crate) threshold_deg: f64,
    /// A local entity is published at least this often.
    pub(crate) heartbeat_s: f64,
    /// Whether the hosts' clocks are synchronised, so that absolute timestamps give a delay.
    pub(crate) absolute_time: bool,
    /// A remote entity that is silent for this long is removed.
    pub(crate) timeout_s: f32,
    /// The time-out of a remote entity at rest, if the user has set one.
    pub(crate) resting_timeout_s: Option<f32>,
    /// How long a remote entity takes to move onto the trajectory of a new report.
    pub(crate) smoothing_s: f32,
    /// Whether other simulators may start and stop this run, and set its entities' data.
    pub(crate) obey: bool,
    /// The types of munitions, by the names that the bus's messages use.
    pub(crate) munitions: BTreeMap<String, MunitionType>,
}

impl Settings {
    /// The address of the local entity with this number.
    pub(super) fn local_address(&self, entity_number: u16) -> Address {
        Address::new(self.site, self.application, entity_number)
    }

    /// The address of the run itself.
    pub(super) fn run_address(&self) -> Address {
        self.local_address(0)
    }

    /// Whether `address` is that of the run, or of one of its entities.
    pub(crate) fn is_local(&self, address: Address) -> bool {
        address.site == self.site && address.application == self.application
    }

    /// Whether an event for `recipient` is for this run. Senders write both 0 and 65535 for all.
    pub(super) fn is_addressed_to_run(&self, recipient: Address) -> bool {
        [0, u16::MAX, self.site].contains(&recipient.site)
            && [0, u16::MAX, self.application].contains(&recipient.application)
    }

    /// For how long a remote entity at rest may be silent.
    pub(super) fn timeout_at_rest_s(&self, has_slow_heartbeat: bool) -> f32 {
        match self.resting_timeout_s {
            Some(timeout_s) => timeout_s,
            None if has_slow_heartbeat => self.timeout_s.max(SLOW_HEARTBEAT_TIMEOUT_S),
            None => self.timeout_s,
        }
    }
}
