// Shades coloured triangles: paint on the ground, trails, and the discs of the sun and the moon.

// The position from the eye of the origin of the vertices.
uniform vec3 origin;
uniform vec3 light;
// The share of a vertex's distance over which the haze acts.
uniform float haze_share;

in vec3 position;
in vec4 colour;

// The colour, multiplied by the opacity.
out vec4 shade;

const float NEARER_SHARE = 0.003;

void main() {
    vec3 from_eye = position + origin;
    vec3 hazed = mix(haze_colour(normalize(from_eye)), colour.rgb * light, transmittance(from_eye * haze_share));
    shade = vec4(hazed, 1.0) * colour.a;
    gl_Position = project_nearer(from_eye, NEARER_SHARE);
}
