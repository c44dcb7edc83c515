//! Fewer atoms that give the same losses.
//!
//! Most atoms of a large measure lie in clusters, called crowds here, over which `pₙ²` barely varies. Replacing each
//! crowd by its own Gauss rule changes no loss by as much as rounding does, and can leave a thousandth of the atoms.

use std::ops::Range;

use rayon::prelude::*;
use sr_poly::{Recurrence, Rule, Schedule};

use crate::Discrete;

/// The number of nodes in the Gauss rule that replaces a crowd.
const NODES: usize = 32;
/// The limit on a crowd's width in `asin √λ` times the degree. The rule's error is then about `J₆₄(16)`, or 1e-32.
const PHASE: f64 = 8.0;
/// The most atoms in a crowd, so that they stay in the cache.
const CROWD: usize = 8192;

/// Whether the polynomial is small enough for thinning, whose error is relative to the polynomial's largest value.
pub(crate) fn is_tame(schedule: &Schedule, step: u64, top: f64) -> bool {
    schedule.residual(step).value(top).abs() <= 1e3
}

/// A thinned copy of a measure on [0, `top`] that gives the same losses up to step `degree`.
pub(crate) fn thinned(measure: &Discrete, degree: u64, top: f64) -> Discrete {
    let Rule { nodes, weights } = &measure.rule;
    let (mut crowds, mut start) = (Vec::new(), 0);
    while let Some(&low) = nodes.get(start) {
        let angle =
            ((low / top).sqrt().asin() + PHASE / degree as f64).min(std::f64::consts::FRAC_PI_2);
        let high = (top * angle.sin().powi(2)).min(2.0 * low);
        let len = (1 + nodes[start + 1..].partition_point(|&node| node <= high)).min(CROWD);
        crowds.push(start..start + len);
        start += len;
    }
    let rules = |crowds: &[Range<usize>]| {
        let mut rule = Rule::default();
        for (nodes, weights) in
            crowds.iter().map(|crowd| (&nodes[crowd.clone()], &weights[crowd.clone()]))
        {
            if nodes.len() > NODES {
                append_gauss_rule(&mut rule, nodes, weights);
            } else {
                rule.nodes.extend(nodes);
                rule.weights.extend(weights);
            }
        }
        (rule.nodes, rule.weights)
    };
    let (nodes, weights): (Vec<_>, Vec<_>) = crowds.par_chunks(16).map(rules).unzip();
    Discrete { rule: Rule { nodes: nodes.concat(), weights: weights.concat() }, mass: measure.mass }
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
