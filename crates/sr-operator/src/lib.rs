//! Linear operators that act on a block of vectors in one pass over their entries.
//!
//! [`Operator`] is all that the rest of spectral-rates asks of a matrix. This crate's own
//! matrices use every thread of the rayon pool, and the widest vector instructions found at run time.
//!
//! A matrix of your own needs no copy. [`faer`]'s dense matrices and its sparse ones, by rows or by
//! columns, are operators as they are, and [`FnOperator`] makes one from a closure. Their entries are
//! not checked. faer's sparse products use one thread, and a factorisation takes such a matrix for a
//! dense one; `Sparse::try_from(&matrix)` makes a copy that has neither limit.
//!
//! ```
//! use sr_operator::{Dense, Kernel, Operator};
//!
//! let points = Dense::new(2, 1, vec![0.0, 1.0])?;
//! let gram = Kernel::Rbf { lengthscale: 1.0 }.gram(points)?;
//!
//! // Two vectors, end to end.
//! let mut images = [0.0; 4];
//! gram.apply(&[1.0, 0.0, 0.0, 1.0], &mut images)?;
//! assert!((images[1] - (-0.5_f64).exp()).abs() < 1e-15);
//! # Ok::<(), Box<dyn std::error::Error + Send + Sync>>(())
//! ```

#![warn(missing_debug_implementations)]

mod batches;
mod closure;
mod compensated;
mod compose;
mod dense;
mod diagonal;
mod error;
mod kernel;
pub mod memory;
mod operator;
mod parallel;
mod precondition;
mod regression;
mod simd;
mod sparse;
mod stored;
pub mod vector;

// The crate whose matrices are operators.
pub use faer;

pub use batches::RowBatches;
pub use closure::FnOperator;
pub use compose::{Negated, Normal, Outer, Repeated, Rounded, Shifted, Stacked, Transposed};
pub use dense::{Dense, Float, Subspace, Symmetric};
pub use diagonal::Diagonal;
pub use error::Error;
pub use kernel::{Between, Kernel, Layout};
pub use operator::{ApplyError, Operator, Precision, Transpose};
pub use precondition::factor::qr::triangular_factor;
pub use precondition::{
    Checked, Decomposition, Factor, Factoriser, Findings, IncompleteCholesky, Inverse, Jacobi,
    Nystrom, Preconditioner, Price, Scales, Uncertainty,
};
pub use regression::{RowChange, Scaled};
pub use sparse::{Entry, Sparse};
pub use stored::{Stored, System};
