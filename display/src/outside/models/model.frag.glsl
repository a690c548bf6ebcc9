// Lights a model with diffuse light, a reflection of the sky, and a highlight.

uniform sampler2D base_texture;
// A pixel whose alpha is below this is left out.
uniform float alpha_cutoff;
// Any other pixel is at least this opaque.
uniform float min_opacity;
// This is 1 for a surface that shows its own colour in any light, and otherwise 0.
uniform float unlit;

in vec3 from_eye;
in vec3 surface_normal;
in vec4 base_colour;
in vec2 texture_uv;
in vec4 haze_effect;

out vec4 pixel;

void main() {
    vec4 albedo = base_colour * texture(base_texture, texture_uv);
    if (albedo.a < alpha_cutoff) {
        discard;
    }
    vec3 ray = normalize(from_eye);
    vec3 normal = normalize(surface_normal);
    // Either side of a surface may be seen. Near its outline a smoothed normal points a little
    // away.
    normal = dot(normal, ray) > 0.25 ? -normal : normal;
    vec3 reflected = reflect(ray, normal);
    vec3 diffuse = sky_light * (0.92 + 0.22 * dot(normal, up)) + 0.8 * key_light * sqrt(max(dot(normal, key_direction), 0.0));
    float grazing = 1.0 - abs(dot(normal, ray));
    vec3 sky_reflection = horizon_colour * (0.05 + 0.2 * grazing * grazing) * smoothstep(-0.2, 0.2, dot(reflected, up));
    vec3 highlight = 0.45 * key_light * pow(max(dot(reflected, key_direction), 0.0), 40.0);
    vec3 lit = mix(albedo.rgb * diffuse + sky_reflection + highlight, albedo.rgb, unlit);
    pixel = vec4(lit * haze_effect.a + haze_effect.rgb, 1.0) * max(albedo.a, min_opacity);
}
