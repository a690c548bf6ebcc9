//! Finds where a function of one number is zero. It does not allocate.

const MAX_ITERATIONS: usize = 60;
/// A trim takes differences of what is found here, so it must be found almost to the last bit.
const TOLERANCE: f64 = 1e-12;

/// The number from `low` to `high` at which `falling` is zero, by the Illinois method. If it has no
/// zero there, the result is the end beyond which its zero lies.
pub(super) fn zero_of(mut low: f64, mut high: f64, falling: impl Fn(f64) -> f64) -> f64 {
    let mut at_low = falling(low);
    if at_low <= 0.0 {
        return low;
    }
    let mut at_high = falling(high);
    if at_high >= 0.0 {
        return high;
    }
    let tolerance = TOLERANCE * (at_low - at_high);
    let mut guess = low;
    let mut last_sign = 0.0;
    for _ in 0..MAX_ITERATIONS {
        guess = (low * at_high - high * at_low) / (at_high - at_low);
        let value = falling(guess);
        if value.abs() <= tolerance {
            break;
        }
        // An end that stays twice in a row counts for half, or the search would creep.
        let weight = if value.signum() == last_sign { 0.5 } else { 1.0 };
        last_sign = value.signum();
        if value > 0.0 {
            low = guess;
            at_low = value;
            at_high *= weight;
        } else {
            high = guess;
            at_high = value;
            at_low *= weight;
        }
    }
    guess
}
