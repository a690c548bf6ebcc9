//! The units in which hardware may speak. Inside, everything is SI or degrees.

use crate::config::unknown;

/// The international foot.
pub const METRES_PER_FOOT: f64 = 0.3048;
/// The international knot.
pub const MPS_PER_KNOT: f64 = 1852.0 / 3600.0;

/// Name, the property unit that it measures, and how many of those make one.
const UNITS: &[(&str, &str, f64)] = &[
    ("m", "m", 1.0),
    ("km", "m", 1000.0),
    ("ft", "m", METRES_PER_FOOT),
    ("nm", "m", 1852.0),
    ("mps", "mps", 1.0),
    ("kt", "mps", MPS_PER_KNOT),
    ("kmh", "mps", 1.0 / 3.6),
    ("mph", "mps", 0.447_04),
    ("fpm", "mps", METRES_PER_FOOT / 60.0),
    ("deg", "deg", 1.0),
    ("rad", "deg", 180.0 / std::f64::consts::PI),
    ("s", "s", 1.0),
    ("min", "s", 60.0),
    ("percent", "", 0.01),
];

pub(crate) fn is_known(unit: &str) -> bool {
    UNITS.iter().any(|own| own.0 == unit)
}

/// How many of a property's own unit make one `unit`.
///
/// ```
/// use ironbird_world::units::factor;
/// assert_eq!(factor("ft", "m"), Ok(0.3048));
/// assert_eq!(factor("kts", "mps").unwrap_err(), "unknown unit `kts`; did you mean `kt`?");
/// assert!(factor("kt", "m").unwrap_err().ends_with("use m, km, ft, nm"));
/// ```
pub fn factor(unit: &str, property_unit: &str) -> Result<f64, String> {
    let fitting = UNITS.iter().filter(|(_, base, _)| *base == property_unit);
    let names = fitting.map(|(name, ..)| *name);
    match UNITS.iter().find(|(name, ..)| *name == unit) {
        Some(&(_, base, factor)) if base == property_unit => Ok(factor),
        Some(_) => Err(format!(
            "`{unit}` does not measure this property; use {}",
            names.collect::<Vec<_>>().join(", ")
        )),
        None => Err(unknown("unit", unit, names)),
    }
}
