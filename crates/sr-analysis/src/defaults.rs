//! Fills in the parameters that a spec omits, with the values that reach the goal soonest.

use sr_measure::{Discrete, Goal, Survey};

use crate::{Error, Spec};

/// Momenta are tried at these values of `1 − β` in each decade.
const FRICTIONS: [u64; 6] = [70, 50, 30, 20, 15, 10];
/// The Jacobi exponents that are tried. A small goal likes a large one.
const EXPONENTS: [f64; 14] =
    [32.0, 24.0, 16.0, 12.0, 8.0, 6.0, 4.0, 3.0, 2.0, 1.5, 1.0, 0.75, 0.5, 0.25];

/// Whether the spec leaves a parameter that is worth searching for.
pub(crate) fn needs_search(spec: &Spec) -> bool {
    spec.omits("beta") || spec.omits("a")
}

/// A measure on which candidate schedules race to the goal.
pub(crate) struct Racecourse {
    measure: Discrete,
    share: f64,
    lambda_max: f64,
    reachable: bool,
}

impl Racecourse {
    pub fn new(survey: &Survey, goal: Goal) -> Result<Self, Error> {
        let (probe, share) = survey.goal_probe(goal)?;
        let measure = probe.measure();
        let measure =
            if measure.eigenvalues().len() > 400 { measure.pooled(0.02) } else { measure };
        Ok(Self {
            measure,
            share,
            lambda_max: probe.lambda_max(),
            reachable: probe.null_share() < share,
        })
    }

    /// The spec with every parameter set.
    pub fn complete(&self, spec: &Spec) -> Result<Spec, Error> {
        let best = if !self.reachable {
            None
        } else if spec.omits("beta") {
            self.fastest(spec, "beta", self.momenta(spec)?)?
        } else if spec.omits("a") {
            // Below b, the polynomial would grow at the top of the spectrum.
            let least = spec.get("b").unwrap_or(0.0);
            self.fastest(spec, "a", EXPONENTS.iter().map(|a| a.max(least)).collect())?
        } else {
            None
        };
        Ok(best.unwrap_or_else(|| spec.clone()).completed())
    }

    /// Round momenta, the likeliest first, so that the rest can be dropped early.
    fn momenta(&self, spec: &Spec) -> Result<Vec<f64>, Error> {
        let descent = Spec::from(crate::Name::Gd).schedule(self.lambda_max)?;
        let Some(steps) = self.measure.steps_to(&descent, self.share, u64::MAX) else {
            return Ok(Vec::new());
        };
        // Critical damping at the eigenvalue that gradient descent has just dealt with.
        let friction = (2.0 * (1.0 - self.share.ln()) / steps.max(1) as f64).sqrt().min(1.0);
        let round = |decade| {
            FRICTIONS.map(|units| (10_u64.pow(decade) - units) as f64 / 10_u64.pow(decade) as f64)
        };
        let mut momenta: Vec<f64> = (2..10).flat_map(round).chain([0.0, 0.1]).collect();
        let distance = |beta: &f64| ((1.0 - beta) / friction).ln().abs();
        momenta.sort_by(|x, y| distance(x).total_cmp(&distance(y)));
        let stable = |&beta: &f64| {
            let schedule = spec.clone().or("beta", beta).schedule(self.lambda_max).ok();
            schedule.is_some_and(|s| {
                s.constant_rates()
                    .is_some_and(|r| r.alpha * self.lambda_max < s.update().stability_limit(beta))
            })
        };
        Ok(momenta.into_iter().filter(stable).take(12).collect())
    }

    fn fastest(&self, spec: &Spec, key: &str, values: Vec<f64>) -> Result<Option<Spec>, Error> {
        let (mut best, mut limit) = (None, u64::MAX);
        for value in values {
            let candidate = spec.clone().or(key, value);
            if let Some(steps) =
                self.measure.steps_to(&candidate.schedule(self.lambda_max)?, self.share, limit)
            {
                best = Some(candidate);
                let Some(fewer) = steps.checked_sub(1) else { break };
                limit = fewer;
            }
        }
        Ok(best)
    }
}
