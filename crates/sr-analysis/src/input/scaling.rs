//! How samples are scaled before the kernel sees them.

use rayon::prelude::*;
use sr_operator::vector::{fused, norm};
use sr_operator::{Dense, Operator, RowChange};

use super::regression::centre;
use crate::{Error, Samples};

/// A column is constant if its standard deviation is at most this many times the rounding error of its mean.
const ROUNDINGS: f64 = 4.0;

/// How samples are scaled before the kernel sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Normalization {
    /// Each column gets mean 0 and variance 1, and the target is centred.
    Standard,
    /// The mean sample is subtracted, and all are divided by their root mean square norm.
    Rms,
    /// Nothing is changed.
    None,
}

/// Takes each feature `x` to `(x − mean) · factor`.
#[derive(Clone, Debug)]
pub(crate) struct Scaler {
    pub means: Vec<f64>,
    pub factors: Vec<f64>,
}

impl Scaler {
    /// The rows must have its number of features.
    pub fn apply(&self, rows: &mut Dense) {
        let Self { means, factors } = self;
        rows.entries_mut().par_chunks_mut(means.len()).with_min_len(256).for_each(|row| {
            fused([row], [means, factors], |[x], [mean, factor]| ([(x - mean) * factor], []));
        });
    }
}

/// Each column's weighted standard deviation, or 0 where the relative error `rounding` alone could explain it.
fn deviations(samples: &Samples, means: &[f64], rounding: f64) -> Vec<f64> {
    let rows = || samples.features.entries().chunks(means.len());
    let weight = |row: usize| samples.weights.as_ref().map_or(1.0, |weights| weights[row]);
    let total: f64 = (0..samples.features.shape().0).map(weight).sum();
    // Each column is divided by its largest deviation, so that no square overflows or underflows.
    let (mut units, mut sums) = (vec![f64::MIN_POSITIVE; means.len()], vec![0.0; means.len()]);
    for row in rows() {
        fused([&mut units[..]], [row, means], |[unit], [x, mean]| {
            ([unit.max((x - mean).abs())], [])
        });
    }
    let inverses: Vec<f64> = units.iter().map(|unit| unit.recip()).collect();
    for (row, share) in rows().zip((0..).map(|row| weight(row) / total)) {
        fused([&mut sums[..]], [row, means, &inverses], |[sum], [x, mean, inverse]| {
            ([sum + share * ((x - mean) * inverse).powi(2)], [])
        });
    }
    let deviation = |col: usize| {
        let deviation = units[col] * sums[col].sqrt();
        if deviation > ROUNDINGS * rounding * means[col].abs() { deviation } else { 0.0 }
    };
    (0..means.len()).map(deviation).collect()
}

impl Normalization {
    /// Scales the training data in place, and the held-out features alike. Returns what was
    /// subtracted from each target.
    pub fn apply(
        self,
        train: &mut Samples,
        held_out: Option<&mut Dense>,
    ) -> Result<Vec<f64>, Error> {
        Ok(self.scale(train, held_out, f64::EPSILON)?.1)
    }

    /// Scales as `apply` does, and returns the scaler too. `rounding` is the features' relative rounding error.
    pub(crate) fn scale(
        self,
        train: &mut Samples,
        held_out: Option<&mut Dense>,
        rounding: f64,
    ) -> Result<(Scaler, Vec<f64>), Error> {
        let (cols, mut offsets) = (train.features.shape().1, vec![0.0; train.targets.len()]);
        if let Some(new) = held_out.as_ref().map(|new| new.shape().1).filter(|&new| new != cols) {
            return Err(sr_operator::Error::Features { new, old: cols }.into());
        } else if self == Self::None {
            return Ok((Scaler { means: vec![0.0; cols], factors: vec![1.0; cols] }, offsets));
        }
        let weights = train.weights.as_deref();
        let means = RowChange::means(&train.features, weights).map_err(Error::applying)?;
        let mut spreads = deviations(train, &means, rounding);
        if self == Self::Rms {
            let whole = norm(&spreads);
            spreads.fill(whole);
        } else {
            offsets = centre(&mut train.targets, weights)?;
        }
        let inverse = |spread: &f64| if spread.is_normal() { spread.recip() } else { 0.0 };
        let scaler = Scaler { means, factors: spreads.iter().map(inverse).collect() };
        [Some(&mut train.features), held_out].into_iter().flatten().for_each(|x| scaler.apply(x));
        Ok((scaler, offsets))
    }
}
