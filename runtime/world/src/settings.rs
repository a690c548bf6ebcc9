//! The contents of the bus's settings blocks, which hold what changes rarely.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::entity::EntityId;
use crate::spelling::unknown;
use crate::text::Text;

/// The contents of one settings block. The blocks are fixed, so only this crate implements it.
pub trait Setting: FromBytes + IntoBytes + Immutable {
    /// The index of the block that holds the setting.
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
    /// From behind and above the entity, with a level horizon.
    Chase,
    /// From straight above the entity, with north up.
    TopDown,
    /// From the airfield's tower.
    Tower,
    /// From any azimuth, elevation and distance.
    Orbit,
}

impl View {
    /// Every view, in the order of their discriminants.
    pub const ALL: &[Self] = &[Self::Cockpit, Self::Chase, Self::TopDown, Self::Tower, Self::Orbit];

    /// Returns the view's name, as a scenario writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cockpit => "cockpit",
            Self::Chase => "chase",
            Self::TopDown => "top-down",
            Self::Tower => "tower",
            Self::Orbit => "orbit",
        }
    }
}

impl std::str::FromStr for View {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match Self::ALL.iter().find(|view| view.name() == word) {
            Some(&view) => Ok(view),
            None => Err(unknown("view", word, Self::ALL.iter().map(|view| view.name()))),
        }
    }
}

/// Where every display channel looks from, and what is drawn over the scene.
#[derive(Clone, Copy, Debug, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Camera {
    /// The entity that is followed, and that the keyboard flies.
    pub entity: EntityId,
    /// The discriminant of the camera's [`View`].
    pub view: u32,
    /// In orbit, the true bearing from the entity to the eye.
    pub azimuth_deg: f64,
    /// In orbit, how far the eye is above the entity's level.
    pub elevation_deg: f64,
    /// In chase, top-down and orbit, the distance from the entity. 0 chooses one that suits the
    /// entity's size.
    pub distance_m: f64,
    /// Whether the HUD is drawn, as 0 or 1.
    pub hud: u16,
    /// Whether other entities' names are drawn, as 0 or 1.
    pub labels: u16,
    /// Whether entities' trails are drawn, as 0 or 1.
    pub trails: u16,
    /// Whether the frame rate and the latency are drawn, as 0 or 1.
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
    /// The greatest `distance_m` that a camera may have.
    pub const FARTHEST_M: f64 = 200_000.0;

    /// Returns how the camera follows its entity.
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
    /// How far the head has moved forward, right and down.
    pub offset_m: [f64; 3],
    /// The head's yaw, pitch and roll. They turn a field of view, and not a physical screen.
    pub angles_deg: [f64; 3],
}

impl Head {
    /// The greatest magnitude that each component of `offset_m` may have.
    pub const REACH_M: f64 = 10.0;

    /// Whether every number is finite, and every offset is within [`Self::REACH_M`].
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
    /// The file that is being written. It is empty if there is none.
    pub file: Text<256>,
    /// A sentence that says what came of the last request to start or stop recording.
    pub last_result: Text<512>,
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
    /// The geodetic latitude of the origin.
    pub latitude_deg: f64,
    /// The longitude of the origin.
    pub longitude_deg: f64,
    /// The height of the ground at the origin, above sea level.
    pub elevation_m: f64,
    /// The height of sea level above the ellipsoid.
    pub geoid_height_m: f64,
    /// The kind of terrain: [`Self::NO_TERRAIN`], [`Self::GENERATED`], [`Self::TILES`] or
    /// [`Self::FLAT`].
    pub terrain: u64,
    /// The runway, whose middle is at the origin.
    pub runway: Runway,
}

/// A level runway, with grass around it.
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
    /// The true heading of a take-off from the runway's start.
    pub heading_deg: f64,
    /// The length from end to end.
    pub length_m: f64,
    /// The width from edge to edge.
    pub width_m: f64,
    /// The discriminant of the runway's [`Surface`](crate::terrain::Surface).
    pub surface: u64,
}

impl Runway {
    /// Returns the distance from the threshold to the aiming point. The PAPI stands abeam of that
    /// point.
    pub fn aiming_point_m(&self) -> f64 {
        const MAX_AIMING_POINT_M: f64 = 300.0;
        (self.length_m / 4.0).min(MAX_AIMING_POINT_M)
    }
}

impl Site {
    /// There is no ground to hit, and displays draw a plain.
    pub const NO_TERRAIN: u64 = 0;
    /// The ground has hills and mountains that are generated from noise.
    pub const GENERATED: u64 = 1;
    /// The ground has real elevation, from tiles.
    pub const TILES: u64 = 2;
    /// The ground is solid, and level with the airfield everywhere.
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
    /// The channel's name. It is empty in an unused entry of [`Channels`].
    pub name: Text<32>,
    /// The field of view from the left edge to the right. It is 0 for a physical screen.
    pub fov_deg: f64,
    /// How far the channel looks to the right of the camera's axis.
    pub yaw_deg: f64,
    /// How far the channel looks above the camera's axis.
    pub pitch_deg: f64,
    /// The lower left, lower right and upper left corners of a physical screen's image. Each is
    /// forward, right and down from the eye point.
    pub corners_m: [[f64; 3]; 3],
}

/// The geometry of every display channel.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[doc(hidden)]
pub struct Channels(pub [Channel; 16]);

impl Channels {
    /// Returns the channels that are in use.
    pub fn iter(&self) -> impl Iterator<Item = &Channel> {
        self.0.iter().filter(|channel| !channel.name.as_str().is_empty())
    }
}

impl Setting for Channels {
    const BLOCK: usize = 2;
}
