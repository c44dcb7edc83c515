//! Why an analysis is refused.

use crate::text::Interface;

/// Bad input, from this crate or one below it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A method spec that cannot be used.
    #[error("method {spec:?}: {cause}")]
    Spec {
        /// The spec as it was written.
        spec: String,
        /// What is wrong with it, and the remedy.
        cause: String,
    },
    /// Options or inputs that do not go together.
    #[error(transparent)]
    Options(#[from] Refusal),
    /// A fault in the held-out targets.
    #[error("in the held-out data, {0}")]
    HeldOutTarget(sr_algos::Error),
    /// A fault in the held-out rows.
    #[error("in the held-out data, {0}")]
    HeldOut(Box<Error>),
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

/// What is wrong with the options. Each message ends with the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Refusal {
    #[error("the {what} {name:?} is unknown; choose from {choices}")]
    Unknown { what: &'static str, name: String, choices: String },
    #[error("{}, {} and {} apply only to {}; drop them", .0.option("kernel", ""), .0.option("lengthscale", ""), .0.option("scale", ""), .0.option("data", ""))]
    OnlyForSamples(Interface),
    #[error("the {0} kernel has no lengthscale; drop it, or choose a kernel such as rbf")]
    NoLengthscale(&'static str),
    #[error(
        "the kernel needs {whole}, of which {stored} fit in memory, so each product would take about {time}"
    )]
    SlowKernel { whole: String, stored: String, time: String },
    #[error("samples must be an array, not an operator")]
    SamplesAsOperator,
    #[error("a preconditioner needs the matrix, and a spectrum or a saved probe has none; drop it")]
    PreconditionerWithoutMatrix,
    #[error(
        "held-out data need the problem's matrix, and a spectrum or a saved probe has none; drop them"
    )]
    HeldOutWithoutMatrix,
    #[error("a saved probe can be analysed, but solving needs the matrix; name the problem itself")]
    SolveWithoutMatrix,
    #[error("a known spectrum needs no probe, so there is none to save")]
    NothingToSave,
    #[error("the problem has its own preconditioner; name no other")]
    TwoPreconditioners,
    #[error(
        "the nystrom preconditioner needs a kernel or a Hessian; for least squares, use diagonal or cholesky"
    )]
    NystromOnDesign,
    #[error("a held-out loss needs the held-out targets; give them, or drop the held-out data")]
    NoHeldOutTargets,
    #[error("the held-out data have {found} {what}, but the problem has {wanted}; they must match")]
    HeldOutShape { what: &'static str, found: usize, wanted: usize },
    #[error(
        "a list of ridges can only be analysed, and only with no preconditioner; give one ridge"
    )]
    SeveralRidges,
    #[error(
        "stopping at the noise level regularises by itself; drop the ridge or the preconditioner"
    )]
    RegularisedTwice,
    #[error("give a goal or a noise level, not both")]
    GoalAndNoise,
    #[error("a goal of 0 is never reached; give the number of steps too")]
    Endless,
    #[error("this is no intact saved probe ({0}); save it again")]
    DamagedProbe(String),
    #[error(
        "the probe has version {version}, but this release reads up to {newest}; upgrade spectral-rates"
    )]
    NewerProbe { version: u64, newest: u64 },
    #[error(
        "a preconditioned probe cannot take another ridge; probe the matrix again with that ridge"
    )]
    RidgeOnPreconditionedProbe,
    /// A front end's own refusal, or a theorem's.
    #[error("{0}")]
    Other(String),
}

impl Error {
    /// A refusal that has no variant of its own.
    pub fn other(message: impl Into<String>) -> Self {
        Refusal::Other(message.into()).into()
    }

    pub(crate) fn in_held_out(error: impl Into<Self>) -> Self {
        Self::HeldOut(Box::new(error.into()))
    }

    /// What work on an operator failed with: one of this project's errors, or the operator's own.
    pub(crate) fn applying(error: sr_operator::ApplyError) -> Self {
        error
            .downcast::<sr_operator::Error>()
            .map_or_else(|own| sr_algos::Error::Apply(own).into(), |ours| (*ours).into())
    }

    /// A remedy to append to the message, if there is one that names options.
    pub fn remedy(&self, interface: Interface) -> String {
        let option = |name, value: &str| interface.option(name, value);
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
            Self::Options(Refusal::SlowKernel { .. }) => {
                let rows = if interface == Interface::Command { " with --rows" } else { "" };
                format!(
                    "; use fewer rows{rows}, or give {} to go ahead all the same",
                    option("memory", "")
                )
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
