// Colours the terrain. In full detail it lights each pixel, and adds the clouds' shadows and a
// grain.

// rgb is the colour of the land, and a is how brightly its lamps shine.
uniform sampler2D land_cover;
uniform vec3 lamp_light;

in vec2 cover_uv;
in vec4 haze_effect;

out vec4 pixel;

#if FULL_DETAIL
uniform sampler2D normal_map;
// Red is the density of cloud, and blue is a fine noise that serves as the grain.
uniform sampler2D cloud_texture;
// The density at which cloud begins.
uniform float cloud_threshold;

in vec2 normal_uv;
in vec4 pattern_uvs;
#else
in vec3 light;
#endif

void main() {
    vec4 ground = texture(land_cover, cover_uv);
#if FULL_DETAIL
    float key_share = max(dot(texture(normal_map, normal_uv).xyz * 2.0 - 1.0, key_direction), 0.0);
    key_share *= 1.0 - 0.6 * clamp((texture(cloud_texture, pattern_uvs.xy).r - cloud_threshold) * 5.0, 0.0, 1.0);
    float grain = 0.82 + 0.36 * texture(cloud_texture, pattern_uvs.zw).b;
    vec3 light = (sky_light + key_light * key_share) * grain * haze_effect.a;
#endif
    pixel = vec4(ground.rgb * light + lamp_light * (ground.a * haze_effect.a) + haze_effect.rgb, 1.0);
}
