//! Why a problem cannot be probed or solved.

use sr_operator::ApplyError;

/// Bad input, or a failure inside the user's operator.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
#[non_exhaustive]
pub enum Error {
    #[error("the target has {len} entries, but the matrix has {rows} rows; they must match")]
    TargetLength { len: usize, rows: usize },
    #[error("entry {row} of the target is {value}; every entry must be finite")]
    TargetNotFinite { row: usize, value: f64 },
    #[error(
        "the target's norm is {norm:e}, outside the range 1e-145 to 1e145 that can be worked with; rescale it"
    )]
    TargetRange { norm: f64 },
    #[error(
        "the matrix is not positive semidefinite: it has an eigenvalue of {lowest:.3e} or less, where the \
         largest found is {highest:.3e}"
    )]
    Indefinite { lowest: f64, highest: f64 },
    #[error(
        "a product with the matrix, or its square, left the range of double precision; scale the matrix so that its eigenvalues are within 1e-140 to 1e140"
    )]
    NotFinite,
    #[error(
        "the largest eigenvalue did not settle; check that the operator is linear and symmetric"
    )]
    NotSymmetric,
    #[error("the starting point has {len} entries; it needs {cols}, all finite")]
    Start { len: usize, cols: usize },
    #[error(
        "a Hessian has no samples to draw batches from; give the problem as a design or a Gram matrix"
    )]
    NoSamples,
    #[error(
        "a batch of {size} cannot be drawn from {samples} samples; give a size from 1 to {samples}"
    )]
    Batch { size: usize, samples: usize },
    #[error(
        "the matrix's {rows} rows do not divide into samples of {outputs} outputs each; correct the outputs"
    )]
    Outputs { outputs: usize, rows: usize },
    #[error("the sampling {0:?} is unknown; choose shuffle or independent")]
    Sampling(String),
    #[error("the work was stopped")]
    Interrupted,
    #[error(transparent)]
    Apply(ApplyError),
    #[error(transparent)]
    Operator(#[from] sr_operator::Error),
    #[error(transparent)]
    Measure(#[from] sr_measure::Error),
    #[error(transparent)]
    Parameter(#[from] sr_poly::Error),
}
