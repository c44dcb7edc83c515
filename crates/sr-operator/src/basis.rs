//! A growing set of orthonormal vectors.

use crate::vector::{fused, norm, norm_from_square};
use crate::{Dense, Error, Operator};

/// Orthonormal vectors, stored so that projecting on all of them is two dense products.
#[derive(Debug)]
pub struct Basis {
    vectors: Dense,
    len: usize,
    overlaps: Vec<f64>,
    projection: Vec<f64>,
}

impl Basis {
    /// Room for `capacity` vectors of `dimension` numbers. Memory is taken as it fills.
    pub fn new(dimension: usize, capacity: usize) -> Result<Self, Error> {
        let vectors = Dense::zeros(capacity, dimension)?;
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

    /// Adds a unit vector that is orthogonal to the rest. Returns false, and adds nothing, if full.
    pub fn push(&mut self, vector: &[f64]) -> bool {
        let (capacity, dimension) = self.vectors.shape();
        if self.len == capacity {
            return false;
        }
        self.vectors.entries_mut()[self.len * dimension..][..dimension].copy_from_slice(vector);
        self.len += 1;
        true
    }

    /// Makes `x` orthogonal to every vector, to working precision, and returns its new norm.
    pub fn orthogonalize(&mut self, x: &mut [f64]) -> f64 {
        let mut before = norm(x);
        // A pass that removes most of x leaves rounding errors of the old size, so it is repeated.
        for _ in 0..if self.is_empty() { 0 } else { 3 } {
            let overlaps = &mut self.overlaps[..self.len];
            self.vectors.product::<true, false>(self.len, x, overlaps);
            self.vectors.product::<false, true>(self.len, overlaps, &mut self.projection);
            let [square] =
                fused([x], [&self.projection], |[x], [along]| ([x - along], [(x - along).powi(2)]));
            let after = norm_from_square(x, square);
            if after >= 0.7 * std::mem::replace(&mut before, after) {
                break;
            }
        }
        before
    }
}
