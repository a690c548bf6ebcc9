//! Newton's method on three unknowns, within bounds. It does not allocate.

use glam::{DMat3, DVec3};

const MAX_ITERATIONS: usize = 25;
const TOLERANCE: f64 = 1e-6;
/// The step of the finite differences. A position has nine decimals of a metre, so a much finer
/// step would be lost in it.
const PERTURBATION: f64 = 1e-5;

/// Where a search ended without a solution.
pub(super) struct NoConvergence {
    /// What the search would have tried next, had it no bounds.
    pub(super) unbounded_guess: DVec3,
    /// Each column is how the residual changes with one unknown.
    pub(super) jacobian: DMat3,
}

/// Finds the unknowns from `min` to `max` for which `residual` is zero. If it succeeds, its last
/// call of `residual` was with the solution.
pub(super) fn solve(
    mut guess: DVec3,
    min: DVec3,
    max: DVec3,
    mut residual: impl FnMut(DVec3) -> DVec3,
) -> Result<DVec3, NoConvergence> {
    let mut failure = NoConvergence { unbounded_guess: guess, jacobian: DMat3::IDENTITY };
    for _ in 0..MAX_ITERATIONS {
        let error = residual(guess);
        if error.length() < TOLERANCE {
            return Ok(guess);
        }
        // Each unknown is perturbed towards the middle of its range, so that it stays in bounds.
        let perturbation = (min + max - 2.0 * guess).signum() * PERTURBATION;
        for (unknown, axis) in DVec3::AXES.into_iter().enumerate() {
            let change = residual(guess + axis * perturbation) - error;
            *failure.jacobian.col_mut(unknown) = change / perturbation[unknown];
        }
        let Some(inverse) = failure.jacobian.try_inverse() else { break };
        failure.unbounded_guess = guess - inverse * error;
        let next_guess = failure.unbounded_guess.clamp(min, max);
        if next_guess == guess {
            break;
        }
        guess = next_guess;
    }
    Err(failure)
}
