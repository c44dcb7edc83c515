//! A growing set of vectors.

use crate::vector::{dot, fused, norm, norm_from_square};
use crate::{Dense, Error, Operator};

/// Vectors, stored so that projecting on all of them is two dense products.
#[derive(Debug)]
pub struct Subspace {
    vectors: Dense,
    len: usize,
    overlaps: Vec<f64>,
    projection: Vec<f64>,
}

impl Subspace {
    /// Room for `capacity` vectors of `dimension` numbers. Memory is taken as it fills.
    pub fn new(dimension: usize, capacity: usize) -> Result<Self, Error> {
        let vectors = Dense::reserved(capacity, dimension)?;
        Ok(Self {
            vectors,
            len: 0,
            overlaps: vec![0.0; capacity],
            projection: vec![0.0; dimension],
        })
    }

    /// The number of vectors.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Forgets every vector.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// The vectors, as columns.
    pub(crate) fn columns(&self) -> faer::MatRef<'_, f64> {
        self.vectors.view().subrows(0, self.len).transpose()
    }

    /// The newest vector.
    pub fn last(&self) -> Option<&[f64]> {
        self.len.checked_sub(1).map(|row| self.vectors.row(row))
    }

    /// Writes the dot product of `x` with each vector to the start of `overlaps`.
    pub fn overlaps(&self, x: &[f64], overlaps: &mut [f64]) {
        if !self.is_empty() {
            self.vectors.product::<true, false>(self.len, x, &mut overlaps[..self.len]);
        }
    }

    /// Subtracts from `x` the vectors times the leading `coefficients`. Returns the new `‖x‖²`.
    pub fn subtract(&mut self, coefficients: &[f64], x: &mut [f64]) -> f64 {
        if self.is_empty() {
            return dot(x, x);
        }
        self.vectors.product::<false, true>(
            self.len,
            &coefficients[..self.len],
            &mut self.projection,
        );
        fused([x], [&self.projection], |[x], [along]| ([x - along], [(x - along).powi(2)]))[0]
    }

    /// Writes combinations of the first `count` vectors, one for each `count` coefficients.
    pub fn combine(&self, count: usize, coefficients: &[f64], out: &mut [f64]) {
        self.vectors.product::<false, true>(count.min(self.len), coefficients, out);
    }

    /// Adds a vector. Returns false, and adds nothing, if full.
    pub fn push(&mut self, vector: &[f64]) -> bool {
        let (capacity, dimension) = self.vectors.shape();
        if self.len == capacity {
            return false;
        }
        self.vectors.entries_mut()[self.len * dimension..][..dimension].copy_from_slice(vector);
        self.len += 1;
        true
    }

    /// Makes `x` orthogonal to the vectors, which must be orthonormal, and returns its new norm.
    pub fn orthogonalize(&mut self, x: &mut [f64]) -> f64 {
        let (mut before, mut overlaps) = (norm(x), std::mem::take(&mut self.overlaps));
        // A pass that removes most of x leaves rounding errors of the old size, so it is repeated.
        for _ in 0..3 {
            let (own, away) = (&mut overlaps[..self.len], &mut self.projection);
            own.fill(0.0);
            let square = if self.vectors.descend_in_one_pass(1, x, own, away) {
                fused([&mut *x], [away], |[x], [away]| ([x + away], [(x + away).powi(2)]))[0]
            } else {
                self.overlaps(x, &mut overlaps);
                self.subtract(&overlaps, x)
            };
            let after = norm_from_square(x, square);
            if after >= 0.7 * std::mem::replace(&mut before, after) {
                break;
            }
        }
        self.overlaps = overlaps;
        before
    }
}
