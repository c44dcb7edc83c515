//! A symmetric Lanczos run that keeps its whole basis, and so can give Ritz vectors.

use sr_operator::faer::linalg::matmul::matmul;
use sr_operator::faer::{Accum, MatMut, MatRef, Par};
use sr_operator::vector::{add_scaled, dot, norm, scale};
use sr_operator::{Dense, Subspace};

use crate::Error;

/// A Lanczos run. The caller takes each product, so several runs can share a pass over the matrix.
pub(crate) struct Run {
    norm: f64,
    /// The `avoided` vectors that the run stays orthogonal to, followed by its Lanczos vectors.
    basis: Subspace,
    avoided: usize,
    /// The diagonal of the tridiagonal matrix, each with the coupling to the next vector.
    terms: Vec<(f64, f64)>,
    /// A lower bound on the matrix's norm.
    magnitude: f64,
}

/// An approximate eigenpair.
pub(crate) struct RitzPair {
    pub value: f64,
    /// The norm of `Av − value·v`. An eigenvalue lies within this of the value.
    pub residual: f64,
    /// The starting vector's component along `v`.
    pub component: f64,
    /// `v` in the run's basis.
    mixture: Vec<f64>,
}

impl Run {
    pub fn new(start: Vec<f64>, steps: usize) -> Result<Self, Error> {
        Self::avoiding(&[], 0.0, start, steps)
    }

    /// A run that stays orthogonal to a block of orthonormal `vectors`, on a matrix whose norm is at least
    /// `magnitude`.
    pub fn avoiding(
        vectors: &[f64],
        magnitude: f64,
        mut start: Vec<f64>,
        steps: usize,
    ) -> Result<Self, Error> {
        let avoided = vectors.len() / start.len();
        let mut basis = Subspace::new(start.len(), avoided + steps)?;
        vectors.chunks(start.len()).for_each(|vector| _ = basis.push(vector));
        let norm = if avoided > 0 { basis.orthogonalize(&mut start) } else { norm(&start) };
        if norm > 0.0 {
            scale(&mut start, norm.recip());
            basis.push(&start);
        }
        Ok(Self { norm, basis, avoided, terms: Vec::new(), magnitude })
    }

    /// The products so far.
    pub fn steps(&self) -> usize {
        self.terms.len()
    }

    /// The vector that awaits its product, unless the run has ended.
    pub fn next(&self) -> Option<&[f64]> {
        self.basis.last().filter(|_| self.basis.len() > self.avoided + self.steps())
    }

    /// Takes `image`, the product with the waiting vector. The run ends if the part of it that is orthogonal to the
    /// basis is a `negligible` share of the matrix's norm.
    pub fn absorb(&mut self, image: &mut [f64], negligible: f64) {
        let Some(last) = self.next() else { return };
        let diagonal = dot(last, image);
        add_scaled(image, -diagonal, last);
        let coupling = self.basis.orthogonalize(image);
        self.terms.push((diagonal, coupling));
        self.magnitude = self.magnitude.max(diagonal.abs()).max(coupling);
        if coupling > negligible * self.magnitude && coupling.is_normal() {
            scale(image, coupling.recip());
            self.basis.push(image);
        }
    }

    /// The Ritz pairs, by ascending value.
    pub fn ritz_pairs(&self) -> Result<Vec<RitzPair>, Error> {
        let (size, Some(&(_, coupling))) = (self.steps(), self.terms.last()) else {
            return Ok(Vec::new());
        };
        if self.terms.iter().any(|term| !(term.0 + term.1).is_finite()) {
            return Err(Error::NotFinite);
        }
        let unit = self.magnitude.max(f64::MIN_POSITIVE);
        let entry = |row: usize, col: usize| {
            [self.terms[col].0, self.terms[col].1, 0.0][row.wrapping_sub(col).min(2)] / unit
        };
        let (values, vectors) = Dense::from_fn(size, size, entry)?.symmetric_eigen()?;
        let pair = |(value, mixture): (&f64, &[f64])| RitzPair {
            value: value * unit,
            residual: (coupling * mixture[size - 1]).abs(),
            component: self.norm * mixture[0],
            mixture: mixture.to_vec(),
        };
        Ok(values.iter().zip(vectors.entries().chunks(size)).map(pair).collect())
    }

    /// Writes the Ritz vectors of `pairs`, end to end.
    pub fn ritz_vectors(self, pairs: &[RitzPair], out: &mut [f64]) {
        let padded = |pair: &RitzPair| [&vec![0.0; self.avoided][..], &pair.mixture].concat();
        if !pairs.is_empty() {
            let mixtures: Vec<f64> = pairs.iter().flat_map(padded).collect();
            self.basis.combine(self.avoided + self.steps(), &mixtures, out);
        }
    }
}

/// Removes from a block its components along some orthonormal columns.
pub(crate) fn project_out(columns: MatRef<f64>, block: &mut [f64]) {
    let (rows, width) = (columns.nrows(), block.len() / columns.nrows());
    let block = MatMut::from_column_major_slice_mut(block, rows, width);
    let overlaps = columns.transpose() * &block;
    matmul(block, Accum::Add, columns, overlaps, -1.0, Par::rayon(0));
}
