//! Draws models. Each part of a model is drawn with one call, for all the entities that have it.

mod batches;
mod painter;

pub(super) use batches::{Instance, ModelBatches, SHADOW_RADII};
pub(super) use painter::{ModelLayer, ModelPainter};
