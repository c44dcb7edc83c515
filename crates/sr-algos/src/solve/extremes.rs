//! Both ends of a problem's spectrum, including eigenvalues on which its target has no mass.
//!
//! CG from a random right-hand side cannot converge until it has met every eigenvalue, since such a vector has a part
//! along each eigenvector. If its entries have variance 1 and the residual's norm is down to δ, then an eigenvalue far
//! below those that were met has been missed with probability below δ.

use std::ops::ControlFlow;

use rand::RngExt;
use sr_measure::Goal;
use sr_operator::Outer;

use crate::problem::Matrix;
use crate::{Error, Method, Problem, Settings, Step, Stop, solve_together};

/// The residual norm δ at which the search stops, which bounds the probability of a missed eigenvalue.
const MISS: f64 = 1e-3;

/// The ends of the spectrum of `JᵀJ`, `K` or `H`, under the problem's preconditioner if it has one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Extremes {
    /// The least eigenvalue above the rounding. Unless it is resolved, a smaller one may exist.
    pub lowest: f64,
    /// A lower estimate of the largest eigenvalue.
    pub highest: f64,
    /// How the search ended.
    pub resolution: Resolution,
    /// The products that it took.
    pub products: u64,
}

/// What a search has shown of the low end of a spectrum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// There is no smaller eigenvalue.
    Resolved,
    /// There are eigenvalues that rounding cannot tell from 0. For a design, that is so of singular values
    /// below about 1e-7 of the largest.
    Singular,
    /// The steps ran out, or the callback ended the search.
    Unresolved,
}

impl Extremes {
    /// The relative residual that the search on a problem of this size runs to.
    pub fn goal(size: usize) -> f64 {
        MISS / (size as f64).sqrt()
    }
}

/// Searches for up to `steps` steps, each of which `callback` sees. Unknowns whose entry of `scales` is 0 are
/// left out. A wide design with no preconditioner is searched through `JJᵀ`, which lacks only its zeros.
///
/// Returns `None` if no step could be taken, or the square of the matrix is out of range.
pub fn extreme_eigenvalues(
    problem: &Problem,
    scales: Option<&[f64]>,
    (steps, seed): (u64, u64),
    mut callback: impl FnMut(&Step) -> ControlFlow<()>,
) -> Result<Option<Extremes>, Error> {
    let (rows, cols) = problem.operator().shape();
    let by_rows = rows < cols && problem.preconditioner.is_none();
    let mut rng = crate::random_stream(seed, b"extremes");
    let mut target: Vec<f64> = (0..if by_rows { rows } else { cols })
        .map(|_| rng.sample(rand_distr::StandardNormal))
        .collect();
    for (entry, &scale) in target.iter_mut().zip(scales.filter(|_| !by_rows).unwrap_or(&[])) {
        *entry *= f64::from(scale > 0.0);
    }
    let goal = Extremes::goal(target.len());
    let square = match &problem.matrix {
        Matrix::Design(matrix) if by_rows => Problem::hessian(Outer::new(matrix), target),
        _ => Problem::hessian(problem.square(), target),
    }?;
    let square = square.sharing_preconditioner(problem);
    // The search is judged by the recurrence's residual, even where rounding keeps the true one above it.
    let (settings, mut resolved) =
        (Settings { goal: Goal::Residual(goal), steps, history: false }, false);
    let mut inverse_square = 0.0;
    let search = solve_together(&square, &[(&Method::fastest(problem)).into()], settings, |step| {
        // With no preconditioner the residuals are orthogonal, so their best weighted mean, the minimal residual, is
        // smaller than the last one.
        inverse_square = step.record.residual.powi(-2)
            + if problem.preconditioner.is_none() { inverse_square } else { 0.0 };
        resolved = inverse_square * goal * goal >= 1.0;
        if resolved { ControlFlow::Break(()) } else { callback(step) }
    });
    let outcome = match search {
        Err(Error::NotFinite) => return Ok(None),
        search => search?.swap_remove(0),
    };
    let resolution = match outcome.stop {
        _ if outcome.met_null => Resolution::Singular,
        _ if resolved => Resolution::Resolved,
        Stop::Converged => Resolution::Resolved,
        Stop::Floor | Stop::Stalled | Stop::Diverged => Resolution::Singular,
        Stop::StepLimit | Stop::Interrupted => Resolution::Unresolved,
    };
    let products = outcome.products;
    Ok(outcome.extremes.map(|(lowest, highest)| Extremes { lowest, highest, resolution, products }))
}
