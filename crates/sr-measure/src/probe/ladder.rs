//! Small stand-ins for a large known measure.
//!
//! Most atoms of a large measure crowd where `pₙ²` barely varies. Replacing each crowd by its own
//! Gauss rule changes no loss by as much as rounding does, and can leave a thousandth of the atoms.

use sr_poly::{Recurrence, Rule, Schedule};

use crate::Discrete;
use crate::search::Crossing;

/// Nodes that replace a crowd.
const NODES: usize = 32;
/// Degree times a crowd's width in `asin √λ`. The rule's error is then about `J₆₄(16)`, or 1e-32.
const PHASE: f64 = 8.0;

/// Stand-ins for a measure on [0, 1], each with the degree up to which it serves, ascending.
#[derive(Clone, Debug, Default)]
pub(super) struct Ladder(Vec<(u64, Discrete)>);

impl Ladder {
    pub fn new(measure: &Discrete) -> Self {
        let mut rungs: Vec<(u64, Discrete)> = Vec::new();
        for degree in [23, 20, 18, 16, 14, 11, 8].map(|power| 1 << power) {
            let finer = rungs.last().map_or(measure, |rung| &rung.1);
            if finer.eigenvalues().len() > 2000 {
                rungs.push((degree, thinned(finer, degree)));
            }
        }
        rungs.reverse();
        Self(rungs)
    }

    /// The smallest stand-in for `measure` that serves up to `step`.
    pub fn rung<'a>(
        &'a self,
        measure: &'a Discrete,
        schedule: &Schedule,
        step: u64,
    ) -> &'a Discrete {
        self.0
            .iter()
            .find(|rung| step <= reach(schedule, rung.0, step))
            .map_or(measure, |rung| &rung.1)
    }

    /// The largest stand-in, which keeps every atom that any method could tell from its neighbours.
    pub fn finest<'a>(&'a self, measure: &'a Discrete) -> &'a Discrete {
        self.0.last().map_or(measure, |rung| &rung.1)
    }

    /// The first step at which the loss is at most `share` of its initial value.
    pub fn crossing(
        &self,
        measure: &Discrete,
        schedule: &Schedule,
        share: f64,
        last: u64,
    ) -> Crossing {
        let attempt = |(degree, rung): &(u64, Discrete)| {
            let limit = reach(schedule, *degree, *degree);
            let crossing = rung.crossing(schedule, share, limit);
            // A search that gave up early would only give up earlier on more atoms.
            (limit > 0 && (crossing.found || crossing.step < limit)).then_some(crossing)
        };
        self.0.iter().find_map(attempt).unwrap_or_else(|| measure.crossing(schedule, share, last))
    }
}

/// The last step that a stand-in of this degree serves, for a schedule that is run to `step`.
fn reach(schedule: &Schedule, degree: u64, step: u64) -> u64 {
    // Once its oscillation has died, a constant-rate polynomial is as smooth as an exponential.
    if schedule.residual(degree).ripple(1.0).is_some_and(|ripple| ripple <= 1e-40) {
        return u64::MAX;
    }
    // The error bound is relative to the polynomial's largest value.
    if schedule.residual(step.min(degree)).value(1.0).abs() <= 1e3 { degree } else { 0 }
}

fn thinned(measure: &Discrete, degree: u64) -> Discrete {
    let Rule { nodes, weights } = &measure.rule;
    let mut rule = Rule::default();
    let mut start = 0;
    while let Some(&low) = nodes.get(start) {
        let angle = (low.sqrt().asin() + PHASE / degree as f64).min(std::f64::consts::FRAC_PI_2);
        let high = angle.sin().powi(2).min(2.0 * low);
        let crowd = start..start + 1 + nodes[start + 1..].partition_point(|&node| node <= high);
        start = crowd.end;
        let (nodes, weights) = (&nodes[crowd.clone()], &weights[crowd]);
        if nodes.len() > NODES {
            append_gauss_rule(&mut rule, nodes, weights);
        } else {
            rule.nodes.extend(nodes);
            rule.weights.extend(weights);
        }
    }
    Discrete { rule, mass: measure.mass }
}

fn append_gauss_rule(rule: &mut Rule, nodes: &[f64], weights: &[f64]) {
    let (low, high) = (nodes[0], nodes[nodes.len() - 1]);
    let width = (high - low).max(f64::MIN_POSITIVE);
    let crowd = Rule {
        nodes: nodes.iter().map(|node| (node - low) / width).collect(),
        weights: weights.to_vec(),
    };
    let (gauss, mass) = (Recurrence::of_rule(&crowd, NODES).gauss(), weights.iter().sum::<f64>());
    rule.nodes.extend(gauss.nodes.iter().map(|x| (low + x * width).clamp(low, high)));
    rule.weights.extend(gauss.weights.iter().map(|w| w * mass));
}
