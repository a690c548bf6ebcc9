//! Reports how a show or a formation has kept its limits. `ironbird check` and a run's report share this.

mod json;
mod report;
mod text;

pub(crate) use report::LimitReport;
