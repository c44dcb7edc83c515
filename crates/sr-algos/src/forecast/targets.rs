//! Forecasts for an adaptive method on several targets, each of which takes its own steps.

use rayon::prelude::*;
use sr_measure::{Basis, Effort, Estimate, Goal, Outlook, Steps, Survey};

use crate::{Error, Method};

/// The last step searched for the total loss's goal, if some target does not reach that goal by itself.
const FARTHEST: u64 = 20_000;
/// Each round of the search divides its range of steps into this many parts.
const CUTS: u64 = 128;

impl Method {
    /// Whether there are several targets, and this method treats each on its own.
    pub(super) fn is_separate(&self, survey: &Survey) -> bool {
        survey.each().len() > 1 && !matches!(self, Self::Scheduled(_))
    }

    pub(super) fn total_losses(
        &self,
        survey: &Survey,
        steps: &[u64],
        effort: Effort,
    ) -> Result<Vec<Estimate>, Error> {
        let losses = survey.each().par_iter().map(|part| self.forecast(part, steps, effort));
        Ok(total(losses.collect::<Result<_, _>>()?, |sum, _, loss| sum + loss))
    }

    pub(super) fn total_residuals(
        &self,
        survey: &Survey,
        steps: &[u64],
        effort: Effort,
    ) -> Result<Vec<Estimate>, Error> {
        let residuals =
            survey.each().par_iter().map(|part| self.forecast_residual(part, steps, effort));
        let share = |part: usize| {
            survey.each()[part].initial_residual()
                / survey.initial_residual().max(f64::MIN_POSITIVE)
        };
        Ok(total(residuals.collect::<Result<_, _>>()?, |sum, part, residual| {
            sum.hypot(share(part) * residual)
        }))
    }

    /// The first step at which the total loss has reached its goal, or each target's residual has.
    pub(super) fn total_steps(
        &self,
        survey: &Survey,
        goal: Goal,
        effort: Effort,
    ) -> Result<Steps, Error> {
        let each = survey.each().par_iter().map(|part| self.steps_to_goal(part, goal, effort));
        let each = each.try_reduce(|| Steps::between(0, 0, Some(0)), |x, y| Ok(x.later(y)))?;
        let Goal::Loss(share) = goal else { return Ok(each) };
        let level = share * survey.initial_loss();
        if each.upper == Some(0) {
            return Ok(each);
        } else if survey.loss_floor().is_some_and(|floor| floor > level)
            && each.outlook == Outlook::LevelsOff
        {
            return Ok(Steps::never(Outlook::LevelsOff));
        }
        // The loss is monotone, so the crossings of its lower bound, estimate and upper bound are each found by
        // subdividing a range.
        let last = each.upper.or(each.step).unwrap_or(FARTHEST);
        let sides: [fn(&Estimate) -> f64; 3] = [
            |estimate| estimate.lower.unwrap_or(0.0),
            |estimate| estimate.loss.unwrap_or(f64::INFINITY),
            |estimate| estimate.upper.unwrap_or(f64::INFINITY),
        ];
        // For each of the three, a step whose loss is above the goal, and a step whose loss is not or else `last + 1`.
        let mut ranges = [(0, last + 1); 3];
        while ranges.iter().any(|(above, below)| below - above > 1) {
            let cuts = |&(above, below): &(u64, u64)| {
                (1..CUTS)
                    .map(move |i| above + ((below - above) * i).div_ceil(CUTS))
                    .filter(move |&step| step < below)
            };
            let mut steps: Vec<u64> = ranges.iter().flat_map(cuts).collect();
            steps.sort_unstable();
            steps.dedup();
            for (&step, estimate) in steps.iter().zip(self.total_losses(survey, &steps, effort)?) {
                for (range, side) in ranges
                    .iter_mut()
                    .zip(sides)
                    .filter(|(range, _)| range.0 < step && step < range.1)
                {
                    *if side(&estimate) > level { &mut range.0 } else { &mut range.1 } = step;
                }
            }
        }
        let [lower, step, upper] =
            ranges.map(|(_, below)| Some(below).filter(|&step| step <= last));
        let lower = lower.unwrap_or(last + 1);
        // Stable CG's estimate is unreliable within 8 steps of the end of the probe.
        let step = step
            .filter(|&step| *self != Self::StableCg || step + 8 <= survey.target().exact_steps());
        Ok(match upper.or(each.upper) {
            Some(upper) => Steps::between(lower, step.unwrap_or(upper), Some(upper)),
            None => Steps::estimated(lower, step),
        })
    }
}

/// Combines each step's estimates for the targets, by `add(sum so far, target, value)`.
fn total(parts: Vec<Vec<Estimate>>, add: impl Fn(f64, usize, f64) -> f64) -> Vec<Estimate> {
    let at = |step: usize| {
        let sum = |side: fn(Estimate) -> Option<f64>| {
            parts
                .iter()
                .enumerate()
                .try_fold(0.0, |sum, (i, part)| Some(add(sum, i, side(part[step])?)))
        };
        let measured = parts.iter().all(|part| part[step].basis == Basis::Measured);
        Estimate {
            loss: sum(|part| part.loss),
            lower: sum(|part| part.lower),
            upper: sum(|part| part.upper),
            basis: if measured { Basis::Measured } else { Basis::Extrapolated },
        }
    };
    (0..parts[0].len()).map(at).collect()
}
