//! The closing report of a run: as text for the terminal, as JSON, as a web page, and as HdrHistogram logs.

mod contents;
mod files;
mod final_state;
mod histogram_log;
mod json;
mod judgement;
mod page;
mod text;
mod transport_delay;

pub(crate) use contents::Report;
pub(crate) use files::check_path;
pub(crate) use final_state::FinalState;
pub(crate) use transport_delay::{
    AXES, Links, PHOTODIODE_OUTPUT, STATE_OUTPUT, Step, TransportDelay,
};
