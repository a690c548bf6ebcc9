//! Tests of HLA from attributes to reports, and from entities to commands. They use no bridge.

mod codec;
mod fom_modules;
mod receiving;
mod reference_data;
mod sending;
mod support;
mod time_and_points;
mod wire;
