//! The results of the transport-delay test that `ironbird qualify` makes.

mod format;
mod links;
mod results;

pub(super) use links::LINK_TITLES;
pub(crate) use links::Links;
pub(super) use results::OutputDelay;
pub(crate) use results::{AXES, PHOTODIODE_OUTPUT, STATE_OUTPUT, Step, TransportDelay};
