//! What changes rarely: the contents of the bus's settings blocks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::Text;
use crate::config::unknown;
use crate::entity::EntityId;

/// The contents of one settings block. The blocks are fixed, so only this crate implements it.
pub trait Setting: FromBytes + IntoBytes + Immutable {
    /// Which block holds it.
    #[doc(hidden)]
    const BLOCK: usize;
}

/// The size of each settings block in bytes, by [`Setting::BLOCK`].
#[doc(hidden)]
pub const BLOCK_SIZES: [usize; 5] = [
    size_of::<Camera>(),
    size_of::<Site>(),
    size_of::<Channels>(),
    size_of::<Head>(),
    size_of::<RecordingStatus>(),
];

/// How a camera follows its entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum View {
    /// From the entity, along its nose.
    #[default]
    Cockpit,
    /// From behind and above it, with a level horizon.
    Chase,
    /// From straight above it, with north up.
    TopDown,
    /// From the airfield's tower.
    Tower,
    /// From any azimuth, elevation and distance.
    Orbit,
}

impl View {
    /// In the order of their discriminants.
    pub const ALL: &[Self] = &[Self::Cockpit, Self::Chase, Self::TopDown, Self::Tower, Self::Orbit];

    /// As a scenario writes it.
    pub fn name(self) -> &'static str {
        ["cockpit", "chase", "top-down", "tower", "orbit"][self as usize]
    }
}

impl std::str::FromStr for View {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let views = Self::ALL.iter().copied();
        views
            .clone()
            .find(|view| view.name() == word)
            .ok_or_else(|| unknown("view", word, views.map(Self::name)))
    }
}

/// Where every display channel looks from, and what is drawn over the scene.
#[derive(Clone, Copy, Debug, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Camera {
    /// The entity that is followed, and that the keyboard flies.
    pub entity: EntityId,
    /// A [`View`], by discriminant.
    pub view: u32,
    /// In orbit, the true bearing from the entity to the eye.
    pub azimuth_deg: f64,
    /// In orbit, how far the eye is above the entity's level.
    pub elevation_deg: f64,
    /// In chase, top-down and orbit; 0 suits the entity's size.
    pub distance_m: f64,
    /// Whether the HUD is drawn, as 0 or 1.
    pub hud: u16,
    /// The same for other entities' names.
    pub labels: u16,
    /// The same for their trails.
    pub trails: u16,
    /// The same for the frame rate and the latency.
    pub overlay: u16,
}

impl Default for Camera {
    fn default() -> Self {
        Self {
            entity: EntityId::SIM,
            view: View::Cockpit as u32,
            azimuth_deg: 215.0,
            elevation_deg: 12.0,
            distance_m: 0.0,
            hud: 1,
            labels: 1,
            trails: 1,
            overlay: 1,
        }
    }
}

impl Camera {
    /// The greatest `distance_m`.
    pub const FARTHEST_M: f64 = 200_000.0;

    /// How it follows.
    pub fn view(&self) -> View {
        View::ALL.get(self.view as usize).copied().unwrap_or_default()
    }
}

impl Setting for Camera {
    const BLOCK: usize = 0;
}

/// How the viewer's head has moved from the eye point that the channels were measured from.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Head {
    /// Forward, right and down.
    pub offset_m: [f64; 3],
    /// Yaw, pitch and roll. They turn a field of view, and not a physical screen.
    pub angles_deg: [f64; 3],
}

impl Head {
    /// The most of each offset.
    pub const REACH_M: f64 = 10.0;

    /// Whether each number is finite, and within reach.
    pub fn is_sound(&self) -> bool {
        self.offset_m.iter().all(|offset_m| offset_m.abs() <= Self::REACH_M)
            && self.angles_deg.iter().all(|angle_deg| angle_deg.is_finite())
    }
}

impl Setting for Head {
    const BLOCK: usize = 3;
}

/// Whether the run is being recorded. The backend writes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[doc(hidden)]
pub struct RecordingStatus {
    /// The file that is being written; empty if there is none.
    pub file: Text<256>,
    /// What came of the last request to start or stop.
    pub news: Text<512>,
}

impl Setting for RecordingStatus {
    const BLOCK: usize = 4;
}

/// The airfield, and the ground around it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
    Serialize,
    Deserialize,
)]
#[repr(C)]
#[doc(hidden)]
pub struct Site {
    /// Of the origin.
    pub latitude_deg: f64,
    /// Of the origin.
    pub longitude_deg: f64,
    /// The ground at the origin, above sea level.
    pub elevation_m: f64,
    /// Sea level above the ellipsoid.
    pub geoid_height_m: f64,
    /// [`Self::NO_TERRAIN`], [`Self::GENERATED`], [`Self::TILES`] or [`Self::FLAT`].
    pub terrain: u64,
    /// Its middle is at the origin.
    pub runway: Runway,
}

/// A level strip, with grass around it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
    Serialize,
    Deserialize,
)]
#[repr(C)]
#[doc(hidden)]
pub struct Runway {
    /// True, for a take-off from its start.
    pub heading_deg: f64,
    /// From end to end.
    pub length_m: f64,
    /// From edge to edge.
    pub width_m: f64,
    /// A [`Surface`](crate::terrain::Surface), by discriminant.
    pub surface: u64,
}

impl Runway {
    /// From the threshold. The PAPI stands abeam of it.
    pub fn aiming_point_m(&self) -> f64 {
        (self.length_m / 4.0).min(300.0)
    }
}

impl Site {
    /// There is no ground to hit; displays draw a plain.
    pub const NO_TERRAIN: u64 = 0;
    /// Hills and mountains from noise.
    pub const GENERATED: u64 = 1;
    /// Real elevation.
    pub const TILES: u64 = 2;
    /// Solid, and level with the airfield everywhere.
    pub const FLAT: u64 = 3;
}

impl Setting for Site {
    const BLOCK: usize = 1;
}

/// What one display channel sees, relative to the camera.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[doc(hidden)]
pub struct Channel {
    /// Empty where the place in [`Channels`] is unused.
    pub name: Text<32>,
    /// From the left edge to the right; 0 for a physical screen.
    pub fov_deg: f64,
    /// To the right of the camera's axis.
    pub yaw_deg: f64,
    /// Above the camera's axis.
    pub pitch_deg: f64,
    /// Of a physical screen's picture: the lower left, the lower right and the upper left. Each is
    /// forward, right and down from the eye point.
    pub corners_m: [[f64; 3]; 3],
}

/// The geometry of every display channel.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[doc(hidden)]
pub struct Channels(pub [Channel; 16]);

impl Channels {
    /// The channels in use.
    pub fn iter(&self) -> impl Iterator<Item = &Channel> {
        self.0.iter().filter(|channel| !channel.name.as_str().is_empty())
    }
}

impl Setting for Channels {
    const BLOCK: usize = 2;
}
