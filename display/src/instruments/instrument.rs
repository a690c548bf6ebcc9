//! The trait that every instrument implements.

use super::canvas::Canvas;
use super::readings::Readings;

/// Something that shows values on a channel: a dial, a line of text, or symbols over the view.
///
/// An instrument is made when the scenario is loaded, to check its keys. Each display then makes it
/// again whenever an entity comes or goes. So it keeps no state, and what it shows depends only on
/// the frame, alike on every channel and in a replay.
pub trait Instrument {
    /// The shape of the room that instruments of this type take. The default is a square.
    fn layout() -> Layout
    where
        Self: Sized,
    {
        Layout::Square
    }

    /// Draws the instrument, once for each rendered frame. Where a reading is `None`, it must show
    /// that it has no value, so that an old one is never taken for a live one.
    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>);
}

/// The shape of an instrument's room, which says where it is put and what its canvas's units are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// A square, as for a dial. The canvas reaches from -1 to 1 each way. Without `at`, it goes
    /// among the other dials of an instrument channel, or along the bottom of a view.
    Square,
    /// A line of text. The canvas has its origin in the middle of the line's left end, and its unit
    /// is the height of a capital. Without `at`, it goes in the bottom left corner.
    Line,
    /// The whole rendered frame, as for a HUD. The canvas has its origin in the centre, and its
    /// unit is half of the height, or less in a narrow window. It takes neither `at` nor `size`.
    FullFrame,
}
