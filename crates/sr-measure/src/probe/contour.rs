//! A bound on the Gauss rule's error that holds for any schedule.
//!
//! For a polynomial `f`, and `πₘ` the measure's orthonormal polynomial, Cauchy's formula gives
//!
//! ```text
//! |∫ f dρ − Gauss(f)| ≤ (1/2π) ∮ |f(z)| / (|πₘ(z)|² dist(z, [0, 1])) |dz|
//! ```
//!
//! on any contour around [0, 1]. `πₘ` is huge wherever the probe has resolved the spectrum, so the
//! bound is sharp long after the degree of `f` has passed `2m`.

use std::f64::consts::{FRAC_PI_2, PI};

use sr_poly::{Recurrence, Schedule, Sweep};

use super::Integrand;

/// A safety factor on the quadrature of the contour integral, which is checked only to a factor of 1.5.
const SAFETY: f64 = 2.0;
/// The most points on one contour. `MAX_WORK` limits the points times the steps for which each is evaluated.
const MAX_POINTS: f64 = 4e4;
const MAX_WORK: f64 = 4e9;
/// The last step at which a schedule with varying rates gets a contour.
pub(super) const MAX_WALK: u64 = 400_000;

type Complex = (f64, f64);

/// Points `zⱼ` with weights `Wⱼ`, such that the error is at most `Σ Wⱼ |pₙ(zⱼ)|²` at every step.
pub(super) struct Contour(Vec<(Complex, f64)>);

/// The ellipse with foci `focus` and `1 − focus` that passes through `−gap`.
#[derive(Clone, Copy)]
struct Ellipse {
    focus: f64,
    gap: f64,
}

/// A point of the upper half, with its share of `(1/π) ∫ |dz|/dist`.
type Node = (Complex, f64);

impl Ellipse {
    fn height(self) -> f64 {
        ((self.focus + self.gap) * (1.0 - self.focus + self.gap)).sqrt()
    }

    /// The point at angle `t ≤ π/2` from the left vertex, and `|dz/dt|` over its distance to [0, 1].
    fn at(self, t: f64) -> (Complex, f64) {
        let (a, b) = (0.5 + self.gap, self.height());
        let z = (2.0 * a * (0.5 * t).sin().powi(2) - self.gap, b * t.sin());
        (z, (a * t.sin()).hypot(b * t.cos()) / z.0.min(0.0).hypot(z.1))
    }

    /// The trapezoidal rule on ascending angles from 0 to π/2, and its mirror image.
    fn nodes(self, angles: &[f64]) -> impl Iterator<Item = Node> + '_ {
        (0..angles.len()).flat_map(move |j| {
            let width = 0.5 * (angles[(j + 1).min(angles.len() - 1)] - angles[j.saturating_sub(1)]);
            let ((x, y), density) = self.at(angles[j]);
            [((x, y), density * width / PI), ((1.0 - x, y), density * width / PI)]
        })
    }

    /// A few angles, enough to compare ellipses.
    fn rough_angles(self) -> Vec<f64> {
        let first = (0.5 * self.gap / self.height()).min(0.1);
        [0.0]
            .into_iter()
            .chain((0..12).map(|j| first * (FRAC_PI_2 / first).powf(f64::from(j) / 11.0)))
            .collect()
    }

    /// Angles whose points are `spacing` times their distance to [0, 1] apart. Their number is odd.
    fn angles(self, spacing: f64) -> Vec<f64> {
        let next = |&t: &f64| Some(t + spacing / self.at(t).1.max(2.0));
        let mut angles: Vec<f64> =
            std::iter::successors(Some(0.0), next).take_while(|&t| t < FRAC_PI_2).collect();
        angles.resize((angles.len() + 1) | 1, FRAC_PI_2);
        angles
    }
}

/// What to bound, on a measure whose eigenvalues are known to within `noise`.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub recurrence: &'a Recurrence,
    pub noise: f64,
    pub schedule: &'a Schedule,
    pub step: u64,
    pub integrand: Integrand,
}

impl Request<'_> {
    /// The best contour for this step, or `None` if its bound would exceed `useful`.
    pub fn contour(self, useful: f64) -> Option<Contour> {
        let ellipse = self.best_ellipse(useful)?;
        for spacing in [0.4, 0.15, 0.05] {
            let angles = ellipse.angles(spacing);
            let nodes: Vec<Node> = ellipse.nodes(&angles).collect();
            let contour = self.weighted(&nodes);
            let terms = contour.terms(self.schedule, self.step);
            // The same integral from every other angle.
            let sparse: Vec<f64> = angles.iter().copied().step_by(2).collect();
            let shared = (0..nodes.len()).filter(|j| j % 4 < 2 && nodes[*j].1 > 0.0);
            let sparse: Vec<Node> = ellipse.nodes(&sparse).collect();
            let coarse: f64 =
                shared.map(|j| terms[j] / nodes[j].1 * sparse[j / 4 * 2 + j % 2].1).sum();
            let fine: f64 = terms.iter().sum();
            if fine.max(coarse) <= (1.5 * fine.min(coarse)).max(1e-10 * useful) {
                return Some(contour);
            }
        }
        None
    }

    fn best_ellipse(self, useful: f64) -> Option<Ellipse> {
        // The level curves of a constant-rate polynomial have a focus at the critical eigenvalue.
        let (focus, points) = match self.schedule.critical_eigenvalue() {
            Some(critical) => ((0.5 * critical).min(0.25), MAX_POINTS),
            None if self.step <= MAX_WALK => (0.0, MAX_POINTS.min(MAX_WORK / self.step as f64)),
            None => return None,
        };
        // At −gap the polynomial has grown by at most exp(gap·|p′(0)|).
        let reach = 1.0 / self.schedule.residual(self.step).slopes(&[0.0])[0].1.abs();
        let ellipses: Vec<Ellipse> = (-2..20)
            .rev()
            .map(|doubling| Ellipse { focus, gap: reach * 2f64.powi(doubling) })
            .filter(|e| (100.0 * self.noise..16.0).contains(&e.gap) && 4.0 / e.height() <= points)
            .collect();
        let nodes: Vec<Node> =
            ellipses.iter().flat_map(|e| e.nodes(&e.rough_angles()).collect::<Vec<_>>()).collect();
        let terms = self.weighted(&nodes).terms(self.schedule, self.step);
        // Among bounds too small to matter the widest ellipse wins, since it needs the fewest points.
        let bounds = terms
            .chunks(terms.len().checked_div(ellipses.len())?)
            .map(|terms| terms.iter().sum::<f64>().max(1e-10 * useful));
        let (ellipse, bound) = ellipses.iter().zip(bounds).min_by(|x, y| x.1.total_cmp(&y.1))?;
        (bound <= useful).then_some(*ellipse)
    }

    fn weighted(self, nodes: &[Node]) -> Contour {
        let points: Vec<Complex> = nodes.iter().map(|node| node.0).collect();
        let weight = |(&(z, share), ln_modulus): (&Node, f64)| {
            // The objective is (p² − 1)/z. The term −1/z adds nothing to the error integral on a contour around 0, so
            // only p²/z is bounded.
            let factor =
                if self.integrand == Integrand::Objective { 1.0 / z.0.hypot(z.1) } else { 1.0 };
            // Raising a weight is safe, and keeps it from being flushed to 0.
            (z, (SAFETY * share * factor * (-2.0 * ln_modulus).exp()).clamp(1e-260, f64::INFINITY))
        };
        Contour(nodes.iter().zip(self.recurrence.ln_moduli(&points)).map(weight).collect())
    }
}

impl Contour {
    /// The bound at one step.
    pub fn radius(&self, schedule: &Schedule, step: u64) -> f64 {
        self.terms(schedule, step).iter().sum()
    }

    /// The bound at every step up to `last`, too low by at most `spare`. It drops the points whose terms are always
    /// negligible: those where the probe has resolved the spectrum, which is nearly everywhere.
    pub fn sweep<'a>(&self, schedule: &'a Schedule, last: u64, spare: f64) -> Sweep<'a> {
        let negligible = |&(z, weight): &(Complex, f64)| {
            schedule
                .residual(last)
                .peak(z)
                .is_some_and(|peak| weight * peak < spare / self.0.len() as f64)
        };
        Sweep::complex(schedule, self.0.iter().copied().filter(|point| !negligible(point)))
    }

    fn terms(&self, schedule: &Schedule, step: u64) -> Vec<f64> {
        let points: Vec<Complex> = self.0.iter().map(|point| point.0).collect();
        let values = schedule.residual(step).complex_values(&points);
        let terms =
            values.iter().zip(&self.0).map(|((re, im), (_, weight))| weight * (re * re + im * im));
        // Overflow leaves NaN.
        terms.map(|term| if term.is_nan() { f64::INFINITY } else { term }).collect()
    }
}
