//! What the benchmarks share: starting processes, reading reports, statistics and tables, and the
//! stand-ins for hardware and for other simulators.

pub(crate) mod bare_loop;
pub(crate) mod channel;
pub(crate) mod cockpit;
pub(crate) mod command;
pub(crate) mod dis_traffic;
pub(crate) mod process;
pub(crate) mod report;
pub(crate) mod statistics;
pub(crate) mod table;
pub(crate) mod terminal;
pub(crate) mod threads;
pub(crate) mod xvfb;
