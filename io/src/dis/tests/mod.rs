//! Tests of DIS from bytes to reports, and from entities to bytes. They use no socket.

mod articulated_parts;
mod malformed;
mod publishing;
mod receiving;
mod reference_data;
mod support;
mod timestamps;
