//! The scenario's `[formation.NAME]`, `[swarm.NAME]` and `[show]` sections.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use indexmap::IndexMap;
use ironbird_flight::safety::Limits;
use ironbird_world::config::{KeyError, require, unknown};
use ironbird_world::message::Lights;
use ironbird_world::swarm::GroupName;
use schemars::JsonSchema;
use serde::Deserialize;

use super::state::{MAX_SPEED_MPS, MAX_TURN_DPS};

pub(super) const SPACINGS_M: RangeInclusive<f64> = 0.5..=2000.0;

/// What of the leader's attitude turns the pattern.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Axes {
    #[default]
    Attitude,
    Heading,
}

/// One `[formation.NAME]` or `[swarm.NAME]` section.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FormationConfig {
    /// The name of an entity.
    pub leader: Option<String>,
    /// A formation's entities.
    pub followers: Vec<String>,
    /// A swarm's drones.
    pub(crate) count: Option<usize>,
    /// Of its drones; by default `quadcopter`.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// `line`, `wedge`, `grid`, `circle`, `sphere`, or a name under `points`.
    pub(super) pattern: Option<String>,
    /// Between neighbours; by default 4, or 60 for fixed wings.
    pub(crate) spacing_m: Option<f64>,
    /// Patterns of your own: forward, right and down in metres for each member.
    pub(super) points: IndexMap<String, Vec<[f32; 3]>>,
    /// `heading` keeps the pattern level when the leader banks.
    pub(super) axes: Axes,
    /// The fastest that a member moves to change places; by default 3.
    pub(super) change_mps: Option<f64>,
    /// Two that come nearer are a breach; by default 1, or 15 for fixed wings.
    pub(super) separation_m: Option<f64>,
    /// One that is further from its place is a breach; by default 25, or 1,000 for fixed wings.
    pub(super) tracking_m: Option<f64>,
    /// `solid`, `wave`, `rainbow` or `off`.
    lights: Option<String>,
    /// Red, green and blue, from 0 to 1.
    pub(super) colour: Option<[f64; 3]>,
    /// A plug-in's law, by its `type`.
    #[schemars(with = "ironbird_world::config::AnyTable")]
    pub(crate) guidance: Option<toml::Table>,
    /// With no leader: where it starts.
    pub(crate) latitude_deg: Option<f64>,
    pub(crate) longitude_deg: Option<f64>,
    pub(super) altitude_m: Option<f64>,
    pub(super) heading_deg: Option<f64>,
    /// With no leader: how it flies.
    pub(super) speed_mps: Option<f64>,
    pub(super) turn_dps: Option<f64>,
}

/// The scenario's `[show]` section.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShowConfig {
    /// A zip or a folder; with none, it is the built-in show.
    pub file: Option<PathBuf>,
    /// Of its x axis. Its origin is the world's.
    pub(crate) bearing_deg: f64,
    /// Of its drones; by default `quadcopter`.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// What it may do.
    pub limits: Limits,
}

/// Checks the name of a formation, a swarm or a node, which becomes a level in the paths of properties.
pub(crate) fn checked_name(name: &str) -> Result<GroupName, KeyError> {
    let is_plain =
        !name.is_empty() && !name.contains(|c: char| c == '.' || c == '*' || c.is_control());
    match GroupName::new(name) {
        Ok(name) if is_plain => Ok(name),
        _ => Err(KeyError::here("its name is 1 to 16 bytes, without `.` or `*`")),
    }
}

impl FormationConfig {
    pub(crate) fn check(&self) -> Result<(), KeyError> {
        require("spacing_m", self.spacing_m.unwrap_or(1.0), SPACINGS_M)?;
        require("change_mps", self.change_mps.unwrap_or(1.0), 0.1..=100.0)?;
        for intensity in self.colour.unwrap_or_default() {
            require("colour", intensity, 0.0..=1.0)?;
        }
        self.check_leaderless_key("latitude_deg", self.latitude_deg, -90.0..=90.0)?;
        self.check_leaderless_key("longitude_deg", self.longitude_deg, -180.0..=360.0)?;
        self.check_leaderless_key("altitude_m", self.altitude_m, -1000.0..=30_000.0)?;
        self.check_leaderless_key("heading_deg", self.heading_deg, -360.0..=360.0)?;
        self.check_leaderless_key("speed_mps", self.speed_mps, 0.0..=MAX_SPEED_MPS)?;
        self.check_leaderless_key("turn_dps", self.turn_dps, -MAX_TURN_DPS..=MAX_TURN_DPS)
    }

    /// Checks a key that only a formation with no leader may have.
    fn check_leaderless_key(
        &self,
        key: &str,
        value: Option<f64>,
        range: RangeInclusive<f64>,
    ) -> Result<(), KeyError> {
        match value {
            Some(_) if self.leader.is_some() => Err(KeyError::at(
                key,
                format!("it goes where its `leader` does, so it has no `{key}`"),
            )),
            Some(value) => require(key, value, range),
            None => Ok(()),
        }
    }

    pub(super) fn lights(&self) -> Result<Lights, KeyError> {
        let word = self.lights.as_deref().unwrap_or("solid");
        let found = Lights::ALL.iter().copied().find(|lights| lights.name() == word);
        found.ok_or_else(|| {
            KeyError::at(
                "lights",
                unknown("word", word, Lights::ALL.iter().copied().map(Lights::name)),
            )
        })
    }
}
