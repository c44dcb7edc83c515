//! Probe, fit, forecast.

use sr_measure::{Basis, Effort, Form, Goal, Outlook, Survey, TargetFit, step_limit};
use sr_poly::Schedule;

use crate::defaults::needs_search;
use crate::inquiry::Inquiry;
use crate::{
    Error, Exponents, Forecast, LossSlope, Name, Observer, Point, ProbeEnd, Report, Spec, Subject,
};

/// The probe does not go on to narrow a step count that it knows to this share.
const STEP_PRECISION: f64 = 1e-6;

/// What to forecast.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The methods. With none, every method is forecast, with the parameters that suit the problem.
    pub methods: Vec<Spec>,
    /// The steps at which to forecast the loss. With none, each method gets the powers of ten on
    /// its way to the goal.
    pub steps: Vec<u64>,
    /// The goal. The default is [`Subject::default_goal`].
    pub goal: Option<Goal>,
    /// The most products that the probe may take from the target.
    pub products: Option<usize>,
    /// Picks the random vector that finds `λ_max`.
    pub seed: u64,
}

/// The steps 0, 1, 2, 5, 10, 20, … up to `last`, and `last` itself.
pub fn log_spaced(last: u64) -> Vec<u64> {
    let round = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
    [0].into_iter().chain(round).take_while(|&step| step < last).chain([last]).collect()
}

/// Forecasts each method's loss and its steps to the goal. The probe goes on until all of these are
/// measured or its budget ends.
pub fn analyze(subject: &Subject, request: &Request, observer: Observer) -> Result<Report, Error> {
    let goal = request.goal.unwrap_or(subject.default_goal()).check(subject.description.form)?;
    let methods = if request.methods.is_empty() {
        Name::all().map(Spec::from).collect()
    } else {
        request.methods.clone()
    };
    for method in &methods {
        let limit = step_limit(&method.schedule(1.0)?);
        if let Some(&step) = request.steps.iter().find(|&&step| step > limit) {
            return Err(Error::Spec {
                spec: method.to_string(),
                cause: sr_measure::Error::TooManySteps { step, limit }.to_string(),
            });
        }
    }

    let mut observer = |progress| observer(progress);
    let mut inquiry = Inquiry::new(subject, request.products, request.seed, &mut observer)?;
    let course = methods.iter().any(needs_search).then(|| inquiry.racecourse(goal)).transpose()?;
    let mut plans = Vec::new();
    for method in &methods {
        let spec = course
            .as_ref()
            .map_or_else(|| Ok(method.clone().completed()), |course| course.complete(method))?;
        plans.push((spec.schedule(inquiry.survey.lambda_max())?, spec));
    }
    let answered = measure(&mut inquiry, plans.iter().map(|plan| &plan.0), &request.steps, goal)?;

    let survey = &inquiry.survey;
    let forecast = |(method, (schedule, spec)): (Spec, (Schedule, Spec))| {
        forecast(survey, method, spec, &schedule, &request.steps, goal)
    };
    let forecasts = methods.into_iter().zip(plans).map(forecast).collect::<Result<Vec<_>, _>>()?;
    let fit = survey.fit();
    let loss_slope =
        fit.target.ok().map(|target| loss_slope(survey, target)).transpose()?.flatten();
    let (products, lambda_max_products) = inquiry.products();
    let null_share = survey.target().null_share();
    Ok(Report {
        schema: 1,
        problem: subject.description.clone(),
        lambda_max: survey.lambda_max(),
        initial_loss: survey.initial_loss(),
        loss_floor: (null_share > 1e-20 && survey.form() != Form::Hessian)
            .then(|| null_share * survey.initial_loss()),
        products,
        lambda_max_products,
        budget: inquiry.budget,
        probe_end: match () {
            () if survey.is_complete() => ProbeEnd::Complete,
            () if answered || forecasts.iter().all(Forecast::is_measured) => ProbeEnd::Measured,
            () => ProbeEnd::Budget,
        },
        goal,
        fit: Exponents { fit, loss_slope },
        forecasts,
    })
}

/// Extends the probe until every step and every goal is measured. Returns whether they are.
fn measure<'a>(
    inquiry: &mut Inquiry,
    schedules: impl Iterator<Item = &'a Schedule>,
    steps: &[u64],
    goal: Goal,
) -> Result<bool, Error> {
    // `None` asks for the goal. A question that is answered is not asked again.
    let questions =
        |schedule| steps.iter().copied().map(Some).chain([None]).map(move |step| (schedule, step));
    let mut open: Vec<_> = schedules.flat_map(questions).collect();
    inquiry.until(|survey| {
        while let Some(&(schedule, step)) = open.last() {
            let answered = match step {
                None => {
                    survey.steps_to_goal(schedule, goal, Effort::Quick)?.is_within(STEP_PRECISION)
                }
                Some(step) => {
                    let estimate = survey.loss(schedule, step, Effort::Quick)?;
                    estimate.basis == Basis::Measured || estimate.loss.is_none()
                }
            };
            if !answered {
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
    spec: Spec,
    schedule: &Schedule,
    steps: &[u64],
    goal: Goal,
) -> Result<Forecast, Error> {
    let steps_to_goal = survey.steps_to_goal(schedule, goal, Effort::Thorough)?;
    let steps = if steps.is_empty() {
        let last = steps_to_goal.step.filter(|_| steps_to_goal.outlook == Outlook::Reached);
        let end = last
            .or(steps_to_goal.lower)
            .unwrap_or(1001)
            .min(if schedule.constant_rates().is_some() { u64::MAX } else { 10_001 });
        (0..16).map(|power| 10_u64.pow(power)).take_while(|&step| step < end).collect()
    } else {
        steps.to_vec()
    };
    let point = |step| Ok(Point { step, estimate: survey.loss(schedule, step, Effort::Thorough)? });
    let points = steps.into_iter().map(point).collect::<Result<_, Error>>()?;
    Ok(Forecast { method, spec, points, steps_to_goal })
}

/// The slope of gradient descent's loss over the steps that work on the window of ζ.
fn loss_slope(survey: &Survey, fit: TargetFit) -> Result<Option<LossSlope>, Error> {
    let descent = Spec::from(Name::Gd).schedule(survey.lambda_max())?;
    let steps = [1, 0].map(|end| {
        ((0.5 * survey.lambda_max() / fit.zeta_window[end]) as u64).clamp(1, step_limit(&descent))
    });
    let [first, last] = [
        survey.loss(&descent, steps[0], Effort::Quick)?,
        survey.loss(&descent, steps[1], Effort::Quick)?,
    ];
    let ends = first.lower.zip(last.lower).zip(last.upper);
    let sharp = ends.filter(|&((_, lower), upper)| lower > 0.0 && upper <= 1.01 * lower);
    Ok(sharp.map(|((first, last), _)| LossSlope {
        slope: (first / last).ln() / (steps[1] as f64 / steps[0] as f64).ln(),
        steps,
    }))
}
