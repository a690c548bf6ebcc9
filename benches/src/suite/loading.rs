//! Measures how the time to load a scenario grows with its size.

use std::fmt::Write;
use std::time::Instant;

use anyhow::Result;

use crate::harness::command::{ironbird, run_to_end};
use crate::harness::statistics::median;
use crate::harness::table::{Targets, print_spaced_header};

const ROUNDS: usize = 5;

/// A scenario that is made larger by repeating one line.
struct Scenario {
    /// What the repeated lines declare.
    label: &'static str,
    /// The smallest of three numbers of lines. Each of the others is twice the one before.
    min_count: usize,
    /// The text that comes before the repeated lines.
    preamble: &'static str,
    /// The repeated line, in which `{}` stands for its number.
    line: &'static str,
}

const SCENARIOS: [Scenario; 2] = [
    Scenario {
        label: "trimmed trainers",
        min_count: 250,
        preamble: "",
        line: "entity.e{} = { type = 'trainer', trim = true }",
    },
    Scenario {
        label: "declared properties",
        min_count: 10_000,
        preamble: "include = ['circuit']\n[property.sim]\n",
        line: "p{}.type = 'float'",
    },
];

pub(super) fn run(targets: &mut Targets) -> Result<()> {
    print_spaced_header("what | count | s | twice as many | four times as many");
    for scenario in &SCENARIOS {
        let Scenario { label, min_count, .. } = *scenario;
        let small_s = median_check_time_s(scenario, min_count)?;
        let medium_s = median_check_time_s(scenario, 2 * min_count)?;
        let large_s = median_check_time_s(scenario, 4 * min_count)?;
        println!("| {label} | {min_count} | {small_s:.3} | {medium_s:.3} | {large_s:.3} |");
        targets.at_most(&format!("s to load {} {label}", 4 * min_count), large_s, 1.0);
        // The ratio would be 16 if the time grew with the square of the size.
        targets.at_most(
            &format!("time for four times the {label}, as a ratio"),
            large_s / small_s,
            5.0,
        );
    }
    Ok(())
}

/// Times `ironbird check` on a scenario with `line_count` repeated lines.
fn median_check_time_s(scenario: &Scenario, line_count: usize) -> Result<f64> {
    let mut text = scenario.preamble.to_owned();
    for number in 0..line_count {
        writeln!(text, "{}", scenario.line.replace("{}", &number.to_string()))?;
    }
    let file = tempfile::Builder::new().suffix(".toml").tempfile()?;
    std::fs::write(&file, text)?;

    let mut times_s = Vec::new();
    for _ in 0..ROUNDS {
        let began = Instant::now();
        run_to_end(ironbird()?.arg("check").arg(file.path()))?;
        times_s.push(began.elapsed().as_secs_f64());
    }
    Ok(median(&times_s))
}
