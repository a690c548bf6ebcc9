//! DAVE-ML (ANSI/AIAA S-119) models, compiled to a flat program that does not allocate.
//!
//! ```
//! use ironbird_flight::daveml::Model;
//!
//! let mut model = Model::compile(r#"<DAVEfunc>
//!   <variableDef name="alpha" varID="a" units="deg"/>
//!   <variableDef name="lift" varID="cl" units="nd"/>
//!   <function name="lift">
//!     <independentVarPts varID="a">0, 10</independentVarPts>
//!     <dependentVarPts varID="cl">0.25, 1.25</dependentVarPts>
//!   </function>
//! </DAVEfunc>"#)?;
//! let alpha = model.variable("alpha").unwrap();
//! let lift = model.variable("cl").unwrap();
//! model.set(alpha, 5.0);
//! model.evaluate();
//! assert_eq!(model.get(lift), 0.75);
//! # Ok::<(), ironbird_flight::daveml::ModelError>(())
//! ```

mod binding;
mod bound_model;
mod check_cases;
mod compile;
mod compiler;
mod error;
mod functions;
mod gridded;
mod library;
mod limits;
mod mathml;
mod model;
mod optimise;
mod program;
mod section;
mod sign;
mod standard_names;
mod tables;
#[cfg(test)]
mod tests;
mod triangulation;
mod ungridded;
mod units;
mod variable;
mod xml;

pub(crate) use bound_model::BoundModel;
pub use bound_model::{ControlLaw, ControlLawResult};
pub use check_cases::{CaseResult, Mismatch};
pub use error::ModelError;
pub use library::{Library, REPLACEMENTS, Replacement};
pub use model::{Model, Variable};
pub(crate) use section::{ModelKeys, ModelSection};
pub(crate) use standard_names::{LoadResult, Role};
