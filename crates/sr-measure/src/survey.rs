//! What a probe says of a whole problem, in the terms of its form.

use serde::{Deserialize, Serialize};
use sr_poly::{Schedule, require};

use crate::fit::resolved_atoms;
use crate::probe::{Integrand, Quantity};
use crate::{Discrete, Effort, Error, Estimate, Fit, Outlook, Probe, Steps};

/// How a quadratic problem is given. The form decides what its loss and residual are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// `J` and `y`. The loss is `½‖Jw − y‖²`, and the residual `‖Jᵀ(y − Jw)‖/‖Jᵀy‖`.
    Design,
    /// `K = JJᵀ` and `y`. The loss is `½‖Kc − y‖²`, and the residual `‖y − Kc‖/‖y‖`.
    Gram,
    /// `H = JᵀJ` and `b = Jᵀy`. The loss is `½xᵀHx − bᵀx`, and the residual `‖b − Hx‖/‖b‖`.
    Hessian,
}

impl Form {
    /// Whether the matrix is a factor `J` of the system's, so that a step takes a product with `Jᵀ` too, and
    /// the residual is a gradient.
    pub fn is_factored(self) -> bool {
        match self {
            Self::Design => true,
            Self::Gram | Self::Hessian => false,
        }
    }

    /// Whether the loss is an objective that starts at 0 and has an unknown minimum, and not half a squared misfit.
    pub fn loss_is_objective(self) -> bool {
        match self {
            Self::Hessian => true,
            Self::Design | Self::Gram => false,
        }
    }

    /// Whether the loss is half the squared residual, so that to minimise one is to minimise the other.
    pub fn loss_is_residual(self) -> bool {
        match self {
            Self::Gram => true,
            Self::Design | Self::Hessian => false,
        }
    }
}

/// When a run is done.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// The loss is at most this share of its initial value. Not for the hessian form.
    Loss(f64),
    /// The relative residual is at most this.
    Residual(f64),
    /// The solution's estimated relative error is at most this, or as small as rounding allows. Only a run
    /// can have this goal: it is not forecast.
    Error(f64),
}

impl Goal {
    /// A goal of 0 is never counted as reached: it asks for a fixed number of steps.
    pub fn is_zero(self) -> bool {
        matches!(self, Self::Loss(0.0) | Self::Residual(0.0))
    }

    /// Checks that the goal means something for `form`.
    pub fn check(self, form: Form) -> Result<Self, Error> {
        match self {
            Self::Loss(_) if form.loss_is_objective() => return Err(Error::LossGoalOnHessian),
            Self::Loss(share) => {
                require("goal", share, (0.0..=1.0).contains(&share), "from 0 to 1")?
            }
            Self::Residual(share) => {
                require("rtol", share, (0.0..=1.0).contains(&share), "from 0 to 1")?
            }
            Self::Error(share) => {
                require("error", share, 0.0 < share && share <= 1.0, "above 0 and at most 1")?
            }
        };
        Ok(self)
    }
}

/// The measures of a problem, as far as they are known.
#[derive(Clone, Debug)]
pub struct Survey {
    form: Form,
    target: Probe,
    /// The measure `λ dρ` of `Jᵀy`, which gives the design form's residual.
    gradient: Option<Probe>,
    /// Each target's own survey, if there are several.
    parts: Vec<Survey>,
}

impl Survey {
    /// A diagonal problem in the gram form, known in full.
    pub fn exact(measure: &Discrete) -> Result<Self, Error> {
        Ok(Self::gram(Probe::exact(measure)?))
    }

    /// From the probes of `(JJᵀ, y)` and of `(JᵀJ, Jᵀy/‖y‖)`.
    pub fn design(target: Probe, mut gradient: Probe) -> Self {
        // A gradient is rounded in proportion to ‖J‖‖y‖, however small it is itself.
        if gradient.mass() > 0.0 {
            gradient.blur = 2.0 * f64::EPSILON * (target.lambda_max() / gradient.mass()).sqrt();
        }
        Self { form: Form::Design, target, gradient: Some(gradient), parts: Vec::new() }
    }

    /// From the probe of `(K, y)`.
    pub fn gram(target: Probe) -> Self {
        Self { form: Form::Gram, target, gradient: None, parts: Vec::new() }
    }

    /// From the probe of `(H, b)`.
    pub fn hessian(target: Probe) -> Self {
        Self { form: Form::Hessian, target, gradient: None, parts: Vec::new() }
    }

    /// The survey of one matrix with several targets, whose losses add up. Under a schedule they act as
    /// one target. An adaptive method treats each on its own: see [`Self::each`].
    pub fn sum(mut parts: Vec<Survey>) -> Result<Self, Error> {
        require("the number of targets", parts.len() as f64, !parts.is_empty(), "at least 1")?;
        if parts.len() == 1 {
            return Ok(parts.swap_remove(0));
        }
        let target = Probe::sum(parts.iter().map(|part| (&part.target, 1.0)))?;
        let share = |part: &Survey| {
            if target.mass() > 0.0 { part.target.mass() / target.mass() } else { 0.0 }
        };
        let whole = match parts[0].form {
            Form::Design => {
                let gradient =
                    Probe::sum(parts.iter().map(|part| (part.residual_probe(), share(part))))?;
                Self::design(target, gradient)
            }
            form => Self { form, ..Self::gram(target) },
        };
        Ok(Self { parts, ..whole })
    }

    /// Limits each search for a goal to simulating this many `steps` one by one. A goal beyond them is
    /// [`Outlook::Distant`], unless the rates are constant.
    pub fn set_patience(&mut self, steps: u64) {
        [&mut self.target]
            .into_iter()
            .chain(&mut self.gradient)
            .for_each(|probe| probe.patience = steps);
        self.parts.iter_mut().for_each(|part| part.set_patience(steps));
    }

    /// The survey of each target.
    pub fn each(&self) -> &[Survey] {
        if self.parts.is_empty() { std::slice::from_ref(self) } else { &self.parts }
    }

    /// The norm that the residual is relative to.
    pub fn initial_residual(&self) -> f64 {
        self.target.mass().sqrt()
            * self.gradient.as_ref().map_or(1.0, |gradient| gradient.mass().sqrt())
    }

    /// The problem's form.
    pub fn form(&self) -> Form {
        self.form
    }

    /// The probe that was started at the target.
    pub fn target(&self) -> &Probe {
        &self.target
    }

    /// No eigenvalue lies above this.
    pub fn lambda_max(&self) -> f64 {
        self.target.lambda_max()
    }

    /// Whether more products would tell nothing new.
    pub fn is_complete(&self) -> bool {
        self.target.is_complete() && self.gradient.as_ref().is_none_or(Probe::is_complete)
    }

    /// The loss before the first step.
    pub fn initial_loss(&self) -> f64 {
        if self.form.loss_is_objective() { 0.0 } else { 0.5 * self.target.mass() }
    }

    /// Whether [`Self::loss_floor`] also bounds the adaptive methods from below. In the design form they can work on
    /// singular values whose squares the probe cannot tell from 0, so the probe must rule those out. Nor is the floor
    /// firm if the eigenvalues run down to the rounding level, or if that level is well above double precision's.
    pub fn floor_is_firm(&self) -> bool {
        !self.is_blurred()
            && self.target.null_is_apart()
            && self
                .gradient
                .as_ref()
                .is_none_or(|gradient| gradient.is_complete() && gradient.null_share() == 0.0)
    }

    /// Whether a design may have singular values that are too small for the probe, and not just rounding. The target's
    /// part along them would be mistaken for [`Self::loss_floor`].
    pub fn may_hide_singular_values(&self) -> bool {
        self.gradient.as_ref().is_some_and(|gradient| {
            !gradient.is_complete() || gradient.null_share() > (16.0 * gradient.blur).powi(2)
        })
    }

    /// Whether what counts as null reaches well above the rounding of double precision.
    fn is_blurred(&self) -> bool {
        self.target.noise > 1e-12
    }

    /// The loss at which the methods level off, if the probe has found any.
    pub fn loss_floor(&self) -> Option<f64> {
        let share = self.target.null_share();
        (share > 1e-20 && !self.form.loss_is_objective()).then(|| share * self.initial_loss())
    }

    /// The loss after `step` steps of `schedule`, with its bracket.
    pub fn loss(&self, schedule: &Schedule, step: u64, effort: Effort) -> Result<Estimate, Error> {
        let integrand =
            if self.form.loss_is_objective() { Integrand::Objective } else { Integrand::Square };
        self.target.estimate(schedule, step, integrand, effort)
    }

    /// The relative residual after `step` steps of `schedule`, with its bracket. It counts as measured if its square
    /// does and the bracket is within 0.1%.
    pub fn residual(
        &self,
        schedule: &Schedule,
        step: u64,
        effort: Effort,
    ) -> Result<Estimate, Error> {
        let probe = self.residual_probe();
        Ok(probe.relative(probe.estimate(schedule, step, Integrand::Square, effort)?))
    }

    /// The relative residual of CG in exact arithmetic at each of `steps`.
    pub fn conjugate_residuals(&self, steps: &[u64]) -> Vec<Estimate> {
        self.residuals(
            if self.form.loss_is_residual() { Quantity::Least } else { Quantity::Residual },
            steps,
        )
    }

    /// The least relative residual that a first-order method can have at each of `steps`.
    pub fn least_residuals(&self, steps: &[u64]) -> Vec<Estimate> {
        self.residuals(Quantity::Least, steps)
    }

    fn residuals(&self, quantity: Quantity, steps: &[u64]) -> Vec<Estimate> {
        let probe = self.residual_probe();
        probe
            .conjugate_estimates(quantity, steps)
            .into_iter()
            .map(|half| probe.relative(half))
            .collect()
    }

    fn residual_probe(&self) -> &Probe {
        self.gradient.as_ref().unwrap_or(&self.target)
    }

    /// The first step of `schedule` that reaches `goal`, with its bracket.
    pub fn steps_to_goal(
        &self,
        schedule: &Schedule,
        goal: Goal,
        effort: Effort,
    ) -> Result<Steps, Error> {
        let (probe, share) = self.goal_probe(goal)?;
        let steps = probe.steps_to(schedule, share, effort)?;
        if steps.outlook != Outlook::LevelsOff || !self.is_blurred() {
            return Ok(steps);
        }
        let to_floor = probe.steps_to(schedule, 1.01 * probe.null_share(), effort)?.lower;
        Ok(Steps {
            outlook: Outlook::Rounding,
            ..Steps::estimated(to_floor.unwrap_or(0).max(1), None)
        })
    }

    /// The loss of CG in exact arithmetic at each of `steps`. Stable CG follows it, and no
    /// first-order method does better.
    pub fn conjugate_losses(&self, steps: &[u64]) -> Vec<Estimate> {
        let quantity =
            if self.form.loss_is_objective() { Quantity::Objective } else { Quantity::Least };
        self.target.conjugate_estimates(quantity, steps)
    }

    /// The first step at which CG in exact arithmetic reaches `goal`.
    pub fn conjugate_steps(&self, goal: Goal) -> Result<Steps, Error> {
        let (probe, share) = self.goal_probe(goal)?;
        let minimised = self.form.loss_is_residual() || matches!(goal, Goal::Loss(_));
        Ok(self.adaptive_steps(
            probe,
            if minimised { Quantity::Least } else { Quantity::Residual },
            share,
        ))
    }

    /// A lower bound on the steps in which any first-order method reaches `goal`, or the reason why none ever does.
    pub fn fewest_steps(&self, goal: Goal) -> Result<Steps, Error> {
        let (probe, share) = self.goal_probe(goal)?;
        Ok(self.adaptive_steps(probe, Quantity::Least, share))
    }

    fn adaptive_steps(&self, probe: &Probe, quantity: Quantity, share: f64) -> Steps {
        let steps = probe.conjugate_steps(quantity, share);
        if steps.outlook != Outlook::LevelsOff || self.floor_is_firm() {
            return steps;
        }
        let to_floor = probe.conjugate_steps(Quantity::Least, 1.01 * probe.null_share()).lower;
        let outlook = if self.is_complete() || self.is_blurred() {
            Outlook::Rounding
        } else {
            Outlook::Unresolved
        };
        Steps { outlook, ..Steps::estimated(to_floor.unwrap_or(0).max(1), None) }
    }

    /// The measure μ, and the share of its mass that `∫ pₙ² dμ` falls to when `goal` is reached.
    pub fn goal_probe(&self, goal: Goal) -> Result<(&Probe, f64), Error> {
        Ok(match goal.check(self.form)? {
            Goal::Loss(share) => (&self.target, share),
            Goal::Residual(share) => (self.residual_probe(), share * share),
            Goal::Error(_) => return Err(Error::ErrorGoal),
        })
    }

    /// The loss's measure ρ, without its null space, as far as it is known.
    pub fn removable(&self) -> Result<Discrete, Error> {
        let weigh = |(x, mass): (f64, f64)| {
            (x, if self.form.loss_is_objective() { mass / x } else { mass })
        };
        if self.form.loss_is_objective() {
            Error::check_range("the objective's scale", self.target.mass() / self.lambda_max())?;
        }
        Discrete::new(self.target.measure().atoms().filter(|atom| atom.0 > 0.0).map(weigh))
    }

    /// The distinct eigenvalues that the probe has resolved one by one, from the largest down.
    pub fn eigenvalues(&self) -> Vec<f64> {
        resolved_atoms(&self.target).into_iter().map(|atom| atom.0 * self.lambda_max()).collect()
    }

    /// The power laws of the target's measure ρ and of the eigenvalues.
    pub fn fit(&self) -> Fit {
        // The hessian form's probe sees λ dρ.
        Fit::new(&self.target, if self.form.loss_is_objective() { 1.0 } else { 0.0 })
    }
}
