//! The articulated parts of a remote entity, such as its gear and its turret, and how they move
//! between reports.

/// A property that travels as an articulated part.
#[derive(Clone, Copy, Debug)]
pub struct ArticulatedPart {
    /// The property's path below the entity.
    pub name: &'static str,
    /// The property's unit.
    pub unit: &'static str,
}

/// The articulated parts that a report has, in the order of its values.
pub const PARTS: [ArticulatedPart; 7] = [
    ArticulatedPart { name: "gear.extension", unit: "" },
    ArticulatedPart { name: "surfaces.aileron_deg", unit: "deg" },
    ArticulatedPart { name: "surfaces.elevator_deg", unit: "deg" },
    ArticulatedPart { name: "surfaces.rudder_deg", unit: "deg" },
    ArticulatedPart { name: "surfaces.flaps_deg", unit: "deg" },
    ArticulatedPart { name: "turret.azimuth_deg", unit: "deg" },
    ArticulatedPart { name: "turret.gun_deg", unit: "deg" },
];
/// The index of the landing gear in [`PARTS`].
pub const GEAR: usize = 0;
/// The index of the turret's azimuth in [`PARTS`].
const TURRET: usize = 5;

/// A hinged part is not extrapolated beyond this angle, unless it was reported beyond it.
const MAX_DEFLECTION_DEG: f64 = 90.0;

/// How fast each of [`PARTS`] moves, in its own unit per second.
pub type PartRates = [f32; PARTS.len()];

/// Keeps the `extrapolated` value of the part at `part_index` within that part's travel.
#[inline]
pub(super) fn limit_to_travel(part_index: usize, reported: f64, extrapolated: f64) -> f64 {
    match part_index {
        GEAR => extrapolated.clamp(0.0, 1.0),
        // Senders count a turn either from 0° or from -180°.
        TURRET if reported > 180.0 => extrapolated.rem_euclid(360.0),
        TURRET => (extrapolated + 180.0).rem_euclid(360.0) - 180.0,
        _ => {
            extrapolated.clamp(reported.min(-MAX_DEFLECTION_DEG), reported.max(MAX_DEFLECTION_DEG))
        }
    }
}
