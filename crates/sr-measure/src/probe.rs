//! What is known of one measure: all of it, or its first moments.

mod bracket;
mod coarse;
mod conjugate;
mod contour;
mod goal;
mod rounding;
mod sum;

use std::sync::{Arc, OnceLock};

pub(crate) use bracket::Integrand;
pub use bracket::{Basis, Effort, Estimate};
pub(crate) use conjugate::Quantity;
pub use goal::{Outlook, Steps};
use sr_poly::{Recurrence, Rule, Schedule};

use self::coarse::CoarseRules;
use crate::{Discrete, Error};

/// A measure on [0, `λ_max`], known in full or through a Lanczos run.
///
/// Inside, eigenvalues are in units of `λ_max` and masses are shares of the total, so no threshold
/// depends on the problem's scale.
#[derive(Clone, Debug)]
pub struct Probe {
    mass: f64,
    lambda_max: f64,
    /// The measure itself if `partial` is `None`, and its Gauss rule otherwise.
    pub(crate) gauss: Discrete,
    pub(crate) partial: Option<Partial>,
    coarse: CoarseRules,
    /// How far rounding may have moved an eigenvalue.
    pub(crate) noise: f64,
    /// How far rounding may have moved the starting vector, as a share of its length.
    pub(crate) blur: f64,
    /// The most steps that a search for a goal simulates one by one.
    pub(crate) patience: u64,
    /// The recurrences of the stand-in measure, before and after rounding artefacts are removed. They are computed when
    /// CG first needs them.
    recurrences: Arc<OnceLock<[Recurrence; 2]>>,
}

/// What bounds the part of a measure that its Gauss rule misses.
#[derive(Clone, Debug)]
pub(crate) struct Partial {
    recurrence: Recurrence,
    pub radau: Discrete,
}

fn check_top(lambda_max: f64) -> Result<f64, Error> {
    if lambda_max == 0.0 {
        Err(Error::ZeroOperator)
    } else {
        Error::check_range("the largest eigenvalue", lambda_max)
    }
}

fn clamped(mut rule: Rule) -> Discrete {
    rule.nodes.iter_mut().for_each(|node| *node = node.clamp(0.0, 1.0));
    Discrete { rule, mass: 1.0 }
}

impl Probe {
    /// A measure that is known in full.
    pub fn exact(measure: &Discrete) -> Result<Self, Error> {
        let lambda_max = check_top(measure.eigenvalues().last().copied().unwrap_or(0.0))?;
        let mut rule = measure.rule.clone();
        rule.nodes.iter_mut().for_each(|node| *node /= lambda_max);
        let gauss = clamped(rule);
        let coarse = CoarseRules::new(&gauss);
        Ok(Self {
            mass: measure.mass,
            lambda_max,
            gauss,
            partial: None,
            coarse,
            noise: 0.0,
            blur: 0.0,
            patience: u64::MAX,
            recurrences: Arc::default(),
        })
    }

    /// The result of Lanczos steps from a vector of squared norm `mass`, on a positive semidefinite
    /// operator with no eigenvalue above `lambda_max`. A last coupling of 0 says that the run
    /// exhausted the measure. Products are rounded by the share `precision` of `lambda_max`.
    pub fn with_precision(
        recurrence: &Recurrence,
        mass: f64,
        lambda_max: f64,
        precision: f64,
    ) -> Result<Self, Error> {
        let (lambda_max, mass) =
            (check_top(lambda_max)?, Error::check_range("the squared norm of the target", mass)?);
        let recurrence =
            Recurrence::new(recurrence.terms().map(|(a, c)| (a / lambda_max, c / lambda_max)))?;
        let exhausted =
            recurrence.terms().last().map_or(mass == 0.0, |(_, coupling)| coupling == 0.0);
        // The Gauss and Radau rules cost the same, and the Radau rule's fixed node seldom depends on the Gauss rule, so
        // a long run computes both in parallel.
        let usual = precision * rounding::noise_factor(recurrence.len());
        let is_long = recurrence.len() > 200 && !exhausted;
        let (gauss, mut early) = match is_long {
            true => rayon::join(|| recurrence.gauss(), || recurrence.radau(-usual).ok()),
            false => (recurrence.gauss(), None),
        };
        let negative = gauss.nodes.first().map_or(0.0, |lowest| -lowest);
        let noise = usual.max(2.0 * negative);
        let mut probe = Self {
            mass,
            lambda_max,
            gauss: clamped(gauss),
            partial: None,
            coarse: CoarseRules::default(),
            noise,
            blur: 0.0,
            patience: u64::MAX,
            recurrences: Arc::default(),
        };
        if !exhausted {
            // Once a node has converged to 0, the pivots at 0 are rounding noise. Just left of 0
            // they are sound, and the rule still bounds the measure.
            let radau = |doubling| {
                let early = early.take().filter(|_| noise == usual);
                early.or_else(|| recurrence.radau(-noise * 2f64.powi(doubling)).ok())
            };
            let radau = (0..64).filter_map(radau).find(|rule| rule.nodes[recurrence.len()] <= 2.0);
            let expected = "above every eigenvalue";
            let radau =
                radau.ok_or(sr_poly::Error { name: "lambda_max", value: lambda_max, expected })?;
            probe.noise = -radau.nodes[0];
            probe.partial = Some(Partial { recurrence, radau: clamped(radau) });
        }
        Ok(probe)
    }

    /// The total mass.
    pub fn mass(&self) -> f64 {
        self.mass
    }

    /// No eigenvalue of the problem lies above this.
    pub fn lambda_max(&self) -> f64 {
        self.lambda_max
    }

    /// Whether the whole measure is known, so that every forecast is exact up to rounding.
    pub fn is_complete(&self) -> bool {
        self.partial.is_none()
    }

    /// The measure's Gauss rule. For a complete measure that is the measure itself, with dense clusters of atoms
    /// replaced by their Gauss rules if it is large.
    pub fn measure(&self) -> Discrete {
        self.in_problem_units(self.coarse.finest(&self.gauss))
    }

    /// A diagonal problem on which any method behaves as on the real one, for [`Self::exact_steps`]
    /// steps. Eigenvalues that rounding cannot tell from 0 are 0.
    pub fn stand_in(&self) -> Discrete {
        self.in_problem_units(self.stand_in_rule())
    }

    /// The steps for which the probe fixes every method's loss: all of them if it is complete.
    pub fn exact_steps(&self) -> u64 {
        self.partial.as_ref().map_or(u64::MAX, |partial| partial.recurrence.len() as u64)
    }

    fn stand_in_rule(&self) -> &Discrete {
        self.partial.as_ref().map_or(self.coarse.finest(&self.gauss), |partial| &partial.radau)
    }

    fn in_problem_units(&self, measure: &Discrete) -> Discrete {
        let mut rule = measure.rule.clone();
        rule.nodes.iter_mut().for_each(|node| {
            *node = if *node > self.noise { *node * self.lambda_max } else { 0.0 }
        });
        Discrete { rule, mass: self.mass }
    }

    /// The most steps that a search for a goal simulates one by one.
    pub fn patience(&self) -> u64 {
        self.patience
    }

    /// How far rounding may have moved an eigenvalue.
    pub fn noise(&self) -> f64 {
        self.noise * self.lambda_max
    }

    /// The share of the mass that is known to sit at eigenvalues which rounding cannot tell from 0.
    /// No method removes it.
    pub fn null_share(&self) -> f64 {
        self.gauss
            .shares()
            .take_while(|atom| atom.0 <= self.noise)
            .fold(0.0, |sum, atom| sum + atom.1)
    }

    /// Whether the null mass lies at 0 with a gap above it. If the spectrum instead runs on down into
    /// the rounding, a run can resolve some of what the probe cannot.
    pub(crate) fn null_is_apart(&self) -> bool {
        let borderline =
            |atom: &(f64, f64)| 2.0 * f64::EPSILON < atom.0 && atom.0 <= 1e3 * self.noise;
        let share: f64 = self.gauss.shares().filter(borderline).map(|atom| atom.1).sum();
        share <= 1e-6 * self.null_share()
    }

    /// The measure or its Gauss rule, in the fewest atoms that give the same losses up to `step`.
    fn rule(&self, schedule: &Schedule, step: u64) -> &Discrete {
        self.coarse.for_step(&self.gauss, schedule, step)
    }

    fn in_own_units(&self, schedule: &Schedule) -> Result<Schedule, Error> {
        Ok(schedule.scaled(self.lambda_max)?)
    }
}
