//! What the theorems say of a probed problem.

use serde::Serialize;
use sr_bounds::{BestBounds, Regime, WorstCase, best_bounds, last_power_law_step};
use sr_measure::{Basis, Discrete, Fit, PowerLaw, Survey};
use sr_poly::{Rates, Schedule};

use crate::{Error, PaperExponents, Point};

/// The highest degree of residual polynomial for which a report computes bounds that need flattening.
const MAX_DEGREE: u64 = 5000;

/// About the last step that the fitted power law governs: equation (102).
#[derive(Clone, Copy, Debug, Serialize)]
pub struct PowerLawEnd {
    /// For gradient descent at the rate `1/λ_max`.
    pub gd: f64,
    /// For Jacobi schedules.
    pub jacobi: f64,
    /// For stable CG, if ν was fitted.
    pub stable_cg: Option<f64>,
    /// False if the law goes on as far as the probe sees, so that it may govern later steps too.
    pub resolved: bool,
}

impl PowerLawEnd {
    /// From the paper's exponents, or without them from the fit in `bands`, whose law ends with its window. It is
    /// `None` if there is neither, or the law is too shallow to govern even one step.
    pub(crate) fn new(exponents: &PaperExponents, bands: &Fit, lambda_max: f64) -> Option<Self> {
        let (zeta, low, resolved) = match exponents.target() {
            Ok(fit) => (fit.by_eigenvalue.slope, fit.low, fit.low_is_resolved),
            Err(_) => {
                exponents.other_zeta(bands).map(|fit| (fit.zeta, fit.zeta_window[0], false))?
            }
        };
        let nu = exponents.fit.as_ref().map(|fit| -fit.decay.slope);
        let nu = nu.or(bands.decay.map(|fit| fit.nu)).ok();
        // Only ratios of eigenvalues matter.
        let (law, low) = (PowerLaw::new(zeta, 1.0, 1.0).ok()?, low / lambda_max);
        let end = |regime| last_power_law_step(law, low, regime).ok().map(f64::round);
        let gd =
            end(Regime::Constant(Rates { alpha: 1.0, beta: 0.0 })).filter(|&step| step >= 1.0)?;
        Some(Self {
            gd,
            jacobi: end(Regime::Accelerated)?,
            stable_cg: nu.and_then(|nu| end(Regime::Conjugate(nu))),
            resolved,
        })
    }
}

/// Evaluates (96) and (97) on a survey's Gauss rule.
#[derive(Debug)]
pub struct MeasuredBounds {
    measure: Discrete,
    lambda_max: f64,
    /// The loss once everything removable is gone.
    floor: f64,
}

impl MeasuredBounds {
    /// Takes the part of the survey's measure that a method can remove.
    pub fn new(survey: &Survey) -> Result<Self, Error> {
        let measure = survey.removable()?;
        let floor = if survey.form().loss_is_objective() {
            -0.5 * measure.mass()
        } else {
            survey.loss_floor().unwrap_or(0.0)
        };
        Ok(Self { measure, lambda_max: survey.lambda_max(), floor })
    }

    /// The Gauss rule's loss above its floor, and the bounds on that loss, if they are cheap enough to compute.
    pub fn above_floor(&self, schedule: &Schedule, step: u64) -> Option<(f64, BestBounds)> {
        let cheap = step <= MAX_DEGREE || WorstCase::is_cheap(schedule, step, self.lambda_max);
        let wanted = cheap && step > 0 && self.measure.mass() > 0.0;
        let bounds =
            wanted.then(|| best_bounds(&self.measure, schedule, step, self.lambda_max))??;
        Some((self.measure.loss(schedule, step), bounds))
    }

    /// The bounds on the loss itself. Where that is measured, the rule's loss is the problem's, so
    /// the rule's bounds hold for the problem.
    pub(crate) fn at(&self, schedule: &Schedule, point: &Point) -> Option<BestBounds> {
        let measured = point.estimate.basis == Basis::Measured;
        let (_, mut bounds) = measured.then(|| self.above_floor(schedule, point.step))??;
        for best in [&mut bounds.target_expansion, &mut bounds.source] {
            best.upper.0 = (best.upper.0 + self.floor).max(point.estimate.upper?);
        }
        Some(bounds)
    }
}
