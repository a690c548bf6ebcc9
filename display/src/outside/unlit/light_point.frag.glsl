// Draws a point of light. Its core covers what is behind it, so that red is red by day. Its halo
// only adds light.

in vec4 shade;

out vec4 pixel;

void main() {
    float radius = length(gl_PointCoord * 2.0 - 1.0);
    float core = 1.0 - smoothstep(0.22, 0.52, radius);
    float halo = max(1.0 - radius, 0.0);
    pixel = shade * core + vec4(shade.rgb * halo * halo * 0.7 * (1.0 - core), 0.0);
}
