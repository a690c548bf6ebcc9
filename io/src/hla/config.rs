//! The scenario's `[hla]` section.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ironbird_world::config::{KeyError, require};
use ironbird_world::message::PointLabel;
use ironbird_world::remote::Protocol;
use schemars::JsonSchema;
use serde::Deserialize;

use super::bridge::TimePolicy;
use crate::exercise::{Force, MunitionType, Settings};

/// The scenario's `[hla]` section.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Config {
    /// The folder in which the RTI is installed, with its `include` and its `lib`. This key is needed.
    pub(super) rti: Option<PathBuf>,
    /// How the RTI is reached, which HLA calls the local settings designator. For OpenRTI it is
    /// `rti://HOST:PORT`. This key is needed. Give `""` for an RTI that has a file of settings.
    pub(super) address: Option<String>,
    /// The name of the federation, which is created if there is none. This key is needed.
    pub(super) federation: Option<String>,
    /// The files of the FOM's modules, in any order. This key is needed.
    pub(super) fom: Vec<PathBuf>,
    /// This run's site number. No other federate may have the same site and application.
    pub(super) site: u16,
    /// This run's application number. No other federate may have the same site and application.
    pub(super) application: u16,
    /// This run's name in the federation. The default is `Ironbird-SITE-APPLICATION`.
    pub(super) federate: Option<String>,
    /// The side that this run's entities are on. The default is `friendly`.
    pub(super) force: Force,
    /// How many times a second the run decides whether each entity must be updated.
    pub(super) rate_hz: f64,
    /// An entity is updated before a receiver's dead reckoning of its position is this far off.
    pub(super) threshold_m: f64,
    /// An entity is updated before a receiver's dead reckoning of its attitude, or of a moving part,
    /// is this far off.
    pub(super) threshold_deg: f64,
    /// The longest time between two updates of one entity.
    pub(super) heartbeat_s: f64,
    /// Whether timestamps are sent in UTC, and the absolute timestamps of others are believed. Use
    /// this only where all clocks are synchronised.
    pub(super) absolute_time: bool,
    /// A remote entity that is silent for this long is removed. By default it stays until its
    /// federate deletes it.
    pub(super) timeout_s: Option<f32>,
    /// The time over which a correction of a remote entity's position is spread. A correction of
    /// over 100 m is made at once. The default is 0.3.
    pub(super) smoothing_s: f32,
    /// Whether other federates may command this run. Their StartResume and StopFreeze then unfreeze
    /// and freeze it, and their SetData writes its entities' data.
    pub(super) obey: bool,
    /// The type of each munition, by its name. A type is the seven numbers of SISO-REF-010.
    pub(super) munitions: BTreeMap<String, MunitionType>,
    /// The synchronisation points that are achieved only by the message `hla.point.achieve`. Any
    /// other point is achieved as soon as it is announced.
    pub(super) held_points: Vec<String>,
    /// A synchronisation point that starts the flight. The run is frozen until the federation is
    /// synchronised there.
    pub(super) start_point: Option<String>,
    /// Whether this run regulates the federation's time, and sends its updates in timestamp order.
    pub(super) time_regulating: bool,
    /// Whether this run is constrained by the federation's time, and gets updates in timestamp order.
    pub(super) time_constrained: bool,
    /// How far ahead of its logical time a regulating run stamps its updates.
    pub(super) lookahead_s: f64,
}

impl Default for Config {
    fn default() -> Self {
        let shared = Settings::defaults(Protocol::Hla);
        Self {
            rti: None,
            address: None,
            federation: None,
            fom: Vec::new(),
            site: shared.site,
            application: shared.application,
            federate: None,
            force: shared.force,
            rate_hz: shared.rate_hz,
            threshold_m: shared.threshold_m,
            threshold_deg: shared.threshold_deg,
            heartbeat_s: shared.heartbeat_s,
            absolute_time: shared.absolute_time,
            timeout_s: None,
            smoothing_s: shared.smoothing_s,
            obey: shared.obey,
            munitions: shared.munitions,
            held_points: Vec::new(),
            start_point: None,
            time_regulating: false,
            time_constrained: false,
            lookahead_s: 0.02,
        }
    }
}

/// Gives the value of a key that has no default.
pub(super) fn needed<'a, T>(key: &str, value: &'a Option<T>) -> Result<&'a T, KeyError> {
    value.as_ref().ok_or_else(|| KeyError::here(format!("this table needs the key `{key}`")))
}

fn check_label(key: &str, label: &str) -> Result<(), KeyError> {
    if label.is_empty() || PointLabel::new(label).is_err() {
        return Err(KeyError::at(key, "the label of a point is 1 to 256 bytes"));
    }
    Ok(())
}

impl Config {
    pub(super) fn check(&self) -> Result<(), KeyError> {
        for (key, name) in [("federation", &self.federation), ("federate", &self.federate)] {
            if name.as_ref().is_some_and(|name| name.is_empty() || name.contains(char::is_control))
            {
                return Err(KeyError::at(
                    key,
                    "a name cannot be empty, or have control characters",
                ));
            }
        }
        for label in &self.held_points {
            check_label("held_points", label)?;
        }
        if let Some(label) = &self.start_point {
            check_label("start_point", label)?;
        }
        require("lookahead_s", self.lookahead_s, 0.001..=60.0)?;
        self.settings().check()
    }

    pub(super) fn federate_name(&self) -> String {
        let default = || format!("Ironbird-{}-{}", self.site, self.application);
        self.federate.clone().unwrap_or_else(default)
    }

    pub(super) fn time_policy(&self) -> TimePolicy {
        TimePolicy {
            lookahead_s: self.time_regulating.then_some(self.lookahead_s),
            is_constrained: self.time_constrained,
        }
    }

    /// The keys that do not depend on the protocol.
    pub(super) fn settings(&self) -> Settings {
        let defaults = Settings::defaults(Protocol::Hla);
        Settings {
            site: self.site,
            application: self.application,
            force: self.force,
            rate_hz: self.rate_hz,
            threshold_m: self.threshold_m,
            threshold_deg: self.threshold_deg,
            heartbeat_s: self.heartbeat_s,
            absolute_time: self.absolute_time,
            timeout_s: self.timeout_s.unwrap_or(defaults.timeout_s),
            smoothing_s: self.smoothing_s,
            obey: self.obey,
            munitions: self.munitions.clone(),
            ..defaults
        }
    }
}
