// Colours egui's meshes. Plain shapes sample a white texel of the font's atlas.

uniform sampler2D atlas;

in vec2 atlas_uv;
in vec4 tint;

out vec4 pixel;

void main() {
    pixel = tint * texture(atlas, atlas_uv);
}
