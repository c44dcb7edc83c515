//! Every eigenvalue of a small matrix, from its columns.

use sr_operator::faer::{MatRef, Side};
use sr_operator::{Dense, Operator};

use super::Tally;
use crate::Error;

/// Columns that share a pass over the matrix.
const BLOCK: usize = 64;

/// The memory for the matrix and for the eigensolver's copy of it.
pub(super) fn bytes(size: usize) -> f64 {
    20.0 * (size as f64).powi(2)
}

/// The eigenvalues, ascending.
pub(super) fn eigenvalues(matrix: &dyn Operator, tally: &mut Tally) -> Result<Vec<f64>, Error> {
    let size = matrix.shape().0;
    let (mut dense, indices) = (Dense::zeros(size, size)?, (0..size).collect::<Vec<_>>());
    let entries = dense.entries_mut();
    for (indices, out) in indices.chunks(BLOCK).zip(entries.chunks_mut(BLOCK * size)) {
        matrix.columns(indices, out).map_err(Error::Apply)?;
        tally.add(indices.len())?;
    }
    if entries.iter().any(|entry| !entry.is_finite()) {
        return Err(Error::NotFinite);
    }
    // The eigensolver needs entries near 1. The mean of the two halves cancels some of an operator's rounding.
    let unit = entries.iter().fold(f64::MIN_POSITIVE, |top, entry| top.max(entry.abs()));
    for col in 0..size {
        for row in col..size {
            let halves = [entries[col * size + row], entries[row * size + col]];
            entries[col * size + row] = (halves[0] / unit).midpoint(halves[1] / unit);
        }
    }
    let values = MatRef::from_column_major_slice(entries, size, size)
        .self_adjoint_eigenvalues(Side::Lower)
        .map_err(|_| sr_operator::Error::NoEigenvalues)?;
    Ok(values.into_iter().map(|value| value * unit).collect())
}
