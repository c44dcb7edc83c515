//! Chooses a problem's ridge from its probe.

use sr_algos::{Freedom, choose_ridge};
use sr_measure::Criterion;

use crate::forecast::probing::LazyProbe;
use crate::{ChosenBy, Error, Host, Progress, Refusal, Setting, Subject};

/// The held-out loss is evaluated at this many ridges per decade, from `λ_max · 10^DECADES[0]` down to
/// `λ_max · 10^DECADES[1]`.
const PER_DECADE: usize = 8;
const DECADES: [i32; 2] = [2, -12];
/// A held-out loss is known once the last quarter of the probe has moved it by less than this share.
const STEADY: f64 = 1e-3;

/// Chooses the ridge of a subject that has none.
pub(crate) struct Chooser<'a> {
    pub subject: &'a Subject<'a>,
    /// The groups of repeated samples, if they are known.
    pub repeats: Option<&'a Freedom>,
    /// The most products to take for a likelihood.
    pub budget: usize,
    pub host: &'a dyn Host,
}

/// A ridge, with a score that is lower for a better model. A difference of 0.01 is about 1% of the squared error.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub ridge: f64,
    pub score: f64,
    pub by: ChosenBy,
    /// False if the probe ended before it could judge smaller ridges.
    pub is_settled: bool,
}

impl Chooser<'_> {
    /// Chooses by the held-out loss if `setting` says so, and otherwise by `criterion`.
    pub fn choose(&self, setting: Setting, criterion: Criterion) -> Result<Found, Error> {
        match setting {
            Setting::HeldOut => self.by_held_out_loss(criterion),
            Setting::Auto | Setting::Value(_) => self.by_probe(criterion),
        }
    }

    fn by_probe(&self, criterion: Criterion) -> Result<Found, Error> {
        let Self { subject, repeats, budget, host } = *self;
        let (Some(whole), Some(probed)) = (subject.problem(), subject.probed()?) else {
            return Err(Refusal::ChoiceWithoutMatrix.into());
        };
        let by = match criterion {
            Criterion::Noise(_) => ChosenBy::Discrepancy,
            _ if whole.form().loss_is_objective() => return Err(Refusal::RidgeOfHessian.into()),
            _ => ChosenBy::MarginalLikelihood,
        };
        let (rows, regression) = (whole.shape().0, &subject.regression);
        let roots = regression.roots.clone().unwrap_or_else(|| vec![1.0; rows]);
        let (size, is_centred) = (probed.shape().0, regression.offsets.is_some());
        let freedom = if size < rows {
            let samples =
                roots.iter().filter(|&&root| root > 0.0).count() - usize::from(is_centred);
            Freedom { hidden: samples.saturating_sub(size), ..Freedom::of_rows(size) }
        } else {
            let groups = repeats.cloned().unwrap_or_else(|| with_weight(&roots));
            Freedom { mean: is_centred.then_some(roots), ..groups }
        };
        let mut observer = |products| host.observe(Progress::Probing { products, budget });
        let choice = choose_ridge(probed, &freedom, criterion, budget, &mut observer)?;
        let choice = choice.ok_or(Refusal::NoiseOutOfReach)?;
        Ok(Found { ridge: choice.ridge, score: choice.score, by, is_settled: choice.is_settled })
    }

    /// The probe goes on until the loss is known for a decade below the best ridge.
    fn by_held_out_loss(&self, criterion: Criterion) -> Result<Found, Error> {
        let held_out = self.subject.held_out.as_ref().filter(|held_out| held_out.has_targets());
        let held_out = held_out.ok_or(Refusal::ChoiceWithoutHeldOut)?;
        let mut observer = |progress| self.host.observe(progress);
        let mut probing = LazyProbe::new(self.subject, None, 0, &mut observer)?.with_held_out()?;
        let top = probing.survey()?.lambda_max();
        let ridge = |i| top * 10_f64.powf(f64::from(DECADES[0]) - i as f64 / PER_DECADE as f64);
        let ridges: Vec<f64> = match criterion {
            Criterion::Given(ridge) => vec![ridge],
            _ => (0..=(DECADES[0] - DECADES[1]) as usize * PER_DECADE).map(ridge).collect(),
        };
        loop {
            let (products, budget) = (probing.surveyed()?, probing.budget);
            let is_complete = probing.survey()?.is_complete();
            let mut losses = [Vec::new(), Vec::new()];
            let readouts = probing.readouts([products, 3 * products / 4])?;
            for (readout, losses) in readouts.iter().zip(&mut losses) {
                readout
                    .visit_solutions(&ridges, |images| losses.push(held_out.score(images).loss))?;
            }
            let [now, before] = losses;
            let is_known =
                |&i: &usize| is_complete || (now[i] - before[i]).abs() <= STEADY * now[i];
            let known = (0..ridges.len()).take_while(is_known).count();
            let best = (0..known).min_by(|&i, &j| now[i].total_cmp(&now[j])).unwrap_or(0);
            let is_settled = known >= ridges.len().min(best + 1 + PER_DECADE);
            if is_settled || products >= budget {
                let by = ChosenBy::HeldOutLoss;
                return Ok(Found { ridge: ridges[best], score: now[best].ln(), by, is_settled });
            }
            probing.extend(products + products / 2)?;
        }
    }
}

/// Counts each row of positive weight as one sample.
fn with_weight(roots: &[f64]) -> Freedom {
    let mut freedom = Freedom::of_rows(0);
    for &root in roots {
        freedom.rows.push(if root > 0.0 { (freedom.groups, 1.0) } else { (0, 0.0) });
        freedom.groups += usize::from(root > 0.0);
    }
    freedom
}
