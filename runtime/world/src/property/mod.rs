//! Properties: the named values of the simulation and its entities.
//!
//! A [`PropertyInfo`] describes a property, and a [`Directory`] finds each [`Property`] of a frame
//! by its full path.

mod catalogue;
mod derived;
mod directory;
mod info;

#[doc(hidden)]
pub use catalogue::Catalogue;
pub(crate) use catalogue::schema_in;
#[doc(hidden)]
pub use derived::{DerivedProperty, POSE, is_pose, pose_values};
pub use directory::{Directory, Property};
pub use info::{Kind, PropertyInfo, PropertyName};
#[doc(hidden)]
pub use info::{UNBOUNDED, parse_number};
