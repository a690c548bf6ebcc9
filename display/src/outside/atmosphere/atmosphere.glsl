// This comes before every shader of the outside world. Vectors are in Earth-centred axes, and
// positions are from the eye.

uniform mat4 clip_from_eye;
// The local vertical at the eye.
uniform vec3 up;
uniform vec3 sun_direction;
// The direction of the key light, which is the sun by day and the moon by night.
uniform vec3 key_direction;
uniform vec3 key_light;
uniform vec3 sky_light;
uniform vec3 horizon_colour;
// This is added to the horizon's colour on the sun's side.
uniform vec3 sun_glow;
// x: the extinction for each metre, at the height of the airfield.
// y: the height over which that falls to 1/e, in metres.
// z: the eye's height above the airfield, in metres.
// w: the extinction for each metre of the cloud that the eye is in.
uniform vec4 haze;

const float EARTH_RADIUS_M = 6.371e6;

// The colour of thick haze in a direction.
vec3 haze_colour(vec3 direction) {
    float towards_sun = 0.5 + 0.5 * dot(direction, sun_direction);
    towards_sun *= towards_sun;
    return horizon_colour + sun_glow * towards_sun * towards_sun;
}

// The share of a point's light that reaches the eye. The haze thins exponentially with height, so
// its mean density along a straight path has a closed form.
float transmittance(vec3 from_eye) {
    float distance_m = length(from_eye);
    float height_m = haze.z + dot(from_eye, up) + distance_m * distance_m / (2.0 * EARTH_RADIUS_M);
    vec2 end_heights = max(vec2(haze.z, height_m), 0.0) / haze.y;
    float rise = max(abs(end_heights.x - end_heights.y), 1e-3);
    float mean_density = exp(-min(end_heights.x, end_heights.y)) * (1.0 - exp(-rise)) / rise;
    return exp(-distance_m * (haze.x * mean_density + haze.w));
}

// Projects a point to its own pixel, but nearer by a share of its distance. What lies on the ground
// then does not fight the ground for depth at any range.
vec4 project_nearer(vec3 from_eye, float share) {
    return clip_from_eye * vec4(from_eye * (1.0 - share), 1.0);
}
