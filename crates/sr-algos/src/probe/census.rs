//! Lanczos runs from vectors of random signs, which share the probe's passes and count the eigenvalues.

use rand::RngExt;
use serde::{Deserialize, Serialize};
use sr_measure::{Discrete, Probe, Ranks};
use sr_operator::Scales;
use sr_poly::{Recurrence, Rule, require};

use super::LanczosCoefficients;
use super::lanczos::Lanczos;
use crate::{Error, Problem};

/// The fewest and the most sign vectors for a dense matrix. A product with the fewest and the target together costs
/// little more than one with a single vector.
const VECTORS: (usize, usize) = (3, 16);
/// The total number of entries that the sign vectors aim for. A smaller matrix thus gets more vectors: it has fewer
/// eigenvalues to average over, and cheaper passes.
const SIGNS: usize = 32_000;
/// Beyond this many entries to a row, a pass over the matrix costs far more than the work on each vector. Sparse
/// matrices and users' functions, whose cost grows with the block, get one vector.
const DENSE_ROW: usize = 500;

/// The starting vectors. There are none under a preconditioner, since random signs do not spread evenly over the
/// eigenvectors of the preconditioned matrix.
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

/// The Gauss rule of a new Lanczos run from random signs, with a mass of 1 for each eigenvalue. Under a preconditioner
/// its signs have the scales of the unknowns, which is exact for a diagonal one, and rough for any other.
pub fn count_eigenvalues(problem: &Problem, products: usize, seed: u64) -> Result<Discrete, Error> {
    let (len, mut rng) = (problem.target().len(), crate::random_stream(seed, b"census  "));
    let is_scaled = problem.preconditioner.is_some() && !problem.form().is_factored();
    let scales = is_scaled.then(|| Scales::of(problem.system())).flatten();
    let scale = |row: usize| scales.as_ref().map_or(1.0, |scales| scales.norms()[row]);
    let signs: Vec<f64> =
        (0..len).map(|row| if rng.random() { scale(row) } else { -scale(row) }).collect();
    let mut lanczos = Lanczos::new(problem, &[&signs], 1)?;
    for _ in 0..products {
        lanczos.step(0..1)?;
    }
    counts(&lanczos.runs[0].coefficients.recurrence(problem.form())?, len, 0.0)
}

fn counts(recurrence: &Recurrence, size: usize, ridge: f64) -> Result<Discrete, Error> {
    let Rule { nodes, weights } = recurrence.gauss();
    let atoms = nodes.iter().zip(weights).map(|(x, w)| (x.max(0.0) + ridge, w * size as f64));
    Ok(Discrete::new(atoms)?)
}

/// The coefficients of the Lanczos runs from random signs, which count eigenvalues. It can be stored with serde.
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

    /// The census of the same problem with this much more ridge.
    pub fn with_ridge(self, ridge: f64) -> Self {
        Self { ridge: self.ridge + ridge, ..self }
    }

    /// The Gauss rule of its first vector, with a mass of 1 for each eigenvalue.
    pub fn counts(&self) -> Result<Discrete, Error> {
        let run = &self.trace.runs[0];
        counts(&run.recurrence(self.trace.form)?, run.norm.powi(2).round() as usize, self.ridge)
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
