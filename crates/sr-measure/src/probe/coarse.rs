//! Coarse quadrature rules that replace a large known measure.

use sr_poly::Schedule;

use crate::Discrete;
use crate::search::Crossing;
use crate::thinning::{is_tame, thinned};

/// Coarse rules for a measure on [0, 1], each with the polynomial degree up to which it is accurate, in ascending
/// degree.
#[derive(Clone, Debug, Default)]
pub(super) struct CoarseRules(Vec<(u64, Discrete)>);

impl CoarseRules {
    pub fn new(measure: &Discrete) -> Self {
        let mut rules: Vec<(u64, Discrete)> = Vec::new();
        for degree in [23, 20, 18, 16, 14, 11, 8].map(|power| 1 << power) {
            let finer = rules.last().map_or(measure, |rule| &rule.1);
            if finer.eigenvalues().len() > 2000 {
                rules.push((degree, thinned(finer, degree, 1.0)));
            }
        }
        rules.reverse();
        Self(rules)
    }

    /// The smallest rule that is accurate up to `step`, or else `measure` itself.
    pub fn for_step<'a>(
        &'a self,
        measure: &'a Discrete,
        schedule: &Schedule,
        step: u64,
    ) -> &'a Discrete {
        self.0
            .iter()
            .find(|rule| step <= reach(schedule, rule.0, step))
            .map_or(measure, |rule| &rule.1)
    }

    /// The largest rule, which keeps every atom that any method could tell from its neighbours.
    pub fn finest<'a>(&'a self, measure: &'a Discrete) -> &'a Discrete {
        self.0.last().map_or(measure, |rule| &rule.1)
    }

    /// The first step at which the loss is at most `share` of its initial value.
    pub fn crossing(
        &self,
        measure: &Discrete,
        schedule: &Schedule,
        share: f64,
        last: u64,
        patience: u64,
    ) -> Crossing {
        let attempt = |(degree, rule): &(u64, Discrete)| {
            let limit = reach(schedule, *degree, *degree);
            let crossing = rule.crossing(schedule, share, limit, patience);
            // A search that gave up early would only give up earlier on more atoms.
            (limit > 0 && (crossing.found || crossing.step < limit)).then_some(crossing)
        };
        self.0
            .iter()
            .find_map(attempt)
            .unwrap_or_else(|| measure.crossing(schedule, share, last, patience))
    }
}

/// The last step at which a rule of this degree is accurate, for a schedule that is run to `step`.
fn reach(schedule: &Schedule, degree: u64, step: u64) -> u64 {
    // Once its oscillation has died, a constant-rate polynomial is as smooth as an exponential.
    if schedule.residual(degree).ripple(1.0).is_some_and(|ripple| ripple <= 1e-40) {
        return u64::MAX;
    }
    if is_tame(schedule, step.min(degree), 1.0) { degree } else { 0 }
}
