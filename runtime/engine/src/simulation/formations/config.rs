//! The scenario's `[formation.NAME]`, `[swarm.NAME]` and `[show]` sections.

use std::path::PathBuf;

use indexmap::IndexMap;
use ironbird_flight::safety::Limits;
use ironbird_world::config::{KeyError, require, unknown};
use ironbird_world::message::Lights;
use ironbird_world::swarm::GroupName;
use schemars::JsonSchema;
use serde::Deserialize;

pub(super) const SPACINGS_M: std::ops::RangeInclusive<f64> = 0.5..=2000.0;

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
    pub(super) count: Option<usize>,
    /// Of its drones; by default `quadcopter`.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// `line`, `wedge`, `grid`, `circle`, `sphere`, or a name under `points`.
    pub(super) pattern: Option<String>,
    /// Between neighbours; by default 4, or 60 for fixed wings.
    pub(super) spacing_m: Option<f64>,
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
    pub(super) guidance: Option<toml::Table>,
    /// With no leader: where it starts.
    pub(super) latitude_deg: Option<f64>,
    pub(super) longitude_deg: Option<f64>,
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
    pub(super) bearing_deg: f64,
    /// Of its drones; by default `quadcopter`.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// What it may do.
    pub limits: Limits,
}

pub(in crate::simulation) fn group_name(name: &str) -> Result<GroupName, KeyError> {
    let is_plain =
        !name.is_empty() && !name.contains(|c: char| c == '.' || c == '*' || c.is_control());
    GroupName::new(name)
        .ok()
        .filter(|_| is_plain)
        .ok_or(KeyError::here("its name is 1 to 16 bytes, without `.` or `*`"))
}

impl FormationConfig {
    pub(super) fn check(&self) -> Result<(), KeyError> {
        require("spacing_m", self.spacing_m.unwrap_or(1.0), SPACINGS_M)?;
        require("change_mps", self.change_mps.unwrap_or(1.0), 0.1..=100.0)?;
        self.colour
            .into_iter()
            .flatten()
            .try_for_each(|part| require("colour", part, 0.0..=1.0))?;
        let own = [
            ("latitude_deg", self.latitude_deg, -90.0..=90.0),
            ("longitude_deg", self.longitude_deg, -180.0..=360.0),
            ("altitude_m", self.altitude_m, -1000.0..=30_000.0),
            ("heading_deg", self.heading_deg, -360.0..=360.0),
            ("speed_mps", self.speed_mps, 0.0..=super::helm::FASTEST_MPS),
            ("turn_dps", self.turn_dps, -super::helm::TIGHTEST_DPS..=super::helm::TIGHTEST_DPS),
        ];
        own.into_iter().try_for_each(|(key, value, range)| match value {
            Some(_) if self.leader.is_some() => Err(KeyError::at(
                key,
                format!("it goes where its `leader` does, so it has no `{key}`"),
            )),
            value => require(key, value.unwrap_or(0.0), range),
        })
    }

    pub(super) fn lights(&self) -> Result<Lights, KeyError> {
        let (word, all) = (self.lights.as_deref().unwrap_or("solid"), Lights::ALL.iter().copied());
        all.clone()
            .find(|own| own.name() == word)
            .ok_or_else(|| KeyError::at("lights", unknown("word", word, all.map(Lights::name))))
    }
}
