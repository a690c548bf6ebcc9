//! Prints Markdown tables, and collects the targets for the closing one.

use std::fmt::Write;

/// Prints the header of a table, whose `columns` are separated by ` | `.
pub(crate) fn print_header(columns: &str) {
    println!("| {columns} |\n|{}", " --- |".repeat(columns.split('|').count()));
}

/// Prints an empty line, and then the header of a table.
pub(crate) fn print_spaced_header(columns: &str) {
    println!();
    print_header(columns);
}

/// A measured figure, and the most that it may be.
struct Target {
    description: String,
    figure: f64,
    limit: f64,
}

impl Target {
    /// A figure that is NaN misses its target.
    fn is_met(&self) -> bool {
        self.figure <= self.limit
    }
}

/// The targets of one benchmark.
#[derive(Default)]
pub(crate) struct Targets(Vec<Target>);

impl Targets {
    /// Records a `figure` whose target is to be at most `limit`.
    pub(crate) fn at_most(&mut self, description: &str, figure: f64, limit: f64) {
        self.0.push(Target { description: description.into(), figure, limit });
    }

    pub(crate) fn are_all_met(&self) -> bool {
        self.0.iter().all(Target::is_met)
    }

    /// Returns a row of the closing table for each target.
    pub(crate) fn table_rows(&self, benchmark_name: &str) -> String {
        let mut rows = String::new();
        for target in &self.0 {
            let description = &target.description;
            let figure = to_three_digits(target.figure);
            let limit = to_three_digits(target.limit);
            let verdict = if target.is_met() { "met" } else { "**missed**" };
            writeln!(
                rows,
                "| `{benchmark_name}` | {description} | {figure} | {limit} | {verdict} |"
            )
            .expect("writing to a string cannot fail");
        }
        rows
    }
}

/// Rounds to three significant digits.
fn to_three_digits(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}
