//! The size of a window, a screenshot or an off-screen buffer.

use std::ops::RangeInclusive;
use std::str::FromStr;

/// A width and a height in pixels. On the command line it is written `1280x720`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub(crate) width: u32,
    pub(crate) height: u32,
}

impl Size {
    /// The widths and heights that a user may ask for.
    pub(crate) const SIDE_RANGE: RangeInclusive<u32> = 16..=8192;

    /// The size of a channel that has no shape of its own.
    pub(crate) const DEFAULT: Self = Self::new(1280, 720);

    pub(crate) const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    /// A window can shrink to nothing, but OpenGL needs at least one pixel each way.
    pub(crate) fn at_least_one_pixel(self) -> Self {
        Self::new(self.width.max(1), self.height.max(1))
    }
}

/// glium takes a size as a pair.
impl From<Size> for (u32, u32) {
    fn from(size: Size) -> Self {
        (size.width, size.height)
    }
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or_default();
        Ok(Self::new(parse_side(width)?, parse_side(height)?))
    }
}

fn parse_side(text: &str) -> Result<u32, &'static str> {
    match text.parse() {
        Ok(pixels) if Size::SIDE_RANGE.contains(&pixels) => Ok(pixels),
        _ => Err("write it as 1280x720, each from 16 to 8192"),
    }
}
