//! The least eigenvalue and the condition number, as an analysis reports them.

use std::ops::ControlFlow;

use serde::Serialize;
use sr_algos::{Extremes, Resolution, extreme_eigenvalues};
use sr_measure::{Goal, Survey};

use crate::input::subject::Source;
use crate::{Error, Subject};

/// The numbers that the search for the least eigenvalue may read: about a fiftieth of a second.
const WORK: usize = 100_000_000;
/// A search of fewer steps than this is not begun.
const FEWEST_STEPS: usize = 12;

/// The low end of the spectrum of the matrix that the methods see.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LowEnd {
    /// The least positive eigenvalue that was found.
    pub lambda_min: Option<f64>,
    /// `lambda_max / lambda_min`.
    pub condition: Option<f64>,
    /// Whether there is no smaller one. If not, `lambda_min` is only an upper bound, and `condition` a lower one.
    pub lambda_min_resolved: bool,
    /// The products that the search for the least eigenvalue took, beyond the probe's.
    pub lambda_min_products: u64,
}

/// Searches for the extreme eigenvalues, which a probe from the target may miss, if that is quick.
pub(crate) fn search(subject: &Subject, seed: u64) -> Result<Option<Extremes>, Error> {
    // Under a good preconditioner the search is short, however much a step costs.
    let fewest = if subject.description.preconditioned_norm { 2 * FEWEST_STEPS } else { 0 };
    let Some(problem) = subject.probed()? else { return Ok(None) };
    let steps = (WORK / problem.step_cost().max(10_000)).max(fewest);
    if steps < FEWEST_STEPS {
        return Ok(None);
    }
    Ok(extreme_eigenvalues(problem, None, (steps as u64, seed), |_| ControlFlow::Continue(()))?)
}

impl LowEnd {
    /// The survey's loss floor, and whether it is firm. A design's floor is known only if the probe resolves every
    /// singular value, since the target's component along an unresolved one would be mistaken for misfit.
    pub(crate) fn floor(self, survey: &Survey) -> (Option<f64>, bool) {
        let is_clear =
            self.lambda_min_resolved && self.lambda_min > Some(1e3 * survey.target().noise());
        let is_firm = survey.floor_is_firm() || (survey.form().is_factored() && is_clear);
        (survey.loss_floor().filter(|_| is_firm || !survey.may_hide_singular_values()), is_firm)
    }

    /// `shift` is the ridge that `survey` includes beyond the ridge of the search that gave `found`.
    pub(crate) fn new(
        subject: &Subject,
        survey: &Survey,
        found: Option<Extremes>,
        shift: f64,
    ) -> Result<Self, Error> {
        let measure = survey.goal_probe(Goal::Residual(1.0))?.0.measure();
        let probed = measure.eigenvalues().iter().copied().find(|&eigenvalue| eigenvalue > 0.0);
        let searched = found.map(|found| found.lowest + shift);
        let is_resolved = found.is_some_and(|found| found.resolution == Resolution::Resolved);
        let (lambda_min, lambda_min_resolved) = match &subject.source {
            Source::Spectrum(measure) => (
                measure
                    .eigenvalues()
                    .iter()
                    .map(|x| x + shift)
                    .find(|&eigenvalue| eigenvalue > 0.0),
                true,
            ),
            // Both are upper bounds on the least eigenvalue.
            _ => (probed.into_iter().chain(searched).reduce(f64::min), is_resolved),
        };
        Ok(Self {
            lambda_min,
            condition: lambda_min.map(|lowest| (survey.lambda_max() / lowest).max(1.0)),
            lambda_min_resolved,
            lambda_min_products: found.map_or(0, |found| found.products),
        })
    }
}
