// Places one face of the cloud layer, on a sheet round the eye that follows the Earth's curve.

// The columns are north, east and up at the eye.
uniform mat3 ecef_from_level;
uniform float height_above_eye_m;
// These two rows take a position from the eye to the cloud texture.
uniform vec4 pattern_u;
uniform vec4 pattern_v;
uniform vec3 lit_colour;
uniform vec3 shaded_colour;

// x is the azimuth, and y is the distance in metres.
in vec2 polar;

out vec2 cloud_uv;
// These are the two colours, as they are seen through the haze.
out vec3 lit;
out vec3 shaded;
// This falls to 0 at the rim of the sheet, so that the rim does not show.
out float rim_fade;

void main() {
    float drop_m = polar.y * polar.y / (2.0 * EARTH_RADIUS_M);
    vec3 from_eye = ecef_from_level * vec3(cos(polar.x) * polar.y, sin(polar.x) * polar.y, height_above_eye_m - drop_m);
    cloud_uv = vec2(dot(pattern_u, vec4(from_eye, 1.0)), dot(pattern_v, vec4(from_eye, 1.0)));
    float transmitted = transmittance(from_eye);
    vec3 hazy = haze_colour(normalize(from_eye));
    lit = mix(hazy, lit_colour + 0.6 * (hazy - horizon_colour), transmitted);
    shaded = mix(hazy, shaded_colour, transmitted);
    rim_fade = 1.0 - smoothstep(70e3, 200e3, polar.y);
    gl_Position = clip_from_eye * vec4(from_eye, 1.0);
}
