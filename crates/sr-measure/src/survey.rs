//! What a probe says of a whole problem, in the terms of its form.

use serde::Serialize;
use sr_poly::{Schedule, require};

use crate::probe::Integrand;
use crate::{Discrete, Effort, Error, Estimate, Fit, Probe, Steps};

/// How a quadratic problem is given. The form decides what its loss and residual are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// `J` and `y`. The loss is `½‖Jw − y‖²`, and the residual `‖Jᵀ(y − Jw)‖/‖Jᵀy‖`.
    Design,
    /// `K = JJᵀ` and `y`. The loss is `½‖Kc − y‖²`, and the residual `‖y − Kc‖/‖y‖`.
    Gram,
    /// `H = JᵀJ` and `b = Jᵀy`. The loss is `½xᵀHx − bᵀx`, and the residual `‖b − Hx‖/‖b‖`.
    Hessian,
}

/// When a run is done.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// The loss is at most this share of its initial value. Not for the hessian form.
    Loss(f64),
    /// The relative residual is at most this.
    Residual(f64),
}

impl Goal {
    /// Checks that the goal means something for `form`.
    pub fn check(self, form: Form) -> Result<Self, Error> {
        match self {
            Self::Loss(_) if form == Form::Hessian => return Err(Error::LossGoalOnHessian),
            Self::Loss(share) => {
                require("goal", share, (0.0..=1.0).contains(&share), "from 0 to 1")?
            }
            Self::Residual(share) => {
                require("rtol", share, (0.0..=1.0).contains(&share), "from 0 to 1")?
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
}

impl Survey {
    /// A diagonal problem in the gram form, known in full.
    pub fn exact(measure: &Discrete) -> Result<Self, Error> {
        Ok(Self::gram(Probe::exact(measure)?))
    }

    /// From the probes of `(JJᵀ, y)` and of `(JᵀJ, Jᵀy)`.
    pub fn design(target: Probe, mut gradient: Probe) -> Self {
        // A gradient is rounded in proportion to ‖J‖‖y‖, however small it is itself.
        if gradient.mass() > 0.0 {
            gradient.blur =
                2.0 * f64::EPSILON * (target.mass() / gradient.mass() * target.lambda_max()).sqrt();
        }
        Self { form: Form::Design, target, gradient: Some(gradient) }
    }

    /// From the probe of `(K, y)`.
    pub fn gram(target: Probe) -> Self {
        Self { form: Form::Gram, target, gradient: None }
    }

    /// From the probe of `(H, b)`.
    pub fn hessian(target: Probe) -> Self {
        Self { form: Form::Hessian, target, gradient: None }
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
        if self.form == Form::Hessian { 0.0 } else { 0.5 * self.target.mass() }
    }

    /// The loss after `step` steps of `schedule`, with its bracket.
    pub fn loss(&self, schedule: &Schedule, step: u64, effort: Effort) -> Result<Estimate, Error> {
        let integrand =
            if self.form == Form::Hessian { Integrand::Objective } else { Integrand::Square };
        self.target.estimate(schedule, step, integrand, effort)
    }

    /// The first step of `schedule` that reaches `goal`, with its bracket.
    pub fn steps_to_goal(
        &self,
        schedule: &Schedule,
        goal: Goal,
        effort: Effort,
    ) -> Result<Steps, Error> {
        let (probe, share) = self.goal_probe(goal)?;
        probe.steps_to(schedule, share, effort)
    }

    /// The measure μ, and the share of its mass that `∫ pₙ² dμ` falls to when `goal` is reached.
    pub fn goal_probe(&self, goal: Goal) -> Result<(&Probe, f64), Error> {
        Ok(match goal.check(self.form)? {
            Goal::Loss(share) => (&self.target, share),
            Goal::Residual(share) => {
                (self.gradient.as_ref().unwrap_or(&self.target), share * share)
            }
        })
    }

    /// The power laws of the target's measure ρ and of the eigenvalues.
    pub fn fit(&self) -> Fit {
        // The hessian form's probe sees λ dρ.
        Fit::new(&self.target, if self.form == Form::Hessian { 1.0 } else { 0.0 })
    }
}
