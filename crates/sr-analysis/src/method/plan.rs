//! Turns a spec into a method, taking what it omits from the problem.
//!
//! What a spec gets depends only on the problem, the goal, the horizon, the seed and the budget. So
//! a forecast and a run with the same flags use the same schedule.

use std::sync::Arc;

use rayon::prelude::*;
use sr_algos::Method;
use sr_measure::{Aim, Density, Discrete, Effort, Goal};
use sr_poly::Schedule;

use crate::forecast::probing::LazyProbe;
use crate::forecast::unasked;
use crate::text::rounded;
use crate::{Error, Name, Parameter, Spec};

/// The values of `1 − β` that the search for a momentum tries in each decade, in hundredths: 0.7 down to 0.1.
const FRICTIONS: [u64; 6] = [70, 50, 30, 20, 15, 10];

/// A method, and the spec that names it in full.
#[derive(Clone)]
pub(crate) struct Plan {
    pub spec: Spec,
    pub method: Method,
}

impl Spec {
    /// The method for a problem of which only `λ_max` and the loss scale are known.
    fn scaled_method(&self, lambda_max: f64, scale: f64) -> Result<Method, Error> {
        Ok(match self.method(lambda_max)? {
            Method::Scheduled(schedule) => self.in_matrix_units(schedule, scale)?.into(),
            adaptive => adaptive,
        })
    }
}

/// The rest of the work of making a plan, deferred once it no longer needs the probe.
type Draft = Box<dyn FnOnce() -> Result<Plan, Error> + Send>;

/// What the parameters are chosen for.
#[derive(Clone, Copy)]
pub(crate) struct Purpose {
    pub goal: Goal,
    /// The step at which `tuned` should minimise the loss, or `None` if it should reach the goal soonest.
    pub horizon: Option<u64>,
    /// The last step that was asked for, over which a learning rate decays.
    pub steps: Option<u64>,
}

impl Purpose {
    /// A goal that was given wins over a number of steps.
    pub fn new(given: Option<Goal>, default: Goal, steps: Option<u64>) -> Self {
        let given = given.filter(|goal| !goal.is_zero());
        Self {
            goal: given.unwrap_or(default),
            horizon: steps.filter(|&steps| steps > 0 && given.is_none()),
            steps,
        }
    }
}

/// The part of the spectrum that matters for the goal, on which candidate parameters are compared.
struct GoalSpectrum {
    measure: Discrete,
    /// The share of the mass that may remain at the goal, or `None` if the goal cannot be reached.
    share: Option<f64>,
    /// The least eigenvalue above 0.
    lowest: Option<f64>,
}

pub(crate) struct Planner {
    purpose: Purpose,
    spectrum: Option<Arc<GoalSpectrum>>,
    /// The most steps for which a candidate is simulated step by step.
    patience: u64,
}

fn thinned(measure: Discrete) -> Discrete {
    if measure.eigenvalues().len() > 400 { measure.pooled(0.02) } else { measure }
}

impl Planner {
    pub fn new(purpose: Purpose) -> Self {
        Self { purpose, spectrum: None, patience: u64::MAX }
    }

    /// Limits the steps that the parameter searches and the probe follow, for when the user named no method. Returns
    /// whether `tuned` is worth designing: a Jacobi schedule takes few enough steps, or the goal is out of reach.
    pub fn hurry(&mut self, probing: &mut LazyProbe) -> Result<bool, Error> {
        let (spectrum, top) = (self.spectrum(probing)?, probing.lambda_max()?);
        let (jacobi, mut steps) =
            (Spec::from(Name::Jacobi).or(Parameter::A, 3.0).schedule(top)?, None);
        self.patience = unasked::patience(probing.survey()?, self.purpose.goal, |limit| {
            steps =
                spectrum.share.and_then(|share| spectrum.measure.steps_to(&jacobi, share, limit));
            steps
        })?;
        probing.set_patience(self.patience);
        Ok(spectrum.share.is_none() || steps.is_some_and(|steps| steps <= unasked::FEW_STEPS))
    }

    pub fn plan(&mut self, probing: &mut LazyProbe, spec: &Spec) -> Result<Plan, Error> {
        self.draft(probing, spec)?()
    }

    /// Extends the probe for each spec in turn, and then runs their parameter searches in parallel.
    pub fn plan_all(
        &mut self,
        probing: &mut LazyProbe,
        specs: &[Spec],
    ) -> Result<Vec<Plan>, Error> {
        let drafts =
            specs.iter().map(|spec| self.draft(probing, spec)).collect::<Result<Vec<_>, _>>()?;
        let plans: Vec<_> = drafts.into_par_iter().with_max_len(1).map(|draft| draft()).collect();
        plans.into_iter().collect()
    }

    fn draft(&mut self, probing: &mut LazyProbe, spec: &Spec) -> Result<Draft, Error> {
        let (mut spec, scale) = (spec.clone().lasting(self.purpose.steps)?, probing.loss_scale());
        if spec.is_absolute() {
            return Ok(Box::new(move || {
                Ok(Plan { method: spec.scaled_method(1.0, scale)?, spec })
            }));
        }
        if spec.depends_on_goal() {
            // Take the survey first, as an analysis does, so that the probe has the same rounding errors and ties are
            // broken the same way.
            probing.survey()?;
        }
        let (top, patience) = (probing.lambda_max()?, self.patience);
        let finish = move |spec: Spec| {
            Ok(Plan { method: spec.scaled_method(top, scale)?, spec: spec.completed() })
        };
        spec = spec.with_stable_rate(top, scale);
        if spec.name() == Name::Tuned {
            return self.tuned(probing, spec);
        } else if spec.omits(Parameter::Beta) {
            let spectrum = self.spectrum(probing)?;
            return Ok(Box::new(move || {
                let beta = spectrum.momentum(&spec, top, scale, patience)?;
                finish(spec.or(Parameter::Beta, beta.unwrap_or(0.9)))
            }));
        } else if spec.omits(Parameter::A) {
            let spectrum = self.spectrum(probing)?;
            return Ok(Box::new(move || {
                let a = spectrum
                    .exponent(&spec, top, patience)?
                    .unwrap_or(spec.get(Parameter::B).unwrap_or(0.0).max(1.0));
                finish(spec.or(Parameter::A, a))
            }));
        } else if spec.omits(Parameter::LambdaMin) {
            let lowest = self.spectrum(probing)?.lowest.unwrap_or(top);
            // Rounded down, so that it stays below `lambda_max`.
            spec = spec.clone().or(
                Parameter::LambdaMin,
                rounded(0.995 * lowest.min(spec.get(Parameter::LambdaMax).unwrap_or(top)), 3),
            );
        } else if spec.omits(Parameter::Mean) {
            let (mean, size) = probing.mean_eigenvalue()?;
            let mean = match (spec.name(), Density::exponential(mean, top, size)) {
                (Name::Exponential, Density::Exponential { mean }) => mean,
                _ => mean
                    .clamp(1e-9 * top, 0.99 * top)
                    .min(0.99 * spec.get(Parameter::LambdaMax).unwrap_or(top)),
            };
            spec = spec.or(Parameter::Mean, rounded(mean, 3));
        }
        Ok(Box::new(move || finish(spec)))
    }

    /// Probes until gradient descent's steps to the goal are known to 2%.
    fn spectrum(&mut self, probing: &mut LazyProbe) -> Result<Arc<GoalSpectrum>, Error> {
        let spectrum = match self.spectrum.take() {
            Some(spectrum) => spectrum,
            None => {
                let (goal, descent) =
                    (self.purpose.goal, Spec::from(Name::Gd).schedule(probing.lambda_max()?)?);
                let survey = probing.shortest(|survey| {
                    Ok(survey.steps_to_goal(&descent, goal, Effort::Quick)?.is_settled(0.02))
                })?;
                let (probe, share) = survey.goal_probe(goal)?;
                let measure = probe.measure();
                // Eigenvalues with less mass than rounding leaves do not count.
                let lowest = measure
                    .atoms()
                    .find(|&(x, mass)| x > 0.0 && mass > 1e-28 * measure.mass())
                    .map(|atom| atom.0);
                Arc::new(GoalSpectrum {
                    measure: thinned(measure),
                    share: (probe.null_share() < share).then_some(share),
                    lowest,
                })
            }
        };
        Ok(self.spectrum.insert(spectrum).clone())
    }

    fn tuned(&mut self, probing: &mut LazyProbe, spec: Spec) -> Result<Draft, Error> {
        let top = probing.lambda_max()?;
        let Some(steps) =
            spec.get(Parameter::Steps).map(|steps| steps as u64).or(self.purpose.horizon)
        else {
            let spectrum = self.spectrum(probing)?;
            // If the goal is out of reach, aim for the floor.
            let aim = spectrum.share.map_or(Aim::Step(1000), Aim::Share);
            return Ok(Box::new(move || {
                Ok(Plan { method: spectrum.measure.tuned_schedule(aim, top)?.into(), spec })
            }));
        };
        // Gradient descent reaches as far down the spectrum in n² steps as any schedule does in n.
        let descent = Spec::from(Name::Gd).schedule(top)?;
        let survey = probing.shortest(|survey| {
            let estimate =
                survey.loss(&descent, steps.saturating_mul(steps).min(1 << 48), Effort::Quick)?;
            let width = estimate
                .upper
                .zip(estimate.lower)
                .map_or(f64::INFINITY, |(upper, lower)| upper - lower);
            Ok(width
                <= 1e-12 * survey.initial_loss()
                    + 1e-3
                        * estimate.loss.unwrap_or(0.0).abs()
                        * if survey.form().loss_is_objective() { 1e-3 } else { 1.0 })
        })?;
        Ok(Box::new(move || {
            let schedule = thinned(survey.removable()?).tuned_schedule(Aim::Step(steps), top)?;
            Ok(Plan { method: schedule.into(), spec: spec.or(Parameter::Steps, steps as f64) })
        }))
    }
}

impl GoalSpectrum {
    fn exponent(&self, spec: &Spec, top: f64, patience: u64) -> Result<Option<f64>, Error> {
        let Some(share) = self.share else { return Ok(None) };
        // Below b, the polynomial would grow at the top of the spectrum. Scheduled descent
        // multiplies several polynomials together, so it never needs a large exponent.
        let (least, most) = (
            spec.get(Parameter::B).unwrap_or(0.0),
            if spec.name() == Name::ScheduledGd { 2.0 } else { f64::INFINITY },
        );
        let build = |a: f64| -> Result<Schedule, Error> {
            let twin = if spec.name() == Name::ScheduledGd {
                spec.renamed(Name::Jacobi)
            } else {
                spec.clone()
            };
            twin.or(Parameter::A, a).schedule(top)
        };
        Ok(self
            .measure
            .best_exponent(Aim::Share(share), least, patience, build)?
            .map(|a| a.min(most).max(least)))
    }

    /// The momentum, from a list of round values, that reaches the goal first.
    fn momentum(
        &self,
        spec: &Spec,
        top: f64,
        scale: f64,
        patience: u64,
    ) -> Result<Option<f64>, Error> {
        let descent = Spec::from(Name::Gd).schedule(top)?;
        let Some((share, Some(steps))) =
            self.share.map(|share| (share, self.measure.steps_to(&descent, share, u64::MAX)))
        else {
            return Ok(None);
        };
        // The likeliest momenta go first, so that the rest can be dropped early. They are those near critical damping
        // at the least eigenvalue that gradient descent must damp to reach the goal.
        let friction = (2.0 * (1.0 - share.ln()) / steps.max(1) as f64).sqrt().min(1.0);
        let round = |decade| {
            FRICTIONS.map(|units| (10_u64.pow(decade) - units) as f64 / 10_u64.pow(decade) as f64)
        };
        let mut momenta: Vec<f64> = (2..10).flat_map(round).chain([0.0, 0.1]).collect();
        let distance = |beta: &f64| ((1.0 - beta) / friction).ln().abs();
        momenta.sort_by(|x, y| distance(x).total_cmp(&distance(y)));

        let candidates = momenta.into_iter().filter_map(|beta| {
            let schedule = spec.clone().or(Parameter::Beta, beta).schedule(top).ok()?;
            Some((beta, spec.in_matrix_units(schedule, scale).ok()?))
        });
        let (mut best, mut limit) = (None, u64::MAX);
        for (beta, schedule) in
            candidates.filter(|(_, schedule)| schedule.rate_limit(top).is_none()).take(12)
        {
            if let Some(steps) = self.measure.steps_within(&schedule, share, limit, patience) {
                best = Some(beta);
                let Some(fewer @ 1..) = steps.checked_sub(1) else { break };
                limit = fewer;
            }
        }
        Ok(best)
    }
}
