//! The units that hardware and displays may use. Inside the simulation, everything is SI or
//! degrees.

use crate::spelling::unknown;

/// The length of the international foot.
pub const METRES_PER_FOOT: f64 = 0.3048;
/// The speed of the international knot.
pub const MPS_PER_KNOT: f64 = 1852.0 / 3600.0;

/// The mass of the international pound.
pub const KILOGRAMS_PER_POUND: f64 = 0.453_592_37;
/// The mass of a US gallon of aviation petrol, which handbooks take as 6 lb.
pub const KILOGRAMS_PER_GALLON: f64 = 6.0 * KILOGRAMS_PER_POUND;
/// The pressure of an inch of mercury.
pub const PASCALS_PER_INHG: f64 = 3386.389;
/// The pressure of a pound-force on a square inch.
pub const PASCALS_PER_PSI: f64 = 6894.757;

/// A unit that a scenario may name.
struct Unit {
    name: &'static str,
    /// The unit of the properties that this unit can measure.
    property_unit: &'static str,
    /// How many of `property_unit` make one of this unit.
    factor: f64,
}

const UNITS: &[Unit] = &[
    Unit { name: "m", property_unit: "m", factor: 1.0 },
    Unit { name: "km", property_unit: "m", factor: 1000.0 },
    Unit { name: "ft", property_unit: "m", factor: METRES_PER_FOOT },
    Unit { name: "nm", property_unit: "m", factor: 1852.0 },
    Unit { name: "mps", property_unit: "mps", factor: 1.0 },
    Unit { name: "kt", property_unit: "mps", factor: MPS_PER_KNOT },
    Unit { name: "kmh", property_unit: "mps", factor: 1.0 / 3.6 },
    Unit { name: "mph", property_unit: "mps", factor: 0.447_04 },
    Unit { name: "fpm", property_unit: "mps", factor: METRES_PER_FOOT / 60.0 },
    Unit { name: "deg", property_unit: "deg", factor: 1.0 },
    Unit { name: "rad", property_unit: "deg", factor: 180.0 / std::f64::consts::PI },
    Unit { name: "s", property_unit: "s", factor: 1.0 },
    Unit { name: "min", property_unit: "s", factor: 60.0 },
    Unit { name: "pa", property_unit: "pa", factor: 1.0 },
    Unit { name: "hpa", property_unit: "pa", factor: 100.0 },
    Unit { name: "inhg", property_unit: "pa", factor: PASCALS_PER_INHG },
    Unit { name: "psi", property_unit: "pa", factor: PASCALS_PER_PSI },
    Unit { name: "kg", property_unit: "kg", factor: 1.0 },
    Unit { name: "lb", property_unit: "kg", factor: KILOGRAMS_PER_POUND },
    Unit { name: "gal", property_unit: "kg", factor: KILOGRAMS_PER_GALLON },
    Unit { name: "kgps", property_unit: "kgps", factor: 1.0 },
    Unit { name: "gph", property_unit: "kgps", factor: KILOGRAMS_PER_GALLON / 3600.0 },
    Unit { name: "n", property_unit: "n", factor: 1.0 },
    Unit { name: "lbf", property_unit: "n", factor: KILOGRAMS_PER_POUND * 9.806_65 },
    Unit { name: "percent", property_unit: "", factor: 0.01 },
];

fn find(name: &str) -> Option<&'static Unit> {
    UNITS.iter().find(|unit| unit.name == name)
}

pub(crate) fn is_known(name: &str) -> bool {
    find(name).is_some()
}

/// Returns how many of `property_unit` make one `unit`.
///
/// ```
/// use ironbird_world::units::factor;
/// assert_eq!(factor("ft", "m"), Ok(0.3048));
/// assert_eq!(factor("kts", "mps").unwrap_err(), "unknown unit `kts`; did you mean `kt`?");
/// assert!(factor("kt", "m").unwrap_err().ends_with("use m, km, ft, nm"));
/// ```
pub fn factor(unit: &str, property_unit: &str) -> Result<f64, String> {
    let valid_names =
        UNITS.iter().filter(|known| known.property_unit == property_unit).map(|known| known.name);
    let Some(found) = find(unit) else {
        return Err(unknown("unit", unit, valid_names));
    };
    if found.property_unit != property_unit {
        let choices = valid_names.collect::<Vec<_>>().join(", ");
        return Err(format!("`{unit}` does not measure this property; use {choices}"));
    }
    Ok(found.factor)
}
