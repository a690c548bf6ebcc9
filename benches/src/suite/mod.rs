//! The benchmarks. A new one is a module here, and a line in [`BENCHMARKS`].

mod cluster;
mod dis;
mod display;
mod flight;
mod frame_loop;
mod hla;
mod honesty;
mod hostile;
mod killed;
mod loading;
mod recording;
mod rig;
mod sensor;
mod serial;
mod soak;
mod swarm;
pub(crate) mod transport;

use anyhow::Result;

use crate::harness::table::Targets;

#[derive(Clone, Copy)]
pub(crate) struct Benchmark {
    /// The name by which the command line chooses the benchmark.
    pub(crate) name: &'static str,
    /// Prints the benchmark's tables, and records its targets.
    pub(crate) run: fn(&mut Targets) -> Result<()>,
}

/// Every benchmark, in the order in which they run.
pub(crate) const BENCHMARKS: [Benchmark; 18] = [
    Benchmark { name: "loop", run: frame_loop::run },
    Benchmark { name: "fast", run: frame_loop::run_at_10_khz },
    Benchmark { name: "rig", run: rig::run },
    Benchmark { name: "hostile", run: hostile::run },
    Benchmark { name: "honesty", run: honesty::run },
    Benchmark { name: "bus", run: transport::run },
    Benchmark { name: "flight", run: flight::run },
    Benchmark { name: "recording", run: recording::run },
    Benchmark { name: "killed", run: killed::run },
    Benchmark { name: "loading", run: loading::run },
    Benchmark { name: "serial", run: serial::run },
    Benchmark { name: "display", run: display::run },
    Benchmark { name: "dis", run: dis::run },
    Benchmark { name: "hla", run: hla::run },
    Benchmark { name: "sensor", run: sensor::run },
    Benchmark { name: "swarm", run: swarm::run },
    Benchmark { name: "cluster", run: cluster::run },
    Benchmark { name: "soak", run: soak::run },
];
