// Colours the sky at the vertices of a dome round the eye.

// The columns are north, east and up at the eye.
uniform mat3 ecef_from_level;
uniform vec3 zenith_colour;
// How far the horizon lies below the level.
uniform float horizon_dip_rad;

// x is the azimuth, and y is the share of the way from the horizon to the zenith.
in vec2 polar;

out vec4 shade;

const float DOME_RADIUS_M = 1e6;
// How much of the cloud that the eye is in is taken to lie above it.
const float CLOUD_ABOVE_M = 200.0;

void main() {
    float elevation = mix(-horizon_dip_rad, radians(90.0), polar.y);
    vec3 direction = ecef_from_level * vec3(cos(polar.x) * cos(elevation), sin(polar.x) * cos(elevation), sin(elevation));
    // This is the sine of the angle above the horizon.
    float height = max(sin(min(elevation + horizon_dip_rad, radians(90.0))), 0.0);
    float optical_depth_above = haze.x * haze.y * exp(-max(haze.z, 0.0) / haze.y) + haze.w * CLOUD_ABOVE_M;
    float clear_share = exp(-0.6 * optical_depth_above / (height + 0.03)) * height / (height + 0.05);
    float aureole = 0.035 / (1.035 - dot(direction, sun_direction));
    shade = vec4(mix(haze_colour(direction), zenith_colour + sun_glow * aureole, clear_share), 1.0);
    gl_Position = clip_from_eye * vec4(direction * DOME_RADIUS_M, 1.0);
}
