//! Works out where a channel's picture is, from a field of view or from a screen's measurements.

use std::collections::BTreeMap;

use glam::{DVec2, DVec3};
use ironbird_world::attitude::Euler;
use ironbird_world::config::{KeyError, require, unknown, within};
use ironbird_world::settings::Channel;

use super::ChannelConfig;

const DEFAULT_FOV_DEG: f64 = 75.0;
const LEAST_M: f64 = 0.02;
const MOST_M: f64 = 100.0;
/// How far from square the corner between three measured points may be.
const SKEW_DEG: f64 = 5.0;

type Sections = BTreeMap<String, ChannelConfig>;

/// A monitor with its bezel, in the camera's axes.
struct Housing {
    centre_m: DVec3,
    right: DVec3,
    up: DVec3,
    half_m: DVec2,
}

impl ChannelConfig {
    /// Refuses keys of two ways of saying where the picture is.
    fn check_form(&self) -> Result<(), KeyError> {
        require("yaw_deg", self.yaw_deg, -180.0..=180.0)?;
        require("pitch_deg", self.pitch_deg, -90.0..=90.0)?;
        require("fov_deg", self.fov_deg.unwrap_or(DEFAULT_FOV_DEG), 1.0..=160.0)?;
        let given = |keys: &[(&'static str, bool)]| {
            keys.iter().filter(|key| key.1).map(|key| key.0).collect::<Vec<_>>()
        };
        let forms = given(&[
            ("fov_deg", self.fov_deg.is_some()),
            ("size_m", self.size_m.is_some()),
            ("corners_m", self.corners_m.is_some()),
        ]);
        let of_screen = given(&[
            ("distance_m", self.distance_m.is_some()),
            ("beside", self.beside.is_some()),
            ("bezel_m", self.bezel_m.is_some()),
            ("offset_m", self.offset_m.is_some()),
        ]);
        match (&forms[..], of_screen.first()) {
            ([one, other, ..], _) => {
                Err(KeyError::at(other, format!("give `{one}` or `{other}`, not both")))
            }
            (["size_m"], _) if self.distance_m.is_some() == self.beside.is_some() => {
                Err(KeyError::at("size_m", "a screen needs `distance_m` or `beside`, and not both"))
            }
            (["size_m"], _) => Ok(()),
            (_, Some(key)) => {
                Err(KeyError::at(key, format!("`{key}` goes with a screen's `size_m`")))
            }
            (["corners_m"], _) if self.yaw_deg != 0.0 || self.pitch_deg != 0.0 => {
                Err(KeyError::at(
                    "corners_m",
                    "the corners give the angles; leave out `yaw_deg` and `pitch_deg`",
                ))
            }
            _ => Ok(()),
        }
    }
}

/// `generation` counts the screens that hang on this one. Errors have the section's name in their key.
fn housing(name: &str, sections: &Sections, generation: usize) -> Result<Housing, KeyError> {
    let config = &sections[name];
    let fault = |key, why: String| KeyError::at(key, why).within(&[name]);
    let check = || {
        config.check_form()?;
        config
            .size_m
            .iter()
            .flatten()
            .try_for_each(|&side| require("size_m", side, LEAST_M..=MOST_M))?;
        config
            .offset_m
            .iter()
            .flatten()
            .try_for_each(|&by| require("offset_m", by, -MOST_M..=MOST_M))?;
        require("distance_m", config.distance_m.unwrap_or(1.0), LEAST_M..=MOST_M)
    };
    check().map_err(within(&[name]))?;
    let (yaw_rad, pitch_rad) = (config.yaw_deg.to_radians(), config.pitch_deg.to_radians());
    let turn = Euler { yaw_rad, pitch_rad, roll_rad: 0.0 }.reference_from_body();
    let (right, up, half_m) =
        (turn * DVec3::Y, turn * -DVec3::Z, DVec2::from(config.size_m.unwrap_or_default()) / 2.0);
    let centre_m = match config.beside.as_ref().map(|other| (other, sections.get(other))) {
        None => turn * DVec3::X * config.distance_m.unwrap_or(0.0),
        Some((other, None)) => {
            return Err(fault(
                "beside",
                unknown("channel", other, sections.keys().map(String::as_str)),
            ));
        }
        Some((other, Some(theirs))) if theirs.size_m.is_none() => {
            return Err(fault("beside", format!("`{other}` has no `size_m`, and so no edge")));
        }
        Some(_) if generation > sections.len() => {
            return Err(fault(
                "beside",
                "these stand beside one another in a circle; give one a `distance_m`".into(),
            ));
        }
        Some((other, Some(theirs))) => {
            let turned_deg = (config.yaw_deg - theirs.yaw_deg + 180.0).rem_euclid(360.0) - 180.0;
            if turned_deg == 0.0 {
                let why = format!(
                    "its `yaw_deg` must differ from that of `{other}`, to say on which side it is; for a flat wall use `distance_m` and `offset_m`"
                );
                return Err(fault("beside", why));
            }
            let hinge = housing(other, sections, generation + 1)?;
            hinge.centre_m + (hinge.right * hinge.half_m.x + right * half_m.x) * turned_deg.signum()
        }
    };
    let [across_m, above_m] = config.offset_m.unwrap_or_default();
    Ok(Housing { centre_m: centre_m + right * across_m + up * above_m, right, up, half_m })
}

/// Refuses corners that are no screen, or that the eye cannot see from the front.
fn check_corners(corners_m: [DVec3; 3]) -> Result<(), String> {
    let [lower_left, lower_right, upper_left] = corners_m;
    let (across, up) = (lower_right - lower_left, upper_left - lower_left);
    let corner_deg = across.angle_between(up).to_degrees();
    let order =
        "give the lower left, the lower right and the upper left, each as [forward, right, down]";
    if !corners_m.iter().all(|corner| corner.length() <= 2.0 * MOST_M) {
        Err(format!("a screen must be within {MOST_M} m; its measurements are in metres"))
    } else if across.length().min(up.length()) < LEAST_M {
        Err(format!("this screen is less than {LEAST_M} m wide or high; {order}"))
    } else if (corner_deg - 90.0).abs() > SKEW_DEG {
        Err(format!("this screen's edges meet at {corner_deg:.0}°, not at a right angle; {order}"))
    } else if up.cross(across).normalize().dot(lower_left) < LEAST_M {
        Err("the eye is in the plane of this screen, or behind it".into())
    } else {
        Ok(())
    }
}

/// The channel called `name`, but for its name.
pub(super) fn geometry(name: &str, sections: &Sections) -> Result<Channel, KeyError> {
    let (config, Housing { centre_m, right, up, half_m }) =
        (&sections[name], housing(name, sections, 0)?);
    let ChannelConfig { yaw_deg, pitch_deg, .. } = *config;
    let (key, corners_m) = match config.corners_m {
        Some(corners_m) => ("corners_m", corners_m.map(DVec3::from)),
        None if config.size_m.is_some() => {
            let bezel_m = config.bezel_m.unwrap_or(0.0);
            require("bezel_m", bezel_m, 0.0..=half_m.min_element() / 2.0)
                .map_err(within(&[name]))?;
            let corner = |(x, y)| {
                centre_m + right * x * (half_m.x - bezel_m) + up * y * (half_m.y - bezel_m)
            };
            ("size_m", [(-1.0, -1.0), (1.0, -1.0), (-1.0, 1.0)].map(corner))
        }
        None => {
            let fov_deg = config.fov_deg.unwrap_or(DEFAULT_FOV_DEG);
            return Ok(Channel { fov_deg, yaw_deg, pitch_deg, ..Channel::default() });
        }
    };
    check_corners(corners_m).map_err(|why| KeyError::at(key, why).within(&[name]))?;
    Ok(Channel { corners_m: corners_m.map(Into::into), ..Channel::default() })
}

/// Of a physical screen.
pub(super) fn picture_size_m(channel: &Channel) -> Option<[f64; 2]> {
    let [origin, ends @ ..] = channel.corners_m.map(DVec3::from);
    (channel.fov_deg == 0.0).then(|| ends.map(|end| end.distance(origin)))
}

#[cfg(test)]
mod tests {
    use ironbird_world::config::parse_text;

    use super::*;

    const FRONT: &str = "front = { size_m = [0.6, 0.4], distance_m = 1, bezel_m = 0.01 }";

    fn side(keys: &str) -> Result<Channel, KeyError> {
        geometry("side", &parse_text(&format!("{FRONT}\nside = {{ {keys} }}")).unwrap())
    }

    #[test]
    fn hinged_screen_starts_at_its_neighbours_edge_and_loses_its_bezel() {
        let found = side("size_m = [0.5, 0.4], beside = 'front', yaw_deg = -90, bezel_m = 0.02");
        let expected = [[0.52, -0.3, 0.18], [0.98, -0.3, 0.18], [0.52, -0.3, -0.18]];
        for (found, expected) in found.unwrap().corners_m.into_iter().zip(expected) {
            assert!(DVec3::from(found).distance(expected.into()) < 1e-12, "{found:?}");
        }
    }

    #[test]
    fn degenerate_screen_is_refused_at_its_key() {
        for (keys, key, says) in [
            ("size_m = [0, 0.3], distance_m = 1", "size_m", "from 0.02"),
            ("size_m = [600, 340], distance_m = 1", "size_m", "to 100"),
            ("size_m = [1, 1], distance_m = nan", "distance_m", "from 0.02"),
            ("size_m = [1, 1], distance_m = 1, bezel_m = 0.5", "bezel_m", "to 0.25"),
            ("size_m = [1, 1]", "size_m", "needs `distance_m`"),
            ("size_m = [1, 1], fov_deg = 60", "size_m", "not both"),
            ("distance_m = 1", "distance_m", "goes with"),
            ("size_m = [1, 1], beside = 'frnt'", "beside", "did you mean `front`"),
            ("size_m = [1, 1], beside = 'front'", "beside", "on which side"),
            ("size_m = [1, 1], beside = 'front', yaw_deg = 170", "size_m", "behind it"),
            ("corners_m = [[1, 0, 0], [1, 0, 0], [1, 0, -1]]", "corners_m", "less than"),
            ("corners_m = [[1, 0, 0], [1, 1, 0], [1, 2, 0]]", "corners_m", "meet at 0°"),
            ("corners_m = [[1, 1, 0], [1, 0, 0], [1, 1, -1]]", "corners_m", "behind it"),
            ("corners_m = [[0, 0, 0], [0, 1, 0], [0, 0, -1]]", "corners_m", "in the plane"),
            ("corners_m = [[nan, 0, 0], [1, 1, 0], [1, 0, -1]]", "corners_m", "within 100"),
        ] {
            let error = side(keys).unwrap_err();
            assert!(
                error.key == ["side", key] && error.message.contains(says),
                "{keys}: {error:?}"
            );
        }
    }
}
