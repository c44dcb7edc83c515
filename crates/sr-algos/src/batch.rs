//! How mini-batches are drawn.

use serde::Serialize;
use sr_measure::Form;

use crate::{Error, Problem};

/// Where a step's samples come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sampling {
    /// Each epoch goes through the samples in a new random order, and leaves out those that do not fill a
    /// last batch.
    #[default]
    Shuffle,
    /// Each batch is drawn afresh from all the samples, with none of them twice.
    Independent,
}

impl Sampling {
    /// Every kind of sampling.
    pub const ALL: [Self; 2] = [Self::Shuffle, Self::Independent];

    /// Its name in options and results.
    pub fn key(self) -> &'static str {
        match self {
            Self::Shuffle => "shuffle",
            Self::Independent => "independent",
        }
    }
}

impl std::str::FromStr for Sampling {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known =
            Self::ALL.into_iter().find(|known| known.key().eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| Error::Sampling(name.into()))
    }
}

/// A mini-batch. A step scales the batch's gradient up to estimate the full gradient. The ridge term is not sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batch {
    /// The samples in a batch.
    pub size: usize,
    /// How they are drawn.
    pub sampling: Sampling,
}

/// What batches are drawn from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Population {
    /// The rows of a design or a Gram matrix.
    Rows {
        /// The number of samples.
        samples: usize,
        /// The number of consecutive rows that make up one sample.
        outputs: usize,
    },
    /// Fresh Gaussian samples at every step, whose covariance has the eigenvalues of a diagonal Gram matrix.
    Gaussian,
}

impl Population {
    /// The rows of `problem`, of which each sample owns `outputs`.
    pub fn of(problem: &Problem, outputs: usize) -> Result<Self, Error> {
        let rows = problem.shape().0;
        match problem.form() {
            Form::Hessian => Err(Error::NoSamples),
            Form::Design | Form::Gram if outputs == 0 || !rows.is_multiple_of(outputs) => {
                Err(Error::Outputs { outputs, rows })
            }
            Form::Design | Form::Gram => Ok(Self::Rows { samples: rows / outputs, outputs }),
        }
    }

    /// The number of samples, if it is finite.
    pub fn samples(self) -> Option<usize> {
        match self {
            Self::Rows { samples, .. } => Some(samples),
            Self::Gaussian => None,
        }
    }

    /// Refuses a batch that cannot be drawn.
    pub fn check(self, size: usize) -> Result<(), Error> {
        let samples = self.samples().unwrap_or(u32::MAX as usize);
        if (1..=samples).contains(&size) { Ok(()) } else { Err(Error::Batch { size, samples }) }
    }

    /// The factor γ on the covariance of one batch's noise.
    pub(crate) fn noise(self, size: usize) -> f64 {
        let batch = size as f64;
        self.samples().map_or(batch.recip(), |samples| {
            let samples = samples as f64;
            samples * (samples - batch) / (batch * (samples - 1.0).max(1.0))
        })
    }

    /// The factor by which shuffling multiplies the noise that an oscillating error receives: `m/(m − 1)`, for `m`
    /// batches in an epoch. Shuffling moves the sampling noise from the low frequencies to the others, which excite
    /// such an error.
    pub(crate) fn resonance(self, batch: Batch) -> f64 {
        self.epoch(batch)
            .filter(|&batches| batches >= 2.0)
            .map_or(1.0, |batches| batches / (batches - 1.0))
    }

    /// The steps of an epoch, if the samples are shuffled.
    pub fn epoch_steps(self, batch: Batch) -> Option<u64> {
        self.epoch(batch).map(|batches| batches as u64)
    }

    /// The batches in an epoch, samples over batch size. It is `None` unless the samples are shuffled and exceed one
    /// batch.
    pub(crate) fn epoch(self, batch: Batch) -> Option<f64> {
        let shuffled =
            |&samples: &usize| batch.sampling == Sampling::Shuffle && samples > batch.size;
        self.samples().filter(shuffled).map(|samples| samples as f64 / batch.size as f64)
    }
}
