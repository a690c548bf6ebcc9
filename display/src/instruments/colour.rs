//! The colours of instruments.

use egui::Color32;

/// An sRGB colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colour(pub(super) Color32);

impl Colour {
    /// Pure white.
    pub const WHITE: Self = Self::grey(255);
    /// Pure black.
    pub const BLACK: Self = Self::grey(0);
    /// The green of the HUD, which also suits a normal range.
    pub const GREEN: Self = Self::rgb(90, 255, 115);
    /// The amber of a caution.
    pub const AMBER: Self = Self::rgb(255, 190, 40);
    /// The red of a warning or a limit.
    pub const RED: Self = Self::rgb(255, 60, 50);

    /// An opaque colour.
    pub const fn rgb(red: u8, green: u8, blue: u8) -> Self {
        Self(Color32::from_rgb(red, green, blue))
    }

    /// An opaque grey, from black at 0 to white at 255.
    pub const fn grey(level: u8) -> Self {
        Self(Color32::from_gray(level))
    }

    /// A translucent black, which darkens what is behind it. At 255 it is opaque.
    pub const fn shade(opacity: u8) -> Self {
        Self(Color32::from_black_alpha(opacity))
    }
}
