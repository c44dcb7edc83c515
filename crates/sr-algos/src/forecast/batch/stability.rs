//! The largest constant learning rate at which the expected loss stays bounded.

use sr_operator::faer::linalg::matmul::matmul;
use sr_operator::faer::{Accum, Mat, Par};
use sr_operator::vector::{largest, scale};
use sr_poly::{Rates, Update};

use super::NoiseModel;
use super::model::Rows;
use super::walk::product;
use crate::Batch;

/// The steps of the power method. If it has not converged by then, the second eigenvalue is close to the first, so the
/// error is small.
const POWER_STEPS: usize = 64;
/// The bisections of the factor of 2 that brackets the stable rate. They leave a relative error of 0.07%.
const BISECTIONS: usize = 10;

/// Constant rates, in the model's units.
#[derive(Clone, Copy)]
pub(super) struct Constant {
    pub rates: Rates,
    pub ridge: f64,
    pub nesterov: bool,
}

impl Constant {
    /// The product of two modes' responses to a unit impulse of noise, summed over the steps that follow. With `ahead`,
    /// the responses are those at the point where the gradient is taken.
    pub fn gain(self, eigenvalues: [f64; 2], ahead: bool) -> f64 {
        let Rates { alpha, beta } = self.rates;
        // A response has the generating function α(first + second·z)/(1 − (1 + q − x)z + qz²).
        let [x, y] = eigenvalues.map(|value| alpha * (value + self.ridge));
        let [q, r] = [x, y].map(|x| if self.nesterov { beta * (1.0 - x) } else { beta });
        let (first, second) = if self.nesterov && ahead { (1.0 + beta, -beta) } else { (1.0, 0.0) };
        let shifted = (1.0 + q - x) * (1.0 - r) + (1.0 + r - y) * (1.0 - q);
        let above = (first * first + second * second) * (1.0 - q * r) + first * second * shifted;
        // The resultant of the two denominators, arranged to avoid cancellation at small eigenvalues.
        let below = (1.0 - q * r) * (x * (1.0 - r) + y * (1.0 - q)) - x * y * (1.0 + q * r)
            + x * x * r
            + y * y * q;
        alpha * alpha * above / below
    }

    /// The summed product of the two modes' responses in the residual that the next gradient sees.
    pub fn loop_gain(self, eigenvalues: [f64; 2]) -> f64 {
        eigenvalues[0] * eigenvalues[1] * self.gain(eigenvalues, true)
    }
}

impl NoiseModel {
    /// The learning rate from which the expected loss grows without bound, under a constant `momentum`. Near this rate,
    /// rare runs dominate the mean loss, so a practical rate is well below it.
    pub fn largest_stable_rate(&self, update: Update, momentum: f64, batch: Batch) -> f64 {
        let (noise, limit) = (
            self.population.noise(batch.size) * self.population.resonance(batch),
            update.stability_limit(momentum),
        );
        let is_stable = |alpha: f64| {
            let constant = Constant {
                rates: Rates { alpha, beta: momentum },
                ridge: self.ridge,
                nesterov: update.is_nesterov(),
            };
            let map = match &self.couplings.rows {
                Some(rows) => self.loop_through(rows, constant, noise),
                None => Some(self.noise_loop(constant, noise)),
            };
            map.is_some_and(|map| self.spectral_radius(&map) < 1.0)
        };
        if noise == 0.0 {
            return limit / self.unit;
        }
        let mut stable = (1..200)
            .map(|octave| limit * 0.5_f64.powi(octave))
            .find(|&alpha| is_stable(alpha))
            .unwrap_or(0.0);
        for halving in 1..=BISECTIONS as i32 {
            let trial = stable * 0.5_f64.powi(halving).exp2();
            stable = if is_stable(trial) { trial } else { stable };
        }
        stable / self.unit
    }

    /// The linear map from a steady noise in the terms to the further noise that it causes.
    pub(super) fn noise_loop(&self, constant: Constant, noise: f64) -> Mat<f64> {
        let (terms, feedback) = (&self.couplings.terms, &self.couplings.feedback);
        let gains: Vec<f64> =
            terms.iter().map(|term| noise * constant.loop_gain(term.eigenvalues)).collect();
        Mat::from_fn(terms.len(), terms.len(), |to, from| feedback[(to, from)] * gains[from])
    }

    /// The map of `noise_loop` with each row's feedback into itself corrected, or `None` if that feedback alone
    /// diverges.
    ///
    /// The true map between the rows' squared residuals has a diagonal and row sums that follow from the leverages. The
    /// bands are used only to spread the rest of each sum over the other rows.
    fn loop_through(&self, rows: &Rows, constant: Constant, noise: f64) -> Option<Mat<f64>> {
        let (terms, Rows { leverages, weights }) = (&self.couplings.terms, rows);
        // The part −r rᵀ/N of the noise damps each pair of modes.
        let damping = noise / weights.iter().sum::<f64>();
        let gains = Mat::from_fn(terms.len(), terms.len(), |a, b| {
            let gain = constant.loop_gain([terms[a].eigenvalues[0], terms[b].eigenvalues[0]]);
            noise * gain / (1.0 + damping * gain.abs())
        });
        let counts: Vec<f64> = leverages
            .col_iter()
            .map(|column| {
                column
                    .iter()
                    .zip(weights)
                    .map(|(leverage, weight)| leverage * weight)
                    .sum::<f64>()
                    .max(f64::MIN_POSITIVE)
            })
            .collect();
        let mut passed = Mat::zeros(weights.len(), terms.len());
        matmul(&mut passed, Accum::Replace, leverages, &gains, 1.0, Par::Seq);
        for (row, weight) in weights.iter().enumerate() {
            let (mut own, mut sum, mut by_bands) = (0.0, 0.0, 0.0);
            for (term, leverage) in leverages.row(row).iter().enumerate() {
                own += leverage * passed[(row, term)];
                sum += leverage * gains[(term, term)];
                by_bands += leverage * leverage * gains[(term, term)] / counts[term];
            }
            let others =
                if sum > by_bands { ((sum - own) / (sum - by_bands)).clamp(0.0, 1.0) } else { 0.0 };
            let left = Some(1.0 - own + others * by_bands).filter(|_| own < 1.0)?;
            for (term, leverage) in leverages.row(row).iter().enumerate() {
                passed[(row, term)] =
                    weight * others / left * leverage * gains[(term, term)] / counts[term];
            }
        }
        let mut map = Mat::zeros(terms.len(), terms.len());
        matmul(&mut map, Accum::Replace, leverages.transpose(), &passed, 1.0, Par::Seq);
        Some(map)
    }

    /// The spectral radius of a map from covariances to covariances, by the power method.
    fn spectral_radius(&self, map: &Mat<f64>) -> f64 {
        let mut x: Vec<f64> =
            self.couplings.terms.iter().map(|term| f64::from(term.count > 0.0)).collect();
        let (mut image, mut radius) = (x.clone(), 0.0);
        for _ in 0..POWER_STEPS {
            product(map, &x, 1.0, &mut image);
            radius = largest(&image);
            if !radius.is_normal() {
                break;
            }
            scale(&mut image, radius.recip());
            std::mem::swap(&mut x, &mut image);
        }
        radius
    }
}
