//! Guaranteed bounds on the first step that reaches a goal.

use serde::Serialize;
use sr_poly::{Rule, Schedule, Sweep};

use super::Integrand::Square;
use super::contour::{Contour, MAX_WALK};
use super::{Basis, Effort, Probe};
use crate::search::{Crossing, STRETCH, bisect, rebound};
use crate::{Discrete, Error, step_limit};

/// The number of lowest eigenvalues used in a quick test of whether a goal is out of reach. A sweep over this many is
/// as fast as over one.
const LOWEST: usize = 64;
/// A search with limited patience does no costly work on a polynomial of a higher degree than this.
const HURRIED_DEGREE: u64 = 1000;

/// What becomes of a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outlook {
    /// It is reached, between the bounds.
    Reached,
    /// It takes at least the lower bound, and a longer probe would say more.
    Unresolved,
    /// It takes at least the lower bound, and lies beyond the last step that is searched.
    Distant,
    /// It takes at least the lower bound. The estimate comes from a simulation, with no guarantee.
    Estimated,
    /// It takes at least the lower bound, and rounding may keep a run from ever reaching it.
    Rounding,
    /// The goal lies below the loss or residual that the target's part in the null space leaves.
    LevelsOff,
    /// The schedule ends first.
    Ends,
    /// The learning rate is past the stability limit, or the schedule ends above its initial loss.
    Diverges,
}

/// The first step that reaches a goal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Steps {
    /// The best estimate, if there is one.
    pub step: Option<u64>,
    /// No earlier step reaches the goal.
    pub lower: Option<u64>,
    /// The goal is reached by this step.
    pub upper: Option<u64>,
    /// `Measured` if the bounds meet, or the goal is known never to be reached.
    pub basis: Basis,
    /// Why a step is missing.
    pub outlook: Outlook,
}

impl Steps {
    /// The result for a goal that no step reaches.
    pub fn never(outlook: Outlook) -> Self {
        Self { step: None, lower: None, upper: None, basis: Basis::Measured, outlook }
    }

    /// Bounds, with the estimate moved inside them.
    pub fn between(lower: u64, estimate: u64, upper: Option<u64>) -> Self {
        let lower = upper.map_or(lower, |upper| lower.min(upper));
        Self {
            step: upper.map(|upper| estimate.clamp(lower, upper)),
            lower: Some(lower),
            upper,
            basis: if upper == Some(lower) { Basis::Measured } else { Basis::Extrapolated },
            outlook: if upper.is_some() { Outlook::Reached } else { Outlook::Unresolved },
        }
    }

    /// A lower bound, with an estimate that nothing guarantees.
    pub fn estimated(lower: u64, estimate: Option<u64>) -> Self {
        let outlook = if estimate.is_some() { Outlook::Estimated } else { Outlook::Unresolved };
        Self {
            step: estimate.map(|step| step.max(lower)),
            outlook,
            ..Self::between(lower, lower, None)
        }
    }

    /// The first step by which two separate runs have both reached their goals.
    pub fn later(self, other: Self) -> Self {
        use Outlook::*;
        let doubt = |outlook: &Outlook| {
            [Reached, Estimated, Rounding, Distant, Unresolved, Ends, LevelsOff, Diverges]
                .iter()
                .position(|known| known == outlook)
        };
        let outlook = std::cmp::max_by_key(self.outlook, other.outlook, doubt);
        let both =
            |side: fn(Self) -> Option<u64>| side(self).zip(side(other)).map(|(x, y)| x.max(y));
        let Some(lower) = both(|steps| steps.lower) else { return Self::never(outlook) };
        Self {
            step: both(|steps| steps.step),
            outlook,
            ..Self::between(lower, lower, both(|steps| steps.upper))
        }
    }

    /// Whether the answer is known to within a share `width` of itself, or as well as it ever will be.
    pub fn is_settled(self, width: f64) -> bool {
        let narrow = |(lower, upper): (u64, u64)| (upper - lower) as f64 <= width * lower as f64;
        self.basis == Basis::Measured
            || matches!(self.outlook, Outlook::Distant | Outlook::Estimated | Outlook::Rounding)
            || self.lower.zip(self.upper).is_some_and(narrow)
    }
}

/// One search, in the probe's own units.
struct Search<'a> {
    probe: &'a Probe,
    schedule: &'a Schedule,
    share: f64,
}

impl Probe {
    /// The answer for a goal that every method meets at once, or that none can meet.
    pub(super) fn plain_answer(&self, share: f64) -> Option<Steps> {
        if share >= 1.0 || self.mass == 0.0 {
            return Some(Steps::between(0, 0, Some(0)));
        }
        (self.null_share() > share).then(|| Steps::never(Outlook::LevelsOff))
    }

    /// Whether searches have a limit on the steps that they simulate.
    fn is_hurried(&self) -> bool {
        self.patience < u64::MAX
    }

    /// The answer if the loss on the lowest eigenvalues alone stays above the goal for `patience` steps. This saves
    /// simulating a slow schedule on all the other eigenvalues.
    fn beyond_patience(&self, schedule: &Schedule, share: f64) -> Result<Option<Steps>, Error> {
        let Rule { nodes, weights } = &self.gauss.rule;
        let is_long = self.is_complete() && nodes.len() > 4 * LOWEST && self.is_hurried();
        if !is_long || schedule.constant_rates().is_some() || schedule.end().is_some() {
            return Ok(None);
        }
        let rule = Rule { nodes: nodes[..LOWEST].to_vec(), weights: weights[..LOWEST].to_vec() };
        let gauss = Discrete { rule, mass: 1.0 };
        let lowest = Self {
            gauss,
            coarse: Default::default(),
            recurrences: Default::default(),
            partial: None,
            ..*self
        };
        let steps = lowest.steps_to(schedule, share, Effort::Thorough)?;
        Ok((steps.outlook == Outlook::Distant).then_some(steps))
    }

    /// The first step at which `∫ pₙ² dρ` is at most `share` of the mass.
    pub(crate) fn steps_to(
        &self,
        schedule: &Schedule,
        share: f64,
        effort: Effort,
    ) -> Result<Steps, Error> {
        if let Some(steps) = self.plain_answer(share) {
            return Ok(steps);
        }
        if let Some(steps) = self.beyond_patience(schedule, share)? {
            return Ok(steps);
        }
        let schedule = &self.in_own_units(schedule)?;
        let search = Search { probe: self, schedule, share };
        // Contour bounds for varying rates stop at `MAX_WALK`, so only a complete measure could confirm a later
        // crossing.
        let last = if self.is_complete() || schedule.constant_rates().is_some() {
            u64::MAX
        } else {
            MAX_WALK
        };
        let end = schedule.end().filter(|&end| end <= last);
        let guess =
            self.coarse.crossing(&self.gauss, schedule, share, end.unwrap_or(last), self.patience);
        let blows_up = |end| !(0.0..=1.0).contains(&self.gauss.share_left(schedule, end));
        let unstable = schedule.rate_limit(1.0).is_some() || end.is_some_and(blows_up);
        if !guess.found && !unstable && end.is_none() && effort == Effort::Quick {
            return Ok(Steps { outlook: Outlook::Distant, ..Steps::estimated(1, None) });
        }
        let contour = search.contour(guess, effort);
        let (mut lower, mut upper) = if guess.smooth {
            search.by_bisection(guess, contour.as_ref())
        } else {
            search.by_walking(guess, contour.as_ref())
        };
        if upper.is_none() && unstable {
            return Ok(Steps::never(Outlook::Diverges));
        }
        if effort == Effort::Thorough && !self.is_complete() && upper != Some(lower) {
            (lower, upper) = search.by_interlacing(lower, upper);
        }
        let mut steps = Steps::between(lower, guess.step, upper);
        if end.is_some_and(|end| lower > end) {
            steps = Steps::never(Outlook::Ends);
        } else if upper.is_none() && !guess.found && end != Some(guess.step) {
            steps.outlook = Outlook::Distant;
        } else if upper.is_none() && self.is_complete() {
            let estimate = guess.found.then_some(guess.step);
            steps = Steps { outlook: Outlook::Rounding, ..Steps::estimated(lower, estimate) };
        }
        Ok(steps)
    }
}

impl Search<'_> {
    /// A contour for the latest step at which its bound still separates the loss from the goal.
    fn contour(&self, guess: Crossing, effort: Effort) -> Option<Contour> {
        let partial = self.probe.partial.as_ref()?;
        let rates = self.schedule.constant_rates();
        if rates.is_some_and(|rates| rates.beta == 0.0) && guess.smooth {
            return None;
        }
        let start = if rates.is_some() { guess.step } else { guess.step.min(MAX_WALK) };
        // A contour for a late step has many points, and one that cannot reach the goal only raises a lower bound.
        let is_spared = !guess.found && self.probe.is_hurried();
        let start = if is_spared { start.min(HURRIED_DEGREE) } else { start };
        let earlier = std::iter::successors(Some(start), |step| Some(step * 3 / 4));
        let earlier = earlier.take_while(|&step| step >= partial.recurrence.len().max(1) as u64);
        earlier.take(if effort == Effort::Quick { 1 } else { usize::MAX }).find_map(|step| {
            let margin = (self.probe.gauss.share_left(self.schedule, step) - self.share)
                .max(0.2 * self.share);
            self.probe.request(partial, self.schedule, step, Square).contour(margin)
        })
    }

    /// Brackets the step by bisection, for a loss that has stopped oscillating. If a step's loss is above the goal by
    /// more than the loss can ever rise, no earlier step reaches the goal either.
    fn by_bisection(&self, guess: Crossing, contour: Option<&Contour>) -> (u64, Option<u64>) {
        let bounds = |step| self.probe.sharp_bounds(self.schedule, step, Square, contour);
        let may_reach = |step| {
            let clear = rebound(self.schedule, step, 1.0)
                .is_some_and(|rebound| bounds(step).lower - rebound > self.share);
            !clear
        };
        let mut lower = bisect(1..=guess.step.max(1), guess.step, 0.0, may_reach).0 + 1;
        if lower < guess.step
            && rebound(self.schedule, lower, 1.0).is_some_and(|rebound| rebound > 1e-9 * self.share)
        {
            lower = lower.max(self.by_walking(guess, contour).0);
        }
        // If the upper bound has not reached the goal by 64 times the guess, it is taken never to.
        let steps = lower..=step_limit(self.schedule).min(guess.step.saturating_mul(64));
        let reached = |step| bounds(step).upper <= self.share;
        (lower, guess.found.then(|| bisect(steps, guess.step, 0.0, reached).1).flatten())
    }

    /// Follows the bracket step by step.
    fn by_walking(&self, guess: Crossing, contour: Option<&Contour>) -> (u64, Option<u64>) {
        let Self { probe, schedule, share } = *self;
        // The Radau rule is exact for as many steps as the probe took.
        let exact = probe.exact_steps();
        let end = if guess.found { 2 * guess.step + 16 } else { guess.step };
        let rule = probe.rule(schedule, end);
        let end = end
            .min(rule.walk_limit())
            .min(probe.patience.saturating_mul(2))
            .min(if contour.is_some() { exact.max(2 * MAX_WALK) } else { exact });
        let mut radau =
            probe.partial.as_ref().map(|partial| Sweep::real(schedule, partial.radau.shares()));

        let slack_at = |step: u64| probe.integrate(rule, schedule, step, Square).slack;
        // The allowance grows with the step, but dips where the residual happens to be small.
        let at = guess.step.min(end);
        let slack = if at < 1000 {
            slack_at(at) + slack_at(at.saturating_sub(1))
        } else {
            let (now, before) = rayon::join(|| slack_at(at), || slack_at(at - 1));
            now + before
        };

        let (mut gauss, spare) = (Sweep::real(schedule, rule.shares()), 1e-3 * slack);
        let mut radius = contour.map(|contour| contour.sweep(schedule, end, spare));

        let (mut lower, mut curves) = (None, [[0.0; STRETCH]; 3]);
        for start in (0..end).step_by(STRETCH) {
            let sweeps =
                [Some(&mut gauss), radius.as_mut(), radau.as_mut().filter(|_| start < exact)];
            sweeps
                .into_iter()
                .zip(&mut curves)
                .for_each(|(sweep, curve)| sweep.map_or((), |sweep| sweep.advance(curve)));
            for (i, step) in (start + 1..=end).take(STRETCH).enumerate() {
                let (value, error) = match (radau.is_some(), step <= exact) {
                    (true, true) => (curves[2][i], slack),
                    _ => (curves[0][i], curves[1][i] + spare + slack),
                };
                let clear = value - error > share;
                if !clear {
                    let first = *lower.get_or_insert(step);
                    if value + error <= share {
                        return (first, Some(step));
                    } else if !error.is_finite() || (!guess.found && step > exact) {
                        return (first, None);
                    }
                }
            }
        }
        (lower.unwrap_or(end + 1), None)
    }

    /// Narrows the bounds, to about 2%, with the bracket that holds at any step.
    fn by_interlacing(&self, lower: u64, upper: Option<u64>) -> (u64, Option<u64>) {
        let Self { probe, schedule, share } = *self;
        let (below, above) = probe.neighbours();
        let slack = |step| probe.integrate(&probe.gauss, schedule, step, Square).slack;
        let last = upper.unwrap_or(if schedule.constant_rates().is_some() {
            step_limit(schedule)
        } else {
            MAX_WALK.min(probe.patience)
        });
        if below.is_empty() || lower >= last {
            return (lower, upper);
        }
        let may_reach = |step| probe.weigh(&schedule.residual(step).floor(&above), -1.0) <= share;
        let lower = bisect(lower..=last, lower, 0.02, may_reach).0 + 1;
        // The first node's mass may sit at 0, where no step removes it.
        if probe.gauss.rule.weights[0] > share {
            return (lower, upper);
        }
        let is_costly = !schedule.has_envelope() && probe.is_hurried();
        let last = if is_costly { last.min(HURRIED_DEGREE) } else { last };
        if lower > last {
            return (lower, upper);
        }
        let reached = |step| {
            let ceiling = schedule.residual(step).ceiling(&below, 1.0);
            ceiling.is_some_and(|ceiling| probe.weigh(&ceiling, 1.0) + slack(step) <= share)
        };
        (lower, bisect(lower..=last, lower, 0.02, reached).1.or(upper))
    }
}
