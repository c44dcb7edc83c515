//! What the exact solution at each of a list of ridges is like, and which ridge is best.

use serde::Serialize;
use sr_measure::{Basis, Goal, Survey};

use super::probing::LazyProbe;
use crate::{Error, Name, Recommendation, Report, Request, Score, Subject};

/// The solution counts as measured once the probe determines it to this share of its norm, and more products change its
/// held-out loss by less than this share.
const ACCURACY: f64 = 1e-5;

/// The solution that every method converges to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Converged {
    /// `‖Jw − y‖`, `‖Kc − y‖` or `‖Hx − b‖`, with no ridge in the matrix.
    pub misfit: f64,
    /// The solution's norm.
    pub norm: f64,
    /// Its score on the held-out data, if there are any.
    pub held_out: Option<Score>,
    /// `Measured` if more products would not change these. There is no bracket.
    pub basis: Basis,
}

impl Converged {
    /// Extends the probe until the solution is measured, or the budget ends. `shift` is the ridge beyond the subject's
    /// own.
    pub(super) fn find(
        subject: &Subject,
        probing: &mut LazyProbe,
        shift: f64,
    ) -> Result<Self, Error> {
        loop {
            let (products, survey) = (probing.surveyed()?, probing.survey()?.clone());
            let mut found = Self::of(&survey, subject.ridge + shift, subject.loss_scale())?;
            if let Some(held_out) = &subject.held_out {
                let mut scores = Vec::new();
                for readout in probing.readouts([products, products - products / 10])? {
                    readout
                        .visit_solutions(&[0.0], |images| scores.push(held_out.score(images)))?;
                }
                let moved = (scores[0].loss - scores[1].loss).abs();
                let is_steady = survey.is_complete() || moved <= ACCURACY * scores[0].loss;
                found.basis = if is_steady { found.basis } else { Basis::Extrapolated };
                found.held_out = Some(scores[0]);
            }
            if found.basis == Basis::Measured || products >= probing.budget || survey.is_complete()
            {
                return Ok(found);
            }
            probing.extend(products + products / 2)?;
        }
    }

    /// Computes the misfit and the norm from the Gauss rule of the system's right-hand side.
    fn of(survey: &Survey, ridge: f64, loss_scale: f64) -> Result<Self, Error> {
        let probe = survey.goal_probe(Goal::Residual(1.0))?.0;
        let (measure, side) = (probe.measure(), survey.initial_residual() / loss_scale.sqrt());
        let moment = |power: i32| {
            let terms = measure.atoms().filter(|atom| atom.0 > 0.0 && atom.1 > 0.0);
            terms
                .map(|(x, mass)| mass / measure.mass() * (side / x).powi(2) * x.powi(power))
                .sum::<f64>()
        };
        let (norm, null) = (moment(0).sqrt(), probe.null_share().sqrt());
        let misfit = match survey.form().is_factored() {
            true => (survey.target().mass() / loss_scale - moment(1) - ridge * norm * norm)
                .max(0.0)
                .sqrt(),
            false => (ridge * norm).hypot(null * side),
        };
        // The error is at most the residual over the least eigenvalue.
        let residual = match probe.is_complete() {
            true => Some(null),
            false => survey.least_residuals(&[probe.exact_steps()])[0].loss,
        };
        let lowest = measure.eigenvalues().iter().copied().find(|&x| x > 0.0).unwrap_or(0.0);
        let is_known = residual.is_some_and(|share| share * side <= ACCURACY * lowest * norm);
        let basis = if is_known { Basis::Measured } else { Basis::Extrapolated };
        Ok(Self { misfit, norm, held_out: None, basis })
    }
}

impl Report {
    /// For a list of ridges, the report of the ridge whose solution has the least held-out loss, with that score.
    /// Measured solutions are preferred to extrapolated ones.
    pub fn best_row(&self) -> Option<(&Report, Score)> {
        let scored = self.ridges.iter().filter_map(|row| {
            let Converged { held_out, basis, .. } = row.converged?;
            Some((row, held_out?, basis != Basis::Measured))
        });
        let best = scored.min_by(|x, y| x.2.cmp(&y.2).then(x.1.loss.total_cmp(&y.1.loss)))?;
        Some((best.0, best.1))
    }

    /// Recommends the default solve at the best ridge, if there is one.
    pub(super) fn recommend_ridge(mut self, request: &Request) -> Self {
        let Some((row, _)) = self.best_row() else { return self };
        let (ridge, own) = (row.ridge, row.recommendation.as_ref());
        self.recommendation = Some(Recommendation {
            method: own.map_or(Name::StableCg.into(), |own| own.method.clone()),
            batch: None,
            step_limit: None,
            schedule: own.and_then(|own| own.schedule.clone()),
            command: request
                .command
                .as_ref()
                .and_then(|line| line.converging(ridge, row.lengthscale)),
            goes_on: true,
        });
        Self { best_ridge: Some(ridge), ..self }
    }
}
