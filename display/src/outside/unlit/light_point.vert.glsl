// Places a point of light, and dims it in haze.

// The share of the light's distance over which the haze acts.
uniform float haze_share;
// How many of the target's pixels one of the window's is.
uniform float resolution;

in vec3 position;
in vec4 colour;
in float size_px;

// The colour, multiplied by the opacity.
out vec4 shade;

// This is more than paint has, so that a light stays above the paving.
const float NEARER_SHARE = 0.006;
// In a point that is smaller than this, the core may fall between the pixels.
const float MIN_SIZE_PX = 3.0;

void main() {
    shade = vec4(colour.rgb, 1.0) * colour.a * transmittance(position * haze_share);
    gl_PointSize = max(size_px * resolution, min(size_px, MIN_SIZE_PX));
    gl_Position = project_nearer(position, NEARER_SHARE);
}
