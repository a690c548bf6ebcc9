//! Each thing that a run can hold, with each thing that can be done to a run.
//!
//! A new feature joins with an entry in [`HOLDINGS`] or in [`OPERATIONS`]. Every pair must then work,
//! or be refused in the words that the holding gives.

mod holdings;
mod operations;
mod peers;
mod run;

use holdings::{HOLDINGS, Holding};
use operations::{OPERATIONS, Operation, Stage};
use run::Run;

/// How often a walk takes each operation.
const ROUNDS: usize = 3;

fn during_the_run() -> impl Iterator<Item = &'static Operation> {
    OPERATIONS.iter().filter(|operation| operation.stage == Stage::DuringTheRun)
}

/// Ends a run, and does each operation that is for its recording.
fn end_and_examine(mut run: Run) {
    run.end();
    for operation in OPERATIONS.iter().filter(|operation| operation.stage == Stage::Afterwards) {
        operation.apply_to(&run);
    }
}

#[test]
fn each_holding_meets_each_operation() {
    for holding in HOLDINGS {
        let run = Run::start(vec![holding]);
        for operation in during_the_run() {
            operation.apply_to(&run);
        }
        end_and_examine(run);
    }
}

/// Advances Knuth's linear congruential generator, and returns its high bits.
fn next_random(state: &mut u64) -> usize {
    *state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
    (*state >> 33) as usize
}

/// Does each operation [`ROUNDS`] times to a run with these holdings, in an order that the seed
/// decides.
fn walk(holdings: Vec<&'static Holding>, mut seed: u64) {
    let run = Run::start(holdings);
    let mut remaining: Vec<_> = (0..ROUNDS).flat_map(|_| during_the_run()).collect();
    while !remaining.is_empty() {
        let index = next_random(&mut seed) % remaining.len();
        remaining.swap_remove(index).apply_to(&run);
    }
    end_and_examine(run);
}

#[test]
fn run_that_holds_everything_survives_a_random_walk() {
    walk(HOLDINGS.iter().collect(), 1);
}

/// Nodes refuse a restore, and so would keep it from every other holding.
#[test]
fn run_that_holds_all_but_nodes_survives_a_random_walk() {
    walk(HOLDINGS.iter().filter(|holding| holding.name != "nodes").collect(), 2);
}
