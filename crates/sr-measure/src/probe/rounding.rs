//! Integrals over a rule, each with an allowance for rounding.
//!
//! Both the probe and a real run are exact for a slightly different matrix. The allowance is the
//! first- and second-order effect of a perturbation of that size.

use sr_poly::Schedule;

use super::{Integrand, Probe};
use crate::Discrete;

/// The size of the matrix's perturbation after `steps` Lanczos steps, in units of one product's rounding.
pub(super) fn noise_factor(steps: usize) -> f64 {
    16.0 + 2.0 * (steps as f64).sqrt()
}

/// For how many steps momentum remembers a rounding error, and how much it amplifies one at the top
/// of the spectrum, where the step is closest to unstable.
fn momentum(schedule: &Schedule, step: u64) -> (f64, f64) {
    let last =
        schedule.peak_rates().or_else(|| schedule.rates().nth(step as usize)).unwrap_or_default();
    if last.beta == 0.0 && schedule.peak_rates().is_none() {
        // Without momentum, speed comes from a few huge learning rates, which multiply the errors.
        let total: f64 = schedule.rates().take(step as usize).map(|rates| rates.alpha).sum();
        // The factor 2 allows for the first few rates of a block, which amplify errors by more than their sum suggests.
        return (1.0, 2.0 * total);
    }
    let memory = (1.0 / (1.0 - last.beta).max(0.0)).min(step as f64);
    let margin = (1.0 - last.alpha / schedule.update().stability_limit(last.beta)).max(0.0);
    (memory, memory.min(1.0 / margin.sqrt()))
}

/// A computed integral.
#[derive(Clone, Copy)]
pub(super) struct Rounded {
    pub value: f64,
    pub slack: f64,
}

impl Probe {
    pub(super) fn integrate(
        &self,
        rule: &Discrete,
        schedule: &Schedule,
        step: u64,
        integrand: Integrand,
    ) -> Rounded {
        let residual = schedule.residual(step);
        // The error that the steps themselves leave in the residual, as a share of the target.
        let drift = f64::EPSILON * (16.0 + 4.0 * (step as f64).min(1e7).sqrt());
        // A user's schedule may be unstable for a while, and so amplify that error.
        let is_own = schedule.peak_rates().is_some() && schedule.constant_rates().is_none();
        let amplification = if is_own { residual.amplification(1.0) } else { 1.0 };
        let drift = drift * amplification;
        if self.noise == 0.0 && integrand == Integrand::Square {
            let value = rule.share_left(schedule, step);
            return Rounded { value, slack: drift * (2.0 * value.sqrt() + drift) };
        }
        // An unstable schedule amplifies rounding even where the target has no mass.
        let growth = residual.value(1.0).abs().max(1.0);
        let (chords, slopes) =
            (residual.chords(&rule.rule.nodes), residual.slopes(&rule.rule.nodes));
        // Each term gets the weight, p, |p′|, and c = (1 − p)/λ, which maps the target to the iterate.
        let sum = |term: fn(f64, f64, f64, f64) -> f64| -> f64 {
            let atoms = rule.rule.weights.iter().zip(&chords).zip(&slopes);
            atoms.map(|((&w, &(p, chord)), &(_, slope))| term(w, p, slope.abs(), -chord)).sum()
        };
        let iterate = sum(|w, _, _, c| w * c * c).sqrt();
        let (memory, resonance) = momentum(schedule, step);
        let ringing = 128.0 * f64::EPSILON * memory.sqrt() * resonance;
        // A run also rounds its iterate, which may be far larger than the target.
        let drift = drift + self.blur + f64::EPSILON * iterate * memory.sqrt() * amplification;
        let stray = growth * (drift + ringing + self.noise * iterate);
        let top = rule.shares().zip(&chords).filter(|(atom, _)| atom.0 > 0.5);
        let at_top = top.map(|((_, w), (p, _))| w * p * p).sum::<f64>().sqrt();
        let (value, first_order) = match integrand {
            Integrand::Square => {
                let value = sum(|w, p, _, _| w * p * p);
                let moved = sum(|w, p, slope, _| w * p.abs() * slope)
                    + iterate * sum(|w, p, _, _| w.sqrt() * p * p);
                (value, self.noise * moved + drift * value.sqrt() + ringing * at_top)
            }
            Integrand::Objective => {
                let swing = |((lambda, w), (p, slope)): ((f64, f64), &(f64, f64))| {
                    w * (p * slope).abs() * slope.abs().min(1.0 / lambda)
                };
                let moved =
                    2.0 * iterate * iterate + rule.shares().zip(&slopes).map(swing).sum::<f64>();
                (
                    sum(|w, p, _, c| -w * c * (1.0 + p)),
                    self.noise * moved + drift * sum(|w, p, _, c| w * c.abs() * (1.0 + p.abs())),
                )
            }
        };
        let second_order =
            stray * stray + self.noise.powi(2) * sum(|w, _, slope, _| w * slope * slope);
        Rounded { value, slack: 2.0 * first_order + second_order }
    }
}
