//! The mixture: how rich the lever makes it, how well it burns, and what the handbook recommends.
//!
//! Richness is the equivalence ratio, which is 1 where fuel and air just use each other up.

/// The richness with the lever forward, at sea level.
pub(super) const FULL_RICH: f64 = 1.29;
/// The exhaust is hottest here.
pub(super) const PEAK: f64 = 1.0;
/// This is 50 °F rich of the peak, which Cessna calls the recommended lean mixture.
const RECOMMENDED: f64 = 1.09;
/// Between these shares of the rated airflow, the recommended mixture goes over to full rich. The
/// handbook allows leaning only at cruise power.
const ENRICHMENT_AIRFLOWS: [f64; 2] = [0.88, 0.96];
/// The automatic mixture stops just short of the lever's end. Setting the lever to its end is then
/// always a move, by which the pilot takes it over.
pub(super) const MAX_AUTOMATIC_LEVER: f64 = 0.999;

/// The share of the full-rich fuel that passes, by the lever's position.
const METERING: [[f64; 2]; 3] = [[0.03, 0.0], [0.1, 0.325], [1.0, 1.0]];
/// The power that a charge gives beside one at full rich, by its richness.
const BURN: [[f64; 2]; 11] = [
    [0.55, 0.0],
    [0.65, 0.52],
    [0.75, 0.73],
    [0.9, 0.885],
    [PEAK, 0.96],
    [RECOMMENDED, 1.005],
    [1.17, 1.015],
    [FULL_RICH, 1.0],
    [1.6, 0.9],
    [1.9, 0.65],
    [2.1, 0.0],
];

/// Joins the points by straight lines, and holds the outer ones. They rise in their first number.
#[inline]
fn interpolate(points: &[[f64; 2]], input: f64) -> f64 {
    let mut below = points[0];
    if input <= below[0] {
        return below[1];
    }
    for &above in &points[1..] {
        if input < above[0] {
            return below[1] + (above[1] - below[1]) * (input - below[0]) / (above[0] - below[0]);
        }
        below = above;
    }
    below[1]
}

#[inline]
pub(super) fn metered_share(lever: f64) -> f64 {
    interpolate(&METERING, lever)
}

/// Fuel is metered by a venturi, so thin air makes the mixture richer.
#[inline]
pub(super) fn richness(lever: f64, root_density: f64) -> f64 {
    FULL_RICH * metered_share(lever) / root_density.max(1e-3)
}

#[inline]
pub(super) fn burn(richness: f64) -> f64 {
    interpolate(&BURN, richness)
}

/// Where the handbook wants the lever. On the ground and at high power, it gives the richness that
/// full rich has at sea level.
#[inline]
pub(super) fn recommended_lever(airflow: f64, is_on_ground: bool, root_density: f64) -> f64 {
    let [cruise_airflow, full_airflow] = ENRICHMENT_AIRFLOWS;
    let in_flight = [[cruise_airflow, RECOMMENDED], [full_airflow, FULL_RICH]];
    let wanted = if is_on_ground { FULL_RICH } else { interpolate(&in_flight, airflow) };
    let [_, [min_lever, min_share], [max_lever, max_share]] = METERING;
    let levers = [[min_share, min_lever], [max_share, max_lever]];
    interpolate(&levers, wanted * (1.0 / FULL_RICH) * root_density).min(MAX_AUTOMATIC_LEVER)
}
