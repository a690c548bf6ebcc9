//! Draws what lies over the outside world, or takes its place: the HUD, dials, texts, labels and
//! warnings.
//!
//! `api.rs` lists what the author of an instrument uses. The built-in instruments are in
//! `built_in/`, and use the same. `panel.rs` makes and places the instruments of one channel, and
//! `overlay.rs` draws them together with the labels and the annunciations.

mod annunciations;
pub mod api;
pub(crate) mod built_in;
mod canvas;
mod colour;
mod dial;
mod draw_list;
mod grid;
mod instrument;
mod labels;
pub(crate) mod overlay;
pub(crate) mod panel;
mod readings;
pub(crate) mod registry;
mod scale;
mod setup;
mod style;
