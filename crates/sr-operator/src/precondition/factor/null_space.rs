//! The null space of a factorised matrix, in the unknowns' own units.
//!
//! The shortest solution is orthogonal to it in those units. Undoing the scaling magnifies any noise in a null
//! vector by the ratio of the scales, so the vectors are made as exact and as sparse as the matrix allows.

use faer::linalg::solvers::Solve;
use faer::{Accum, Mat, MatMut, MatRef};

use super::Uncertainty;
use super::qr::orthonormalise;
use crate::dense::gemm::multiply;
use crate::diagonal::multiply as rescale;
use crate::vector::{add_scaled, irregular, largest, norm, scale};
use crate::{ApplyError, Scales, Stored, Subspace, System};

/// The most null vectors that are refined one by one.
pub(super) const FEW: usize = 64;
/// The most steps of that refinement.
const REFINEMENTS: usize = 12;
/// An entry of a null vector below this is rounding error.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// A matrix with its diagonal scaled to 1.
pub(super) struct Scaled<'a> {
    pub system: System<'a>,
    /// Its entries, if they give products in doubled precision.
    pub stored: Option<Stored<'a>>,
    pub inverse_scales: &'a [f64],
    /// Applies its approximate inverse in place.
    pub solve: &'a dyn Fn(&mut [f64]),
}

impl Scaled<'_> {
    /// The image of a scaled vector under `K`, `H` or `J`, and under the scaled matrix, both negated.
    fn images(&self, vector: &[f64]) -> Result<[Vec<f64>; 2], ApplyError> {
        let (rows, cols) = self.system.operator().shape();
        let [mut x, mut back] = [(); 2].map(|()| vec![0.0; cols]);
        let [mut zeros, mut image] = [(); 2].map(|()| vec![0.0; rows]);
        rescale(self.inverse_scales, vector, &mut x);
        match (self.system, self.stored) {
            (System::Symmetric(_), Some(stored)) => stored.residual(&x, &zeros, &mut back)?,
            (System::Symmetric(matrix), None) => {
                matrix.apply(&x, &mut back).map(|()| scale(&mut back, -1.0))?
            }
            (System::Design(_), Some(stored)) => {
                stored.least_squares_residual(&x, &zeros, &mut image, &mut back)?
            }
            (System::Design(matrix), None) => {
                matrix.descend(&x, &mut zeros, &mut image, &mut back)?
            }
        }
        rescale(self.inverse_scales, &back, &mut x);
        Ok([image, x])
    }

    /// Refines the null vectors that span `candidates`, and returns them with the size of their last change. It gives
    /// up with `None` as soon as `is_rounding` rejects a vector's image under a design.
    pub fn refine(
        &self,
        candidates: MatRef<f64>,
        is_rounding: &dyn Fn(&[f64]) -> bool,
    ) -> Result<Option<(Mat<f64>, f64)>, ApplyError> {
        // Change the basis so that each vector is 1 at its own pivot unknown and 0 at the other vectors' pivots. That
        // keeps unrelated linear dependencies apart.
        let (count, order) = (candidates.ncols(), candidates.transpose().col_piv_qr());
        let pivots = &order.P().arrays().0[..count];
        let separate = |vectors: MatRef<f64>| {
            let corner = Mat::from_fn(count, count, |row, col| vectors[(pivots[col], row)]);
            corner.partial_piv_lu().solve(vectors.transpose()).transpose().to_owned()
        };
        let (mut vectors, mut noise) = (separate(candidates), ROUNDING);
        for col in 0..count {
            let (vector, mut changes) = (vectors.col_as_slice_mut(col), [f64::INFINITY; 2]);
            for step in 0..REFINEMENTS {
                let length = norm(vector);
                let [mut image, mut change] = self.images(vector)?;
                (self.solve)(&mut change);
                // A change along the vector itself only rescales it.
                let along = change[pivots[col]] / vector[pivots[col]];
                add_scaled(&mut change, -along, vector);
                add_scaled(vector, 1.0, &change);
                changes = [changes[1], largest(&change)];
                if changes[1] <= ROUNDING
                    || changes[1] > 0.5 * changes[0]
                    || step + 1 == REFINEMENTS
                {
                    scale(&mut image, length.recip());
                    if !is_rounding(&image) {
                        return Ok(None);
                    }
                    break;
                }
            }
            noise = noise.max(changes[1]);
        }
        Ok(Some((separate(vectors.as_ref()), noise)))
    }
}

pub(super) struct NullSpace {
    /// Orthonormal columns.
    basis: Mat<f64>,
    pub uncertainty: Uncertainty,
}

impl Default for NullSpace {
    fn default() -> Self {
        Self { basis: Mat::new(), uncertainty: Uncertainty::default() }
    }
}

impl NullSpace {
    /// From null vectors of the scaled matrix, whose entries are of order 1 and right to about `noise`.
    pub fn new(
        scaled: MatRef<f64>,
        inverse_scales: &[f64],
        noise: f64,
    ) -> Result<Self, ApplyError> {
        let (size, count) = scaled.shape();
        let entry = |row: usize, col: usize| {
            if scaled[(row, col)].abs() > ROUNDING {
                scaled[(row, col)] * inverse_scales[row]
            } else {
                0.0
            }
        };
        let unscaled = Mat::from_fn(size, count, entry);
        let (basis, lengths): (_, Vec<f64>) = if count <= FEW {
            // Unlike Householder reflections, Gram–Schmidt keeps the zeros of vectors whose supports do not overlap.
            let (mut basis, mut lengths) = (Subspace::new(size, count)?, Vec::new());
            for col in 0..count {
                let mut vector = unscaled.col_as_slice(col).to_vec();
                lengths.push(basis.orthogonalize(&mut vector));
                scale(&mut vector, lengths[col].recip());
                basis.push(&vector);
            }
            (basis.columns().to_owned(), lengths)
        } else {
            let (basis, triangle) = orthonormalise(unscaled.as_ref());
            (basis, triangle.diagonal().column_vector().iter().copied().collect())
        };
        // Noise in a null vector's entries tilts it towards the solution, so projecting it out moves the solution along
        // it.
        let mut uncertainty = Uncertainty::default();
        let groups: Vec<_> = if count <= FEW {
            (0..count).map(|col| col..col + 1).collect()
        } else {
            vec![0..count; 1]
        };
        for cols in groups {
            let (vectors, lengths) = (basis.get(.., cols.clone()), &lengths[cols]);
            let mix = Mat::from_fn(lengths.len(), 1, |col, _| noise / lengths[col]);
            let weight = |(row, &factor): (usize, &f64)| {
                if vectors.row(row).norm_max() > 0.0 { factor } else { 0.0 }
            };
            let weights = inverse_scales.iter().enumerate().map(weight).collect();
            uncertainty.add(weights, (vectors * mix).col_as_slice(0), inverse_scales);
        }
        Ok(Self { basis, uncertainty })
    }

    pub fn dimension(&self) -> usize {
        self.basis.ncols()
    }

    /// Projects each vector of a block on the range. A pass that removes most of one leaves rounding errors of
    /// the old size, so there are two.
    pub fn remove(&self, block: &mut [f64]) {
        let (size, count) = self.basis.shape();
        for _ in 0..if count > 0 { 2 } else { 0 } {
            let width = block.len() / size;
            let block = MatMut::from_column_major_slice_mut(block, size, width);
            let mut overlaps = Mat::zeros(count, width);
            multiply(
                overlaps.as_mut(),
                Accum::Replace,
                self.basis.transpose(),
                block.as_ref(),
                1.0,
            );
            multiply(block, Accum::Add, self.basis.as_ref(), overlaps.as_ref(), -1.0);
        }
    }
}

/// Whether the rows that have a scale of 0 hold more than rounding. In a semidefinite matrix they cannot.
pub(super) fn has_dropped_entries(
    scales: &Scales,
    apply: impl Fn(&[f64], &mut [f64]) -> Result<(), ApplyError>,
) -> Result<bool, ApplyError> {
    let norms = scales.norms();
    if scales.count() == norms.len() {
        return Ok(false);
    }
    let (mut x, mut image) = (irregular(norms.len()), vec![0.0; norms.len()]);
    x.iter_mut().zip(norms).filter(|(_, norm)| **norm > 0.0).for_each(|(x, _)| *x = 0.0);
    apply(&x, &mut image)?;
    Ok(largest(&image) > 1e-12 * scales.extremes().1.powi(2))
}
