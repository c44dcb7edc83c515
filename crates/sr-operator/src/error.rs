//! Why an operator cannot be built or applied.

use crate::memory::in_words;

/// Bad input to an operator. Rows and columns in messages count from 1.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    #[error("the matrix is {rows} x {cols}; it needs at least one row and one column")]
    Empty { rows: usize, cols: usize },
    #[error("a {rows} x {cols} matrix cannot be made of {len} numbers")]
    Length { rows: usize, cols: usize, len: usize },
    #[error("entry ({row}, {col}) lies outside the {rows} x {cols} matrix")]
    Outside { row: usize, col: usize, rows: usize, cols: usize },
    #[error("entry ({row}, {col}) is {value}; every entry must be finite")]
    NotFinite { row: usize, col: usize, value: f64 },
    #[error("the matrix is {rows} x {cols}, not square")]
    NotSquare { rows: usize, cols: usize },
    #[error(
        "the matrix is not symmetric: entry ({row}, {col}) is {value:?} but entry ({col}, {row}) is {mirror:?}"
    )]
    NotSymmetric { row: usize, col: usize, value: f64, mirror: f64 },
    #[error("{name} = {value:?} is out of range: it must be {expected}")]
    Parameter { name: &'static str, value: f64, expected: &'static str },
    #[error(
        "sample {row} is too large for its kernel values to fit in double precision; scale the data down"
    )]
    Overflow { row: usize },
    #[error("{what} needs {}, but only {} of {} is free; use fewer rows", in_words(*bytes), in_words(*free), if *budget { "the memory budget" } else { "memory" })]
    Memory { what: &'static str, bytes: f64, free: f64, budget: bool },
    #[error("the new samples have {new} features, but the old ones have {old}; they must match")]
    Features { new: usize, old: usize },
    #[error(
        "a preconditioner needs the matrix's diagonal, and this operator does not give it; pass a stored matrix"
    )]
    NoDiagonal,
    #[error("incomplete Cholesky needs a sparse matrix; for a dense one, use cholesky")]
    NotSparse,
    #[error(
        "the matrix has no Cholesky factor, because it is 0 or not positive semidefinite; check its signs"
    )]
    NotFactorisable,
    #[error(
        "the preconditioner is not positive definite: for one vector x, x.M^-1 x / x.x is {quotient:.3e}; \
         give one that approximates the matrix's inverse and is symmetric positive definite, or if it \
         fails only on a singular matrix's null space, give a goal for the residual"
    )]
    PreconditionerNotDefinite { quotient: f64 },
    #[error(
        "the preconditioner is not symmetric: u.M^-1 v and v.M^-1 u differ by {gap:.0e} of their size; \
         give a symmetric one, such as a multigrid cycle that smooths alike on its way down and up"
    )]
    PreconditionerNotSymmetric { gap: f64 },
    #[error(
        "the preconditioner has size {size}, but the problem has {unknowns} unknowns; they must match"
    )]
    PreconditionerSize { size: usize, unknowns: usize },
    #[error(
        "a small eigenproblem did not converge; scale the matrix so that its entries are near 1"
    )]
    NoEigenvalues,
    #[error("{0:?} is no size of memory from 1MB up; write it like 500MB or 16GB")]
    Size(String),
    #[error("a {rows} x {cols} operator cannot map a block of {input} numbers to one of {output}")]
    Block { rows: usize, cols: usize, input: usize, output: usize },
    #[error(
        "an operator or preconditioner was given a block of {vectors} vectors, end to end, and did not write \
         the image of the last; loop over `y.chunks_mut({len})`, or give FnOperator a closure on one vector"
    )]
    BlockIgnored { vectors: usize, len: usize },
}

impl Error {
    pub(crate) fn check_shape(rows: usize, cols: usize) -> Result<(), Self> {
        if rows == 0 || cols == 0 { Err(Self::Empty { rows, cols }) } else { Ok(()) }
    }

    pub(crate) fn check_square((rows, cols): (usize, usize)) -> Result<usize, Self> {
        if rows == cols { Ok(rows) } else { Err(Self::NotSquare { rows, cols }) }
    }

    pub(crate) fn check_finite(row: usize, col: usize, value: f64) -> Result<f64, Self> {
        if value.is_finite() {
            Ok(value)
        } else {
            Err(Self::NotFinite { row: row + 1, col: col + 1, value })
        }
    }

    /// The mean of an entry and its mirror image, which may differ by what saving them in single
    /// precision would change. `scale` is the geometric mean of the two diagonal entries.
    pub(crate) fn check_mirror(
        row: usize,
        col: usize,
        value: f64,
        mirror: f64,
        scale: f64,
    ) -> Result<f64, Self> {
        if (value - mirror).abs() <= 1e-6 * scale.max(value.abs()) {
            Ok(value.midpoint(mirror))
        } else {
            Err(Self::NotSymmetric { row: row + 1, col: col + 1, value, mirror })
        }
    }
}
