//! Probe, fit, forecast.

pub(crate) mod converged;
pub(crate) mod exponents;
pub(crate) mod held_out;
pub(crate) mod low_end;
pub(crate) mod probing;
mod recommend;
pub(crate) mod report;
pub(crate) mod rounding;
pub(crate) mod unasked;

use std::ops::ControlFlow;
use std::sync::Arc;

use rayon::prelude::*;
use sr_algos::{Method, Sampling};
use sr_measure::{Basis, Effort, Goal, Outlook, Steps, Survey, step_limit};
use sr_operator::Scales;

use self::report::Evidence;
use crate::forecast::probing::LazyProbe;
use crate::forecast::recommend::recommend;
use crate::forecast::rounding::EntryErrors;
use crate::input::precondition::uneven_columns;
use crate::input::subject::Source;
use crate::method::plan::{Plan, Planner, Purpose};
use crate::text::CommandLine;
use crate::theory::measured::{MeasuredBounds, PowerLawEnd};
use crate::{
    Converged, Description, Error, Exponents, Forecast, LossSlope, LowEnd, Name, Observer,
    PaperExponents, Point, Preconditioning, ProbeEnd, Refusal, Report, Spec, Subject,
};

/// The probe is not extended to narrow a step count that is already known to this relative precision.
const STEP_PRECISION: f64 = 1e-6;

/// What to forecast.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The methods. With none, every method is forecast, with the parameters that suit the problem.
    pub methods: Vec<Spec>,
    /// The steps at which to forecast the loss. With none, each method gets the powers of ten on
    /// its way to the goal.
    pub steps: Vec<u64>,
    /// The goal. A goal of 0 counts as none, and the default is [`Subject::default_goal`].
    pub goal: Option<Goal>,
    /// In place of a goal, the noise in the target as a share of its norm: see [`Subject::goal_at_noise`].
    pub noise: Option<f64>,
    /// Batch sizes. With any, each method gets its expected loss at each size, the default methods are `sgd` and
    /// `tuned`, and the default goal is about 1% above the least loss, or a thousandth of the initial one if that is 0.
    pub batches: Vec<usize>,
    /// How those batches are drawn.
    pub sampling: Sampling,
    /// The preconditioner. The default is none.
    pub precondition: Option<Preconditioning>,
    /// Whether to return the probe in [`Report::probe`]. It then takes all of `products`, if that is given.
    pub save_probe: bool,
    /// The most products that the probe may take from the target.
    pub products: Option<usize>,
    /// The first and last rank over which the paper's exponents are fitted. The default is 10 to a tenth of them all.
    pub fit_ranks: Option<[usize; 2]>,
    /// Picks the random vector that finds `λ_max`.
    pub seed: u64,
    /// The parts of the command line from which [`Recommendation::command`](crate::Recommendation::command) is built.
    pub command: Option<CommandLine>,
}

/// The steps 0, 1, 2, 5, 10, 20, … up to `last`, and `last` itself.
pub fn log_spaced(last: u64) -> Vec<u64> {
    let round = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
    [0].into_iter().chain(round).take_while(|&step| step < last).chain([last]).collect()
}

/// Forecasts each method's loss and its steps to the goal. The probe goes on until all of these are
/// measured or its budget ends.
pub fn analyze(subject: &Subject, request: &Request, observer: Observer) -> Result<Report, Error> {
    if subject.held_out.as_ref().is_some_and(|held_out| !held_out.has_targets()) {
        return Err(Refusal::NoHeldOutTargets.into());
    } else if !request.batches.is_empty() {
        return crate::batch::report::analyze(subject, request, observer);
    }
    let negated = subject.with_positive_sign()?;
    let subject = negated.as_ref().unwrap_or(subject);
    let for_noise = subject.for_noise(request.noise);
    let subject = for_noise.as_ref().unwrap_or(subject);
    let preconditioner = subject.preconditioner(request.precondition, request.seed)?;
    let preconditioned =
        preconditioner.as_ref().map(|built| subject.preconditioned(built)).transpose()?;
    if preconditioned.is_some() || subject.description.preconditioner.is_some() {
        subject.check_one_ridge()?;
    }
    let errors = EntryErrors::of(subject)?;
    let subject = preconditioned.as_ref().unwrap_or(subject);
    let last = request.steps.iter().copied().max();
    let purpose = Purpose::new(
        subject.given_goal(request.goal, request.noise)?,
        subject.default_goal(),
        last,
    );
    if let Goal::Error(_) = purpose.goal.check(subject.description.form)? {
        return Err(sr_measure::Error::ErrorGoal.into());
    }
    let methods: Vec<Spec> = if request.methods.is_empty() {
        // The ν-method is a Jacobi schedule under the name that inverse problems use, so it is listed only with a noise
        // level. At full batch, `sgd` is heavy ball.
        Name::all()
            .filter(|&name| {
                name != Name::Sgd && (name != Name::NuMethod || request.noise.is_some())
            })
            .map(Spec::from)
            .collect()
    } else {
        request.methods.clone()
    };

    methods.iter().try_for_each(|method| method.check_steps(last, method.step_limit()))?;

    let mut observer = |progress| observer(progress);
    let mut probing = LazyProbe::new(subject, request.products, request.seed, &mut observer)?
        .with_census(request.census_products(subject)?)
        .with_held_out()?;
    let scales = match (&subject.source, &preconditioned, purpose.goal) {
        (Source::Matrix(problem), None, Goal::Residual(_)) => Scales::of(problem.system()),
        _ => None,
    };
    let uneven = uneven_columns(subject.description.form, scales.as_ref());
    // The probe comes first, since it gives the clearer verdict on a matrix that is not semidefinite.
    probing.survey()?;
    let extremes = low_end::search(subject, request.seed)?;
    let ridges = if subject.ridges.is_empty() { &[subject.ridge][..] } else { &subject.ridges };
    let at_ridge =
        |&ridge: &f64| AtRidge::new(subject, request, &methods, purpose, ridge, &mut probing);
    let each = ridges.iter().map(at_ridge).collect::<Result<Vec<_>, _>>()?;
    let probe = request
        .save_probe
        .then(|| probing.save(request.products.unwrap_or(0), errors))
        .transpose()?;

    let (products, lambda_max_products) = probing.products();
    let report = |at: &AtRidge, ridges: Vec<Report>, probe| {
        let (Evidence { survey, methods, .. }, mut problem) = (&*at.evidence, at.problem.clone());
        problem.notes.extend(uneven.clone());
        let (fit, is_preconditioned) = (survey.fit(), problem.preconditioner.is_some());
        let loss_slope = fit
            .target
            .ok()
            .map(|target| loss_slope(survey, target.zeta_window))
            .transpose()?
            .flatten();
        let low_end = LowEnd::new(subject, survey, extremes, at.ridge - subject.ridge)?;
        let (loss_floor, loss_floor_is_firm) = low_end.floor(survey);
        Ok::<_, Error>(Report {
            schema: 1,
            problem,
            ridge: at.ridge,
            lengthscale: subject.regression.lengthscale,
            chosen: subject.chosen,
            converged: at.converged,
            best_ridge: None,
            loss_scale: subject.description.loss_scale,
            lambda_max: survey.lambda_max(),
            largest_stable_lr: 2.0 / (survey.lambda_max() * subject.loss_scale()),
            low_end,
            initial_loss: survey.initial_loss(),
            loss_floor,
            loss_floor_is_firm,
            products,
            lambda_max_products,
            budget: probing.budget,
            probe_end: at.probe_end,
            goal: purpose.goal,
            noise: request.noise,
            rounding: errors.map(|errors| {
                errors.after_forecasting(survey, methods, &at.forecasts, is_preconditioned)
            }),
            power_law_end: PowerLawEnd::new(&at.exponents, &fit, survey.lambda_max()),
            exponents: at.exponents.clone(),
            fit: Exponents { fit, loss_slope },
            recommendation: recommend(subject, request, purpose.goal, at),
            forecasts: at.forecasts.clone(),
            batching: None,
            measure: crate::spectrum::target_measure(survey, subject),
            ridges,
            probe,
            evidence: at.evidence.clone(),
        })
    };
    let listed = each.iter().filter(|_| each.len() > 1).map(|at| report(at, Vec::new(), None));
    Ok(report(&each[0], listed.collect::<Result<_, _>>()?, probe)?.recommend_ridge(request))
}

impl Subject<'_> {
    /// [`analyze()`] with no observer.
    pub fn analyze(&self, request: &Request) -> Result<Report, Error> {
        analyze(self, request, &mut |_| ControlFlow::Continue(()))
    }
}

/// The forecasts at one ridge.
struct AtRidge {
    ridge: f64,
    problem: Description,
    forecasts: Vec<Forecast>,
    converged: Option<Converged>,
    exponents: PaperExponents,
    evidence: Arc<Evidence>,
    /// The products that these forecasts took, and why the probe stopped there.
    products: usize,
    probe_end: ProbeEnd,
}

impl AtRidge {
    fn new(
        subject: &Subject,
        request: &Request,
        methods: &[Spec],
        purpose: Purpose,
        ridge: f64,
        probing: &mut LazyProbe,
    ) -> Result<Self, Error> {
        probing.set_ridge(ridge);
        let (goal, last) = (purpose.goal, request.steps.iter().copied().max());

        // The survey is taken first, so that it shares its passes with the search for the largest eigenvalue.
        probing.survey()?;
        let (mut planner, is_unasked) = (Planner::new(purpose), request.methods.is_empty());
        let designs = !is_unasked || planner.hurry(probing)? || last.is_some();
        // If `tuned` is not to be designed, the Jacobi schedule's plan fills its place, and it gets no forecast.
        let is_skipped = |method: &Spec| !designs && method.name() == Name::Tuned;
        let planned = methods
            .iter()
            .map(|method| if is_skipped(method) { Name::Jacobi.into() } else { method.clone() });
        let plans = planner.plan_all(probing, &planned.collect::<Vec<_>>())?;
        let measure =
            |probing: &mut LazyProbe, plans: &[Plan]| measure(probing, plans, &request.steps, goal);
        let answered = match is_unasked && last.is_none() {
            true => unasked::measure_leaders(probing, &plans, measure)?,
            false => measure(probing, &plans)?,
        };
        let plain_steps = match goal {
            Goal::Residual(rtol)
                if plans.iter().any(|plan| plan.method == Method::Cg)
                    && probing.has_plain_norms() =>
            {
                probing.plain_steps(rtol)?
            }
            _ => None,
        };

        let (products, scale) = (probing.products().0, subject.loss_scale());
        let survey = probing.survey()?;
        let jobs = methods.par_iter().cloned().zip(&plans).with_max_len(1);

        let mut forecasts = jobs
            .map(|(method, plan)| match method.name() {
                _ if is_skipped(&method) => Ok(Forecast::skipped(
                    method,
                    survey.each()[0].fewest_steps(goal)?.lower.filter(|_| survey.each().len() == 1),
                )),
                name if is_unasked => forecast(
                    &unasked::survey_for(name, survey),
                    method,
                    plan,
                    &request.steps,
                    goal,
                    scale,
                ),
                _ => forecast(survey, method, plan, &request.steps, goal, scale),
            })
            .collect::<Result<Vec<_>, _>>()?;
        let capacity = subject.restart();
        forecasts
            .iter_mut()
            .filter(|forecast| forecast.spec.name() == Name::StableCg)
            .for_each(|forecast| forecast.only_lower_after(capacity));
        let mut problem = if subject.ridges.is_empty() {
            subject.description.clone()
        } else {
            subject.describe_at(ridge)
        };
        if let Some(steps) = plain_steps {
            let exact = survey.conjugate_steps(goal)?.step;
            for forecast in forecasts.iter_mut().filter(|forecast| forecast.spec.name() == Name::Cg)
            {
                forecast.steps_to_goal = in_plain_norm(forecast.steps_to_goal, exact, steps);
            }
            problem.notes.push(crate::Note::CgUsesPlainNorm);
        }
        let bounder = MeasuredBounds::new(survey)?;
        forecasts.par_iter_mut().zip(&plans).with_max_len(1).for_each(|(forecast, plan)| {
            if let Method::Scheduled(schedule) = &plan.method {
                // If no steps were asked for, only the last point gets bounds.
                let first = if request.steps.is_empty() {
                    forecast.points.len().saturating_sub(1)
                } else {
                    0
                };
                forecast.points[first..]
                    .par_iter_mut()
                    .for_each(|point| point.bounds = bounder.at(schedule, point));
            }
        });
        let survey = &survey.clone();
        for Forecast { spec, steps_to_goal: steps, .. } in &mut forecasts {
            if let (Name::Cg, Outlook::Unresolved, Some(lower)) =
                (spec.name(), steps.outlook, steps.lower)
            {
                *steps = Steps::estimated(lower, probing.extrapolated_steps(goal)?);
            }
        }
        if let Some(held_out) = &subject.held_out {
            held_out::forecast(probing, held_out, &plans, &mut forecasts, last)?;
            forecasts
                .iter_mut()
                .filter(|forecast| is_skipped(&forecast.method))
                .for_each(|forecast| forecast.held_out = None);
        }
        Ok(Self {
            ridge,
            problem,
            products,
            probe_end: match () {
                () if survey.is_complete() => ProbeEnd::Complete,
                () if (answered || forecasts.iter().all(Forecast::is_measured))
                    && (probing.surveyed()? < probing.budget
                        || forecasts.iter().all(Forecast::is_held_out_measured)) =>
                {
                    ProbeEnd::Measured
                }
                () => ProbeEnd::Budget,
            },
            forecasts,
            exponents: PaperExponents::new(probing, request)?,
            evidence: Arc::new(Evidence {
                survey: survey.clone(),
                methods: plans.into_iter().map(|plan| plan.method).collect(),
                asked: !request.methods.is_empty(),
                horizon: last,
                saved: matches!(subject.source, Source::Saved(_)),
                restart: capacity,
            }),
            converged: (!subject.ridges.is_empty())
                .then(|| Converged::find(subject, probing, ridge - subject.ridge))
                .transpose()?,
        })
    }
}

/// The steps that classical preconditioned CG takes to reach the goal in the 2-norm of the residual. In exact
/// arithmetic it takes `plain` steps in the 2-norm and `exact` steps in the norm of `M⁻¹`. `weighted` is the latter
/// count with rounding, which is taken to delay both by the same factor.
fn in_plain_norm(weighted: Steps, exact: Option<u64>, plain: u64) -> Steps {
    let delay =
        weighted.step.zip(exact).map_or(1.0, |(real, exact)| real as f64 / exact.max(1) as f64);
    let lower = weighted.lower.unwrap_or(plain).min(plain);
    Steps::estimated(lower, Some((plain as f64 * delay.max(1.0)).round() as u64))
}

/// Extends the probe until every step and every goal is measured, where a longer probe can do that.
/// Returns whether they are.
pub(crate) fn measure(
    probing: &mut LazyProbe,
    plans: &[Plan],
    steps: &[u64],
    goal: Goal,
) -> Result<bool, Error> {
    let budget = probing.budget as u64;
    let is_answered =
        |survey: &Survey, method: &Method, step: Option<u64>| -> Result<bool, Error> {
            let known = survey.target().exact_steps();
            Ok(match (method, step) {
                (Method::Scheduled(_) | Method::StableCg, None) => {
                    method.steps_to_goal(survey, goal, Effort::Quick)?.is_settled(STEP_PRECISION)
                }
                (_, None) => {
                    // Classical CG's residual lags behind the minimal residual, so the probe must go on until CG's own
                    // residual reaches the goal.
                    let steps = |part: &Survey| match method {
                        Method::Cg => part.conjugate_steps(goal),
                        _ => part.fewest_steps(goal),
                    };
                    let outlooks = survey.each().iter().map(|part| Ok(steps(part)?.outlook));
                    !outlooks.collect::<Result<Vec<_>, Error>>()?.contains(&Outlook::Unresolved)
                }
                (Method::Scheduled(schedule), Some(step)) => {
                    let estimate = survey.loss(schedule, step, Effort::Quick)?;
                    estimate.basis == Basis::Measured || estimate.loss.is_none()
                }
                // An adaptive method is known for about as many steps as the probe took.
                (_, Some(step)) if step + 8 <= known || step > budget => true,
                (_, Some(step)) => {
                    method.forecast(survey, &[step], Effort::Quick)?[0].basis == Basis::Measured
                }
            })
        };
    // `None` asks for the goal. A question that is answered is not asked again.
    let questions =
        |method| steps.iter().copied().map(Some).chain([None]).map(move |step| (method, step));
    let mut open: Vec<_> = plans.iter().map(|plan| &plan.method).flat_map(questions).collect();
    probing.until(|survey| {
        while let Some(&(method, step)) = open.last() {
            if !is_answered(survey, method, step)? {
                return Ok(false);
            }
            open.pop();
        }
        Ok(true)
    })
}

fn forecast(
    survey: &Survey,
    method: Spec,
    plan: &Plan,
    steps: &[u64],
    goal: Goal,
    scale: f64,
) -> Result<Forecast, Error> {
    let steps_to_goal = plan.method.steps_to_goal(survey, goal, Effort::Thorough)?;
    let steps = if steps.is_empty() {
        let cheap = matches!(&plan.method, Method::Scheduled(schedule) if schedule.constant_rates().is_some());
        let end = steps_to_goal.step.or(steps_to_goal.lower).unwrap_or(1001).min(if cheap {
            u64::MAX
        } else {
            1001
        });
        let (own_end, powers) = (plan.spec.end(), (0..16).map(|power| 10_u64.pow(power)));
        powers.take_while(|&step| step < own_end.unwrap_or(end)).chain(own_end).collect()
    } else {
        steps.to_vec()
    };
    let estimates = plan.method.forecast(survey, &steps, Effort::Thorough)?;
    let points = steps
        .into_iter()
        .zip(estimates)
        .map(|(step, estimate)| Point { step, estimate, bounds: None })
        .collect();
    let peak = match &plan.method {
        Method::Scheduled(schedule) => schedule.peak_rates().map(|peak| {
            (peak.alpha, schedule.update().stability_limit(peak.beta) / survey.lambda_max())
        }),
        Method::SteepestDescent | Method::Cg | Method::StableCg => None,
    };
    Ok(Forecast {
        method,
        spec: plan.spec.clone(),
        batch: None,
        largest_stable_lr: peak.map(|(_, limit)| limit / scale),
        passes_stable_lr: peak.is_some_and(|(rate, limit)| rate > limit),
        noise_floor: None,
        points,
        steps_to_goal,
        held_out: None,
        curve: Vec::new(),
    })
}

/// The log-log slope of gradient descent's loss, over the steps at which it damps the eigenvalues in `window`.
fn loss_slope(survey: &Survey, window: [f64; 2]) -> Result<Option<LossSlope>, Error> {
    let descent = Spec::from(Name::Gd).schedule(survey.lambda_max())?;
    let steps = [1, 0].map(|end| {
        ((0.5 * survey.lambda_max() / window[end]) as u64).clamp(1, step_limit(&descent))
    });
    let [first, last] = [
        survey.loss(&descent, steps[0], Effort::Quick)?,
        survey.loss(&descent, steps[1], Effort::Quick)?,
    ];
    let ends = first.lower.zip(last.lower).zip(last.upper);
    let sharp = ends
        .filter(|&((_, lower), upper)| steps[0] < steps[1] && lower > 0.0 && upper <= 1.01 * lower);
    Ok(sharp.map(|((first, last), _)| LossSlope {
        slope: (first / last).ln() / (steps[1] as f64 / steps[0] as f64).ln(),
        steps,
    }))
}
