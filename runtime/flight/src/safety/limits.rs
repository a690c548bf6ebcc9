//! What a show may do: the scenario's `[show.limits]`.

use glam::Vec2;
use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;

use super::fence::Fence;

const MAX_FENCE_CORNERS: usize = 256;
/// The value of a limit that is not set.
const UNLIMITED: f64 = 1e9;
/// A limit is broken only by more than this, which is the rounding of an exported show.
pub(super) const TOLERANCE: f64 = 0.002;

/// One thing that is held to a limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    /// The distance between any two members. It is the one measure whose limit is a minimum.
    Separation,
    /// The level speed.
    Speed,
    /// The speed up or down.
    Climb,
    /// The acceleration in any direction.
    Acceleration,
    /// The height above the origin.
    Height,
    /// The distance outside the fence.
    Fence,
}

impl Measure {
    /// Every measure, in the order of their discriminants.
    pub const ALL: [Self; 6] =
        [Self::Separation, Self::Speed, Self::Climb, Self::Acceleration, Self::Height, Self::Fence];

    /// The key of `[show.limits]` that limits the measure.
    pub fn key(self) -> &'static str {
        match self {
            Self::Separation => "separation_m",
            Self::Speed => "speed_mps",
            Self::Climb => "climb_mps",
            Self::Acceleration => "acceleration_mps2",
            Self::Height => "height_m",
            Self::Fence => "fence_m",
        }
    }

    /// The measure's unit, as a report writes it.
    pub fn unit(self) -> &'static str {
        match self {
            Self::Separation | Self::Height | Self::Fence => "m",
            Self::Speed | Self::Climb => "m/s",
            Self::Acceleration => "m/s²",
        }
    }
}

/// The scenario's `[show.limits]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The least distance between any two drones.
    pub separation_m: f64,
    /// A smaller least distance, which applies while either of two drones is below
    /// `flight_height_m`. Use it for launch pads that stand close together. The default is
    /// `separation_m`.
    ground_separation_m: Option<f64>,
    /// The height above the origin at which a drone counts as flying. The default of 2.5 is the
    /// same as Skybrush's.
    flight_height_m: f64,
    /// The greatest level speed.
    speed_mps: f64,
    /// The greatest speed up or down.
    climb_mps: f64,
    /// The greatest acceleration. It is measured as the change of velocity at a row of the file,
    /// over the time of that row's corner.
    acceleration_mps2: f64,
    /// The greatest height above the origin.
    height_m: f64,
    /// A polygon of up to 256 corners that the drones must stay inside. Each corner is `[x, y]` in
    /// the show's axes. By default there is no fence.
    fence_m: Vec<[f32; 2]>,
    /// The furthest that a drone may be from where it should be. Only a run can break this limit,
    /// and `ironbird check` cannot.
    pub tracking_m: f64,
}

impl Default for Limits {
    /// The defaults are within what the built-in quadcopter can do, and under 400 ft.
    fn default() -> Self {
        Self {
            separation_m: 1.5,
            ground_separation_m: None,
            flight_height_m: 2.5,
            speed_mps: 10.0,
            climb_mps: 4.0,
            acceleration_mps2: 6.0,
            height_m: 120.0,
            fence_m: Vec::new(),
            tracking_m: 3.0,
        }
    }
}

impl Limits {
    /// The limits of a formation or a swarm, which has only these two.
    pub fn for_formation(separation_m: f64, tracking_m: f64) -> Self {
        Self {
            separation_m,
            ground_separation_m: None,
            flight_height_m: UNLIMITED,
            speed_mps: UNLIMITED,
            climb_mps: UNLIMITED,
            acceleration_mps2: UNLIMITED,
            height_m: UNLIMITED,
            fence_m: Vec::new(),
            tracking_m,
        }
    }

    /// Refuses limits that mean nothing.
    pub fn check(&self) -> Result<(), KeyError> {
        require("separation_m", self.separation_m, 0.0..=1000.0)?;
        for measure in [Measure::Speed, Measure::Climb, Measure::Acceleration, Measure::Height] {
            require(measure.key(), self.threshold(measure), 0.0..=UNLIMITED)?;
        }
        if !matches!(self.fence_m.len(), 0 | 3..=MAX_FENCE_CORNERS) {
            let message = format!("a fence has 3 to {MAX_FENCE_CORNERS} corners, each [x, y]");
            return Err(KeyError::at("fence_m", message));
        }
        require("tracking_m", self.tracking_m, 0.0..=UNLIMITED)?;
        require("ground_separation_m", self.min_separation_m(), 0.0..=self.separation_m)?;
        require("flight_height_m", self.flight_height_m, 0.0..=UNLIMITED)?;
        for &coordinate_m in self.fence_m.as_flattened() {
            require("fence_m", coordinate_m, -1e5..=1e5)?;
        }
        if self.fence().is_some_and(Fence::crosses_itself) {
            let message = "the fence crosses itself; give its corners in order around it";
            return Err(KeyError::at("fence_m", message));
        }
        Ok(())
    }

    /// The same limits with the fence in north and east, for a show whose x axis has this bearing.
    #[must_use]
    pub fn rotated(&self, bearing_deg: f64) -> Self {
        let forward = glam::DVec2::from_angle(bearing_deg.to_radians()).as_vec2();
        // A show's y is to the left.
        let to_north_east = |&[x, y]: &[f32; 2]| forward.rotate(Vec2::new(x, -y)).into();
        Self { fence_m: self.fence_m.iter().map(to_north_east).collect(), ..*self }
    }

    /// The separation that two members must keep at any height.
    pub fn min_separation_m(&self) -> f64 {
        self.ground_separation_m.unwrap_or(self.separation_m)
    }

    /// The height at which flight begins, if that is told apart from standing on the ground.
    pub fn flight_height_m(&self) -> Option<f64> {
        (self.flight_height_m < UNLIMITED).then_some(self.flight_height_m)
    }

    /// The limit of a measure, if it has one.
    pub fn limit(&self, measure: Measure) -> Option<f64> {
        let threshold = self.threshold(measure);
        let is_set = match measure {
            Measure::Fence => self.fence().is_some(),
            _ => threshold < UNLIMITED,
        };
        is_set.then_some(threshold)
    }

    /// The value that a measure is compared with. It is out of reach if there is no limit.
    #[inline]
    pub(super) fn threshold(&self, measure: Measure) -> f64 {
        match measure {
            Measure::Separation => self.separation_m,
            Measure::Speed => self.speed_mps,
            Measure::Climb => self.climb_mps,
            Measure::Acceleration => self.acceleration_mps2,
            Measure::Height => self.height_m,
            Measure::Fence => 0.0,
        }
    }

    pub(super) fn fence(&self) -> Option<Fence<'_>> {
        if self.fence_m.is_empty() { None } else { Some(Fence(&self.fence_m)) }
    }
}
