//! Forecasts of the held-out loss, and the best step to stop at.

use serde::Serialize;
use sr_algos::{Method, Readout};
use sr_measure::{Basis, Effort, Survey};
use sr_operator::memory;
use sr_operator::vector::fused;

use crate::forecast::probing::LazyProbe;
use crate::input::held_out::{HeldOut, Score};
use crate::method::plan::Plan;
use crate::{Error, Forecast, Name};

/// Predictions count as measured once a tenth more products moves them by less than this share of
/// their error.
const STEADY: f64 = 5e-7;
/// The search for the best step tries every step up to this one, and then steps about `step / DENSE` apart.
const DENSE: u64 = 32;
/// If no steps were asked for, the last step searched for a method whose cost of evaluation grows with the step.
const WALK: u64 = 20_000;

/// A method's loss on held-out data at one step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct HeldOutPoint {
    /// The number of steps taken.
    pub step: u64,
    /// The loss and the accuracy.
    #[serde(flatten)]
    pub score: Score,
    /// `Measured` if more products no longer move the predictions. There is no bracket.
    pub basis: Basis,
}

/// A method's forecast on held-out data.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HeldOutForecast {
    /// At the steps of the forecast's own points.
    pub points: Vec<HeldOutPoint>,
    /// The step with the least loss, up to `last_step`.
    pub best: HeldOutPoint,
    /// The last step that was asked for, or else the one that reaches the goal.
    pub last_step: u64,
    /// The loss on the coarse grid of steps from which the search for the best step began.
    #[serde(skip)]
    pub curve: Vec<HeldOutPoint>,
}

/// Reads held-out predictions from the whole probe and from one a tenth shorter, to see whether they have converged.
struct Reader<'a> {
    held_out: &'a HeldOut<'a>,
    readouts: [Readout<'a>; 2],
    survey: &'a Survey,
    /// Whether the rounding is fine enough for anything to be measured.
    precise: bool,
}

/// Adds the held-out forecasts, extending the probe until they are measured or its budget ends.
pub(crate) fn forecast(
    probing: &mut LazyProbe,
    held_out: &HeldOut,
    plans: &[Plan],
    forecasts: &mut [Forecast],
    horizon: Option<u64>,
) -> Result<(), Error> {
    let last_step = |forecast: &Forecast| {
        let limit =
            if forecast.spec.step_limit() > sr_measure::WALK_STEPS { u64::MAX } else { WALK };
        let steps = forecast.steps_to_goal;
        horizon.unwrap_or(
            steps
                .step
                .or(forecast.spec.length())
                .unwrap_or(steps.lower.unwrap_or(0).max(1000))
                .min(limit),
        )
    };
    let fixable = forecasts
        .iter()
        .zip(plans)
        .filter(|(forecast, _)| !matches!(forecast.spec.name(), Name::Cg | Name::Sd));
    let mut open: Vec<(&Method, u64)> =
        fixable.map(|(forecast, plan)| (&plan.method, last_step(forecast))).collect();
    loop {
        let (products, budget, survey) =
            (probing.surveyed()?, probing.budget, probing.survey()?.clone());
        let precise = probing.is_precise(&survey);
        let readouts =
            probing.readouts([products, products.saturating_sub((products / 10).max(8))])?;
        let reader = Reader { held_out, readouts, survey: &survey, precise };
        while let Some(&(method, step)) = open.last() {
            if !reader.steady(method, &[step])?[0] {
                break;
            }
            open.pop();
        }
        if open.is_empty() || products >= budget {
            for (forecast, plan) in forecasts.iter_mut().zip(plans) {
                let steps: Vec<u64> = forecast.points.iter().map(|point| point.step).collect();
                forecast.held_out =
                    Some(reader.forecast(&plan.method, &steps, last_step(forecast))?);
            }
            return Ok(());
        }
        // Each round applies the held-out map to the new Lanczos vectors, which can cost as much as building a kernel.
        probing.extend(products + products / 2 + 8)?;
    }
}

impl Reader<'_> {
    fn scores(&self, method: &Method, steps: &[u64]) -> Result<Vec<(u64, Score)>, Error> {
        let mut scores = Vec::new();
        self.readouts[0].visit(method, steps, |images| {
            scores.push((steps[scores.len()], self.held_out.score(images)))
        })?;
        Ok(scores)
    }

    /// Whether the predictions at each of `steps` have stopped moving as the probe grows.
    fn steady(&self, method: &Method, steps: &[u64]) -> Result<Vec<bool>, Error> {
        if self.survey.is_complete() {
            return Ok(vec![true; steps.len()]);
        }
        let mut steady = Vec::new();
        let bytes = 96 * self.held_out.map.shape().0 * self.survey.each().len();
        for steps in steps.chunks(memory::affordable(32, bytes).max(1)) {
            let mut earlier = Vec::new();
            self.readouts[1].visit(method, steps, |images| earlier.push(images.concat()))?;
            let mut earlier = earlier.iter();
            self.readouts[0].visit(method, steps, |images| {
                let before = earlier.next().map_or(&[][..], Vec::as_slice);
                let [moved] =
                    fused([], [&images.concat(), before], |[], [x, y]| ([], [(x - y).powi(2)]));
                steady.push(
                    moved
                        <= STEADY * STEADY * 2.0 * self.held_out.score(images).loss
                            / self.held_out.scale,
                );
            })?;
        }
        Ok(steady)
    }

    /// Labels the score at each ascending step as measured or extrapolated. For an adaptive method, the training loss
    /// must be measured too.
    fn points(
        &self,
        method: &Method,
        scores: Vec<(u64, Score)>,
        steady: Option<bool>,
    ) -> Result<Vec<HeldOutPoint>, Error> {
        let steps: Vec<u64> = scores.iter().map(|score| score.0).collect();
        let mut measured = steady
            .map_or_else(|| self.steady(method, &steps), |steady| Ok(vec![steady; steps.len()]))?;
        if !matches!(method, Method::Scheduled(_)) {
            let training = method.forecast(self.survey, &steps, Effort::Quick)?;
            measured
                .iter_mut()
                .zip(training)
                .for_each(|(measured, training)| *measured &= training.basis == Basis::Measured);
        }
        let point = |((step, score), measured): ((u64, Score), bool)| {
            let basis = if measured && self.precise && score.loss.is_finite() {
                Basis::Measured
            } else {
                Basis::Extrapolated
            };
            HeldOutPoint { step, score, basis }
        };
        Ok(scores.into_iter().zip(measured).map(point).collect())
    }

    fn forecast(
        &self,
        method: &Method,
        steps: &[u64],
        last_step: u64,
    ) -> Result<HeldOutForecast, Error> {
        let grid = std::iter::successors(Some(0), |step| Some(step + 1 + step / DENSE));
        let grid: Vec<u64> = grid.take_while(|&step| step < last_step).chain([last_step]).collect();
        let curve = self.scores(method, &grid)?;
        // Refine the grid around the least loss, until its neighbours are one step away.
        let mut near = curve.clone();
        let best = loop {
            let least = (1..near.len())
                .fold(0, |least, i| if near[i].1.loss < near[least].1.loss { i } else { least });
            let (low, high) =
                (near[least.saturating_sub(1)].0, near[(least + 1).min(near.len() - 1)].0);
            if (high - near[least].0).max(near[least].0 - low) <= 1 {
                break near[least];
            }
            let mut finer: Vec<u64> = (0..=DENSE)
                .map(|i| low + (high - low) * i / DENSE)
                .chain([near[least].0])
                .collect();
            finer.sort_unstable();
            finer.dedup();
            near = self.scores(method, &finer)?;
        };
        let mut sorted = steps.to_vec();
        sorted.sort_unstable();
        let points = self.points(method, self.scores(method, &sorted)?, None)?;
        // If the predictions at the last step have converged, those at earlier steps are taken to have too.
        let throughout = self.steady(method, &[last_step])?[0].then_some(true);
        Ok(HeldOutForecast {
            points: steps
                .iter()
                .map(|step| points[sorted.partition_point(|other| other < step)])
                .collect(),
            best: self.points(method, vec![best], None)?[0],
            last_step,
            curve: self.points(method, curve, throughout)?,
        })
    }
}
