// Places the vertices of egui's meshes, whose positions are in points from the top left.

// The size of the target, in points.
uniform vec2 target_size;

in vec2 position;
in vec2 uv;
// Each part is from 0 to 255.
in vec4 colour;

out vec2 atlas_uv;
out vec4 tint;

void main() {
    atlas_uv = uv;
    tint = colour / 255.0;
    gl_Position = vec4((position / target_size * 2.0 - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
}
