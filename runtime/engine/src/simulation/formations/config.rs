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
    /// The name of the entity that the members follow. With no leader, the formation flies the
    /// course that `speed_mps` and `turn_dps` give.
    pub leader: Option<String>,
    /// For a formation, the names of its 1 to 64 entities. Those with no `latitude_deg` or
    /// `longitude_deg` start in their slots, and the others fly there.
    pub followers: Vec<String>,
    /// For a swarm, the number of its drones.
    pub(crate) count: Option<usize>,
    /// For a swarm, the name of its drones' entity type. The default is `quadcopter`.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// The pattern at the start: `line` (abreast), `wedge`, `grid`, `circle`, `sphere`, or a name
    /// under `points`. The default is `wedge` for a formation, and `grid` for a swarm.
    pub(super) pattern: Option<String>,
    /// The distance between neighbours, from 0.5. No slot may be over 10 km from the leader. The
    /// default is 4, or 60 for fixed wings.
    pub(crate) spacing_m: Option<f64>,
    /// Patterns of your own, by name. Each is a list with `[forward, right, down]` in metres for
    /// each member.
    pub(super) points: IndexMap<String, Vec<[f32; 3]>>,
    /// What turns the pattern. With `attitude`, the default, it banks and pitches with the leader.
    /// With `heading` it stays level.
    pub(super) axes: Axes,
    /// The fastest that a member moves within the formation during a change of pattern. The default
    /// is 3.
    pub(super) change_mps: Option<f64>,
    /// The least distance allowed between a member and any other, also one of another formation or
    /// swarm. The default is 1, or 15 for fixed wings.
    pub(super) separation_m: Option<f64>,
    /// The furthest that a member may be from its slot. A steered member's way out and back does
    /// not count, if it is flown at 1 m/s or more. The default is 25, or 1,000 for fixed wings.
    pub(super) tracking_m: Option<f64>,
    /// What the members' lights do: `solid`, `wave`, `rainbow` or `off`. The default is `solid`.
    lights: Option<String>,
    /// The red, green and blue of the lights, each from 0 to 1. The default is `[0.2, 0.8, 1]`.
    pub(super) colour: Option<[f64; 3]>,
    /// A plug-in's guidance law, as a table with the law's name in `type` and its own keys beside
    /// that.
    #[schemars(with = "ironbird_world::config::AnyTable")]
    pub(crate) guidance: Option<toml::Table>,
    /// With no leader, the latitude at which the pattern starts. By default a formation starts at
    /// its first follower, and a swarm hovers over the origin.
    pub(crate) latitude_deg: Option<f64>,
    /// With no leader, the longitude at which the pattern starts.
    pub(crate) longitude_deg: Option<f64>,
    /// With no leader, the height above the ellipsoid at which the pattern starts.
    pub(super) altitude_m: Option<f64>,
    /// With no leader, the true heading with which the pattern starts.
    pub(super) heading_deg: Option<f64>,
    /// With no leader, the speed over the ground at which the pattern flies.
    pub(super) speed_mps: Option<f64>,
    /// With no leader, the rate at which the pattern turns to the right.
    pub(super) turn_dps: Option<f64>,
}

/// The scenario's `[show]` section.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShowConfig {
    /// The show, as a zip or a folder of Skybrush CSV files. By default the built-in show is flown.
    pub file: Option<PathBuf>,
    /// The true bearing of the show's x axis. The show's origin is the world's origin.
    pub(crate) bearing_deg: f64,
    /// The name of the drones' entity type. The default is `quadcopter`.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// The limits that the show must keep. A limit counts as broken when it is passed by more than
    /// 0.002 of its unit.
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
