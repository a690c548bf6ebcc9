uniform sampler2D skin;
// A pixel with less opacity than the first is left out, and the rest have at least the second.
uniform vec2 opacities;
// 1 for a surface that shows its own colour in any light, and otherwise 0.
uniform float unlit;
in vec3 from_eye;
in vec3 facing;
in vec4 paint;
in vec2 painted_at;
in vec4 veil;
out vec4 pixel;

void main() {
    vec4 own = paint * texture(skin, painted_at);
    if (own.a < opacities.x) {
        discard;
    }
    vec3 ray = normalize(from_eye);
    vec3 normal = normalize(facing);
    // Either side of a surface may be seen. Near its outline a smoothed normal points a little away.
    normal = dot(normal, ray) > 0.25 ? -normal : normal;
    vec3 mirrored = reflect(ray, normal);
    vec3 light = sky_light * (0.92 + 0.22 * dot(normal, up)) + 0.8 * beam_light * sqrt(max(dot(normal, beam), 0.0));
    float grazing = 1.0 - abs(dot(normal, ray));
    vec3 sheen = horizon_colour * (0.05 + 0.2 * grazing * grazing) * smoothstep(-0.2, 0.2, dot(mirrored, up));
    vec3 glint = 0.45 * beam_light * pow(max(dot(mirrored, beam), 0.0), 40.0);
    vec3 shown = mix(own.rgb * light + sheen + glint, own.rgb, unlit);
    pixel = vec4(shown * veil.a + veil.rgb, 1.0) * max(own.a, opacities.y);
}
