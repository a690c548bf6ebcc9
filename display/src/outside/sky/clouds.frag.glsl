// Draws cloud wherever the texture is denser than a threshold.

// Red is the density, spread evenly from 0 to 1. Green is the shading of the billows.
uniform sampler2D cloud_texture;
// The density at which cloud begins.
uniform float cloud_threshold;

in vec2 cloud_uv;
in vec3 lit;
in vec3 shaded;
in float rim_fade;

out vec4 pixel;

void main() {
    vec2 texel = texture(cloud_texture, cloud_uv).rg;
    float thickness = texel.r - cloud_threshold;
#if FULL_DETAIL
    // A finer copy of the pattern frays the edges.
    thickness += 0.05 * (texture(cloud_texture, cloud_uv * 9.0).r - 0.5);
#endif
    float opacity = clamp(thickness * 6.0, 0.0, 1.0) * rim_fade;
    pixel = vec4(mix(lit, shaded, clamp(thickness * 3.0, 0.0, 1.0) * texel.g), 1.0) * opacity;
}
