// Places one instance of a model, or of its shadow.

// A shadow is drawn nearer by this share of its distance. For a body it is 0.
uniform float nearer_share;

in vec3 position;
in vec3 normal;
in vec4 colour;
in vec2 uv;
// These belong to the instance. They are the rows of the transform from the model to the eye, the
// opacity of a shadow, and how far damage has burnt the colours.
in vec4 row_x;
in vec4 row_y;
in vec4 row_z;
in float shadow_opacity;
in float charring;

out vec3 from_eye;
out vec3 surface_normal;
out vec4 base_colour;
out vec2 texture_uv;
// rgb is the light that the haze adds, and a is the share of the model's own light that is left.
out vec4 haze_effect;
// This is the colour of a shadow.
out vec4 shade;

void main() {
    mat3x4 rows = mat3x4(row_x, row_y, row_z);
    from_eye = vec4(position, 1.0) * rows;
    surface_normal = vec4(normal, 0.0) * rows;
    base_colour = vec4(colour.rgb * (1.0 - charring), colour.a);
    texture_uv = uv;
    float transmitted = transmittance(from_eye);
    haze_effect = vec4(haze_colour(normalize(from_eye)) * (1.0 - transmitted), transmitted);
    shade = vec4(0.0, 0.0, 0.01, shadow_opacity * transmitted);
    gl_Position = project_nearer(from_eye, nearer_share);
}
