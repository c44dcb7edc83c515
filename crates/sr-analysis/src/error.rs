//! Why an analysis is refused.

/// Bad input, from this crate or one below it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A method spec that cannot be used.
    #[error("method {spec:?}: {cause}")]
    Spec {
        /// The spec as it was written.
        spec: String,
        /// What is wrong with it, and the remedy.
        cause: String,
    },
    /// Options that do not go together. The text gives the remedy.
    #[error("{0}")]
    Options(String),
    /// A theorem does not apply.
    #[error(transparent)]
    Theorem(#[from] sr_bounds::Error),
    /// The problem cannot be probed or solved.
    #[error(transparent)]
    Problem(#[from] sr_algos::Error),
}

macro_rules! through_problem {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::Problem(error.into())
            }
        }
    )*};
}
through_problem!(sr_measure::Error, sr_operator::Error, sr_poly::Error);
