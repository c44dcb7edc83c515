//! Finding the first step at which a known measure's loss reaches a level.

use std::ops::RangeInclusive;

use sr_poly::{Schedule, Sweep};

use crate::Discrete;

/// The last step that can be forecast under constant rates.
pub const JUMP_STEPS: u64 = 1_000_000_000_000_000;
/// The last step that can be forecast otherwise, when the steps are taken one by one.
pub const WALK_STEPS: u64 = 10_000_000;
/// The most work that one search takes, in steps times atoms: a fifth of a second.
const WALK_WORK: u64 = 3_000_000_000;
/// The most steps that a search takes one by one.
const SEARCH_STEPS: u64 = 2_000_000;
/// The steps that a sweep takes between checks of the loss against the level.
pub(crate) const STRETCH: usize = 256;

/// The last step that can be forecast.
pub fn step_limit(schedule: &Schedule) -> u64 {
    if schedule.constant_rates().is_some() { JUMP_STEPS } else { WALK_STEPS }
}

/// Where a search ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crossing {
    /// The first step at or below the level, or else the last step looked at.
    pub step: u64,
    pub found: bool,
    /// Whether oscillation has died out by then, so that the loss only falls.
    pub smooth: bool,
}

/// Brackets the step in `range` at which `holds` turns true, to a relative `resolution`. Returns a
/// step where it is false (or one before the range), and a step where it is true, if it found one.
pub(crate) fn bisect(
    range: RangeInclusive<u64>,
    guess: u64,
    resolution: f64,
    mut holds: impl FnMut(u64) -> bool,
) -> (u64, Option<u64>) {
    let (mut low, mut high) = (range.start() - 1, range.end() + 1);
    let (mut trial, mut stride) = (guess, ((guess as f64 * resolution) as u64).max(1));
    while high - low > 1 && (high > *range.end() || (high - low) as f64 > resolution * high as f64)
    {
        // Strides grow away from the guess until they pass the middle of what is left.
        let step = trial.clamp(low + 1, high - 1);
        if holds(step) {
            high = step;
            trial = step.saturating_sub(stride).max(low.midpoint(high));
        } else {
            low = step;
            trial = step.saturating_add(stride).min(low.midpoint(high));
        }
        stride = stride.saturating_mul(4);
    }
    (low, range.contains(&high).then_some(high))
}

/// An upper bound on how far the loss at `step`, as a share of the mass, can lie above the loss at
/// an earlier step. `None` unless the rates are constant.
pub(crate) fn rebound(schedule: &Schedule, step: u64, lambda_max: f64) -> Option<f64> {
    let rates = schedule.constant_rates()?;
    if rates.beta == 0.0 && rates.alpha * lambda_max <= 2.0 {
        Some(0.0)
    } else {
        schedule.residual(step).ripple(lambda_max)
    }
}

impl Discrete {
    /// The first step, up to `limit`, at which the loss is at most `share` of its initial value.
    ///
    /// A loss that oscillates is followed for at most 2e6 steps, and fewer on over 1,500 atoms.
    pub fn steps_to(&self, schedule: &Schedule, share: f64, limit: u64) -> Option<u64> {
        self.steps_within(schedule, share, limit, u64::MAX)
    }

    /// As `steps_to`, but simulating no more than `patience` steps one by one.
    pub fn steps_within(
        &self,
        schedule: &Schedule,
        share: f64,
        limit: u64,
        patience: u64,
    ) -> Option<u64> {
        let crossing = self.crossing(schedule, share, limit, patience);
        crossing.found.then_some(crossing.step)
    }

    /// The most steps that a search takes one by one on this measure.
    pub(crate) fn walk_limit(&self) -> u64 {
        SEARCH_STEPS.min(WALK_WORK / self.rule.nodes.len().max(1) as u64)
    }

    pub(crate) fn crossing(
        &self,
        schedule: &Schedule,
        share: f64,
        limit: u64,
        patience: u64,
    ) -> Crossing {
        if share >= 1.0 || self.mass == 0.0 {
            return Crossing { step: 0, found: true, smooth: true };
        }
        let limit = limit.min(step_limit(schedule));
        let top = self.rule.nodes.last().copied().unwrap_or(0.0);
        let mut jumped = None;
        if schedule.constant_rates().is_some() {
            let (above, first) =
                bisect(1..=limit, 1, 0.0, |step| self.share_left(schedule, step) <= share);
            jumped = first.filter(|&step| step > patience);
            if rebound(schedule, above, top).is_some_and(|rebound| rebound <= 1e-9 * share) {
                return Crossing {
                    step: first.unwrap_or(limit),
                    found: first.is_some(),
                    smooth: true,
                };
            }
        }
        let limit = limit.min(self.walk_limit()).min(patience);
        let (mut sweep, mut shares) = (Sweep::real(schedule, self.shares()), [0.0; STRETCH]);
        for start in (0..limit).step_by(STRETCH) {
            sweep.advance(&mut shares);
            let mut steps = (start + 1..=limit).zip(shares);
            if let Some((step, left)) = steps.find(|(_, left)| *left <= share || !left.is_finite())
            {
                return Crossing { step, found: left <= share, smooth: false };
            }
        }
        let jumped = jumped.map(|last| self.early_crossing(schedule, share, limit..=last));
        Crossing {
            step: jumped.unwrap_or(limit),
            found: jumped.is_some(),
            smooth: jumped.is_some(),
        }
    }

    /// Approximately the first of `steps` at which constant rates leave at most `share`, given that they do at the
    /// last. It checks steps that are a few percent apart. A dip between two of those needs the polynomial to vanish at
    /// all the atoms at once, which happens only with few atoms.
    fn early_crossing(&self, schedule: &Schedule, share: f64, steps: RangeInclusive<u64>) -> u64 {
        let (reached, last) = (|step| self.share_left(schedule, step) <= share, *steps.end());
        let spacing = (self.rule.nodes.len() as f64 / 2000.0).clamp(0.01, 0.2);
        let mut before = (*steps.start()).min(last - 1);
        loop {
            let step = (before + 1 + (spacing * before as f64) as u64).min(last);
            if step == last || reached(step) {
                return bisect(before + 1..=step, step, 0.0, reached).1.unwrap_or(step);
            }
            before = step;
        }
    }
}
