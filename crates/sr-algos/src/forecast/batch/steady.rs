//! Constant rates: the loss at which noise makes a run settle, and the steps of plain SGD to a goal.

use serde::Serialize;
use sr_operator::faer::linalg::solvers::Solve;
use sr_operator::faer::{Col, Mat};
use sr_poly::{Rates, Schedule, Update};

use super::NoiseModel;
use super::stability::Constant;
use super::walk::product;
use crate::{Batch, Error, Sampling};

/// A run of plain SGD is followed in strides of this share of its steps so far.
const STRIDE: f64 = 0.04;
/// The last step to which plain SGD is followed.
const LAST_STEP: f64 = 1e12;

/// Independent batches with no momentum, at the constant rate that reaches a goal first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PlainRun {
    /// The samples in a batch.
    pub batch: usize,
    /// The learning rate from which the expected loss diverges.
    pub largest_stable_lr: f64,
    /// How far above its least value the loss settles at half of `largest_stable_lr`.
    pub excess_at_half: f64,
    /// The best rate up to half of `largest_stable_lr`, if any reaches the goal.
    pub lr: Option<f64>,
    /// The steps that it takes.
    pub steps: Option<u64>,
    /// The samples that those steps use.
    pub samples: Option<f64>,
}

impl PlainRun {
    /// The run's figures for `factor` times the loss.
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            largest_stable_lr: self.largest_stable_lr / factor,
            excess_at_half: factor * self.excess_at_half,
            lr: self.lr.map(|rate| rate / factor),
            ..self
        }
    }
}

impl NoiseModel {
    /// The value of each source once the mean has converged.
    fn settled_products(&self) -> Vec<f64> {
        let sources = &self.couplings.sources;
        let left = |value: f64| 1.0 - self.fitted(value);
        let mut products: Vec<f64> = sources
            .iter()
            .map(|source| left(source.eigenvalues[0]) * left(source.eigenvalues[1]))
            .collect();
        if self.ridge == 0.0 {
            // The part of the targets that stays unfitted is that at the lowest eigenvalues, up to the floor's mass.
            let mut floor = self.floor_share();
            for (product, source) in
                products.iter_mut().zip(sources).rev().filter(|pair| pair.1.mass > 0.0)
            {
                *product = (floor / source.mass).clamp(0.0, 1.0);
                floor -= source.mass;
            }
        }
        products
    }

    /// How far above its least value the expected loss settles, under stable constant `rates`. Under shuffling, this is
    /// the value at the end of an epoch.
    pub fn noise_floor(&self, update: Update, rates: Rates, batch: Batch) -> Result<f64, Error> {
        // With no floor and no ridge, the noise dies with the residual.
        let has_floor = self.floor > 0.0 || self.ridge > 0.0;
        let Some(batches) = self.population.epoch(batch).filter(|_| has_floor) else {
            return Ok(self.independent_floor(update, rates, batch.size));
        };
        // Under shuffling, the noise cancels over an epoch in any mode that is much slower than an epoch.
        let friction = 1.0 - rates.beta;
        let slowest = batches.max(friction.recip()).max(friction / (rates.alpha * self.unit));
        let epochs = ((8.0 * slowest).min(1e6) / batches).ceil() as usize;
        let schedule = Schedule::constant(update, rates.alpha, rates.beta)?;
        let mut walk = self.walk(&schedule, batch).settled(&self.settled_products());
        Ok(walk.nth(epochs * batches as usize - 1).map_or(0.0, |last| last.noise.max(0.0)))
    }

    fn independent_floor(&self, update: Update, rates: Rates, size: usize) -> f64 {
        let (terms, mut forcing) =
            (&self.couplings.terms, vec![0.0; self.couplings.forcing.nrows()]);
        product(&self.couplings.forcing, &self.settled_products(), 1.0, &mut forcing);
        let rates = Rates { alpha: rates.alpha * self.unit, ..rates };
        let constant = Constant { rates, ridge: self.ridge, nesterov: update.is_nesterov() };
        let noise = self.population.noise(size);
        let system =
            Mat::<f64>::identity(terms.len(), terms.len()) - self.noise_loop(constant, noise);
        let variances =
            system.partial_piv_lu().solve(Col::from_fn(terms.len(), |term| noise * forcing[term]));
        let loss = |(term, variance): (_, &f64)| {
            self.loss_weight(term) * constant.gain(term.eigenvalues, update.is_sgd()) * variance
        };
        self.initial_loss() * terms.iter().zip(variances.iter()).map(loss).sum::<f64>().max(0.0)
    }

    /// The best constant rate, and its steps, for plain SGD to reach `share` of the initial loss in batches of `size`.
    pub fn plain_run(&self, size: usize, share: f64) -> PlainRun {
        let limit = self.largest_stable_rate(
            Update::HeavyBall,
            0.0,
            Batch { size, sampling: Sampling::Independent },
        );
        let (measure, mut best) = (self.measure.pooled(0.05), None::<(f64, f64)>);
        let total = measure.mass().max(f64::MIN_POSITIVE);
        let atoms: Vec<_> =
            measure.atoms().map(|(value, mass)| (value / self.unit, mass / total)).collect();
        // Lower rates leave less noise, so as the rate is lowered the steps first fall, and then rise.
        let mut rate = 0.5 * limit;
        while rate > 1e-9 * limit && self.floor <= share * self.initial_loss() {
            let steps = self.plain_steps(
                &atoms,
                rate * self.unit,
                size,
                share,
                best.map_or(LAST_STEP, |best| best.1),
            );
            match (steps, best) {
                (Ok(steps), _) => (best, rate) = (Some((rate, steps)), rate * 0.5_f64.sqrt()),
                (Err(noise), None) if noise > 0.0 => rate *= (0.5 / noise).clamp(0.01, 0.5),
                (Err(_), _) => break,
            }
        }
        let steps = best.map(|best| best.1.ceil() as u64);
        PlainRun {
            batch: size,
            largest_stable_lr: limit,
            excess_at_half: self.independent_floor(
                Update::HeavyBall,
                Rates { alpha: 0.5 * limit, beta: 0.0 },
                size,
            ),
            lr: best.map(|best| best.0),
            steps,
            samples: steps.map(|steps| steps as f64 * size as f64),
        }
    }

    /// The steps to `share`, if they are under `limit`. Otherwise the error is the noise at the last step, divided by
    /// the gap there between `share` and the full-batch loss.
    fn plain_steps(
        &self,
        atoms: &[(f64, f64)],
        alpha: f64,
        size: usize,
        share: f64,
        limit: f64,
    ) -> Result<f64, f64> {
        let (couplings, noise) = (&self.couplings, self.population.noise(size));
        // The rate is at most half the limit, so no factor is negative.
        let ln_factor = |value: f64| (-alpha * value).max(-1.0 + 1e-16).ln_1p();
        let full_batch = |step: f64| {
            atoms
                .iter()
                .map(|&(value, mass)| mass * (2.0 * step * ln_factor(value)).exp())
                .sum::<f64>()
        };
        let amplitude = |value: f64, step: f64| {
            1.0 + self.fitted(value) * (step * ln_factor(value + self.ridge)).exp_m1()
        };
        let [mut covariance, mut residual, mut fed, mut forced] =
            [(); 4].map(|()| vec![0.0; couplings.feedback.nrows()]);
        let (mut step, mut before, mut added) = (0.0, 1.0, 0.0);
        while before > share {
            if step >= limit {
                return Err(added / (share - full_batch(step)));
            }
            let stride = (STRIDE * step).floor().max(1.0);
            let middle = step + 0.5 * (stride - 1.0);
            let products: Vec<f64> = couplings
                .sources
                .iter()
                .map(|source| {
                    source.eigenvalues.iter().map(|&value| amplitude(value, middle)).product()
                })
                .collect();
            product(&couplings.forcing, &products, noise, &mut forced);
            product(&couplings.feedback, &residual, noise, &mut fed);
            added = 0.0;
            for (i, term) in couplings.terms.iter().enumerate() {
                let decay: f64 =
                    term.eigenvalues.iter().map(|value| ln_factor(value + self.ridge)).sum();
                let kicks = (stride * decay).exp_m1() / decay.exp_m1();
                covariance[i] = covariance[i] * (stride * decay).exp()
                    + kicks * alpha * alpha * (fed[i] + forced[i]);
                residual[i] = term.eigenvalues[0] * term.eigenvalues[1] * covariance[i];
                added += self.loss_weight(term) * covariance[i];
            }
            let after = full_batch(step + stride) + added;
            if after <= share {
                let steps = step + stride * (before - share) / (before - after);
                return if steps < limit { Ok(steps) } else { Err(0.0) };
            }
            (step, before) = (step + stride, after);
        }
        if limit > 0.0 { Ok(0.0) } else { Err(0.0) }
    }
}
