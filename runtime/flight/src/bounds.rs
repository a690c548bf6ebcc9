//! An axis-aligned bounding box.

use glam::Vec3;

/// The smallest axis-aligned box around some points.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    /// The corner with the least coordinates.
    pub min: Vec3,
    /// The corner with the greatest coordinates.
    pub max: Vec3,
}

impl Bounds {
    /// The box around `points`. With no points, `min` is greater than `max`.
    pub(crate) fn around(points: impl IntoIterator<Item = Vec3>) -> Self {
        let mut bounds = Self { min: Vec3::MAX, max: Vec3::MIN };
        for point in points {
            bounds.min = bounds.min.min(point);
            bounds.max = bounds.max.max(point);
        }
        bounds
    }

    pub(crate) fn size(self) -> Vec3 {
        self.max - self.min
    }
}
