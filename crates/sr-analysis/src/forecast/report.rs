//! The result of an analysis. It serialises to the command's JSON, and displays as its text.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use sr_algos::{Atoms, Method};
use sr_bounds::BestBounds;
use sr_measure::{Basis, DecayFit, Estimate, Fit, Goal, Outlook, Steps, Survey, TargetFit};

use crate::{
    Batching, Chosen, Converged, Description, HeldOutForecast, LossFactors, LowEnd, Name,
    PaperExponents, PowerLawEnd, Rounding, SavedProbe, Spec,
};

/// Everything that an analysis found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the JSON layout.
    pub schema: u32,
    /// What was analysed.
    pub problem: Description,
    /// The ridge, which the loss includes.
    pub ridge: f64,
    /// The kernel's lengthscale, after scaling.
    pub lengthscale: Option<f64>,
    /// How the ridge and the lengthscale were chosen.
    pub chosen: Chosen,
    /// In the report of one ridge of a list, the exact solution at that ridge.
    pub converged: Option<Converged>,
    /// For a list of ridges with held-out data, the ridge whose exact solution has the least held-out loss. The
    /// recommendation is then for that ridge.
    pub best_ridge: Option<f64>,
    /// The multiple of the loss that losses and learning rates are for.
    pub loss_scale: LossFactors,
    /// A safe upper estimate of the largest eigenvalue.
    pub lambda_max: f64,
    /// The learning rate from which full-batch gradient descent diverges.
    pub largest_stable_lr: f64,
    /// The least eigenvalue and the condition number.
    #[serde(flatten)]
    pub low_end: LowEnd,
    /// The loss at step 0.
    pub initial_loss: f64,
    /// The loss at which the methods level off, if the probe has found any.
    pub loss_floor: Option<f64>,
    /// False if adaptive methods may get below `loss_floor`, on singular values that the probe cannot resolve.
    pub loss_floor_is_firm: bool,
    /// Products taken from the target.
    pub products: usize,
    /// Products taken to find `λ_max`. They share the same passes over the matrix.
    pub lambda_max_products: usize,
    /// The most products that could have been taken from the target.
    pub budget: usize,
    /// Why the probe stopped.
    pub probe_end: ProbeEnd,
    /// What `steps_to_goal` counts steps to.
    pub goal: Goal,
    /// The noise level that the goal stands for, if it does.
    pub noise: Option<f64>,
    /// For a matrix in single precision, what its rounding may have changed.
    pub rounding: Option<Rounding>,
    /// The paper's exponents.
    #[serde(flatten)]
    pub exponents: PaperExponents,
    /// The power laws that the problem would follow if its spectrum had no end.
    #[serde(flatten)]
    pub fit: Exponents,
    /// Where the fitted law stops applying.
    pub power_law_end: Option<PowerLawEnd>,
    /// One for each method, in the order asked, at each batch size in turn.
    pub forecasts: Vec<Forecast>,
    /// What to run, if any of the methods is expected to reach the goal.
    pub recommendation: Option<Recommendation>,
    /// What was found of batch sizes, if any were given.
    pub batching: Option<Batching>,
    /// The target's spectral measure, or its Gauss rule. Its weights add up to `‖y‖²`, with no loss scale.
    pub measure: Atoms,
    /// For a list of ridges, the report at each. The enclosing report is then for the first ridge.
    pub ridges: Vec<Report>,
    /// The probe, if the request asked for it.
    #[serde(skip)]
    pub probe: Option<SavedProbe>,
    #[serde(skip)]
    pub(crate) evidence: Arc<Evidence>,
}

/// What a report was computed from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evidence {
    /// What the probe found.
    pub survey: Survey,
    /// The method behind each forecast.
    pub methods: Vec<Method>,
    /// Whether the user named the methods. If not, only the most useful are drawn.
    pub asked: bool,
    /// The last step that was asked for.
    pub horizon: Option<u64>,
    /// Whether the probe was a saved one.
    pub saved: bool,
    /// The step after which stable CG starts afresh.
    pub restart: u64,
}

impl Report {
    /// The evidence that the report was computed from, from which any further step can be forecast.
    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// The forecast of the recommended method.
    pub fn fastest(&self) -> Option<&Forecast> {
        let best = self.recommendation.as_ref()?;
        self.forecasts
            .iter()
            .find(|forecast| forecast.spec == best.method && forecast.batch == best.batch)
    }
}

/// The best of the methods that were forecast.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Recommendation {
    /// The one that should take the least time.
    pub method: Spec,
    /// Its batch size.
    pub batch: Option<usize>,
    /// The step limit that it needs, if the default is too low. On batches, the steps to take.
    pub step_limit: Option<u64>,
    /// The predefined method with the fewest steps.
    pub schedule: Option<Spec>,
    /// A command that runs `method`, if the request supplied a command line to build it from.
    pub command: Option<String>,
    /// Whether that command goes on past the report's residual, until the solution itself is accurate.
    pub goes_on: bool,
}

/// Why a probe stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProbeEnd {
    /// The whole measure is known.
    Complete,
    /// It had measured what was asked.
    Measured,
    /// Its budget ran out first.
    Budget,
}

/// The fits, and the slope that they should explain.
#[derive(Clone, Debug)]
pub struct Exponents {
    /// ζ and ν, or the reasons why not.
    pub fit: Fit,
    /// How fast gradient descent's loss really falls.
    pub loss_slope: Option<LossSlope>,
}

/// Gradient descent's loss falls as `n^−slope` between two steps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct LossSlope {
    /// The exponent. On an endless power law it is ζ.
    pub slope: f64,
    /// The two steps.
    pub steps: [u64; 2],
}

/// One method's forecast.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Forecast {
    /// The method as it was asked for.
    pub method: Spec,
    /// The method with its omitted parameters filled in.
    pub spec: Spec,
    /// The batch size. With one, each loss is the mean over runs.
    pub batch: Option<usize>,
    /// The constant learning rate from which it would diverge at this batch size, with the momentum that it has
    /// at its peak rate. Adaptive methods, and schedules that are made to fit a spectrum, have none.
    pub largest_stable_lr: Option<f64>,
    /// Whether its peak learning rate is past `largest_stable_lr`.
    pub passes_stable_lr: bool,
    /// Under a batch and stable constant rates, the loss at which it settles.
    pub noise_floor: Option<f64>,
    /// The loss at each step asked for.
    pub points: Vec<Point>,
    /// The first step that reaches the goal.
    pub steps_to_goal: Steps,
    /// The loss on held-out data, if there are any.
    pub held_out: Option<HeldOutForecast>,
    /// Under a batch, the loss at enough steps to draw it.
    #[serde(skip)]
    pub curve: Vec<(u64, f64)>,
}

impl Forecast {
    /// The forecast of a method that was skipped. `fewest` is a lower bound on the steps of any method.
    pub(crate) fn skipped(method: Spec, fewest: Option<u64>) -> Self {
        Self {
            spec: method.clone(),
            method,
            batch: None,
            largest_stable_lr: None,
            passes_stable_lr: false,
            noise_floor: None,
            points: Vec::new(),
            steps_to_goal: Steps {
                outlook: Outlook::Distant,
                ..Steps::estimated(fewest.unwrap_or(1), None)
            },
            held_out: None,
            curve: Vec::new(),
        }
    }

    /// Beyond `step`, where the method restarts and falls behind its forecast, keeps only the lower bounds.
    pub(crate) fn only_lower_after(&mut self, step: u64) {
        for point in self.points.iter_mut().filter(|point| point.step > step) {
            (point.estimate.upper, point.estimate.basis) = (None, Basis::Extrapolated);
        }
        if let (Some(lower), true) = (
            self.steps_to_goal.lower,
            self.steps_to_goal.upper.or(self.steps_to_goal.step) > Some(step),
        ) {
            self.steps_to_goal =
                Steps { outlook: Outlook::Distant, ..Steps::estimated(lower, None) };
        }
    }

    /// Plain CG and steepest descent count as measured, since more products would not help them.
    pub(crate) fn is_held_out_measured(&self) -> bool {
        let points = self
            .held_out
            .iter()
            .flat_map(|held_out| held_out.points.iter().chain([&held_out.best]));
        matches!(self.spec.name(), Name::Cg | Name::Sd)
            || points.into_iter().all(|point| point.basis == Basis::Measured)
    }

    pub(crate) fn is_measured(&self) -> bool {
        self.points
            .iter()
            .map(|point| point.estimate.basis)
            .chain([self.steps_to_goal.basis])
            .all(|basis| basis == Basis::Measured)
    }
}

/// The loss at one step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Point {
    /// The number of steps taken.
    pub step: u64,
    /// The loss and its bracket.
    #[serde(flatten)]
    pub estimate: Estimate,
    /// The theory's best bounds on a predefined method's measured loss.
    pub bounds: Option<BestBounds>,
}

/// `fit` is null if there is neither law. Otherwise a missing law's keys are null.
impl Serialize for Exponents {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Laws {
            zeta: Option<f64>,
            zeta_interval: Option<[f64; 2]>,
            zeta_window: Option<[f64; 2]>,
            q: Option<f64>,
            q_interval: Option<[f64; 2]>,
            nu: Option<f64>,
            nu_interval: Option<[f64; 2]>,
            nu_window: Option<[usize; 2]>,
            lambda: Option<f64>,
            lambda_interval: Option<[f64; 2]>,
            loss_slope: Option<LossSlope>,
        }
        #[derive(Serialize)]
        struct Keys {
            fit: Option<Laws>,
            no_zeta_reason: Option<String>,
            no_nu_reason: Option<String>,
        }
        let (target, decay): (Option<TargetFit>, Option<DecayFit>) =
            (self.fit.target.ok(), self.fit.decay.ok());
        let laws = Laws {
            zeta: target.map(|fit| fit.zeta),
            zeta_interval: target.map(|fit| fit.zeta_interval),
            zeta_window: target.map(|fit| fit.zeta_window),
            q: target.map(|fit| fit.q),
            q_interval: target.map(|fit| fit.q_interval),
            nu: decay.map(|fit| fit.nu),
            nu_interval: decay.map(|fit| fit.nu_interval),
            nu_window: decay.map(|fit| fit.nu_window),
            lambda: decay.map(|fit| fit.lambda),
            lambda_interval: decay.map(|fit| fit.lambda_interval),
            loss_slope: self.loss_slope,
        };
        let keys = Keys {
            fit: (target.is_some() || decay.is_some()).then_some(laws),
            no_zeta_reason: self.fit.target.err().map(|reason| reason.to_string()),
            no_nu_reason: self.fit.decay.err().map(|reason| reason.to_string()),
        };
        keys.serialize(serializer)
    }
}
