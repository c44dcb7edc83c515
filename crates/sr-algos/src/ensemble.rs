//! Seeded random problems with a given density of eigenvalues.

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};
use sr_measure::Density;
use sr_operator::vector::scale;
use sr_operator::{Dense, Operator, Subspace};

use crate::{Error, Problem};

/// A dense least-squares problem in `size` unknowns, whose `JᵀJ` has random eigenvectors and
/// eigenvalues drawn from `density`, and the Gaussian vector that solves it exactly.
pub fn random_problem(
    density: Density,
    size: usize,
    seed: u64,
) -> Result<(Problem<'static>, Vec<f64>), Error> {
    density.schedule()?;
    let rng = &mut crate::random_stream(seed, b"ensemble");
    let rows = if let Density::MarchenkoPastur { ratio, .. } = density {
        (ratio * size as f64).round().max(1.0) as usize
    } else {
        size
    };
    let mut matrix = Dense::from_fn(rows, size, |_, _| rng.sample(StandardNormal))?;
    let mut basis = Subspace::new(size, size)?;
    for row in matrix.entries_mut().chunks_mut(size) {
        let eigenvalue = match density {
            Density::MarchenkoPastur { variance, .. } => {
                scale(row, (variance / size as f64).sqrt());
                continue;
            }
            Density::Uniform { low, high } => low + (high - low) * rng.random::<f64>(),
            Density::Exponential { mean } => mean * rng.sample::<f64, _>(Exp1),
        };
        let length = basis.orthogonalize(row);
        scale(row, length.recip());
        basis.push(row);
        scale(row, eigenvalue.sqrt());
    }
    let solution: Vec<f64> = (0..size).map(|_| rng.sample(StandardNormal)).collect();
    let mut target = vec![0.0; rows];
    matrix.apply(&solution, &mut target).map_err(Error::Apply)?;
    Ok((Problem::design(matrix, target)?, solution))
}
