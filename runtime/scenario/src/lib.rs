//! Loads a simulation from its files, and steps it with no bus. It knows no device and no display.
//!
//! Loading has three stages:
//!
//! 1. A [`Document`] merges the files and the overrides, and remembers the line of each key.
//! 2. A [`ParsedSimulation`] has checked the keys that say what is simulated. The sections that say
//!    what is connected to it, the rig, are left to the caller.
//! 3. A [`LoadedSimulation`] has its types, entities, formations and events built.
//!
//! The result goes either to the real-time loop, or to a [`Session`], which gives the same bits:
//!
//! ```
//! use ironbird_engine::Registry;
//! use ironbird_scenario::{Document, Extensions, Session};
//!
//! let text = "entity.ownship = { type = 'trainer', trim = true }";
//! let document = Document::from_text("example".into(), text)?;
//! let mut session = Session::load(document, &Extensions::new(&Registry::default()))?;
//!
//! session.set("ownship.controls.roll", 0.3)?;
//! session.step(1000);
//! assert!(session.number("ownship.roll_deg")? > 5.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate is internal: only what `ironbird` re-exports is promised.

mod builtin;
mod daveml_file;
mod document;
mod error;
mod extensions;
mod formations;
mod keys;
mod loader;
mod overrides;
mod parsed;
mod session;
mod standalone;
mod type_loader;
mod types;

pub use builtin::{is_builtin_type, without_builtin_prefix};
pub use daveml_file::load_daveml;
pub use document::{Document, parse_typed_value};
pub use error::LoadError;
pub use extensions::{Extensions, ShowSource};
pub use keys::SimulationKeys;
pub use loader::LoadedSimulation;
pub use overrides::{refuse_overrides, refuse_starting_values};
pub use parsed::{ParsedSimulation, RecordedFiles};
pub use session::{Session, SessionError};
pub use standalone::{RecordedScenario, StandaloneScenario, WithheldType};
pub use type_loader::{LoadedType, TypeName, check_type};
pub use types::{ResolvedType, ResolvedValue};
