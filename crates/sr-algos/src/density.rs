//! Stochastic Lanczos quadrature: the density of a problem's eigenvalues.

use rand::RngExt;
use sr_measure::Discrete;
use sr_operator::{Outer, Transposed};

use crate::lanczos::Lanczos;
use crate::problem::Matrix;
use crate::{Error, Problem};

/// Estimates the eigenvalue density of `JᵀJ`, `K` or `H` as a measure of mass 1: the mean of the
/// Gauss rules of `vectors` random sign vectors, which share each of `steps` passes over the matrix.
///
/// Its moments up to degree `2·steps − 1` are unbiased, so one step gives the mean eigenvalue.
pub fn eigenvalue_density(
    problem: &Problem,
    vectors: usize,
    steps: usize,
    seed: u64,
) -> Result<Discrete, Error> {
    sr_poly::require("vectors", vectors as f64, vectors > 0, "at least 1")?;
    sr_poly::require("steps", steps as f64, steps > 0, "at least 1")?;
    let size = problem.operator().shape().1;
    let square = match &problem.matrix {
        Matrix::Design(matrix) => {
            Problem::hessian(Outer::new(Transposed(matrix)), vec![0.0; size])?
        }
        _ => Problem::hessian(problem.operator(), vec![0.0; size])?,
    };
    let mut rng = crate::random_stream(seed, b"density ");
    let signs: Vec<f64> =
        (0..size * vectors).map(|_| if rng.random() { 1.0 } else { -1.0 }).collect();
    let mut lanczos = Lanczos::new(&square, &signs.chunks(size).collect::<Vec<_>>(), 1)?;
    for _ in 0..steps {
        lanczos.step(0..vectors)?;
    }
    let mut atoms = Vec::new();
    for run in &lanczos.runs {
        let rule = run.coefficients.recurrence(square.form())?.gauss();
        atoms.extend(
            rule.nodes
                .iter()
                .zip(&rule.weights)
                .map(|(node, weight)| (node.max(0.0), weight / vectors as f64)),
        );
    }
    Ok(Discrete::new(atoms)?)
}
