//! Why a theorem does not apply.

/// Input outside a theorem's hypotheses, or outside what can be computed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A hypothesis fails.
    #[error("{result} needs {hypothesis}")]
    Hypothesis {
        /// The theorem or equation.
        result: &'static str,
        /// What it assumes, with the numbers that break it.
        hypothesis: String,
    },
    /// A parameter is out of range.
    #[error(transparent)]
    Measure(#[from] sr_measure::Error),
}

impl From<sr_poly::Error> for Error {
    fn from(error: sr_poly::Error) -> Self {
        Self::Measure(error.into())
    }
}

/// Returns early unless a hypothesis holds.
macro_rules! assume {
    ($result:expr, $holds:expr, $($hypothesis:tt)*) => {{
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Error::Hypothesis { result: $result, hypothesis: format!($($hypothesis)*) });
        }
    }};
}
pub(crate) use assume;
