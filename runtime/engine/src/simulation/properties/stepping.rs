//! Works out where a step, such as an encoder's click, takes a property.

use ironbird_world::property::{Kind, PropertyInfo, UNBOUNDED};

/// A value that is within this share of a click from a detent is on that detent.
const TOLERANCE: f64 = 1e-6;

/// How a control's steps are taken.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stepping {
    /// Whether steps go round from one end of the range to the other.
    pub(super) wraps: bool,
    /// The size of one click, if steps are made of clicks.
    pub(super) click: Option<f64>,
    /// Whether clicks go to whole multiples of their size.
    pub(super) snaps: bool,
}

fn wrap(value: f64, first: f64, period: f64) -> f64 {
    first + (value - first).rem_euclid(period)
}

impl Stepping {
    /// The values that clicks can reach are called detents here, and are numbered from an origin.
    fn apply_clicks(self, info: &PropertyInfo, value: f64, step: f64, click: f64) -> f64 {
        let origin = if self.snaps { 0.0 } else { value };
        let in_clicks = |value: f64| (value - origin) / click;
        let detent_at_or_below = |value: f64| (in_clicks(value) + TOLERANCE).floor();
        let detent_at_or_above = |value: f64| (in_clicks(value) - TOLERANCE).ceil();
        let from = if step > 0.0 { detent_at_or_below(value) } else { detent_at_or_above(value) };
        let mut detent = from + step / click;
        if (detent - detent.round()).abs() < TOLERANCE {
            detent = detent.round();
        }
        if self.wraps && info.is_circular() {
            return wrap(origin + detent * click, info.min, info.max - info.min);
        }
        if self.wraps {
            let first = detent_at_or_above(info.min);
            detent = wrap(detent, first, detent_at_or_below(info.max) - first + 1.0);
        }
        origin + detent * click
    }

    /// The property's value after one `step` from `value`.
    pub(super) fn apply(self, info: &PropertyInfo, value: f64, step: f64) -> f64 {
        let step = step.clamp(-UNBOUNDED, UNBOUNDED);
        // The two ends of a count are neighbours. A number with no clicks passes straight across.
        let period = info.max - info.min + f64::from(info.kind() != Kind::Float);
        let moved = match self.click {
            Some(click) if step != 0.0 => self.apply_clicks(info, value, step, click),
            _ if self.wraps => wrap(value + step, info.min, period),
            _ => value + step,
        };
        let moved = moved.clamp(info.min, info.max);
        // A click of an absurd size can make a number that the property cannot hold.
        if info.admits(moved) { moved } else { value }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value after each of `steps`, to nine decimals.
    fn turned<const N: usize>(
        info: PropertyInfo,
        stepping: Stepping,
        mut value: f64,
        steps: [f64; N],
    ) -> [f64; N] {
        steps.map(|step| {
            value = stepping.apply(&info, value, step);
            (value * 1e9).round() / 1e9
        })
    }

    fn number(unit: &str, min: f64, max: f64) -> PropertyInfo {
        PropertyInfo::new("it", Kind::Float, unit, "").writable(min, max)
    }

    fn dial(click: f64) -> Stepping {
        Stepping { wraps: true, click: Some(click), snaps: true }
    }

    #[test]
    fn both_ends_of_a_range_are_reached_and_only_those_of_an_angle_coincide() {
        let radio = number("MHz", 118.0, 136.975);
        let clicks = [0.025, 0.025, -0.025, -0.025];
        assert_eq!(turned(radio, dial(0.025), 136.95, clicks), [136.975, 118.0, 136.975, 136.95]);
        let heading = number("deg", 0.0, 360.0);
        assert_eq!(turned(heading, dial(1.0), 359.0, [1.0, 1.0, -10.0]), [0.0, 1.0, 351.0]);
        let tilt = number("deg", -90.0, 90.0);
        assert_eq!(turned(tilt, dial(10.0), 80.0, [10.0, 10.0]), [90.0, -90.0]);
    }

    #[test]
    fn click_goes_to_the_next_multiple_of_its_size() {
        let altitude = number("", 0.0, 50_000.0);
        let knob = Stepping { wraps: false, ..dial(100.0) };
        assert_eq!(turned(altitude, knob, 4921.0, [100.0, 100.0]), [5000.0, 5100.0]);
        assert_eq!(turned(altitude, knob, 4921.0, [-100.0, 1000.0]), [4900.0, 5900.0]);
        assert_eq!(turned(altitude, knob, 4921.0, [0.0, -1e9]), [4921.0, 0.0]);
    }

    #[test]
    fn coarse_knob_that_does_not_snap_keeps_what_the_fine_one_has_set() {
        let radio = number("MHz", 118.0, 136.975);
        let coarse = Stepping { snaps: false, ..dial(1.0) };
        assert_eq!(turned(radio, coarse, 135.25, [1.0, 1.0, -1.0]), [136.25, 118.25, 136.25]);
    }
}
