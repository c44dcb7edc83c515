//! How far each method is followed when the user named none. Time is spent only on those that might be of use.

use std::borrow::Cow;

use sr_measure::{Goal, Survey};

use super::probing::LazyProbe;
use crate::method::plan::Plan;
use crate::{Error, Name};

/// A schedule is followed for this many times the lower bound on any method's steps.
const BEHIND_ANY: u64 = 100;
/// It is followed further if that fits in this much work, in steps times atoms: about a hundredth of a second.
const WORK: u64 = 150_000_000;
/// It is followed for at most this many times the steps of a Jacobi schedule.
const BEHIND_JACOBI: u64 = 10;
/// Whatever the limits above, a schedule is followed for at least this many steps. Steepest descent is simulated for at
/// most this many, and `tuned` is skipped if a Jacobi schedule needs more to reach the goal and no steps were asked
/// for.
pub(crate) const FEW_STEPS: u64 = 3000;

/// Scheduled gradient descent is followed no further than this. It never beats a Jacobi schedule, and putting its rates
/// in order costs the square of their number.
const BLOCK_STEPS: u64 = 8000;

/// The survey on which this method is forecast.
pub(super) fn survey_for(name: Name, survey: &Survey) -> Cow<'_, Survey> {
    let limit = match name {
        Name::Sd => FEW_STEPS,
        Name::ScheduledGd => BLOCK_STEPS.min(survey.target().patience()),
        _ => return Cow::Borrowed(survey),
    };
    let mut hurried = survey.clone();
    hurried.set_patience(limit);
    Cow::Owned(hurried)
}

/// The most steps for which a schedule is followed. `jacobi(limit)` gives a Jacobi schedule's steps to the goal, if
/// they are within `limit`.
pub(crate) fn patience(
    survey: &Survey,
    goal: Goal,
    jacobi: impl FnOnce(u64) -> Option<u64>,
) -> Result<u64, Error> {
    let fewest = survey.each()[0].fewest_steps(goal)?.lower.unwrap_or(0);
    // A step has a fixed cost, about that of this many atoms.
    let atoms = survey.target().measure().eigenvalues().len() as u64 + 1000;
    let limit = (BEHIND_ANY * fewest).max(WORK / atoms);
    Ok(jacobi(limit).map_or(limit, |steps| limit.min(BEHIND_JACOBI * steps)).max(FEW_STEPS))
}

/// Has `measure` extend the probe as far as the fastest methods need, and by a quarter more for the others. Returns
/// whether the fastest methods are measured.
pub(super) fn measure_leaders(
    probing: &mut LazyProbe,
    plans: &[Plan],
    measure: impl Fn(&mut LazyProbe, &[Plan]) -> Result<bool, Error>,
) -> Result<bool, Error> {
    let leads = |plan: &Plan| {
        plan.spec.name().is_adaptive() || matches!(plan.spec.name(), Name::Tuned | Name::Jacobi)
    };
    let followed = plans.iter().filter(|plan| plan.spec.name() != Name::ScheduledGd);
    let (leaders, others): (Vec<Plan>, Vec<Plan>) = followed.cloned().partition(leads);
    let (answered, budget) = (measure(probing, &leaders)?, probing.budget);
    probing.budget = budget.min(5 * probing.surveyed()? / 4);
    let rest = measure(probing, &others);
    probing.budget = budget;
    rest.map(|_| answered)
}
