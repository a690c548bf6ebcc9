//! The codec of the RPR FOM 2.0, SISO-STD-001.1-2015.
//!
//! An RTI's own encoding helpers are not used, because they differ: some pad records wrongly, and
//! some encode nothing for a variant record. Every number is big-endian, and padding is zero.

pub(super) mod datums;
pub(super) mod entity;
pub(super) mod interactions;
mod records;
pub(super) mod spatial;
pub(super) mod tag;
