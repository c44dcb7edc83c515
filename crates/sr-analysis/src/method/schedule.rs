//! A method's learning rates and momenta, step by step.

use serde::Serialize;
use sr_algos::Method;
use sr_measure::Goal;
use sr_poly::{Schedule, Update, require};

use crate::forecast::probing::LazyProbe;
use crate::method::plan::{Planner, Purpose};
use crate::text::Interface;
use crate::{Error, Observer, Parameter, Spec, Subject};

/// The rates of a predefined method. It serialises to the command's JSON, and displays as a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RateTable {
    /// The version of the JSON layout.
    pub schema: u32,
    /// The method as it was asked for.
    pub method: Spec,
    /// The same, with the omitted parameters filled in.
    pub spec: Spec,
    /// The largest eigenvalue that the rates assume, unless the spec alone fixes them.
    pub lambda_max: Option<f64>,
    /// `heavy_ball` or `nesterov`.
    pub update: &'static str,
    /// The absolute learning rate of steps 0, 1, ….
    pub learning_rate: Vec<f64>,
    /// The momentum of the same steps.
    pub momentum: Vec<f64>,
    /// The schedule itself, which goes on beyond them.
    #[serde(skip)]
    pub schedule: Schedule,
    /// Whose name for the method's option its text uses.
    #[serde(skip)]
    pub interface: Interface,
}

/// What the rates are for.
#[derive(Clone, Copy, Debug)]
pub enum RateScale<'a> {
    /// A problem, from which omitted parameters come.
    Problem {
        /// The problem.
        subject: &'a Subject<'a>,
        /// The goal that parameters are chosen for.
        goal: Option<Goal>,
        /// The most products that the probe may take from the target.
        products: Option<usize>,
        /// Picks the random vector that finds `λ_max`.
        seed: u64,
    },
    /// Any problem with no eigenvalue above this.
    LambdaMax(f64),
    /// Nothing: the spec's own rates are absolute.
    Absolute,
}

/// The first `steps` rates of a predefined method: at most 1e7.
pub fn schedule(
    method: &Spec,
    steps: u64,
    scale: RateScale,
    observer: Observer,
) -> Result<RateTable, Error> {
    require("steps", steps as f64, steps <= sr_measure::WALK_STEPS, "at most 1e7")?;
    let table = |spec: Spec, schedule: Schedule, lambda_max| {
        let (learning_rate, momentum) =
            schedule.rates().take(steps as usize).map(|rates| (rates.alpha, rates.beta)).unzip();
        let update = if schedule.update() == Update::Nesterov { "nesterov" } else { "heavy_ball" };
        RateTable {
            schema: 1,
            method: method.clone(),
            spec,
            lambda_max,
            update,
            learning_rate,
            momentum,
            schedule,
            interface: Interface::default(),
        }
    };
    let lambda_max = match scale {
        RateScale::Problem { subject, goal, products, seed } if !method.name().is_adaptive() => {
            subject.check_one_ridge()?;
            let goal = goal.map(|goal| goal.check(subject.description.form)).transpose()?;
            let mut observer = |progress| observer(progress);
            let mut probing = LazyProbe::new(subject, products, seed, &mut observer)?;
            let plan = Planner::new(Purpose::new(goal, subject.default_goal(), Some(steps)))
                .plan(&mut probing, method)?;
            let Method::Scheduled(schedule) = plan.method else {
                unreachable!("the method is not adaptive")
            };
            return Ok(table(plan.spec, schedule, Some(probing.lambda_max()?)));
        }
        RateScale::LambdaMax(value) => Some(require("lambda_max", value, value > 0.0, "above 0")?),
        _ => method.get(Parameter::LambdaMax),
    };
    let schedule = method.schedule(lambda_max.unwrap_or(1.0))?;
    if lambda_max.is_none() && !method.clone().completed().is_absolute() {
        return Err(method.refusal(
            "its rates are relative to the largest eigenvalue; give that, or name a problem",
        ));
    }
    Ok(table(method.clone().completed(), schedule, lambda_max))
}
