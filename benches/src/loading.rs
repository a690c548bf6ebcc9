//! How the time to load a scenario grows with its size.

use std::fmt::Write;
use std::time::Instant;

use anyhow::Result;

use crate::{ironbird, judge, median, output, print_header};

const ROUNDS: usize = 5;

struct Scenario {
    what: &'static str,
    /// The smallest of three sizes, each twice the one before.
    least: usize,
    /// What comes before the lines.
    head: &'static str,
    /// In which `{}` stands for the line's number.
    line: &'static str,
}

const SCENARIOS: [Scenario; 2] = [
    Scenario {
        what: "trimmed trainers",
        least: 250,
        head: "",
        line: "entity.e{} = { type = 'trainer', trim = true }",
    },
    Scenario {
        what: "declared properties",
        least: 10_000,
        head: "include = ['circuit']\n[property.sim]\n",
        line: "p{}.type = 'float'",
    },
];

fn check_s(scenario: &Scenario, count: usize) -> Result<f64> {
    let mut text = scenario.head.to_owned();
    for number in 0..count {
        writeln!(text, "{}", scenario.line.replace("{}", &number.to_string()))?;
    }
    let file = tempfile::Builder::new().suffix(".toml").tempfile()?;
    std::fs::write(&file, text)?;
    let round_s = |_| {
        let began = Instant::now();
        output(ironbird()?.arg("check").arg(file.path()))?;
        Ok(began.elapsed().as_secs_f64())
    };
    Ok(median((0..ROUNDS).map(round_s).collect::<Result<_>>()?))
}

pub(crate) fn run() -> Result<bool> {
    print_header("what | count | s | twice as many | four times as many");
    let mut is_met = true;
    for scenario in &SCENARIOS {
        let Scenario { what, least, .. } = *scenario;
        let small_s = check_s(scenario, least)?;
        let middle_s = check_s(scenario, 2 * least)?;
        let large_s = check_s(scenario, 4 * least)?;
        println!("| {what} | {least} | {small_s:.3} | {middle_s:.3} | {large_s:.3} |");
        is_met &= judge(&format!("s to load {} {what}", 4 * least), large_s, 1.0);
        // It would be 16 if the time grew with the square.
        is_met &=
            judge(&format!("time for four times the {what}, as a ratio"), large_s / small_s, 5.0);
    }
    Ok(is_met)
}
