//! Incomplete Cholesky: a factor with no entries beyond the matrix's own.

use super::factor::{Triangle, sparse_matrix};
use crate::operator::block_width;
use crate::{ApplyError, Error, Preconditioner, Scales, System};

/// The first diagonal shift that is tried if the unshifted factor does not exist. Each further one is twice as large.
const FIRST_SHIFT: f64 = 1e-3;
/// A smaller pivot, on a diagonal of 1, would make `M` nearly singular.
const LEAST_PIVOT: f64 = 1e-8;

/// `M = L Lᵀ`, where `L` has the pattern of a sparse `K`, `H` or `JᵀJ`. If that factor does not exist,
/// the diagonal is raised until it does, as Manteuffel proposed.
#[derive(Debug)]
pub struct IncompleteCholesky {
    /// The factor of the matrix with its diagonal scaled to 1. Each row ends with the inverse of its pivot.
    factor: Triangle,
    inverse_scales: Vec<f64>,
}

impl IncompleteCholesky {
    /// Needs a sparse matrix whose diagonal is not negative.
    pub fn new(system: System) -> Result<Self, Error> {
        let mut matrix = sparse_matrix(system, false)?.ok_or(Error::NotSparse)?;
        let scales = Scales::new(matrix.diagonal(), system).ok_or(Error::NotFactorisable)?;
        let mut inverse_scales = scales.inverses();
        let (norm, _) = matrix.scale(&inverse_scales);
        // Once the shift exceeds the matrix's norm, the shifted matrix is diagonally dominant, and the factor exists.
        let shifts = std::iter::successors(Some(FIRST_SHIFT), |shift| Some(2.0 * shift));
        let mut shifts = [0.0].into_iter().chain(shifts.take_while(|&shift| shift < 4.0 * norm));
        let factor = shifts.find_map(|shift| factorise(matrix.clone(), shift));
        for inverse in inverse_scales.iter_mut().filter(|inverse| **inverse == 0.0) {
            *inverse = scales.extremes().1.recip();
        }
        Ok(Self { factor: factor.ok_or(Error::NotFactorisable)?, inverse_scales })
    }
}

fn factorise(mut matrix: Triangle, shift: f64) -> Option<Triangle> {
    // The row being computed, as a dense vector.
    let mut current = vec![0.0; matrix.size()];
    for row in 0..matrix.size() {
        let (span, diagonal) = matrix.places(row);
        let mut pivot = matrix.values[diagonal] + shift;
        for place in span.clone() {
            let col = matrix.indices[place] as usize;
            let (earlier, inverse) = matrix.places(col);
            let overlap: f64 =
                earlier.map(|k| matrix.values[k] * current[matrix.indices[k] as usize]).sum();
            let entry = (matrix.values[place] - overlap) * matrix.values[inverse];
            (matrix.values[place], current[col]) = (entry, entry);
            pivot -= entry * entry;
        }
        matrix.values[diagonal] = Some(pivot).filter(|&pivot| pivot > LEAST_PIVOT)?.sqrt().recip();
        span.for_each(|place| current[matrix.indices[place] as usize] = 0.0);
    }
    Some(matrix)
}

impl Preconditioner for IncompleteCholesky {
    fn size(&self) -> usize {
        self.factor.size()
    }

    fn apply_inverse(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let (size, Triangle { indices, values, .. }) = (self.size(), &self.factor);
        block_width((size, size), x, y)?;
        for (x, y) in x.chunks(size).zip(y.chunks_mut(size)) {
            for row in 0..size {
                let (span, diagonal) = self.factor.places(row);
                let known = indices[span.clone()].iter().zip(&values[span]);
                let rest = known.fold(x[row] * self.inverse_scales[row], |rest, (&col, value)| {
                    rest - value * y[col as usize]
                });
                y[row] = rest * values[diagonal];
            }
            for row in (0..size).rev() {
                let (span, diagonal) = self.factor.places(row);
                let entry = y[row] * values[diagonal];
                y[row] = entry * self.inverse_scales[row];
                for (&col, value) in indices[span.clone()].iter().zip(&values[span]) {
                    y[col as usize] -= value * entry;
                }
            }
        }
        Ok(())
    }

    /// Substitution is sequential, so each entry costs several times what it does in a product.
    fn cost(&self) -> usize {
        16 * self.factor.values.len()
    }
}
