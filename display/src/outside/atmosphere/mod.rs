//! The light and the haze of one rendered frame, which follow from the sun and the weather.

mod cloud_layer;
mod daylight;

use cloud_layer::{CloudLayer, THICKNESS_M};
use daylight::{Daylight, MOONLIGHT_BELOW_DEG, sun_direction_ecef};
use glam::{DMat3, Vec2, Vec3, vec3};
use glium::uniforms::{UniformValue, Uniforms};
use ironbird_scenery::noise::ramp;

use crate::scene::{Frustum, Scene};

/// The optical depth at the limit of visibility. A dark hill can be made out until its contrast has
/// fallen to 5 %, which is e to the minus this.
const VISIBILITY_OPTICAL_DEPTH: f32 = 3.0;
const IN_CLOUD_VISIBILITY_M: f32 = 80.0;
/// The share of the direct light that is lost under the deepest gloom.
const GLOOM_DIMMING: f32 = 0.85;
const GLOOM_TINT: Vec3 = vec3(0.97, 1.0, 1.05);

/// The simulation's properties for the sky.
struct Weather {
    day_of_year: f64,
    time_h: f64,
    visibility_m: f32,
    cloud_cover: f32,
    /// The height of the clouds' base above the airfield.
    cloud_base_m: f32,
}

impl Weather {
    /// A recording that lacks the properties gets a clear afternoon in late summer.
    fn read(scene: &Scene<'_>) -> Self {
        Self {
            day_of_year: scene.sim_value("sky.day").unwrap_or(240.0),
            time_h: scene.sim_value("sky.time_h").unwrap_or(15.0),
            visibility_m: scene.sim_value("sky.visibility_m").unwrap_or(130e3) as f32,
            cloud_cover: scene.sim_value("sky.cloud_cover").unwrap_or(0.0) as f32,
            cloud_base_m: scene.sim_value("sky.cloud_base_m").unwrap_or(0.0) as f32,
        }
    }
}

/// Haze that thins exponentially with height.
struct Haze {
    /// The extinction at the height of the airfield.
    extinction_per_m: f32,
    /// The height over which the extinction falls to 1/e.
    scale_height_m: f32,
    /// The eye's height above the airfield.
    eye_height_m: f32,
    /// The extinction of the cloud that the eye is in.
    cloud_extinction_per_m: f32,
}

impl Haze {
    /// `in_cloud` says how deep in cloud the eye is, from 0 to 1.
    fn new(visibility_m: f32, eye_height_m: f32, in_cloud: f32) -> Self {
        Self {
            extinction_per_m: VISIBILITY_OPTICAL_DEPTH / visibility_m,
            // Fog is shallow, and haze is deep.
            scale_height_m: (0.2 * visibility_m).clamp(300.0, 5000.0),
            eye_height_m,
            cloud_extinction_per_m: in_cloud * VISIBILITY_OPTICAL_DEPTH / IN_CLOUD_VISIBILITY_M,
        }
    }

    /// The optical depth from the eye straight up, without the cloud.
    fn optical_depth_above(&self) -> f32 {
        self.extinction_per_m
            * self.scale_height_m
            * (-self.eye_height_m.max(0.0) / self.scale_height_m).exp()
    }
}

/// The light and the haze at the eye. Directions are in Earth-centred axes.
pub(super) struct Atmosphere {
    pub(super) sun_direction: Vec3,
    /// The direction of the key light, which is the sun by day and the moon by night.
    pub(super) key_direction: Vec3,
    pub(super) key_light: Vec3,
    pub(super) sky_light: Vec3,
    /// How dark it is, from 0 by day to 1 at night.
    pub(super) night: f32,
    pub(super) clouds: CloudLayer,
    /// The columns are north, east and up at the eye.
    pub(super) ecef_from_level: DMat3,
    pub(super) zenith_colour: Vec3,
    pub(super) horizon_colour: Vec3,
    /// How far the horizon lies below the level.
    pub(super) horizon_dip_rad: f64,
    /// The share of the light from straight above that gets through the haze.
    pub(super) zenith_transmittance: f32,
    sun_glow: Vec3,
    haze: Haze,
}

impl Atmosphere {
    /// The shader code that declares the uniforms which an `Atmosphere` sets.
    pub(super) const GLSL: &str = include_str!("atmosphere.glsl");

    /// `cloud_density` reads the cloud texture, from which this tells whether the eye is in a
    /// cloud.
    pub(super) fn new(
        scene: &Scene<'_>,
        frustum: &Frustum,
        cloud_density: impl Fn(Vec2) -> f32,
    ) -> Self {
        let terrain = &scene.assets.terrain;
        let weather = Weather::read(scene);
        let sun_direction = sun_direction_ecef(terrain.site(), weather.day_of_year, weather.time_h);
        let sun_elevation_deg =
            sun_direction.dot(frustum.eye_vertical.up_ecef).asin().to_degrees() as f32;
        let daylight = Daylight::at(sun_elevation_deg);
        // The moon is always full, and so stands opposite the sun.
        let key_direction =
            if sun_elevation_deg < MOONLIGHT_BELOW_DEG { -sun_direction } else { sun_direction };

        let eye_height_m = (frustum.eye_vertical.altitude_m - terrain.airfield_height_m()) as f32;
        let base_m = weather.cloud_base_m;
        let clouds = CloudLayer::new(
            terrain,
            frustum,
            weather.cloud_cover,
            base_m - eye_height_m,
            key_direction,
            &daylight,
        );
        let depth_in_layer_m = (eye_height_m - base_m).min(base_m + THICKNESS_M - eye_height_m);
        let density_over_threshold = cloud_density(clouds.uv_at_eye()) - clouds.threshold;
        let in_cloud = ramp(depth_in_layer_m, 0.0, 40.0) * ramp(density_over_threshold, 0.0, 0.2);

        // The light turns grey under an overcast, in a cloud and in fog.
        let haze = Haze::new(weather.visibility_m, eye_height_m, in_cloud);
        let under_overcast =
            ramp(eye_height_m - base_m, THICKNESS_M, 0.0) * ramp(weather.cloud_cover, 0.5, 0.95);
        let in_fog = ramp(haze.optical_depth_above(), 0.5, 2.5);
        let gloom = under_overcast.max(in_cloud).max(in_fog);
        let direct_share = 1.0 - GLOOM_DIMMING * gloom;

        let ned = DMat3::from_quat(frustum.eye_geodetic.ecef_from_ned());
        Self {
            sun_direction: sun_direction.as_vec3(),
            key_direction: key_direction.as_vec3(),
            key_light: daylight.key_light * direct_share,
            sky_light: greyed(daylight.sky_light, 1.35, gloom),
            night: ramp(sun_elevation_deg, 3.0, -7.0),
            clouds,
            ecef_from_level: DMat3::from_cols(ned.x_axis, ned.y_axis, -ned.z_axis),
            // The sky darkens as there is less air above the eye.
            zenith_colour: daylight.zenith * (-eye_height_m.max(0.0) / 22_000.0).exp(),
            horizon_colour: greyed(daylight.horizon, 0.92, gloom),
            horizon_dip_rad: frustum.horizon_dip_rad(terrain),
            zenith_transmittance: (-haze.optical_depth_above()).exp() * (1.0 - in_cloud),
            sun_glow: daylight.sun_glow * direct_share,
            haze,
        }
    }

    /// The local vertical at the eye.
    pub(super) fn up(&self) -> Vec3 {
        self.ecef_from_level.z_axis.as_vec3()
    }

    /// The light that falls on level ground.
    pub(super) fn ground_light(&self) -> Vec3 {
        self.sky_light + self.key_light * self.key_direction.dot(self.up()).max(0.0)
    }
}

/// Blends a colour, by the share `gloom`, towards a grey that is `brightness` times as bright.
fn greyed(colour: Vec3, brightness: f32, gloom: f32) -> Vec3 {
    colour.lerp(GLOOM_TINT * colour.element_sum() / 3.0 * brightness, gloom)
}

impl Uniforms for Atmosphere {
    fn visit_values<'a, F: FnMut(&str, UniformValue<'a>)>(&'a self, mut visit: F) {
        visit("up", UniformValue::Vec3(self.up().into()));
        visit("sun_direction", UniformValue::Vec3(self.sun_direction.into()));
        visit("key_direction", UniformValue::Vec3(self.key_direction.into()));
        visit("key_light", UniformValue::Vec3(self.key_light.into()));
        visit("sky_light", UniformValue::Vec3(self.sky_light.into()));
        visit("horizon_colour", UniformValue::Vec3(self.horizon_colour.into()));
        visit("sun_glow", UniformValue::Vec3(self.sun_glow.into()));
        let Haze { extinction_per_m, scale_height_m, eye_height_m, cloud_extinction_per_m } =
            self.haze;
        visit(
            "haze",
            UniformValue::Vec4([
                extinction_per_m,
                scale_height_m,
                eye_height_m,
                cloud_extinction_per_m,
            ]),
        );
    }
}
