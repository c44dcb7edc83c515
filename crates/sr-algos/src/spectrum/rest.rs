//! Stochastic quadrature on what is left of a matrix once its known eigenvectors are projected out.

use sr_operator::faer::MatRef;
use sr_operator::vector::add_scaled;
use sr_operator::{ApplyError, Operator, Precision, memory};
use sr_poly::Rule;

use super::Tally;
use super::ends::Ends;
use crate::krylov::project_out;
use crate::probe::{gauss_rules, signs};
use crate::{Error, Problem};

/// A matrix whose known eigenvalues are moved to `shift`. Rounding brings their eigenvectors back into a run,
/// and at 0 they could lie outside the spectrum.
struct Deflated<'a> {
    matrix: &'a dyn Operator,
    known: MatRef<'a, f64>,
    shift: f64,
}

impl Operator for Deflated<'_> {
    fn shape(&self) -> (usize, usize) {
        self.matrix.shape()
    }

    fn cost(&self) -> usize {
        self.matrix.cost()
    }

    fn precision(&self) -> Precision {
        self.matrix.precision()
    }

    /// `P(A − shift)P + shift`, where `P` projects the known eigenvectors out.
    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let mut projected = x.to_vec();
        project_out(self.known, &mut projected);
        self.matrix.apply(&projected, y)?;
        add_scaled(y, -self.shift, &projected);
        project_out(self.known, y);
        add_scaled(y, self.shift, x);
        Ok(())
    }
}

/// Spends the rest of the budget on two or more Gauss rules of mass 1. Each is an estimate of the density of
/// the eigenvalues that are not among `ends`.
pub(super) fn rules(
    problem: &Problem,
    ends: &Ends,
    seed: u64,
    tally: &mut Tally,
) -> Result<Vec<Rule>, Error> {
    let (matrix, products) = (problem.square(), tally.budget - tally.products);
    let size = matrix.shape().0;
    // More vectors lower the noise, and more steps sharpen the detail.
    let vectors = memory::affordable((products / 6).isqrt(), 64 * size).max(2);
    let known = MatRef::from_column_major_slice(&ends.vectors, size, ends.values.len());
    let mut starts = signs(problem, vectors, seed)?;
    project_out(known, &mut starts);
    let deflated = Deflated { matrix: &*matrix, known, shift: ends.inside };
    let steps = (products / vectors).min(1000);
    gauss_rules(&deflated, &starts, steps, &mut |products| tally.add(products))
}
