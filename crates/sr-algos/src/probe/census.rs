//! Lanczos runs from vectors of random signs, which share the probe's passes and count the eigenvalues.

use rand::RngExt;
use serde::{Deserialize, Serialize};
use sr_measure::{Probe, Ranks};
use sr_poly::require;

use super::LanczosCoefficients;
use crate::{Error, Problem};

/// With the target, the least of these make a block that costs a dense matrix little more than one vector does.
const VECTORS: (usize, usize) = (3, 16);
/// A smaller matrix has fewer ranks to average over, and cheaper passes. So it gets vectors with this many signs in all.
const SIGNS: usize = 32_000;
/// Beyond this many entries to a row, a pass over the matrix costs far more than the work on each vector. Sparse
/// matrices and users' functions, whose cost grows with the block, get one vector.
const DENSE_ROW: usize = 500;

/// The vectors to start from. There are none under a preconditioner, over whose eigenvectors signs do not spread evenly.
pub(super) fn signs(problem: &Problem, seed: u64) -> Vec<Vec<f64>> {
    let (len, mut rng) = (problem.target().len(), crate::random_stream(seed, b"census  "));
    let count = match problem.preconditioner {
        Some(_) => 0,
        None if problem.operator().cost() > DENSE_ROW * len => {
            (SIGNS / len).clamp(VECTORS.0, VECTORS.1)
        }
        None => 1,
    };
    (0..count).map(|_| (0..len).map(|_| if rng.random() { 1.0 } else { -1.0 }).collect()).collect()
}

/// The coefficients of those runs. It can be stored with serde.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Census {
    /// The shorter side of the matrix.
    pub(super) size: usize,
    /// The ridge that has been added since the runs.
    pub(super) ridge: f64,
    pub(super) trace: LanczosCoefficients,
}

impl Census {
    /// Refuses numbers that no probe could have given. Call it on a census that was read from a file.
    pub fn check(&self) -> Result<(), Error> {
        require("ridge", self.ridge, self.ridge >= 0.0, "at least 0")?;
        self.trace.check()
    }

    /// What its first `products` passes gave.
    pub fn first(&self, products: usize) -> Self {
        Self { trace: self.trace.first(products), ..*self }
    }

    /// That of the same problem with this much more ridge.
    pub fn with_ridge(self, ridge: f64) -> Self {
        Self { ridge: self.ridge + ridge, ..self }
    }

    /// The eigenvalues by rank, down to the rounding of the matrix's entries.
    pub fn ranks(&self) -> Result<Ranks, Error> {
        let LanczosCoefficients { form, lambda_max, precision, entry_precision, ref runs } =
            self.trace;
        let mut probes = Vec::new();
        for run in runs {
            let (recurrence, mass) = (run.recurrence(form)?, run.norm.powi(2));
            probes.push(Probe::with_precision(&recurrence, mass, lambda_max, precision)?);
        }
        Ok(Ranks::sampled(&probes, self.size, entry_precision * lambda_max).with_ridge(self.ridge))
    }
}
