// Writes the colour that the vertex shader has worked out.

in vec4 shade;

out vec4 pixel;

void main() {
    pixel = shade;
}
