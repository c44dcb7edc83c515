//! Real runs, for the tables and the figures.

use anyhow::Result;
use sr_algos::{Method, Problem, Settings, solve};
use sr_measure::{Discrete, Goal};
use sr_operator::Diagonal;

/// The diagonal problem that has this measure.
pub fn diagonal(measure: &Discrete) -> Result<Problem<'static>> {
    let (eigenvalues, target) = measure.atoms().map(|(lambda, mass)| (lambda, mass.sqrt())).unzip();
    Ok(Problem::gram(Diagonal::new(eigenvalues)?, target)?)
}

/// The loss of a real run at steps `0..=steps`.
pub fn losses(problem: &Problem, method: &Method, steps: u64) -> Result<Vec<f64>> {
    let outcome =
        solve(problem, method, Settings { goal: Goal::Residual(0.0), steps, history: true })?;
    Ok(outcome.history.iter().map(|record| record.loss).collect())
}
