//! S-119's way of writing units: `ft_s2` is feet over seconds squared, and `slugft2` a product.

use std::f64::consts::PI;

use ironbird_world::units::{METRES_PER_FOOT, MPS_PER_KNOT};

use crate::atmosphere::STANDARD_GRAVITY_MPS2;

const KG_PER_POUND: f64 = 0.453_592_37;
const NEWTONS_PER_POUND: f64 = KG_PER_POUND * STANDARD_GRAVITY_MPS2;
const KG_PER_SLUG: f64 = NEWTONS_PER_POUND / METRES_PER_FOOT;

/// The powers of length, mass, time and angle.
type Dimensions = [i32; 4];

const NUMBER: Dimensions = [0, 0, 0, 0];
const LENGTH: Dimensions = [1, 0, 0, 0];
const MASS: Dimensions = [0, 1, 0, 0];
const TIME: Dimensions = [0, 0, 1, 0];
const ANGLE: Dimensions = [0, 0, 0, 1];
const SPEED: Dimensions = [1, 0, -1, 0];
const FORCE: Dimensions = [1, 1, -2, 0];
const PRESSURE: Dimensions = [-1, 1, -2, 0];

/// What a unit, or a product of units, is in SI.
struct Measure {
    size: f64,
    dimensions: Dimensions,
}

struct Unit {
    symbol: &'static str,
    measure: Measure,
}

const fn unit(symbol: &'static str, size: f64, dimensions: Dimensions) -> Unit {
    Unit { symbol, measure: Measure { size, dimensions } }
}

const UNITS: &[Unit] = &[
    unit("nd", 1.0, NUMBER),
    unit("nondimensional", 1.0, NUMBER),
    unit("frac", 1.0, NUMBER),
    unit("pct", 0.01, NUMBER),
    unit("m", 1.0, LENGTH),
    unit("mm", 0.001, LENGTH),
    unit("cm", 0.01, LENGTH),
    unit("km", 1000.0, LENGTH),
    unit("ft", METRES_PER_FOOT, LENGTH),
    unit("f", METRES_PER_FOOT, LENGTH),
    unit("in", 0.0254, LENGTH),
    unit("nmi", 1852.0, LENGTH),
    unit("kg", 1.0, MASS),
    unit("lbm", KG_PER_POUND, MASS),
    unit("slug", KG_PER_SLUG, MASS),
    unit("sl", KG_PER_SLUG, MASS),
    unit("s", 1.0, TIME),
    unit("sec", 1.0, TIME),
    unit("min", 60.0, TIME),
    unit("h", 3600.0, TIME),
    unit("hr", 3600.0, TIME),
    unit("rad", 1.0, ANGLE),
    unit("r", 1.0, ANGLE),
    unit("deg", PI / 180.0, ANGLE),
    unit("d", PI / 180.0, ANGLE),
    unit("kt", MPS_PER_KNOT, SPEED),
    unit("kts", MPS_PER_KNOT, SPEED),
    unit("n", 1.0, FORCE),
    unit("kn", 1000.0, FORCE),
    unit("lbf", NEWTONS_PER_POUND, FORCE),
    unit("lb", NEWTONS_PER_POUND, FORCE),
    unit("pa", 1.0, PRESSURE),
    unit("psf", NEWTONS_PER_POUND / (METRES_PER_FOOT * METRES_PER_FOOT), PRESSURE),
];

/// Reads a product of units, each with an optional digit for its power. All that follows the first
/// `_` or `/` is in the denominator.
fn parse(units: &str) -> Option<Measure> {
    let mut product = Measure { size: 1.0, dimensions: NUMBER };
    for (index, mut rest) in units.to_lowercase().split(['_', '/']).enumerate() {
        let sign = if index == 0 { 1 } else { -1 };
        while !rest.is_empty() {
            let candidates = UNITS.iter().filter(|unit| rest.starts_with(unit.symbol));
            let unit = candidates.max_by_key(|unit| unit.symbol.len())?;
            rest = &rest[unit.symbol.len()..];
            let mut exponent = sign;
            if let Some(power) = rest.chars().next().and_then(|next| next.to_digit(10)) {
                exponent *= power as i32;
                rest = &rest[1..];
            }
            product.size *= libm::pow(unit.measure.size, exponent.into());
            for (total, power) in product.dimensions.iter_mut().zip(unit.measure.dimensions) {
                *total += power * exponent;
            }
        }
    }
    Some(product)
}

/// What a number in `from` is multiplied by to be in `to`. Units that are spelt alike need not be known.
pub(super) fn factor(from: &str, to: &str) -> Result<f64, String> {
    if from.eq_ignore_ascii_case(to) {
        return Ok(1.0);
    }
    let measure_of = |units: &str| {
        parse(units).ok_or_else(|| format!("unknown units `{}`", units.escape_debug()))
    };
    let source = measure_of(from)?;
    let target = measure_of(to)?;
    if source.dimensions != target.dimensions {
        return Err(format!("`{from}` cannot be turned into `{to}`"));
    }
    Ok(source.size / target.size)
}

/// A property's unit as S-119 writes it.
pub(super) fn of_property(unit: &str) -> &str {
    match unit {
        "" => "nd",
        "mps" => "m_s",
        "mps2" => "m_s2",
        "dps" => "deg_s",
        "radps" => "rad_s",
        "kgpm3" => "kg_m3",
        "nm" => "Nm",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_match_published_factors() {
        let factors = [
            ("slugft2", "kgm2", 1.355_818),
            ("lbf_ft2", "Pa", 47.880_26),
            ("nmi_h", "ft_s", 1.687_810),
            ("_deg", "_rad", 57.295_78),
        ];
        for (from, to, expected) in factors {
            assert!((factor(from, to).unwrap() / expected - 1.0).abs() < 1e-6, "{from}");
        }
        assert_eq!(factor("ft", "furlong").unwrap_err(), "unknown units `furlong`");
        assert_eq!(factor("ft", "deg").unwrap_err(), "`ft` cannot be turned into `deg`");
    }
}
