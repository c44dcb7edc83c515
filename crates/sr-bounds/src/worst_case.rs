//! Theorem 4.1: the largest loss over all measures under an envelope.

use sr_measure::{Discrete, JUMP_STEPS, PowerLaw};
use sr_poly::{Plateau, Schedule};

use crate::special::graded_rule;
use crate::{Curve, Error, Prediction};

/// The highest degree that is evaluated lobe by lobe. The cost grows as its square.
const MAX_DEGREE: u64 = 100_000;

/// A point where the flattened polynomial `q̄` falls.
#[derive(Clone, Copy, Debug)]
struct Node {
    lambda: f64,
    square: f64,
    /// Its share of `−dq̄`.
    drop: f64,
}

/// A schedule's flattened polynomial at one step, ready for any envelope or source condition.
#[derive(Debug)]
pub struct WorstCase<'a> {
    schedule: &'a Schedule,
    step: u64,
    plateaus: Vec<Plateau>,
    nodes: Vec<Node>,
}

/// The measure that attains the worst case.
#[derive(Clone, Debug, PartialEq)]
pub struct WorstMeasure {
    /// The intervals on which it follows the envelope.
    pub stretches: Vec<(f64, f64)>,
    /// `(eigenvalue, mass)`: each flat stretch's mass, moved to its right end.
    pub atoms: Vec<(f64, f64)>,
}

/// Where constant rates stop oscillating, if beyond that point `pₙ²` is too small to count.
fn smooth_until(schedule: &Schedule, step: u64, lambda_max: f64) -> Option<f64> {
    schedule
        .residual(step)
        .ripple(lambda_max)
        .filter(|&ripple| ripple <= 1e-150 && step <= JUMP_STEPS)?;
    Some(schedule.critical_eigenvalue()?.min(lambda_max))
}

impl<'a> WorstCase<'a> {
    /// Whether the polynomial never oscillates, so that any step is cheap.
    pub fn is_cheap(schedule: &Schedule, step: u64, lambda_max: f64) -> bool {
        smooth_until(schedule, step, lambda_max).is_some()
    }

    /// `None` past step 1e5, unless the rates are constant and their oscillation has died out.
    pub fn new(schedule: &'a Schedule, step: u64, lambda_max: f64) -> Option<Self> {
        let residual = schedule.residual(step);
        let (plateaus, top) = match smooth_until(schedule, step, lambda_max) {
            Some(end) => (Vec::new(), end),
            None => (
                (step <= MAX_DEGREE).then(|| residual.flattened(lambda_max).plateaus())?,
                lambda_max,
            ),
        };
        // Below this, the polynomial is 1 to all digits.
        let bottom = (1e-17 / residual.slopes(&[0.0])[0].1.abs()).min(top);
        let rule: Vec<_> = stretches(&plateaus, top)
            .into_iter()
            .flat_map(|(low, high)| graded_rule(low.max(bottom), high.max(bottom)))
            .collect();
        let points: Vec<f64> = rule.iter().map(|node| node.0).chain([lambda_max]).collect();
        let node = |(i, (&lambda, (p, slope))): (usize, (&f64, (f64, f64)))| {
            // At the top, q̄ falls from its last value to 0.
            Node {
                lambda,
                square: p * p,
                drop: rule.get(i).map_or(p * p, |(_, weight)| -2.0 * p * slope * weight),
            }
        };
        Some(Self {
            schedule,
            step,
            plateaus,
            nodes: points.iter().zip(residual.slopes(&points)).enumerate().map(node).collect(),
        })
    }

    /// The largest loss over the measures with `ρ([0, λ]) ≤ envelope(λ)`, which must be smooth,
    /// non-decreasing, and 0 at 0.
    pub fn loss(&self, envelope: impl Fn(f64) -> f64) -> f64 {
        // ½∫ q̄ dG by parts, which needs no derivative of G and has no negative term.
        0.5 * self.nodes.iter().map(|node| node.drop * envelope(node.lambda)).sum::<f64>()
    }

    /// The measure that has that loss.
    pub fn measure(&self, envelope: impl Fn(f64) -> f64) -> WorstMeasure {
        let atoms = self
            .plateaus
            .iter()
            .map(|flat| (flat.end, envelope(flat.end) - envelope(flat.start)))
            .collect();
        WorstMeasure {
            stretches: stretches(&self.plateaus, self.nodes[self.nodes.len() - 1].lambda),
            atoms,
        }
    }

    /// `max λ^ζ pₙ²(λ)` among the nodes, which is within about 1% of the true maximum.
    pub(crate) fn rough_peak(&self, zeta: f64) -> f64 {
        self.nodes.iter().fold(0.0, |most, node| most.max(node.lambda.powf(zeta) * node.square))
    }

    /// `max λ^ζ pₙ²(λ)` on [0, `λ_max`], and the λ that attains it: equation (93).
    pub fn weighted_peak(&self, zeta: f64) -> (f64, f64) {
        // Under a plateau, a later peak is higher. So the maximum lies beside a high node.
        let (rough, last) = (self.rough_peak(zeta), self.nodes.len() - 1);
        let height = |i: usize| self.nodes[i].lambda.powf(zeta) * self.nodes[i].square;
        let neighbours = |i: usize| [i.saturating_sub(1), (i + 1).min(last)];
        let high = (0..=last).filter(|&i| {
            height(i) >= 0.95 * rough && neighbours(i).iter().all(|&j| height(j) <= height(i))
        });
        let mut cells: Vec<[f64; 3]> = high
            .map(|i| {
                [
                    self.nodes[neighbours(i)[0]].lambda,
                    self.nodes[i].lambda,
                    self.nodes[neighbours(i)[1]].lambda,
                ]
            })
            .collect();
        // A neighbour may lie across a plateau. The stretch's own end is nearer.
        for [left, middle, right] in &mut cells {
            let next = self.plateaus.partition_point(|flat| flat.end <= *middle);
            *left = next.checked_sub(1).map_or(*left, |before| left.max(self.plateaus[before].end));
            *right = self.plateaus.get(next).map_or(*right, |flat| right.min(flat.start));
        }
        let residual = self.schedule.residual(self.step);
        for _ in 0..30 {
            let points: Vec<f64> = cells.iter().map(|cell| cell[0].midpoint(cell[2])).collect();
            for ((cell, lambda), (p, slope)) in
                cells.iter_mut().zip(&points).zip(residual.slopes(&points))
            {
                cell[if zeta * p * p + 2.0 * lambda * p * slope > 0.0 { 0 } else { 2 }] = *lambda;
            }
        }
        let points: Vec<f64> = cells.iter().flatten().copied().collect();
        let peaks = points
            .iter()
            .zip(residual.values(&points))
            .map(|(&lambda, p)| (lambda.powf(zeta) * p * p, lambda));
        peaks.max_by(|x, y| x.0.total_cmp(&y.0)).unwrap_or((f64::INFINITY, self.nodes[last].lambda))
    }
}

/// What the plateaus leave of [0, top].
fn stretches(plateaus: &[Plateau], top: f64) -> Vec<(f64, f64)> {
    let starts = [0.0].into_iter().chain(plateaus.iter().map(|flat| flat.end));
    starts
        .zip(plateaus.iter().map(|flat| flat.start).chain([top]))
        .filter(|(low, high)| low < high)
        .collect()
}

impl WorstMeasure {
    /// A diagonal problem under the envelope, whose loss tends to the worst case as `cells` grows.
    /// Each stretch is cut into that many cells, with each cell's mass at its right end.
    pub fn to_discrete(
        &self,
        envelope: impl Fn(f64) -> f64,
        cells: usize,
    ) -> Result<Discrete, Error> {
        let mut atoms = self.atoms.clone();
        for &(low, high) in &self.stretches {
            let edge = |i: usize| {
                low + (high - low) * (i as f64 / cells as f64).powi(if low == 0.0 { 3 } else { 1 })
            };
            atoms.extend((1..=cells).map(|i| (edge(i), envelope(edge(i)) - envelope(edge(i - 1)))));
        }
        Ok(Discrete::new(atoms)?)
    }
}

/// `Lₙ`, the loss on the exact power law: equation (29). `None` where [`WorstCase::new`] is.
pub fn power_law_loss(law: PowerLaw, schedule: &Schedule, step: u64) -> Option<f64> {
    if WorstCase::is_cheap(schedule, step, law.lambda_max()) {
        return largest_loss(law, schedule, step);
    }
    Some((step <= MAX_DEGREE).then(|| law.quadrature(step as usize))?.ok()?.loss(schedule, step))
}

/// `L̄ₙ`, the largest loss under the power law: equation (28).
pub(crate) fn largest_loss(law: PowerLaw, schedule: &Schedule, step: u64) -> Option<f64> {
    Some(WorstCase::new(schedule, step, law.lambda_max())?.loss(|lambda| law.cumulative(lambda)))
}

/// Theorem 4.1 for any schedule: `upper` is the largest loss of any measure under `law`, and `exact`
/// the loss on `law` itself. [`WorstCase`] takes any envelope, and gives the worst measure.
pub fn worst_case_loss(law: PowerLaw, schedule: &Schedule) -> Prediction {
    let (for_exact, for_upper) = (schedule.clone(), schedule.clone());
    Prediction {
        exact: Curve::partial(move |step| power_law_loss(law, &for_exact, step)),
        upper: Curve::partial(move |step| largest_loss(law, &for_upper, step)),
        ..Prediction::default()
    }
}
