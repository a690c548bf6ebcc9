//! A model's texture.

use crate::config::Size;

pub(crate) struct Texture {
    /// Four bytes of RGBA for each texel, starting with the top row.
    pub(crate) texels: Vec<u8>,
    pub(crate) size: Size,
}

impl Texture {
    /// Gives a copy from which rows and columns are dropped until no side is longer than
    /// `max_side`. A Raspberry Pi's GPU takes smaller textures than a model may have.
    pub(crate) fn downsampled(&self, max_side: u32) -> Self {
        let Size { width, height } = self.size;
        let step = width.max(height).div_ceil(max_side.max(1)).max(1);
        if step == 1 {
            return Self { texels: self.texels.clone(), size: self.size };
        }
        let (rgba_texels, _) = self.texels.as_chunks::<4>();
        let mut texels = Vec::new();
        for row in rgba_texels.chunks(width as usize).step_by(step as usize) {
            texels.extend(row.iter().step_by(step as usize).flatten());
        }
        Self { texels, size: Size::new(width.div_ceil(step), height.div_ceil(step)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grey_texels(levels: impl IntoIterator<Item = u8>) -> Vec<u8> {
        levels.into_iter().flat_map(|level| [level; 4]).collect()
    }

    #[test]
    fn texture_that_is_too_large_for_the_gpu_is_thinned_until_it_fits() {
        let texture = Texture { texels: grey_texels(0..15), size: Size::new(5, 3) };
        let smaller = texture.downsampled(4);
        assert_eq!(smaller.size, Size::new(3, 2));
        assert_eq!(smaller.texels, grey_texels([0, 2, 4, 10, 12, 14]));
        assert_eq!(texture.downsampled(5).texels, texture.texels);
    }
}
