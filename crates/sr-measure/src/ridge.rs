//! Chooses a ridge from the target's measure and the eigenvalue density.
//!
//! The target is modelled as Gaussian. Along an eigenvector, its signal has `(λ/μ)^p` times the variance of its noise.
//! With `p = 1` that is the model behind ridge regression, and μ is the ridge.

use crate::{Discrete, Error, Form};

/// The powers `p` that are tried for a design. The solution of an inverse problem is smooth, which gives it a
/// power above 1. With 1 alone, its ridge would be far too small.
const POWERS: [f64; 6] = [1.0, 1.25, 1.5, 2.0, 3.0, 4.0];
/// The largest ridge that is tried, as a multiple of the largest eigenvalue. It shrinks the solution almost to 0.
const LARGEST: f64 = 1e4;
/// Ridges are tried this far apart in the logarithm, and then `FINER` times closer around the best.
const SPACING: f64 = 0.5;
const FINER: i32 = 25;

/// What a ridge is chosen by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Criterion {
    /// The marginal likelihood.
    Likelihood,
    /// The ridge is this one, and only its likelihood is wanted.
    Given(f64),
    /// The discrepancy principle: the misfit is this share of the target's norm.
    Noise(f64),
}

/// A ridge, and how well it does.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RidgeChoice {
    /// The ridge.
    pub ridge: f64,
    /// Lower is better. For the likelihood it is −2 ln L for each sample, less that of pure noise, so a
    /// difference of 0.01 stands for about 1% of the squared error.
    pub score: f64,
    /// Whether a longer probe would choose about the same. If not, it would choose a smaller ridge.
    pub is_settled: bool,
}

/// The two measures, each as its Gauss rule and its Radau rule, between which the truth lies.
#[derive(Clone, Debug)]
pub struct RidgeEvidence {
    /// The problem's form.
    pub form: Form,
    /// The measure of all the targets.
    pub target: [Discrete; 2],
    /// The density, with a mass of 1 for each eigenvalue.
    pub density: [Discrete; 2],
    /// The number of independent samples.
    pub samples: usize,
    /// The least ridge that is clear of rounding, as a share of the largest eigenvalue.
    pub least: f64,
    /// A lower bound on the largest eigenvalue, which the rules may all have missed.
    pub top: f64,
}

/// The lesser and the greater of a pair of rules' integrals.
fn bracket(rules: &[Discrete; 2], f: impl Fn(f64) -> f64) -> (f64, f64) {
    let [gauss, radau] = rules.each_ref().map(|measure| measure.rule.integrate(&f));
    (gauss.min(radau), gauss.max(radau))
}

impl RidgeEvidence {
    /// The choice, or `None` if no ridge is yet known to reach the noise level. Each ridge is judged by the worse side
    /// of its bracket, so the choice stays in the range that the probe has resolved.
    pub fn choose(&self, criterion: Criterion) -> Result<Option<RidgeChoice>, Error> {
        let top = self.density.iter().chain(&self.target).filter_map(|m| m.eigenvalues().last());
        let top = top.fold(self.top, |top, &x| x.max(top));
        if top == 0.0 || self.target[0].mass() == 0.0 {
            // Every ridge gives the same predictions.
            return Ok(Some(RidgeChoice { ridge: top.max(1.0), score: 0.0, is_settled: true }));
        }
        Error::check_range("the largest eigenvalue", top)?;
        let range = [self.least * top, LARGEST * top];
        Ok(match (criterion, self.form.is_factored()) {
            (Criterion::Noise(noise), _) => self.by_discrepancy(noise, range),
            (Criterion::Given(ridge), _) => Some(self.likelihood(ridge.max(range[0]), 1.0)),
            (Criterion::Likelihood, false) => Some(self.likeliest(1.0, range)),
            (Criterion::Likelihood, true) => Some(self.nearest_to_likeliest(range)),
        })
    }

    fn likelihood(&self, ridge: f64, power: f64) -> RidgeChoice {
        let ratio = |x: f64| if power == 1.0 { x / ridge } else { (x / ridge).powf(power) };
        let misfit = bracket(&self.target, |x| 1.0 / (1.0 + ratio(x)));
        let volume = bracket(&self.density, |x| ratio(x).ln_1p());
        let share = self.density[0].mass() / self.samples as f64;
        let doubt = (misfit.1 / misfit.0).ln() + share * (volume.1 - volume.0);
        // A design's solution is more sensitive to the ridge than predictions are, so its tolerance is tighter.
        let tolerance = if self.form.is_factored() { 1e-4 } else { 2e-3 };
        RidgeChoice {
            ridge,
            score: misfit.1.ln() + share * volume.1,
            is_settled: doubt <= tolerance,
        }
    }

    fn likeliest(&self, power: f64, range: [f64; 2]) -> RidgeChoice {
        self.likelihood(minimise(range, |ridge| self.likelihood(ridge, power).score), power)
    }

    /// The ridge whose solution is nearest to the expected one under the likeliest power.
    fn nearest_to_likeliest(&self, range: [f64; 2]) -> RidgeChoice {
        let [first, rest @ ..] = POWERS.map(|power| (self.likeliest(power, range), power));
        let (best, power) =
            rest.into_iter().fold(first, |x, y| if y.0.score < x.0.score { y } else { x });
        let distance = |ridge: f64| {
            self.target[1].rule.integrate(|x| {
                let kept = |ratio: f64| 1.0 / (1.0 + ratio);
                let gap = kept(ridge / x) - kept((best.ridge / x).powf(power));
                if x > 0.0 { gap * gap * (range[1] / x) } else { 0.0 }
            })
        };
        RidgeChoice { ridge: minimise(range, distance), ..best }
    }

    fn by_discrepancy(&self, noise: f64, range: [f64; 2]) -> Option<RidgeChoice> {
        let misfit = |ridge: f64| bracket(&self.target, |x| (ridge / (x + ridge)).powi(2));
        let [mut low, mut high] = range;
        (misfit(low).1 <= noise * noise).then_some(())?;
        while high > 1.0001 * low {
            let middle = low.sqrt() * high.sqrt();
            *(if misfit(middle).1 <= noise * noise { &mut low } else { &mut high }) = middle;
        }
        let (least, most) = misfit(low);
        Some(RidgeChoice { ridge: low, score: 0.0, is_settled: least >= 0.9999 * most })
    }
}

/// The point of `range` with the least `score`. In a tie, the largest wins.
fn minimise([low, high]: [f64; 2], score: impl Fn(f64) -> f64) -> f64 {
    let best = |points: &mut dyn Iterator<Item = f64>| {
        let scored = points.map(|x| x.clamp(low, high)).map(|x| (x, score(x)));
        scored.min_by(|x, y| x.1.total_cmp(&y.1)).map_or(high, |best| best.0)
    };
    let steps = ((high / low).ln() / SPACING).ceil() as i32;
    let rough = best(&mut (0..=steps).map(|k| high * (-SPACING * f64::from(k)).exp()));
    best(&mut (-FINER..=FINER).map(|k| rough * (-SPACING * f64::from(k) / f64::from(FINER)).exp()))
}
