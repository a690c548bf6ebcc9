// Places a point of light, and dims it in haze.

// The share of the light's distance over which the haze acts.
uniform float haze_share;

in vec3 position;
in vec4 colour;
in float size_px;

// The colour, multiplied by the opacity.
out vec4 shade;

// This is more than paint has, so that a light stays above the paving.
const float NEARER_SHARE = 0.006;

void main() {
    shade = vec4(colour.rgb, 1.0) * colour.a * transmittance(position * haze_share);
    gl_PointSize = size_px;
    gl_Position = project_nearer(position, NEARER_SHARE);
}
