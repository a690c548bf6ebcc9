// Places one tile of the terrain. In light detail it also lights the tile, vertex by vertex.

// The position from the eye of the tile's centre.
uniform vec3 tile_centre;
// The size of a texel of the land cover in x, and of the normal map in y. The outer texels of each
// lie on the tile's edges.
uniform vec2 texel_sizes;

in vec3 position;
in vec3 normal;
in vec2 uv;

out vec2 cover_uv;
// rgb is the light that the haze adds, and a is the share of the ground's own light that is left.
out vec4 haze_effect;

#if FULL_DETAIL
// These two rows take a position from the eye to the cloud whose shadow falls there.
uniform vec4 shadow_pattern_u;
uniform vec4 shadow_pattern_v;
// The tile's corner in xy and its size in z, in repeats of the grain.
uniform vec3 grain_placement;

out vec2 normal_uv;
// xy is for the clouds' shadows, and zw is for the grain. Both are in the cloud texture.
out vec4 pattern_uvs;
#else
out vec3 light;
#endif

void main() {
    vec3 from_eye = position + tile_centre;
    float transmitted = transmittance(from_eye);
    haze_effect = vec4(haze_colour(normalize(from_eye)) * (1.0 - transmitted), transmitted);
    cover_uv = mix(vec2(0.5 * texel_sizes.x), vec2(1.0 - 0.5 * texel_sizes.x), uv);
#if FULL_DETAIL
    normal_uv = mix(vec2(0.5 * texel_sizes.y), vec2(1.0 - 0.5 * texel_sizes.y), uv);
    vec4 point = vec4(from_eye, 1.0);
    pattern_uvs = vec4(dot(shadow_pattern_u, point), dot(shadow_pattern_v, point), grain_placement.xy + uv * grain_placement.z);
#else
    light = (sky_light + key_light * max(dot(normal, key_direction), 0.0)) * transmitted;
#endif
    gl_Position = clip_from_eye * vec4(from_eye, 1.0);
}
