//! Guaranteed bounds on a schedule's loss at one step.

use serde::Serialize;
use sr_poly::Schedule;

use super::contour::{Contour, Request};
use super::rounding::Rounded;
use super::{Partial, Probe};
use crate::{Error, step_limit};

/// A loss counts as measured if its error is at most this share of itself, or within `ABSOLUTE`.
const RELATIVE: f64 = 1e-6;
/// A loss also counts as measured if its error is at most this share of the initial loss.
const ABSOLUTE: f64 = 1e-12;

/// Whether the probe fixes a number, or only suggests it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// A loss right to 1e-6 of itself or 1e-12 of the initial loss, or an exact step.
    Measured,
    /// Only the bracket is guaranteed.
    Extrapolated,
    /// A mean over random runs, from a model. Nothing is guaranteed.
    Estimated,
}

impl Basis {
    /// Its name in results.
    pub fn key(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Extrapolated => "extrapolated",
            Self::Estimated => "estimated",
        }
    }
}

/// How hard to work on a number that is not measured. Both settings give valid brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Enough to tell whether it is measured.
    Quick,
    /// The narrowest bracket available.
    Thorough,
}

/// A forecast loss, or residual. A real run's lies between the bounds, up to rounding.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The best estimate, unless it overflows.
    pub loss: Option<f64>,
    /// A guaranteed lower bound.
    pub lower: Option<f64>,
    /// A guaranteed upper bound.
    pub upper: Option<f64>,
    /// How far `loss` can be trusted.
    pub basis: Basis,
}

/// What is integrated against the measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Integrand {
    /// `pₙ²`: the squared residual.
    Square,
    /// `(pₙ² − 1)/λ`: twice the objective of the hessian form.
    Objective,
}

/// An integral in the probe's own units. A missing bound is infinite.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Bounds {
    fn between(low: Rounded, high: Rounded) -> Self {
        let unknown = Self {
            value: low.value.midpoint(high.value),
            lower: f64::NEG_INFINITY,
            upper: f64::INFINITY,
        };
        unknown.within(low.value - low.slack, high.value + high.slack)
    }

    /// Intersects with another bracket. A bound that overflowed to NaN is ignored.
    fn within(self, lower: f64, upper: f64) -> Self {
        Self { lower: self.lower.max(lower), upper: self.upper.min(upper), ..self }
    }

    fn is_measured(self, integrand: Integrand) -> bool {
        let floor = if integrand == Integrand::Square { ABSOLUTE } else { 0.0 };
        let error = (self.value - self.lower).max(self.upper - self.value);
        self.value.is_finite() && error <= (RELATIVE * (self.value.abs() - error)).max(floor)
    }
}

impl Probe {
    /// Half the integral of `integrand` after `step` steps.
    pub(crate) fn estimate(
        &self,
        schedule: &Schedule,
        step: u64,
        integrand: Integrand,
        effort: Effort,
    ) -> Result<Estimate, Error> {
        let limit = step_limit(schedule);
        if step > limit {
            return Err(Error::TooManySteps { step, limit });
        }
        Ok(self
            .scaled(self.bounds(&self.in_own_units(schedule)?, step, integrand, effort), integrand))
    }

    /// Turns half a squared residual into a relative residual.
    pub(crate) fn relative(&self, half: Estimate) -> Estimate {
        let root = |half: f64| {
            if self.mass > 0.0 { (2.0 * half.max(0.0) / self.mass).sqrt() } else { 0.0 }
        };
        let [loss, lower, upper] = [half.loss, half.lower, half.upper].map(|half| half.map(root));
        let narrow = lower.zip(upper).is_some_and(|(lower, upper)| upper <= 1.001 * lower);
        Estimate {
            loss,
            lower,
            upper,
            basis: if narrow { half.basis } else { Basis::Extrapolated },
        }
    }

    /// Turns an integral into a loss in the problem's units.
    pub(super) fn scaled(&self, bounds: Bounds, integrand: Integrand) -> Estimate {
        let unit =
            0.5 * self.mass / if integrand == Integrand::Square { 1.0 } else { self.lambda_max };
        // Adding 0 turns −0 into 0.
        let scaled = |x: f64| Some(x * unit + 0.0).filter(|x| x.is_finite());
        let loss = scaled(bounds.value.clamp(bounds.lower.min(bounds.upper), bounds.upper));
        let measured = loss.is_some() && bounds.is_measured(integrand);
        let basis = if measured { Basis::Measured } else { Basis::Extrapolated };
        Estimate { loss, lower: scaled(bounds.lower), upper: scaled(bounds.upper), basis }
    }

    fn bounds(
        &self,
        schedule: &Schedule,
        step: u64,
        integrand: Integrand,
        effort: Effort,
    ) -> Bounds {
        if step == 0 || self.mass == 0.0 {
            let value = if integrand == Integrand::Square { 1.0 } else { 0.0 };
            return Bounds { value, lower: value, upper: value };
        }
        let mut bounds = self.sharp_bounds(schedule, step, integrand, None);
        let Some(partial) = self.partial.as_ref().filter(|_| !bounds.is_measured(integrand)) else {
            return bounds;
        };
        let useful = (bounds.value.abs()
            * if effort == Effort::Quick { 10.0 * RELATIVE } else { 10.0 })
        .max(10.0 * ABSOLUTE);
        if let Some(contour) = self.request(partial, schedule, step, integrand).contour(useful) {
            bounds = self.sharp_bounds(schedule, step, integrand, Some(&contour));
        }
        if effort == Effort::Thorough && !bounds.is_measured(integrand) {
            let (lower, upper) = self.interlacing_bounds(schedule, step, integrand);
            bounds = bounds.within(lower, upper);
        }
        bounds
    }

    pub(super) fn request<'a>(
        &self,
        partial: &'a Partial,
        schedule: &'a Schedule,
        step: u64,
        integrand: Integrand,
    ) -> Request<'a> {
        Request { recurrence: &partial.recurrence, noise: self.noise, schedule, step, integrand }
    }

    /// The bracket from the Gauss and Radau rules and the contour bound, which narrows as the probe grows.
    pub(super) fn sharp_bounds(
        &self,
        schedule: &Schedule,
        step: u64,
        integrand: Integrand,
        contour: Option<&Contour>,
    ) -> Bounds {
        let least = if integrand == Integrand::Square { 0.0 } else { f64::NEG_INFINITY };
        let gauss = self.integrate(self.rule(schedule, step), schedule, step, integrand);
        let Some(Partial { recurrence, radau }) = &self.partial else {
            return Bounds::between(gauss, gauss).within(least, f64::INFINITY);
        };
        let radau = self.integrate(radau, schedule, step, integrand);
        if step <= recurrence.len() as u64 {
            return Bounds::between(radau, radau).within(least, f64::INFINITY);
        }
        let mut bounds =
            Bounds { value: gauss.value.midpoint(radau.value), lower: least, upper: f64::INFINITY };
        if let Some(rates) = schedule.constant_rates().filter(|rates| rates.beta == 0.0) {
            // Gradient descent: each derivative of the integrand keeps one sign up to λ = 1/α, and
            // past that point the integrand is within `ripple` of one that goes on doing so.
            let ripple = schedule.residual(step).ripple(1.0).unwrap_or(f64::INFINITY);
            let (rules, below, above) = match integrand {
                Integrand::Square => (Bounds::between(gauss, radau), 0.0, ripple),
                Integrand::Objective => {
                    (Bounds::between(radau, gauss), rates.alpha * ripple, rates.alpha * ripple)
                }
            };
            bounds = bounds.within(rules.lower - below, rules.upper + above);
        }
        if let Some(contour) = contour {
            let radius = contour.radius(schedule, step) + gauss.slack;
            bounds = bounds.within(gauss.value - radius, gauss.value + radius);
        }
        bounds
    }

    /// Chebyshev, Markov and Stieltjes: the mass `wᵢ` of each Gauss node lies between that node's
    /// neighbours. Returns the least and the greatest eigenvalue that each may sit at.
    pub(super) fn neighbours(&self) -> (Vec<f64>, Vec<f64>) {
        let nodes = self.gauss.eigenvalues();
        let below =
            [0.0].iter().chain(nodes).take(nodes.len()).map(|node| (node - self.noise).max(0.0));
        let above = nodes.iter().chain(&[1.0]).skip(1).map(|node| (node + self.noise).min(1.0));
        (below.collect(), above.collect())
    }

    /// `Σ wᵢ valuesᵢ`, moved `outward` (±1) by what rounding may have done to the weights.
    pub(super) fn weigh(&self, values: &[f64], outward: f64) -> f64 {
        let term = |(w, value): (&f64, &f64)| {
            w * value + outward * (1e-9 * w + self.noise * (w.sqrt() + self.noise)) * value.abs()
        };
        self.gauss.rule.weights.iter().zip(values).map(term).sum()
    }

    /// A bracket from the interlacing of the Gauss nodes. It holds at any step, but never becomes tight.
    fn interlacing_bounds(
        &self,
        schedule: &Schedule,
        step: u64,
        integrand: Integrand,
    ) -> (f64, f64) {
        let residual = schedule.residual(step);
        let (below, above) = self.neighbours();
        if below.is_empty() {
            return (f64::NEG_INFINITY, f64::INFINITY);
        }
        let mut least = residual.floor(&above);
        let mut most =
            residual.ceiling(&below, 1.0).unwrap_or_else(|| vec![f64::INFINITY; below.len()]);
        if integrand == Integrand::Objective {
            // 1 − p² never exceeds its tangent at 0.
            let steepest = -2.0 * residual.slopes(&[0.0])[0].1;
            for i in 0..below.len() {
                least[i] = -((1.0 - least[i]) / below[i]).min(steepest);
                let excess = most[i] - 1.0;
                most[i] = if excess <= 0.0 { excess / above[i] } else { excess / below[i] };
            }
        }
        let slack = self.integrate(&self.gauss, schedule, step, integrand).slack;
        (self.weigh(&least, -1.0) - slack, self.weigh(&most, 1.0) + slack)
    }
}
