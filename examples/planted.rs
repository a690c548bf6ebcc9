//! An `ironbird` command with delays of known sizes to plant, to see that they are reported truly.
//!
//! `cargo run --release --example planted -- run examples/planted.toml --report planted.html`

use std::collections::VecDeque;
use std::hint::black_box;
use std::time::{Duration, Instant};

use ironbird::world::config::KeyError;
use ironbird::{Component, Context, Output, Plugins, Reading, Setup};
use serde::Deserialize;

ironbird::message! {
    /// Makes each picture take longer.
    struct Dawdle = "display.dawdle" {
        /// A channel, or a group; by default all.
        to: Option<String>,
        /// By how much.
        ms: u32,
    }
}

/// Breaks the loop's rules in each `every`th frame: it computes, sleeps, and touches new memory.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Stall {
    every: u64,
    busy_us: u64,
    sleep_us: u64,
    touch_mib: usize,
    #[serde(skip)]
    frames: u64,
}

impl Component for Stall {
    fn step(&mut self, _: &mut Context<'_>) {
        self.frames += 1;
        if self.frames.is_multiple_of(self.every.max(1)) {
            let began = Instant::now();
            while began.elapsed() < Duration::from_micros(self.busy_us) {}
            std::thread::sleep(Duration::from_micros(self.sleep_us));
            black_box(vec![1_u8; self.touch_mib << 20]);
        }
    }
}

/// Keeps the rules, and holds a property back for some frames, as a slow bus in an aircraft would.
struct Lag {
    from: Reading,
    to: Output,
    line: VecDeque<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LagKeys {
    from: String,
    to: String,
    frames: u16,
}

impl Lag {
    fn new(keys: LagKeys, setup: &mut Setup<'_>) -> Result<Self, KeyError> {
        let line = vec![0.0; keys.frames.max(1).into()].into();
        Ok(Self { from: setup.reading(&keys.from)?, to: setup.output(&keys.to)?, line })
    }
}

impl Component for Lag {
    fn control(&mut self, context: &mut Context<'_>) {
        let oldest = self.line.pop_front().unwrap_or_default();
        self.line.push_back(context.get(self.from));
        context.set(self.to, oldest);
    }
}

fn main() -> std::process::ExitCode {
    let plugins = Plugins::default()
        .component("stall", |stall: Stall, _| Ok(stall))
        .component("lag", Lag::new)
        .display_command(|dawdle: Dawdle, _| {
            std::thread::sleep(Duration::from_millis(dawdle.ms.into()))
        });
    ironbird::main_with(&plugins)
}
