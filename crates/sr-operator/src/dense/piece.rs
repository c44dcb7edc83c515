//! A piece of a dense matrix, and its product with a block of vectors.

use crate::parallel::Outputs;

/// A row-major piece of a matrix, whose first entry is `(top, left)` of the whole.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a, T> {
    pub data: &'a [T],
    pub stride: usize,
    pub top: usize,
    pub left: usize,
    pub rows: usize,
    pub cols: usize,
}

/// Adds to `y` the piece's share of `A x` if `DIRECT`, and of `Aᵀ x` if `TRANSPOSED`.
///
/// With both, the piece belongs to a lower triangle, and the zeros right of the diagonal are skipped.
pub(crate) struct Product<'a, 'y, T, const DIRECT: bool, const TRANSPOSED: bool> {
    pub piece: Piece<'a, T>,
    /// Whole input vectors of `x_len` numbers each.
    pub x: &'a [f64],
    pub x_len: usize,
    /// The output vectors from index `y_start` on.
    pub y: Outputs<'y>,
    pub y_start: usize,
}
