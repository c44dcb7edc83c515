//! Why a measure or a forecast is refused.

/// Bad input. Rows in messages count from 1.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Parameter(#[from] sr_poly::Error),
    #[error(
        "row {row} has eigenvalue {eigenvalue:?} and mass {mass:?}; both must be finite and at least 0"
    )]
    Atom { row: usize, eigenvalue: f64, mass: f64 },
    #[error(
        "every eigenvalue is 0, or too small for double precision; check the input, or rescale it"
    )]
    ZeroOperator,
    #[error(
        "{what} is {value:e}, outside the range 1e-290 to 1e290 that can be worked with; rescale the problem"
    )]
    Range { what: &'static str, value: f64 },
    #[error(
        "a Hessian's objective starts at 0, so no fraction of it is a goal; ask for a relative residual"
    )]
    LossGoalOnHessian,
    #[error("the steps to an error are not forecast; give a goal for the loss or the residual")]
    ErrorGoal,
    #[error(
        "step {step} is past the limit of {limit:e} steps for this kind of schedule; ask for an earlier step"
    )]
    TooManySteps { step: u64, limit: u64 },
}

impl Error {
    /// Accepts 0, and magnitudes that leave room for the squares and ratios of a forecast.
    pub fn check_range(what: &'static str, value: f64) -> Result<f64, Self> {
        if value == 0.0 || (1e-290..=1e290).contains(&value) {
            Ok(value)
        } else {
            Err(Self::Range { what, value })
        }
    }
}
