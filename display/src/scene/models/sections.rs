//! The cross-sections from which the built-in models are lofted.

use std::f32::consts::TAU;
use std::ops::Range;

use glam::{Vec2, Vec3, vec3};

/// The outline of one cross-section.
pub(super) type Ring = Vec<Vec3>;

/// Gives `count` points round `centre`, whose semi-axes are `first_axis` and `second_axis`. A
/// `squareness` of 0 gives an ellipse, and one near 1 a rectangle.
pub(super) fn superellipse(
    centre: Vec3,
    first_axis: Vec3,
    second_axis: Vec3,
    squareness: f32,
    count: usize,
) -> Ring {
    // The root would magnify the rounding error of a sine that should be 0.
    let squared_off = |part: f32| {
        if part.abs() < 1e-4 { 0.0 } else { part.signum() * part.abs().powf(1.0 - squareness) }
    };
    let mut ring = Ring::new();
    for step in 0..count {
        let around = Vec2::from_angle(step as f32 / count as f32 * TAU).map(squared_off);
        ring.push(centre + first_axis * around.x + second_axis * around.y);
    }
    ring
}

/// One cross-section of a body that lies along x.
#[derive(Clone, Copy)]
pub(super) struct Section {
    x: f32,
    top_z: f32,
    bottom_z: f32,
    half_width: f32,
    /// This is 0 for an ellipse, and near 1 for a rectangle.
    squareness: f32,
}

impl Section {
    pub(super) const fn new(
        x: f32,
        top_z: f32,
        bottom_z: f32,
        half_width: f32,
        squareness: f32,
    ) -> Self {
        Self { x, top_z, bottom_z, half_width, squareness }
    }

    /// A circular section about the level `z`.
    pub(super) fn round(x: f32, z: f32, radius: f32) -> Self {
        Self::new(x, z - radius, z + radius, radius, 0.0)
    }

    /// The outline of the section of a body whose middle is at `y`. It starts at the top.
    pub(super) fn outline(&self, y: f32, count: usize) -> Ring {
        let centre = vec3(self.x, y, self.top_z.midpoint(self.bottom_z));
        let to_top = Vec3::Z * (self.top_z - self.bottom_z) / 2.0;
        superellipse(centre, to_top, Vec3::Y * self.half_width, self.squareness, count)
    }
}

/// One cross-section of a wing or a fin.
#[derive(Clone, Copy)]
pub(super) struct Rib {
    pub(super) leading_edge: Vec3,
    pub(super) chord: f32,
    /// Half of the rib's thickness, as a share of its chord.
    pub(super) half_thickness: f32,
}

impl Rib {
    pub(super) const fn new(leading_edge: Vec3, chord: f32, half_thickness: f32) -> Self {
        Self { leading_edge, chord, half_thickness }
    }

    /// The point that is `share` of the chord behind the leading edge.
    pub(super) fn point_on_chord(self, share: f32) -> Vec3 {
        self.leading_edge - Vec3::X * self.chord * share
    }

    pub(super) fn lerp(self, other: Self, share: f32) -> Self {
        Self {
            leading_edge: self.leading_edge.lerp(other.leading_edge, share),
            chord: self.chord + (other.chord - self.chord) * share,
            half_thickness: self.half_thickness
                + (other.half_thickness - self.half_thickness) * share,
        }
    }

    /// The outline of the part of the aerofoil between two shares of its chord. It goes back along
    /// the side that `upper` points to, and forward along the other side, which is flatter.
    pub(super) fn outline(self, part: &Range<f32>, upper: Vec3) -> Ring {
        const UPPER_SIDE: f32 = 1.0;
        const LOWER_SIDE: f32 = -0.7;

        let has_nose = part.start == 0.0;
        let steps: &[f32] = if has_nose {
            &[0.0, 0.02, 0.08, 0.2, 0.4, 0.7, 0.99, 1.0]
        } else {
            &[0.0, 0.02, 0.5, 0.98, 1.0]
        };
        // The two sides meet at the nose, whose point is listed only once.
        let lower_steps = if has_nose { &steps[1..] } else { steps };

        let share_at = |step: f32| part.start + (part.end - part.start) * step;
        let upper_points =
            steps.iter().map(|&step| self.surface_point(share_at(step), upper * UPPER_SIDE));
        let lower_points = lower_steps
            .iter()
            .rev()
            .map(|&step| self.surface_point(share_at(step), upper * LOWER_SIDE));
        upper_points.chain(lower_points).collect()
    }

    /// The profile has a round nose and a thin trailing edge, and is thickest a third of the way
    /// back.
    fn surface_point(self, share: f32, outward: Vec3) -> Vec3 {
        self.point_on_chord(share)
            + outward * self.chord * self.half_thickness * 2.6 * share.sqrt() * (1.005 - share)
    }
}
