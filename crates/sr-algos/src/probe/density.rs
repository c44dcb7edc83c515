//! Stochastic Lanczos quadrature: the density of a problem's eigenvalues.

use rand::RngExt;
use sr_measure::Discrete;
use sr_operator::Operator;
use sr_operator::vector::dot;
use sr_poly::Rule;

use super::lanczos::Lanczos;
use crate::{Error, Problem};

/// A block of `vectors` random sign vectors in the solution's space.
pub(crate) fn signs(problem: &Problem, vectors: usize, seed: u64) -> Result<Vec<f64>, Error> {
    sr_poly::require("vectors", vectors as f64, vectors > 0, "at least 1")?;
    let (size, mut rng) = (problem.operator().shape().1, crate::random_stream(seed, b"density "));
    Ok((0..size * vectors).map(|_| if rng.random() { 1.0 } else { -1.0 }).collect())
}

/// An unbiased estimate of the mean eigenvalue of `JᵀJ`, `K` or `H`, under the problem's preconditioner if
/// it has one. The `vectors` random sign vectors share one pass over the matrix.
pub fn mean_eigenvalue(problem: &Problem, vectors: usize, seed: u64) -> Result<f64, Error> {
    let signs = signs(problem, vectors, seed)?;
    let (mut images, mut twins) = (vec![0.0; signs.len()], signs.clone());
    problem.square().apply(&signs, &mut images).map_err(Error::Apply)?;
    problem.precondition(&signs, &mut twins)?;
    Ok((dot(&twins, &images) / signs.len() as f64).max(0.0))
}

/// Estimates the eigenvalue density of `JᵀJ`, `K` or `H` as a measure of mass 1: the mean of the
/// Gauss rules of `vectors` random sign vectors, which share each of `steps` passes over the matrix.
///
/// Its moments up to degree `2·steps − 1` are unbiased. A preconditioner is ignored.
pub fn eigenvalue_density(
    problem: &Problem,
    vectors: usize,
    steps: usize,
    seed: u64,
) -> Result<Discrete, Error> {
    sr_poly::require("steps", steps as f64, steps > 0, "at least 1")?;
    let signs = signs(problem, vectors, seed)?;
    let rules = gauss_rules(&*problem.square(), &signs, steps, &mut |_| Ok(()))?;
    let atoms = rules.iter().flat_map(|rule| rule.nodes.iter().zip(&rule.weights));
    Ok(Discrete::new(atoms.map(|(node, weight)| (node.max(0.0), weight / vectors as f64)))?)
}

/// The Gauss rule, of mass 1, of each vector of `starts` under a symmetric matrix of any sign. The runs share
/// each of `steps` passes over the matrix, and `passed` gets the number of products in each pass.
pub(crate) fn gauss_rules(
    matrix: &dyn Operator,
    starts: &[f64],
    steps: usize,
    passed: &mut dyn FnMut(usize) -> Result<(), Error>,
) -> Result<Vec<Rule>, Error> {
    let size = matrix.shape().0;
    let square = Problem::hessian(matrix, vec![0.0; size])?;
    let mut lanczos = Lanczos::new(&square, &starts.chunks(size).collect::<Vec<_>>(), 1)?;
    for _ in 0..steps {
        let open = lanczos.step(0..starts.len() / size)?;
        passed(open.last().map_or(0, |last| last + 1 - open[0]))?;
    }
    lanczos.runs.iter().map(|run| Ok(run.coefficients.recurrence(square.form())?.gauss())).collect()
}
