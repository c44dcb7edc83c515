//! The eigenvalues at both ends, from Lanczos runs that each stay orthogonal to the eigenvectors that earlier runs
//! found.
//!
//! One run sees only one copy of a repeated eigenvalue. The next run shows how far the remaining eigenvalues reach.
//! Beyond that reach nothing is missing, so the eigenvalues there have known ranks.

use rand::RngExt;
use sr_operator::{Operator, memory};

use super::Tally;
use crate::Error;
use crate::krylov::Run;

/// The most Lanczos runs. The last is taken only if the one before it found a repeated eigenvalue.
const RUNS: usize = 3;
/// A Ritz pair has converged if its residual is this share of its value. Close eigenvalues can then pass for
/// each other, so this leaves a margin below the accuracy of 1e-8 that is promised.
const CONVERGED: f64 = 2e-9;
/// The fewest steps to which a lack of memory may shorten a run.
const FEWEST_STEPS: usize = 5;
/// The most steps of a run, since its tridiagonal matrix is diagonalised as a dense one.
const MOST_STEPS: usize = 2000;

pub(super) struct Ends {
    /// The eigenvalues that have converged.
    pub values: Vec<f64>,
    /// Their eigenvectors, end to end.
    pub vectors: Vec<f64>,
    /// The least and the greatest Ritz value of any run.
    pub reach: [f64; 2],
    /// A point within the range of the other eigenvalues.
    pub inside: f64,
    /// Outside these two points, every eigenvalue is among `values`.
    frontier: [f64; 2],
    /// The rounding of a product, as a share of the matrix's norm.
    noise: f64,
}

impl Ends {
    /// Finds the eigenvalues at both ends, with at most half of the budget of products.
    pub fn find(matrix: &dyn Operator, seed: u64, tally: &mut Tally) -> Result<Self, Error> {
        let mut ends = Self {
            values: Vec::new(),
            vectors: Vec::new(),
            reach: [f64::INFINITY, f64::NEG_INFINITY],
            inside: 0.0,
            frontier: [f64::NEG_INFINITY, f64::INFINITY],
            noise: 8.0 * matrix.precision().products,
        };
        let (size, mut rng) = (matrix.shape().0, crate::random_stream(seed, b"the ends"));
        // Each step may leave an eigenvector from each run, which is held twice while another run avoids it.
        let step_bytes = 8 * size * (2 * RUNS);
        memory::check("the spectrum", (FEWEST_STEPS * step_bytes) as f64)?;
        let steps = (tally.budget / (2 * RUNS)).min(MOST_STEPS);
        let steps = memory::affordable(steps, step_bytes).max(FEWEST_STEPS);
        let mut image = vec![0.0; size];
        for index in 0..RUNS {
            // A vector of signs can be orthogonal to an eigenvector, which a Gaussian one never is.
            let start = (0..size).map(|_| rng.sample(rand_distr::StandardNormal)).collect();
            let mut run = Run::avoiding(&ends.vectors, ends.norm(), start, steps)?;
            while let Some(vector) = run.next() {
                matrix.apply(vector, &mut image).map_err(Error::Apply)?;
                run.absorb(&mut image, ends.noise);
                tally.add(1)?;
            }
            let known = ends.values.clone();
            ends.absorb(run, size)?;
            let is_repeat =
                |new: &f64| known.iter().any(|&old| (new - old).abs() <= 2.0 * ends.tolerance(old));
            if index > 0 && !ends.values[known.len()..].iter().any(is_repeat) {
                break;
            }
        }
        Ok(ends)
    }

    /// Keeps the pairs of a finished run that have converged.
    fn absorb(&mut self, run: Run, size: usize) -> Result<(), Error> {
        let mut pairs = run.ritz_pairs()?;
        let (Some(low), Some(high)) = (pairs.first(), pairs.last()) else { return Ok(()) };
        self.reach = [self.reach[0].min(low.value), self.reach[1].max(high.value)];
        self.frontier = [low.value - low.residual, high.value + high.residual];
        self.inside = pairs[pairs.len() / 2].value;
        pairs.retain(|pair| pair.residual <= self.tolerance(pair.value));
        let known = self.vectors.len();
        self.vectors.resize(known + pairs.len() * size, 0.0);
        run.ritz_vectors(&pairs, &mut self.vectors[known..]);
        self.values.extend(pairs.iter().map(|pair| pair.value));
        Ok(())
    }

    /// A lower bound on the matrix's norm.
    fn norm(&self) -> f64 {
        self.reach[1].max(-self.reach[0]).max(0.0)
    }

    /// The residual at which a Ritz value has converged.
    fn tolerance(&self, value: f64) -> f64 {
        (CONVERGED * value.abs()).max(self.noise * self.norm())
    }

    /// The least eigenvalues and the greatest, with none missing. Both lists ascend, and they share none.
    pub fn ranked(&self) -> [Vec<f64>; 2] {
        let mut values = self.values.clone();
        values.sort_by(f64::total_cmp);
        let low = values.iter().take_while(|&&x| x <= self.frontier[0] + self.tolerance(x)).count();
        let high =
            values.iter().rev().take_while(|&&x| x >= self.frontier[1] - self.tolerance(x)).count();
        // The lists overlap if all the other eigenvalues are equal. Each then keeps its own end.
        let low = low.min(values.len().saturating_sub(high.min(1)));
        let high = high.min(values.len() - low);
        [values[..low].to_vec(), values[values.len() - high..].to_vec()]
    }
}
