//! Why an analysis is refused.

use sr_operator::memory::in_words as size;

use crate::Unmet;
use crate::text::{Interface, Wording, duration};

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
    /// A table of rates that cannot be used.
    #[error("{name}: {cause}")]
    Schedule {
        /// The table's name.
        name: String,
        /// What is wrong with it, and the remedy.
        cause: String,
    },
    /// Options or inputs that do not go together.
    #[error(transparent)]
    Options(#[from] Refusal),
    /// A fault in the held-out rows or their targets.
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

/// What is wrong with the options. Each message ends with the remedy. Messages that name options display them as the
/// command's flags, and [`Wording`] words them for any front end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Refusal {
    #[error("the {what} {name:?} is unknown; choose from {choices}")]
    Unknown { what: &'static str, name: String, choices: String },
    #[error("{}", self.words(Interface::Command))]
    OnlyForSamples,
    #[error(
        "an intercept is only for a design or for samples; drop it, or centre the target yourself"
    )]
    InterceptWithoutFeatures,
    #[error("weights are for samples, and a Hessian has none; drop them")]
    WeightsOnHessian,
    #[error("there are {len} weights for {rows} rows; give one for each")]
    WeightCount { len: usize, rows: usize },
    #[error("the weight of row {row} is {value}; each must be a number from 0 to 1e100")]
    Weight { row: usize, value: f64 },
    #[error("every weight is zero; give some sample a weight above zero")]
    ZeroWeights,
    #[error(
        "choosing a ridge needs the matrix, and a spectrum or a saved probe has none; give a number"
    )]
    ChoiceWithoutMatrix,
    #[error(
        "a choice by the held-out loss needs held-out data with their targets; give them, or choose by auto"
    )]
    ChoiceWithoutHeldOut,
    #[error("{}", self.words(Interface::Command))]
    RidgeOfHessian,
    #[error(
        "no ridge brings the misfit down to the noise level, so the noise is probably larger; raise the level, or give none"
    )]
    NoiseOutOfReach,
    #[error("this is no intact saved model ({0}); copy it again, or save the model again")]
    DamagedModel(String),
    #[error(
        "the model has version {version}, but this release reads up to {newest}; upgrade spectral-rates"
    )]
    NewerModel { version: u64, newest: u64 },

    #[error("the {0} kernel has no lengthscale; drop it, or choose a kernel such as rbf")]
    NoLengthscale(&'static str),
    #[error("{}", self.words(Interface::Command))]
    SlowKernel { whole: f64, stored: f64, seconds: f64 },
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
    #[error(
        "finding eigenvalues needs a matrix, and a known spectrum or a saved probe has none; name the matrix itself"
    )]
    SpectrumWithoutMatrix,
    #[error("eigenvalues do not depend on held-out data or on a loss scale; drop that option")]
    UnusedBySpectrum,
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
        "stopping at the noise level regularises by itself; drop the ridge or the preconditioner, or let the ridge be auto"
    )]
    RegularisedTwice,
    #[error("give a goal or a noise level, not both")]
    GoalAndNoise,
    #[error("{}", self.words(Interface::Command))]
    FitRanks { first: usize, last: usize, size: usize },
    #[error("a goal of 0 is never reached; give the number of steps too")]
    Endless,
    #[error(
        "a mean squared error needs the samples, and a Hessian or a saved probe has none; give the loss scale as a number"
    )]
    MeanWithoutSamples,
    #[error(
        "rates for a batch, or for the mean squared error, depend on the samples; name the problem"
    )]
    RatesWithoutProblem,
    #[error("batches need the matrix's rows, and a saved probe has none; name the problem itself")]
    BatchWithoutMatrix,
    #[error("a saved probe holds nothing of batches; save it from an analysis that has none")]
    SavingBatches,
    #[error("mini-batch steps take no preconditioner; drop it, or scale the features instead")]
    BatchUnderPreconditioner,
    #[error("mini-batch forecasts take one ridge at a time; give one")]
    BatchWithRidges,
    #[error("{}", self.words(Interface::Command))]
    BatchGoal,
    #[error("{}", self.words(Interface::Command))]
    EndlessBatches,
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
    #[error("there is no result {name:?}; choose from {}", choices.join(", "))]
    UnknownTheorem { name: String, choices: Vec<&'static str> },
    #[error("result {number} {unmet}")]
    Theorem { number: &'static str, unmet: Unmet },
    #[error("{}", self.words(Interface::Command))]
    LemmaHasNoValue,
    #[error("no exponent could be fitted, so give one with its constant")]
    ConstantWithoutExponent,
    #[error("name a problem, or give both zeta and the source's zeta to compare two conditions")]
    NothingToCompare,
    /// A front end's own refusal.
    #[error("{0}")]
    Other(String),
}

impl Error {
    /// A front end's own refusal.
    pub fn other(message: impl Into<String>) -> Self {
        Refusal::Other(message.into()).into()
    }

    pub(crate) fn in_held_out(error: impl Into<Self>) -> Self {
        Self::HeldOut(Box::new(error.into()))
    }

    /// Converts the error of work on an operator, which is either one of this project's or the operator's own.
    pub(crate) fn applying(error: sr_operator::ApplyError) -> Self {
        error
            .downcast::<sr_operator::Error>()
            .map_or_else(|own| sr_algos::Error::Apply(own).into(), |ours| (*ours).into())
    }
}

impl Wording for Error {
    fn words(&self, interface: Interface) -> String {
        use sr_algos::Error::{Indefinite, Operator};
        use sr_operator::Error::{NotSquare, NotSymmetric};
        let option = |name, value: &str| interface.option(name, value);
        let see = interface
            .pick("`sr spectrum` shows its eigenvalues", "`spectrum()` shows its eigenvalues");
        match self {
            Self::Options(refusal) => refusal.words(interface),
            Self::HeldOut(cause) if matches!(**cause, Self::Problem(Operator(_))) => {
                interface.pick(self.to_string(), format!("test_data: {cause}"))
            }
            &Self::Problem(Indefinite { lowest, highest }) if -lowest < 1e-6 * highest => format!(
                "{self}; if its entries were rounded, add a ridge such as {}, or give {}; {see}",
                option("ridge", &format!("{:.0e}", (-10.0 * lowest).max(1e-7 * highest))),
                option("precision", "single")
            ),
            Self::Problem(Indefinite { .. }) => format!(
                "{self}; for least squares with it, pass it as {}; {see}",
                option("design", "")
            ),
            Self::Problem(Operator(NotSquare { .. } | NotSymmetric { .. })) => {
                format!("{self}; for least squares with it, pass it as {}", option("design", ""))
            }
            _ => self.to_string(),
        }
    }
}

impl Wording for Refusal {
    fn words(&self, interface: Interface) -> String {
        let option = |name| interface.option(name, "");
        match *self {
            Self::OnlyForSamples => {
                let [kernel, length, scale, data] =
                    ["kernel", "lengthscale", "scale", "data"].map(option);
                format!("{kernel}, {length} and {scale} apply only to {data}; drop them")
            }
            Self::SlowKernel { whole, stored, seconds } => format!(
                "the kernel needs {}, of which {} fit in memory, so each product would take about {}; \
                 use fewer rows{}, or give {} to go ahead all the same",
                size(whole),
                size(stored),
                duration(seconds),
                interface.pick(" with --rows", ""),
                option("memory")
            ),
            Self::FitRanks { first, last, size } => format!(
                "no line can be fitted from rank {first} to {last}; give {} a first rank and a last one \
                 that is at least 3 more, both from 1 to {size}",
                option("fit-ranks")
            ),
            Self::RidgeOfHessian => format!(
                "a Hessian has no samples to choose a ridge from; give {}, or pass the matrix as {} or {}",
                option("noise"),
                option("design"),
                option("gram")
            ),

            Self::BatchGoal => format!(
                "on batches, the goal is a share of the initial loss; give it as {}",
                option("goal")
            ),
            Self::EndlessBatches => format!(
                "a run on batches never converges by itself; give {} or {}",
                option("steps"),
                option("goal")
            ),
            Self::LemmaHasNoValue => format!(
                "Lemma 2.1 relates two conditions, and has no value at a step; check it with {}",
                interface.pick(
                    "`sr conditions --zeta 1 --source-zeta 0.5`, or with `conditions` in Python",
                    "`conditions(zeta=1, source_zeta=0.5)`"
                )
            ),
            _ => self.to_string(),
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
