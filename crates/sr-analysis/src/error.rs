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
    /// A run under the user's own preconditioner met a negative curvature.
    #[error(
        "the preconditioned matrix is not positive semidefinite; check the matrix's signs, or if it is singular, \
         give a goal for the residual, since a preconditioner can magnify the rounding on a null space"
    )]
    IndefiniteUnderPreconditioner,
    /// A theorem does not apply.
    #[error(transparent)]
    Theorem(#[from] sr_bounds::Error),
    /// The problem cannot be probed or solved.
    #[error(transparent)]
    Problem(#[from] sr_algos::Error),
}

impl Error {
    /// What work on an operator failed with: one of this project's errors, or the operator's own.
    pub(crate) fn applying(error: sr_operator::ApplyError) -> Self {
        error
            .downcast::<sr_operator::Error>()
            .map_or_else(|own| sr_algos::Error::Apply(own).into(), |ours| (*ours).into())
    }

    /// A remedy to append to the message, for an error about the problem's matrix. `option(name, value)`
    /// writes an option in the caller's interface.
    pub fn remedy(&self, option: impl Fn(&str, &str) -> String) -> String {
        use sr_algos::Error::{Indefinite, Operator};
        use sr_operator::Error::{NotSquare, NotSymmetric};
        match *self {
            Self::Problem(Indefinite { lowest, highest }) if -lowest < 1e-6 * highest => {
                format!(
                    "; if its entries were rounded, add a ridge such as {}, or give {}",
                    option("ridge", &format!("{:.0e}", (-10.0 * lowest).max(1e-7 * highest))),
                    option("precision", "single")
                )
            }
            Self::Problem(Indefinite { .. } | Operator(NotSquare { .. } | NotSymmetric { .. })) => {
                format!("; for least squares with it, pass it as {}", option("design", ""))
            }
            _ => String::new(),
        }
    }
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
