//! The forecast of one method's expected loss at one batch size.

use std::collections::BTreeMap;

use sr_algos::{Batch, Expected, HeldOutLoss, NoiseModel};
use sr_measure::{Basis, Estimate, Outlook, Steps};
use sr_poly::Schedule;

use super::plan::{Aim, BatchPlan};
use crate::{Error, Forecast, HeldOutForecast, HeldOutPoint, LossFactors, Point, Score, Spec};

/// The most multiplications that the search for the step that reaches the goal may take: about a second.
const WORK: usize = 10_000_000_000;
/// The forecast stops once the expected loss is this many times the initial one, unless a later step was asked for.
const BLOWN_UP: f64 = 1e6;
/// The ratio between consecutive steps at which a curve is drawn.
const SPACING: f64 = 1.15;

/// The steps at which a curve is drawn: evenly spaced in the logarithm, and once an epoch is over, at the ends of
/// epochs. Shuffling makes the loss dip there, so other steps would alias.
pub(crate) fn curve_steps(model_epoch: Option<u64>) -> impl Iterator<Item = u64> {
    let epoch = model_epoch.unwrap_or(1);
    std::iter::successors(Some(1_u64), move |&step| {
        let next = ((SPACING * step as f64) as u64).max(step + 1);
        Some(if next < epoch {
            next
        } else {
            (next / epoch * epoch).max(step / epoch * epoch + epoch)
        })
    })
}

/// What is needed to forecast any method.
#[derive(Clone, Copy)]
pub(crate) struct Forecaster<'a> {
    pub model: &'a NoiseModel,
    pub held_out: Option<&'a HeldOutLoss>,
    pub scale: LossFactors,
    pub aim: Aim,
    /// The steps that were asked for.
    pub steps: &'a [u64],
}

/// The result of following the expected loss step by step.
struct Walked {
    /// The expected loss at the steps that were asked for, the curve's steps, the powers of ten, and the last step.
    kept: BTreeMap<u64, Expected>,
    last: u64,
    reached: Option<u64>,
}

impl Forecaster<'_> {
    /// Follows the expected loss over the steps that were asked for and those of a finite schedule. If it `may_reach`
    /// the goal, it goes on to look for the step that does.
    fn walk(&self, schedule: &Schedule, batch: Batch, may_reach: bool) -> Walked {
        let (model, start) = (self.model, self.model.initial_loss());
        let needed = self.steps.iter().copied().max().max(schedule.end());
        let searches =
            may_reach && schedule.end().is_none() && (self.aim.is_given || needed.is_none());
        let limit = if searches { (WORK / model.step_cost()) as u64 } else { 0 };
        let needed = needed.unwrap_or(if may_reach { 1 } else { 1000 });
        let mut due: Vec<u64> =
            self.steps.iter().copied().chain((0..8).map(|power| 10_u64.pow(power))).collect();
        due.extend(
            curve_steps(model.population().epoch_steps(batch))
                .take_while(|&step| step <= needed.max(limit)),
        );
        due.sort_unstable_by(|x, y| y.cmp(x));
        let goal = self.aim.share * start;
        let mut walked =
            Walked { kept: BTreeMap::new(), last: 0, reached: (start <= goal).then_some(0) };
        for (step, expected) in (1..).zip(model.walk(schedule, batch)) {
            let loss = expected.loss();
            walked.reached = walked.reached.or((loss <= goal).then_some(step));
            let is_decided = step >= limit || walked.reached.is_some() || loss > BLOWN_UP * start;
            let is_last = loss.is_infinite() || (step >= needed && is_decided);
            while due.pop_if(|due| *due < step).is_some() {}
            if is_last || due.last() == Some(&step) {
                walked.kept.insert(step, expected);
            }
            if is_last {
                return Walked { last: step, ..walked };
            }
        }
        walked
    }

    pub fn forecast(
        &self,
        method: &Spec,
        plan: &BatchPlan,
        batch: Batch,
    ) -> Result<Forecast, Error> {
        let (model, schedule, scale) = (self.model, &plan.schedule, self.scale.training);
        let (start, update) = (model.initial_loss(), schedule.update());
        let peak = schedule.peak_rates().filter(|peak| peak.beta < 1.0);
        let limit = peak.map(|peak| model.largest_stable_rate(update, peak.beta, batch));
        let steady = schedule.steady_rates().zip(limit);
        let is_unstable = steady.is_some_and(|(rates, limit)| rates.alpha >= limit);
        let floor = steady
            .filter(|_| !is_unstable)
            .map(|(rates, _)| model.noise_floor(update, rates, batch));
        let floor = floor.transpose()?.map(|noise| model.floor() + noise);
        let levels_off = floor.unwrap_or(model.floor()) > self.aim.share * start;

        let Walked { kept, last, reached } =
            self.walk(schedule, batch, !is_unstable && !levels_off);
        let never = |outlook| Steps { basis: Basis::Estimated, ..Steps::never(outlook) };
        let steps_to_goal = match reached {
            _ if is_unstable || (steady.is_none() && kept[&last].loss() > start) => {
                never(Outlook::Diverges)
            }
            Some(step) => Steps { step: Some(step), ..never(Outlook::Estimated) },
            None if levels_off => never(Outlook::LevelsOff),
            None if schedule.end().is_some() => never(Outlook::Ends),
            None => Steps { lower: Some(last + 1), ..never(Outlook::Distant) },
        };
        let loss = |step: u64| match kept.get(&step) {
            _ if step == 0 => scale * start,
            expected => expected.map_or(f64::INFINITY, |expected| scale * expected.loss()),
        };
        let unasked =
            (0..8).map(|power| 10_u64.pow(power)).take_while(|&step| step < last).chain([last]);
        let steps: Vec<u64> =
            if self.steps.is_empty() { unasked.collect() } else { self.steps.to_vec() };
        let point = |&step: &u64| {
            let loss = Some(loss(step)).filter(|loss| loss.is_finite());
            Point {
                step,
                estimate: Estimate { loss, lower: None, upper: None, basis: Basis::Estimated },
                bounds: None,
            }
        };
        let horizon = self.steps.iter().copied().max().unwrap_or(last);
        let drawn = curve_steps(model.population().epoch_steps(batch))
            .take_while(|&step| step < horizon.min(last));
        let drawn: Vec<u64> = [0].into_iter().chain(drawn).chain([horizon.min(last)]).collect();
        let held_out = self.held_out.map(|held_out| {
            let point = |&step: &u64| {
                let noise = kept
                    .get(&step)
                    .map_or(if step == 0 { 0.0 } else { f64::INFINITY }, |expected| {
                        expected.held_out_noise
                    });
                let loss =
                    Some(held_out.at(schedule, step) + noise).filter(|loss| loss.is_finite());
                let score = Score {
                    loss: self.scale.held_out * loss.unwrap_or(f64::INFINITY),
                    ..Score::default()
                };
                HeldOutPoint { step, score, basis: Basis::Estimated }
            };
            let curve: Vec<HeldOutPoint> = drawn.iter().map(point).collect();
            let least = curve.iter().min_by(|x, y| x.score.loss.total_cmp(&y.score.loss));
            let best = *least.expect("it has step 0");
            HeldOutForecast {
                points: steps.iter().map(point).collect(),
                best,
                last_step: horizon,
                curve,
            }
        });
        Ok(Forecast {
            method: method.clone(),
            spec: plan.spec.clone(),
            batch: Some(batch.size),
            largest_stable_lr: limit.map(|limit| limit / scale),
            passes_stable_lr: peak.zip(limit).is_some_and(|(peak, limit)| peak.alpha >= limit),
            noise_floor: floor.map(|floor| scale * floor),
            points: steps.iter().map(point).collect(),
            steps_to_goal,
            held_out,
            curve: drawn.iter().map(|&step| (step, loss(step))).collect(),
        })
    }
}
