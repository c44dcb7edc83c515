//! A schedule designed for one measure, and stable on every eigenvalue that a problem might have.
//!
//! The optimal schedule for the measure itself is CG's, whose polynomial is huge between the atoms. So the atoms are
//! smoothed, and a background density, the *floor*, is added that is just high enough to keep every `|pₙ|` within 1 on
//! [0, `λ_max`].

use std::f64::consts::FRAC_PI_2;

use sr_poly::{Jacobi, Rates, Rule, Schedule, Update};

use crate::optimal::Recipe;
use crate::{Discrete, Error};

/// The longest schedule that is designed. A longer one costs too much, and the best Jacobi schedule is used instead.
const MAX_STEPS: u64 = 12_000;
/// The grid points for each step. A lobe of the polynomial then peaks at most 8% above its highest sample.
const DENSITY: usize = 4;
const LOBE: f64 = 0.9;
/// Designs are tried in this order, while the work allows: the smoothing in ln λ, and the power of λ
/// that shapes the floor.
const DESIGNS: [(f64, i32); 8] =
    [(0.3, 2), (0.3, 4), (0.3, 1), (0.1, 2), (1.0, 2), (0.1, 4), (1.0, 4), (0.3, 8)];
const WORK: usize = 500_000_000;

/// What a tuned schedule is to be best at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    /// The fewest steps until `∫ pₙ² dμ` is this share of the mass.
    Share(f64),
    /// The least `∫ pₙ² dμ` at this step.
    Step(u64),
}

impl Aim {
    /// The schedule's score for this aim, where lower is better. For a share, the search stops after `best` steps.
    fn score(self, measure: &Discrete, schedule: &Schedule, best: f64) -> f64 {
        match self {
            Self::Share(share) => measure
                .steps_to(schedule, share, best as u64)
                .map_or(f64::INFINITY, |steps| steps as f64),
            Self::Step(step) => measure.share_left(schedule, step),
        }
    }
}

impl Discrete {
    /// The exponent `a ≥ least` for which `build(a)` best meets `aim`, if any meets it at all. A share must
    /// be met within `limit` steps.
    pub fn best_exponent<E>(
        &self,
        aim: Aim,
        least: f64,
        limit: u64,
        build: impl Fn(f64) -> Result<Schedule, E>,
    ) -> Result<Option<f64>, E> {
        // A large exponent is never far from the best, so trying those first lets the rest be dropped early.
        const EXPONENTS: [f64; 14] =
            [32.0, 24.0, 16.0, 12.0, 8.0, 6.0, 4.0, 3.0, 2.0, 1.5, 1.0, 0.75, 0.5, 0.25];
        let mut best = (f64::INFINITY, None);
        for a in EXPONENTS.map(|a| a.max(least)) {
            let score = aim.score(self, &build(a)?, best.0.min(limit as f64));
            if score < best.0 {
                best = (score, Some(a));
            } else if score == f64::INFINITY && best.1.is_none() && a <= 8.0 {
                break;
            }
        }
        Ok(best.1)
    }

    /// The best schedule found for `aim` whose residual polynomials all stay within ±1 on
    /// [0, `lambda_max`]. On this measure it is never worse than the Jacobi schedules.
    pub fn tuned_schedule(&self, aim: Aim, lambda_max: f64) -> Result<Schedule, Error> {
        let jacobi = |a| Schedule::jacobi(Jacobi::new(a, 0.0)?, 2.0, lambda_max);
        let mut best = jacobi(self.best_exponent(aim, 0.0, u64::MAX, jacobi)?.unwrap_or(1.0))?;
        let mut record = aim.score(self, &best, f64::INFINITY);
        // Gradient descent wins only where the spectrum is nearly a single point, but then by far.
        let descent = Schedule::gradient_descent(lambda_max.recip())?;
        let score = aim.score(self, &descent, record);
        if score < record {
            (best, record) = (descent, score);
        }
        // Design some spare steps, since a schedule that ended just before the goal would restart with no momentum.
        let steps = match aim {
            Aim::Share(_) => (1.1 * record + 8.0) as u64,
            Aim::Step(step) => step,
        };
        if steps == 0 || steps > MAX_STEPS || record == 0.0 {
            return Ok(best);
        }
        let (steps, mut floor) = (steps as usize, None);
        let grid = DENSITY * (steps + 4);
        for &(width, power) in DESIGNS.iter().take((WORK / (grid * steps)).max(1)) {
            let Some(rates) =
                stable_design(&self.smoothed(lambda_max, width, grid), power, steps, &mut floor)
            else {
                continue;
            };
            let schedule =
                Schedule::from_rates(Update::HeavyBall, rates)?.scaled(lambda_max.recip())?;
            let score = aim.score(self, &schedule, record);
            if score < record {
                (best, record) = (schedule, score);
            }
        }
        Ok(best)
    }

    /// Spreads each atom over `± width` in ln λ, on a Chebyshev grid in units of `lambda_max`.
    fn smoothed(&self, lambda_max: f64, width: f64, count: usize) -> Rule {
        let point = |i: f64| (FRAC_PI_2 * i / (count as f64 - 0.5)).sin().powi(2);
        // Point i sits at i + ½, so the last is 1. Its cell starts at edge i.
        let edges: Vec<f64> =
            (0..count).map(|i| point(i as f64).ln()).chain([f64::INFINITY]).collect();
        let mut weights = vec![0.0; count];
        for (lambda, share) in self.shares().filter(|atom| atom.0 > 0.0) {
            let centre = (lambda / lambda_max).ln();
            // Near `lambda_max` the upper half of the spread is narrowed, so that no mass lands above 1.
            let width = (width, width.min(-centre).max(1e-9));
            let below = |edge: f64| {
                let t = ((edge - centre + width.0) / (width.0 + width.1)).clamp(0.0, 1.0);
                t * t * (3.0 - 2.0 * t)
            };
            let first = edges.partition_point(|&edge| edge <= centre - width.0) - 1;
            for i in (first..count).take_while(|&i| below(edges[i]) < 1.0) {
                weights[i] += share * (below(edges[i + 1]) - below(edges[i]));
            }
        }
        Rule { nodes: (0..count).map(|i| point(i as f64 + 0.5)).collect(), weights }
    }
}

/// The optimal rates for `smooth` plus the floor `10^level λ^power`, at about the lowest `level` that keeps them
/// stable. The search starts just below the `level` that the last design found.
fn stable_design(
    smooth: &Rule,
    power: i32,
    steps: usize,
    level: &mut Option<f64>,
) -> Option<Vec<Rates>> {
    let design = |level: f64| {
        let height = 10f64.powf(level) / smooth.nodes.len() as f64;
        let weights = smooth
            .weights
            .iter()
            .zip(&smooth.nodes)
            .map(|(w, x)| w + height * x.powi(power))
            .collect();
        stable_rates(&Rule { nodes: smooth.nodes.clone(), weights }, steps)
    };
    // Searching upwards is cheap, because a floor that is too low usually fails within a few steps.
    let start = level.map_or(-12.0, |level| level - 2.0);
    let (found, rates) = (0..60)
        .map(|i| start + 0.5 * f64::from(i))
        .find_map(|level| Some((level, design(level)?)))?;
    *level = Some(found);
    Some(rates)
}

fn stable_rates(rule: &Rule, steps: usize) -> Option<Vec<Rates>> {
    let (mut recipe, mut rates) = (Recipe::new(rule), Vec::new());
    while let Some(step) = (rates.len() < steps).then(|| recipe.step()).flatten() {
        // The polynomial falls from 1 to its first root. Past that stretch, no lobe may come near 1.
        let falling = recipe.residual().iter().position(|&p| p < 0.5).unwrap_or(0);
        if recipe.residual()[falling..].iter().fold(false, |high, p| high | (p.abs() > LOBE)) {
            return None;
        }
        rates.push(step);
    }
    Some(rates).filter(|rates| !rates.is_empty())
}
