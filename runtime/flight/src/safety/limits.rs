//! What a show may do: the scenario's `[show.limits]`.

use glam::Vec2;
use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;

const MOST_CORNERS: usize = 256;
/// The limit of what has none.
const OPEN: f64 = 1e9;

/// One thing that is held to a limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    /// Between any two. It is the one that must not be less.
    Separation,
    /// Level.
    Speed,
    /// Up or down.
    Climb,
    /// In any direction.
    Acceleration,
    /// Above the origin.
    Height,
    /// How far outside it.
    Fence,
}

impl Measure {
    /// Each with its key and its unit.
    pub const ALL: [(Self, &str, &str); 6] = [
        (Self::Separation, "separation_m", "m"),
        (Self::Speed, "speed_mps", "m/s"),
        (Self::Climb, "climb_mps", "m/s"),
        (Self::Acceleration, "acceleration_mps2", "m/s²"),
        (Self::Height, "height_m", "m"),
        (Self::Fence, "fence_m", "m"),
    ];
}

/// The scenario's `[show.limits]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Between any two.
    pub separation_m: f64,
    /// In place of that while either is below `flight_height_m`, as on pads that stand close.
    ground_separation_m: Option<f64>,
    /// Flight begins this far above the origin.
    flight_height_m: f64,
    /// Level.
    speed_mps: f64,
    /// Up or down.
    climb_mps: f64,
    /// The change of velocity at a row, over the time of its corner.
    acceleration_mps2: f64,
    /// Above the origin.
    height_m: f64,
    /// The corners of a polygon: x and y in the show's axes, until it is turned to north and east.
    fence_m: Vec<[f32; 2]>,
    /// How far a drone may be from where it should be. Only a flight can break it.
    pub tracking_m: f64,
}

impl Default for Limits {
    /// Within what the built-in quadcopter can do, and under 400 ft.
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
    /// For a formation or a swarm, which has no others.
    pub fn of_formation(separation_m: f64, tracking_m: f64) -> Self {
        Self {
            separation_m,
            ground_separation_m: None,
            flight_height_m: OPEN,
            speed_mps: OPEN,
            climb_mps: OPEN,
            acceleration_mps2: OPEN,
            height_m: OPEN,
            fence_m: Vec::new(),
            tracking_m,
        }
    }

    /// Refuses limits that mean nothing.
    pub fn check(&self) -> Result<(), KeyError> {
        require("separation_m", self.separation_m, 0.0..=1000.0)?;
        for (measure, key, _) in &Measure::ALL[1..] {
            require(key, self.bound(*measure), 0.0..=OPEN)?;
        }
        if !matches!(self.fence_m.len(), 0 | 3..=MOST_CORNERS) {
            return Err(KeyError::at(
                "fence_m",
                format!("a fence has 3 to {MOST_CORNERS} corners, each [x, y]"),
            ));
        }
        require("tracking_m", self.tracking_m, 0.0..=OPEN)?;
        require("ground_separation_m", self.least_separation_m(), 0.0..=self.separation_m)?;
        require("flight_height_m", self.flight_height_m, 0.0..=OPEN)?;
        self.fence_m
            .as_flattened()
            .iter()
            .try_for_each(|&along_m| require("fence_m", along_m, -1e5..=1e5))?;
        if self.crosses_itself() {
            return Err(KeyError::at(
                "fence_m",
                "the fence crosses itself; give its corners in order around it",
            ));
        }
        Ok(())
    }

    fn crosses_itself(&self) -> bool {
        let parts = |[a, b]: [Vec2; 2], ends: [Vec2; 2]| {
            ends.iter().map(|&end| (b - a).perp_dot(end - a)).product::<f32>() < 0.0
        };
        self.edges().any(|one| self.edges().any(|other| parts(one, other) && parts(other, one)))
    }

    /// With its fence in north and east, for a show whose x axis has this bearing.
    #[must_use]
    pub fn turned(&self, bearing_deg: f64) -> Self {
        let forward = glam::DVec2::from_angle(bearing_deg.to_radians()).as_vec2();
        let fence_m =
            self.fence_m.iter().map(|&[x, y]| forward.rotate(Vec2::new(x, -y)).into()).collect();
        Self { fence_m, ..*self }
    }

    pub(super) fn bound(&self, measure: Measure) -> f64 {
        [
            self.separation_m,
            self.speed_mps,
            self.climb_mps,
            self.acceleration_mps2,
            self.height_m,
            0.0,
        ][measure as usize]
    }

    /// What two must keep at any height.
    pub fn least_separation_m(&self) -> f64 {
        self.ground_separation_m.unwrap_or(self.separation_m)
    }

    /// Where flight begins, if that is told apart from standing on the ground.
    pub fn flight_height_m(&self) -> Option<f64> {
        (self.flight_height_m < OPEN).then_some(self.flight_height_m)
    }

    /// The limit, if there is one.
    pub fn of(&self, measure: Measure) -> Option<f64> {
        Some(self.bound(measure)).filter(|&bound| {
            bound < OPEN && (measure != Measure::Fence || !self.fence_m.is_empty())
        })
    }

    fn edges(&self) -> impl Iterator<Item = [Vec2; 2]> {
        let before = self.fence_m.last().into_iter().chain(&self.fence_m);
        before.zip(&self.fence_m).map(|(&start, &end)| [start.into(), end.into()])
    }

    fn outside_m(&self, point: Vec2) -> f32 {
        let crosses = |&[a, b]: &[Vec2; 2]| {
            (a.y > point.y) != (b.y > point.y)
                && point.x < a.x + (point.y - a.y) / (b.y - a.y) * (b.x - a.x)
        };
        if self.edges().filter(crosses).count() % 2 == 1 {
            return 0.0;
        }
        let square = |[a, b]: [Vec2; 2]| {
            super::sweep::approach((a - point).extend(0.0), (b - a).extend(0.0)).0
        };
        self.edges().map(square).reduce(f32::min).unwrap_or(0.0).sqrt()
    }

    /// How far outside the fence a straight leg goes, and how far along it that is. One that cuts a
    /// corner is measured halfway from each crossing to the next.
    pub(super) fn strays_m(&self, start: Vec2, end: Vec2) -> (f32, f32) {
        let crossings = || {
            self.edges().filter_map(|[a, b]| {
                let [own, theirs] = [b - a, end - start]
                    .map(|way| (a - start).perp_dot(way) / (end - start).perp_dot(b - a));
                ((0.0..=1.0).contains(&own) && (0.0..=1.0).contains(&theirs)).then_some(own)
            })
        };
        let middles = crossings().filter_map(|share| {
            Some(share.midpoint(crossings().filter(|&next| next > share).reduce(f32::min)?))
        });
        let at = |share| (self.outside_m(start.lerp(end, share)), share);
        middles.map(at).fold(at(1.0), |worst, own| if own.0 > worst.0 { own } else { worst })
    }
}
