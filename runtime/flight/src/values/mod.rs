//! An entity's state is one array of numbers. This module says what each of them is.
//!
//! Before the run, the dynamics, the load models and the components declare their values in a
//! [`LayoutBuilder`], and get handles to them. Nothing else changes in flight, so a reset is a copy
//! of the array, and a snapshot is a list of it by name.

mod builder;
mod handles;
mod layout;
mod systems;

pub(crate) use builder::{Access, FoundProperty};
pub use builder::{DeclaredValues, LayoutBuilder};
pub use handles::{Handle, Memory, Output, Reading};
pub use layout::{InnerValue, Layout, is_optional_inner_value};
pub use systems::SystemProperties;
