//! Works out a channel's geometry, from a field of view or from a physical screen's measurements.

use std::collections::BTreeMap;

use glam::{DVec2, DVec3};
use ironbird_world::attitude::Euler;
use ironbird_world::config::{KeyError, require, unknown, within};
use ironbird_world::settings::Channel;

use super::channel::ChannelConfig;
use super::size::Size;

const DEFAULT_FOV_DEG: f64 = 75.0;
const MIN_LENGTH_M: f64 = 0.02;
const MAX_LENGTH_M: f64 = 100.0;
/// How far from square the corner between three measured points may be.
const MAX_SKEW_DEG: f64 = 5.0;

type Sections = BTreeMap<String, ChannelConfig>;

/// A monitor with its bezel, in the camera's axes.
struct Housing {
    centre_m: DVec3,
    right: DVec3,
    up: DVec3,
    half_size_m: DVec2,
}

/// Gives the geometry of the channel called `name`, with its name left empty. The key of an error
/// starts with the name of the section that is wrong, which may be a neighbour's.
pub(crate) fn geometry(name: &str, sections: &Sections) -> Result<Channel, KeyError> {
    let config = &sections[name];
    let housing = locate_housing(name, sections, 0)?;
    if let Some(corners_m) = config.corners_m {
        return physical_screen("corners_m", corners_m.map(DVec3::from)).map_err(within(&[name]));
    }
    if config.size_m.is_some() {
        let corners_m =
            housing.corners_within_bezel(config.bezel_m.unwrap_or(0.0)).map_err(within(&[name]))?;
        return physical_screen("size_m", corners_m).map_err(within(&[name]));
    }
    Ok(Channel {
        fov_deg: config.fov_deg.unwrap_or(DEFAULT_FOV_DEG),
        yaw_deg: config.yaw_deg,
        pitch_deg: config.pitch_deg,
        ..Channel::default()
    })
}

/// The size of a channel for which none is asked. It has the default width, and the shape of the
/// channel's window or else of its physical screen.
pub(crate) fn default_size(config: &ChannelConfig, channel: &Channel) -> Size {
    let shape = match config.size_px {
        Some(size_px) => DVec2::from(size_px.map(f64::from)),
        None if is_physical_screen(channel) => {
            let [lower_left, lower_right, upper_left] = channel.corners_m.map(DVec3::from);
            DVec2::new(lower_right.distance(lower_left), upper_left.distance(lower_left))
        }
        None => return Size::DEFAULT,
    };
    let width = Size::DEFAULT.width;
    let height = (f64::from(width) * shape.y / shape.x).round() as u32;
    Size::new(width, height.clamp(*Size::SIDE_RANGE.start(), *Size::SIDE_RANGE.end()))
}

/// Whether the channel is given by its corners and not by a field of view.
pub(crate) fn is_physical_screen(channel: &Channel) -> bool {
    channel.fov_deg == 0.0
}

/// Refuses values that are out of range, and keys that belong to two ways of giving the geometry.
fn check_keys(config: &ChannelConfig) -> Result<(), KeyError> {
    require("yaw_deg", config.yaw_deg, -180.0..=180.0)?;
    require("pitch_deg", config.pitch_deg, -90.0..=90.0)?;
    require("fov_deg", config.fov_deg.unwrap_or(DEFAULT_FOV_DEG), 1.0..=160.0)?;
    check_key_combination(config)?;
    if let Some([width_m, height_m]) = config.size_m {
        require("size_m", width_m, MIN_LENGTH_M..=MAX_LENGTH_M)?;
        require("size_m", height_m, MIN_LENGTH_M..=MAX_LENGTH_M)?;
    }
    for offset_m in config.offset_m.unwrap_or_default() {
        require("offset_m", offset_m, -MAX_LENGTH_M..=MAX_LENGTH_M)?;
    }
    if let Some(distance_m) = config.distance_m {
        require("distance_m", distance_m, MIN_LENGTH_M..=MAX_LENGTH_M)?;
    }
    Ok(())
}

fn check_key_combination(config: &ChannelConfig) -> Result<(), KeyError> {
    let forms = [
        config.fov_deg.and(Some("fov_deg")),
        config.size_m.and(Some("size_m")),
        config.corners_m.and(Some("corners_m")),
    ];
    let given_forms: Vec<&str> = forms.into_iter().flatten().collect();
    if let [first, second, ..] = given_forms[..] {
        return Err(KeyError::at(second, format!("give `{first}` or `{second}`, not both")));
    }

    if config.size_m.is_some() {
        if config.distance_m.is_some() == config.beside.is_some() {
            return Err(KeyError::at(
                "size_m",
                "a screen needs `distance_m` or `beside`, and not both",
            ));
        }
        return Ok(());
    }

    let screen_keys = [
        config.distance_m.and(Some("distance_m")),
        config.beside.as_ref().and(Some("beside")),
        config.bezel_m.and(Some("bezel_m")),
        config.offset_m.and(Some("offset_m")),
    ];
    if let Some(key) = screen_keys.into_iter().flatten().next() {
        return Err(KeyError::at(key, format!("`{key}` goes with a screen's `size_m`")));
    }
    if config.corners_m.is_some() && (config.yaw_deg != 0.0 || config.pitch_deg != 0.0) {
        return Err(KeyError::at(
            "corners_m",
            "the corners give the angles; leave out `yaw_deg` and `pitch_deg`",
        ));
    }
    Ok(())
}

/// Finds where the monitor of the section `name` stands. `depth` counts the screens that are
/// hinged to this one, directly or not, so that a circle of hinges ends the recursion.
fn locate_housing(name: &str, sections: &Sections, depth: usize) -> Result<Housing, KeyError> {
    let config = &sections[name];
    check_keys(config).map_err(within(&[name]))?;

    let angles = Euler {
        yaw_rad: config.yaw_deg.to_radians(),
        pitch_rad: config.pitch_deg.to_radians(),
        roll_rad: 0.0,
    };
    let camera_from_screen = angles.reference_from_body();
    let right = camera_from_screen * DVec3::Y;
    let up = camera_from_screen * -DVec3::Z;
    let half_size_m = DVec2::from(config.size_m.unwrap_or_default()) / 2.0;

    let centre_m = match &config.beside {
        None => camera_from_screen * DVec3::X * config.distance_m.unwrap_or(0.0),
        Some(neighbour_name) => {
            let side = hinge_side(config, neighbour_name, sections, depth)
                .map_err(|why| KeyError::at("beside", why).within(&[name]))?;
            let neighbour = locate_housing(neighbour_name, sections, depth + 1)?;
            neighbour.centre_m
                + (neighbour.right * neighbour.half_size_m.x + right * half_size_m.x) * side
        }
    };
    let [right_m, up_m] = config.offset_m.unwrap_or_default();
    Ok(Housing { centre_m: centre_m + right * right_m + up * up_m, right, up, half_size_m })
}

/// Gives 1 if a screen is hinged to its neighbour's right edge, and -1 if to the left edge.
fn hinge_side(
    config: &ChannelConfig,
    neighbour_name: &str,
    sections: &Sections,
    depth: usize,
) -> Result<f64, String> {
    let Some(neighbour) = sections.get(neighbour_name) else {
        return Err(unknown("channel", neighbour_name, sections.keys().map(String::as_str)));
    };
    if neighbour.size_m.is_none() {
        return Err(format!("`{neighbour_name}` has no `size_m`, and so no edge"));
    }
    if depth > sections.len() {
        return Err("each of these screens is `beside` another, so none has a place; give one of them a `distance_m`".into());
    }
    let relative_yaw_deg = (config.yaw_deg - neighbour.yaw_deg + 180.0).rem_euclid(360.0) - 180.0;
    if relative_yaw_deg == 0.0 {
        return Err(format!(
            "its `yaw_deg` must differ from that of `{neighbour_name}`, to say on which side it is; \
             for a flat wall use `distance_m` and `offset_m`"
        ));
    }
    Ok(relative_yaw_deg.signum())
}

impl Housing {
    /// The lower left, lower right and upper left corners of the area that shows the image.
    fn corners_within_bezel(&self, bezel_m: f64) -> Result<[DVec3; 3], KeyError> {
        require("bezel_m", bezel_m, 0.0..=self.half_size_m.min_element() / 2.0)?;
        let to_right_m = self.right * (self.half_size_m.x - bezel_m);
        let to_top_m = self.up * (self.half_size_m.y - bezel_m);
        Ok([
            self.centre_m - to_right_m - to_top_m,
            self.centre_m + to_right_m - to_top_m,
            self.centre_m - to_right_m + to_top_m,
        ])
    }
}

/// Makes a channel from a screen's corners, which came from the scenario's `key`.
fn physical_screen(key: &str, corners_m: [DVec3; 3]) -> Result<Channel, KeyError> {
    check_corners(corners_m).map_err(|why| KeyError::at(key, why))?;
    Ok(Channel { corners_m: corners_m.map(Into::into), ..Channel::default() })
}

/// Refuses corners that make no screen, or a screen that the eye cannot see from the front.
fn check_corners(corners_m: [DVec3; 3]) -> Result<(), String> {
    let [lower_left, lower_right, upper_left] = corners_m;
    let bottom_edge = lower_right - lower_left;
    let left_edge = upper_left - lower_left;
    let corner_deg = bottom_edge.angle_between(left_edge).to_degrees();
    let advice =
        "give the lower left, the lower right and the upper left, each as [forward, right, down]";
    if !corners_m.iter().all(|corner| corner.length() <= 2.0 * MAX_LENGTH_M) {
        Err(format!("a screen must be within {MAX_LENGTH_M} m; its measurements are in metres"))
    } else if bottom_edge.length().min(left_edge.length()) < MIN_LENGTH_M {
        Err(format!("this screen is less than {MIN_LENGTH_M} m wide or high; {advice}"))
    } else if (corner_deg - 90.0).abs() > MAX_SKEW_DEG {
        Err(format!("this screen's edges meet at {corner_deg:.0}°, not at a right angle; {advice}"))
    } else if left_edge.cross(bottom_edge).normalize().dot(lower_left) < MIN_LENGTH_M {
        Err("the eye is in the plane of this screen, or behind it; check the order of its corners and its angles".into())
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ironbird_world::config::parse_text;

    use super::*;

    const FRONT: &str = "front = { size_m = [0.6, 0.4], distance_m = 1, bezel_m = 0.01 }";

    fn side_screen(keys: &str) -> Result<Channel, KeyError> {
        geometry("side", &parse_text(&format!("{FRONT}\nside = {{ {keys} }}")).unwrap())
    }

    #[track_caller]
    fn assert_refused(keys: &str, key: &str, message: &str) {
        let error = side_screen(keys).unwrap_err();
        assert_eq!(error.key, ["side", key], "{keys}");
        assert!(error.message.contains(message), "{keys}: {error:?}");
    }

    #[test]
    fn hinged_screen_starts_at_its_neighbours_edge_and_loses_its_bezel() {
        let channel =
            side_screen("size_m = [0.5, 0.4], beside = 'front', yaw_deg = -90, bezel_m = 0.02");
        let expected_m = [[0.52, -0.3, 0.18], [0.98, -0.3, 0.18], [0.52, -0.3, -0.18]];
        for (found, expected) in channel.unwrap().corners_m.into_iter().zip(expected_m) {
            assert!(DVec3::from(found).distance(expected.into()) < 1e-12, "{found:?}");
        }
    }

    #[test]
    fn degenerate_screen_is_refused_at_its_key() {
        assert_refused("size_m = [0, 0.3], distance_m = 1", "size_m", "from 0.02");
        assert_refused("size_m = [600, 340], distance_m = 1", "size_m", "to 100");
        assert_refused("size_m = [1, 1], distance_m = nan", "distance_m", "from 0.02");
        assert_refused("size_m = [1, 1], distance_m = 1, bezel_m = 0.5", "bezel_m", "to 0.25");
        assert_refused("size_m = [1, 1]", "size_m", "needs `distance_m`");
        assert_refused("size_m = [1, 1], fov_deg = 60", "size_m", "not both");
        assert_refused("distance_m = 1", "distance_m", "goes with");
        assert_refused("size_m = [1, 1], beside = 'frnt'", "beside", "did you mean `front`");
        assert_refused("size_m = [1, 1], beside = 'front'", "beside", "on which side");
        assert_refused("size_m = [1, 1], beside = 'front', yaw_deg = 170", "size_m", "behind it");
        assert_refused("corners_m = [[1, 0, 0], [1, 0, 0], [1, 0, -1]]", "corners_m", "less than");
        assert_refused("corners_m = [[1, 0, 0], [1, 1, 0], [1, 2, 0]]", "corners_m", "meet at 0°");
        assert_refused("corners_m = [[1, 1, 0], [1, 0, 0], [1, 1, -1]]", "corners_m", "behind it");
        assert_refused(
            "corners_m = [[0, 0, 0], [0, 1, 0], [0, 0, -1]]",
            "corners_m",
            "in the plane",
        );
        assert_refused(
            "corners_m = [[nan, 0, 0], [1, 1, 0], [1, 0, -1]]",
            "corners_m",
            "within 100",
        );
    }
}
