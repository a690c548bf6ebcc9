//! The messages for the synchronisation points of an HLA federation.

use super::builtin::builtin;
use crate::text::Text;

/// The label of a synchronisation point.
pub type PointLabel = Text<256>;

builtin! {
    /// Registers a synchronisation point for the whole HLA federation.
    pub struct RegisterPoint = "hla.point.register" {
        /// The point's label.
        label: PointLabel,
    }

    /// The HLA federation has announced a synchronisation point.
    pub struct PointAnnounced = "hla.point.announced" {
        /// The point's label.
        label: PointLabel,
    }

    /// Achieves a synchronisation point that `hla.held_points` lists. If the point has not been
    /// announced yet, it is achieved as soon as it is.
    pub struct AchievePoint = "hla.point.achieve" {
        /// The point's label.
        label: PointLabel,
    }

    /// Every federate has achieved a synchronisation point.
    pub struct PointSynchronised = "hla.point.synchronised" {
        /// The point's label.
        label: PointLabel,
    }
}
