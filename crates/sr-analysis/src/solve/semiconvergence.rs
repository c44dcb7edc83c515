//! Notices a run that has begun to fit noise: its solution grows while its misfit stalls.

use std::ops::{ControlFlow, RangeInclusive};

use sr_algos::{Method, Outcome, Settings, Step, Stop};
use sr_measure::{Form, Goal};
use sr_operator::Findings;
use sr_operator::vector::{fused, norm};

use super::leg::{Leg, Task, Under};
use super::work::Work;
use crate::input::subject::Source;
use crate::{Error, Warning};

/// Semiconvergence needs a stretch of steps over which the solution's norm grows by at least this factor.
const GROWTH: f64 = 1.4;
/// Over that stretch, the misfit must fall by less than this factor.
const STALL: f64 = 1.3;
/// The stretch's last step must be at least this many times its first.
const SPAN: u64 = 4;
/// At the start of the stretch, the misfit must be at most this share of the target's norm.
const FITTED: f64 = 0.3;
/// The misfit at the stall must be within this factor of the noise that would explain the final solution's size.
const EXPLAINED: f64 = 20.0;
/// A least-squares solution this many times larger than its standard error is not noise.
const SIGNIFICANT: f64 = 3.0;
/// A factorisation has no iterates to inspect, so CG is run beside it, for this share of the factorisation's work. That
/// run is capped at the end of `STEPS`, and skipped if it would be shorter than their start. A small problem gets the
/// most steps.
const SHARE: f64 = 0.1;
const STEPS: RangeInclusive<u64> = 24..=300;

#[derive(Clone, Copy)]
struct Mark {
    step: u64,
    /// The least misfit so far, as a share of the target's norm.
    misfit: f64,
    norm: f64,
}

/// One run's misfit and solution norm, recorded at steps that are about 25% apart.
#[derive(Clone, Default)]
pub(super) struct Growth {
    initial_loss: f64,
    marks: Vec<Mark>,
}

impl Growth {
    pub fn note(&mut self, step: &Step, form: Form) {
        let last = self.marks.last();
        if last.is_some_and(|last| step.step <= last.step + last.step / 4) {
            return;
        } else if last.is_none() {
            self.initial_loss = step.record.loss;
        }
        let misfit = if form.loss_is_objective() {
            step.record.residual
        } else {
            (step.record.loss / self.initial_loss).sqrt()
        };
        self.marks.push(Mark {
            step: step.step,
            misfit: misfit.min(last.map_or(1.0, |last| last.misfit)),
            norm: step.solution_norm(),
        });
    }

    /// The warning, if the solution grew while the misfit stalled at a level within `levels`.
    fn warning(&self, levels: &RangeInclusive<f64>) -> Option<Warning> {
        let stretch = |(i, &from): (usize, &Mark)| {
            let stalled = self.marks[i..].iter().take_while(|to| STALL * to.misfit > from.misfit);
            Some((from, *stalled.max_by(|x, y| x.norm.total_cmp(&y.norm))?))
                .filter(|_| levels.contains(&from.misfit))
        };
        let growth = |(from, to): &(Mark, Mark)| to.norm / from.norm;
        let stretches = self.marks.iter().enumerate().filter_map(stretch);
        let (from, to) = stretches
            .filter(|stretch| growth(stretch) >= GROWTH && stretch.1.step >= SPAN * stretch.0.step)
            .min_by_key(|stretch| stretch.0.step)?;
        let steps = [from.step, to.step];
        Some(Warning::Semiconvergence { steps, growth: growth(&(from, to)), misfit: to.misfit })
    }
}

impl Task<'_> {
    /// Whether nothing regularises the solution, and its norm means something.
    pub fn may_fit_noise(&self) -> bool {
        let Self { subject, request, .. } = self;
        request.noise.is_none()
            && subject.ridge == 0.0
            && !subject.is_model
            && matches!(subject.source, Source::Matrix(_))
    }

    /// The noise, as a share of the target, that the least eigenvalue would turn into a solution of this size.
    /// It is infinite if noise is ruled out: the solution is no larger than the target warrants, or least squares
    /// has left far less of the target than such noise would.
    fn noise_behind(&self, Outcome { solution, last, .. }: &Outcome, findings: &Findings) -> f64 {
        let (scales, targets) = (findings.scales.norms(), self.problem.targets());
        let square = |x: &[f64], power: i32| {
            fused([], [x, scales], move |[], [x, scale]| {
                (
                    [],
                    [if scale > 0.0 {
                        (if power > 0 { x * scale } else { x / scale }).powi(2)
                    } else {
                        0.0
                    }],
                )
            })[0]
        };
        let size = solution.chunks(scales.len()).map(|x| square(x, 1)).sum::<f64>().sqrt();
        let (target, gain) = match self.problem.form() {
            Form::Design => (
                targets.iter().map(|y| norm(y).powi(2)).sum::<f64>(),
                findings.scaled_lambda_min.sqrt(),
            ),
            Form::Gram | Form::Hessian => {
                (targets.iter().map(|b| square(b, -1)).sum(), findings.scaled_lambda_min)
            }
        };
        let amplification = size / target.sqrt();
        let (rows, is_design) = (targets[0].len() as f64, self.problem.form().is_factored());
        let noise = amplification * gain * rows.sqrt();
        let leaves = noise * (1.0 - findings.rank as f64 / rows).max(0.0).sqrt();
        let is_refuted = is_design && leaves > SIGNIFICANT * (2.0 * last.loss / target).sqrt();
        if amplification > 2.0 && !is_refuted { noise } else { f64::INFINITY }
    }
}

impl Work<'_> {
    /// Says so if the answer seems to have fitted noise.
    pub fn noise_warning(&self, leg: &Leg) -> Result<Option<Warning>, Error> {
        let (task, findings) = (self.task, self.findings());
        if !task.may_fit_noise() || leg.outcome.stop == Stop::Diverged || leg.minimised {
            return Ok(None);
        }
        let is_solved =
            leg.under == Under::Factor || leg.outcome.error.is_some_and(|error| error < 0.5);
        let noise = findings
            .filter(|_| is_solved)
            .map(|findings| task.noise_behind(&leg.outcome, findings));
        let levels =
            noise.map_or(0.0..=FITTED, |noise| noise / EXPLAINED..=FITTED.min(EXPLAINED * noise));
        let price = self.factor.as_ref().map_or(0.0, |factor| factor.price);
        let work = if task.is_small() { f64::INFINITY } else { SHARE * price };
        let steps = ((work / task.problem.step_cost() as f64) as u64).min(*STEPS.end());
        let beside = (leg.under == Under::Factor
            && noise <= Some(FITTED)
            && STEPS.contains(&steps))
        .then(|| {
            let settings = Settings { goal: Goal::Residual(1e-12), steps, history: false };
            task.run((Under::Nothing, None), (&Method::Cg).into(), settings, |_, _| {
                ControlFlow::Continue(())
            })
        });
        let beside = beside.transpose()?;
        Ok(beside.as_ref().unwrap_or(leg).growth.iter().find_map(|growth| growth.warning(&levels)))
    }
}
