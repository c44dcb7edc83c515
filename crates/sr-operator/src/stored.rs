//! A view of the entries behind an operator.

use faer::MatRef;

use crate::sparse::Compressed;
use crate::{Operator, Symmetric, Transpose};

/// The entries of one of this crate's matrices. Factorisations and residuals in doubled precision read
/// them directly. An operator that only wraps another passes its view on.
#[derive(Clone, Copy, Debug)]
pub struct Stored<'a> {
    pub(crate) entries: Entries<'a>,
    /// 1, or −1 if the operator is the negative of its entries.
    pub(crate) sign: f64,
    /// What is added to the diagonal of a symmetric matrix, or to that of a design's `JᵀJ`.
    pub(crate) ridge: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Entries<'a> {
    /// Contiguous by rows or by columns.
    Dense(MatRef<'a, f64>),
    Triangle(&'a Symmetric),
    Sparse(&'a Compressed),
}

impl<'a> Stored<'a> {
    pub(crate) fn new(entries: Entries<'a>) -> Self {
        Self { entries, sign: 1.0, ridge: 0.0 }
    }

    /// Whether only the entries that are not 0 are kept.
    pub fn is_sparse(&self) -> bool {
        matches!(self.entries, Entries::Sparse(_))
    }

    /// The entries of a dense design, without the rows of a ridge.
    pub fn dense(self) -> Option<MatRef<'a, f64>> {
        match self.entries {
            Entries::Dense(matrix) => Some(matrix),
            Entries::Triangle(_) | Entries::Sparse(_) => None,
        }
    }

    /// Whether the first entry of a symmetric matrix is above 0, which rules out a negative definite one at once.
    pub fn starts_positive(&self) -> bool {
        let entry = match self.entries {
            Entries::Dense(matrix) => matrix[(0, 0)],
            Entries::Triangle(matrix) => matrix.first_entry(),
            Entries::Sparse(matrix) => matrix.get(0, 0),
        };
        self.sign * entry + self.ridge > 0.0
    }

    /// Without the rows that a ridge adds to a design.
    pub(crate) fn shape(&self) -> (usize, usize) {
        match self.entries {
            Entries::Dense(matrix) => matrix.shape(),
            Entries::Triangle(matrix) => matrix.shape(),
            Entries::Sparse(matrix) => (matrix.rows(), matrix.cols),
        }
    }
}

/// The matrix of a linear system: a symmetric one as it is, or the `JᵀJ` of a design.
#[derive(Clone, Copy, Debug)]
pub enum System<'a> {
    /// A Gram matrix or a Hessian.
    Symmetric(&'a dyn Operator),
    /// The `J` of least squares.
    Design(&'a dyn Transpose),
}

impl<'a> System<'a> {
    /// `K`, `H` or `J`.
    pub fn operator(self) -> &'a dyn Operator {
        match self {
            Self::Symmetric(matrix) => matrix,
            Self::Design(matrix) => matrix,
        }
    }

    /// The diagonal of `K`, `H` or `JᵀJ`, if the operator gives it.
    pub fn diagonal(self) -> Option<Vec<f64>> {
        match self {
            Self::Symmetric(matrix) => matrix.diagonal(),
            Self::Design(matrix) => matrix.column_squares(),
        }
    }
}
