//! The schedules of training scripts: a warm-up, and then a decay.

use std::f64::consts::FRAC_PI_2;

/// How a learning rate falls to 0 after its warm-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decay {
    /// It stays.
    None,
    /// As half a wave of a cosine.
    Cosine,
    /// In a straight line.
    Linear,
}

/// The factor on the learning rate at each step.
///
/// Step `n` of the warm-up, counted from 0, has the factor `(n + 1)/warmup`. The decay starts from 1 at step
/// `warmup`, and would reach 0 at step `steps`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Training {
    /// The steps of the warm-up.
    pub warmup: u64,
    /// What follows it.
    pub decay: Decay,
    /// The steps in all. A decay needs them.
    pub steps: Option<u64>,
}

impl Training {
    pub(crate) fn factor(self, step: u64) -> f64 {
        if step < self.warmup {
            return (step + 1) as f64 / self.warmup as f64;
        }
        let left = self.steps.map_or(1.0, |steps| {
            steps.saturating_sub(step) as f64 / (steps - self.warmup).max(1) as f64
        });
        match self.decay {
            Decay::None => 1.0,
            Decay::Cosine => (FRAC_PI_2 * left).sin().powi(2),
            Decay::Linear => left,
        }
    }
}
