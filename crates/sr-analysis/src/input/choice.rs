//! A ridge or a lengthscale that is chosen from the data.

mod lengthscale;
mod ridge;

use std::str::FromStr;

use serde::Serialize;

pub(crate) use self::lengthscale::choose_lengthscale;
pub(crate) use self::ridge::Chooser;
use crate::{Error, Refusal};

/// A number, or the way to choose it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    /// The number itself.
    Value(f64),
    /// `auto`: from the training data alone.
    Auto,
    /// `held-out`: the one with the least loss on the held-out data.
    HeldOut,
}

impl Setting {
    /// The number, if it is given.
    pub fn value(self) -> Option<f64> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

impl FromStr for Setting {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "held-out" | "held_out" => Ok(Self::HeldOut),
            number => number.parse().map(Self::Value).map_err(|_| {
                let choices = "a number, auto, held-out".into();
                Refusal::Unknown { what: "value", name: text.into(), choices }.into()
            }),
        }
    }
}

/// What a number was chosen by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChosenBy {
    /// The probability of the target, given the features.
    MarginalLikelihood,
    /// The loss on the held-out data.
    HeldOutLoss,
    /// The misfit equals the noise level that was given.
    Discrepancy,
    /// It is the median distance between samples.
    MedianDistance,
}

/// How the ridge and the lengthscale were chosen. One that was given, or does not exist, has `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Chosen {
    pub ridge: Option<ChosenBy>,
    pub lengthscale: Option<ChosenBy>,
}
