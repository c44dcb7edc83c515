//! A multiple of the loss, in which rates and losses are typed and read.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};
use sr_poly::require;

use crate::input::subject::Source;
use crate::{Error, Refusal, Subject};

/// The loss that a training script differentiates, as a multiple of ours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LossScale {
    /// This many times ours.
    Times(f64),
    /// The mean of the squared errors, over the samples and the targets.
    MeanSquare,
}

impl FromStr for LossScale {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.trim().eq_ignore_ascii_case("mse") {
            return Ok(Self::MeanSquare);
        }
        let choices = "mse, or a number such as 0.001".into();
        let unknown = Refusal::Unknown { what: "loss scale", name: text.into(), choices };
        Ok(Self::Times(checked(text.trim().parse().map_err(|_| unknown)?)?))
    }
}

fn checked(factor: f64) -> Result<f64, Error> {
    Ok(require("the loss scale", factor, (1e-30..=1e30).contains(&factor), "from 1e-30 to 1e30")?)
}

/// Writes it so that it parses back to itself.
impl fmt::Display for LossScale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Times(factor) => write!(f, "{factor:?}"),
            Self::MeanSquare => f.write_str("mse"),
        }
    }
}

/// The factors on a problem's losses. It serialises as the factor on the training loss.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LossFactors {
    /// What was asked for, if anything.
    pub given: Option<LossScale>,
    /// The factor on the training loss. Learning rates are divided by it.
    pub training: f64,
    /// The factor on the held-out loss.
    pub held_out: f64,
}

impl Default for LossFactors {
    fn default() -> Self {
        Self { given: None, training: 1.0, held_out: 1.0 }
    }
}

impl Serialize for LossFactors {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.training)
    }
}

impl Subject<'_> {
    /// Expresses every learning rate and loss in terms of a multiple of the loss. Eigenvalues and ridges stay those of
    /// the matrix. Add any held-out data first.
    pub fn with_loss_scale(mut self, scale: LossScale) -> Result<Self, Error> {
        let mean = |rows: usize| 2.0 / (rows * self.description.targets) as f64;
        let (training, held_out) = match (scale, &self.source) {
            (LossScale::Times(factor), _) => (checked(factor)?, factor),
            (_, Source::Matrix(problem)) if !problem.form().loss_is_objective() => {
                let tests =
                    self.held_out.as_ref().map_or(1, |held_out| held_out.scored_rows().max(1));
                (mean(problem.shape().0), mean(tests))
            }
            // The loss of a known spectrum is half the mean square over its Gaussian samples.
            (_, Source::Spectrum(_)) => (2.0, 2.0),
            (_, Source::Matrix(_) | Source::Saved(_)) => {
                return Err(Refusal::MeanWithoutSamples.into());
            }
        };
        self.description.loss_scale = LossFactors { given: Some(scale), training, held_out };
        self.held_out.iter_mut().for_each(|data| data.scale = held_out);
        Ok(self)
    }

    /// The factor on the training loss.
    pub(crate) fn loss_scale(&self) -> f64 {
        self.description.loss_scale.training
    }
}
