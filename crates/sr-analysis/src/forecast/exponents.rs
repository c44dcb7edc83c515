//! The paper's exponents, and how far to probe for them.

use serde::{Serialize, Serializer};
use sr_measure::{Fit, NoFit, RankFit, Slope, TailFit, TargetFit};

use super::loss_slope;
use super::probing::{FIRST_PRODUCTS, LazyProbe};
use crate::{Error, LossSlope, Request, Subject};

/// Two exponents that differ by less than this, beyond their margin, are treated as equal.
const NOTICEABLE: f64 = 0.02;

/// ν, κ and ζ as the paper measures them.
#[derive(Clone, Debug)]
pub struct PaperExponents {
    /// The three fitted log-log lines, or the reason why there are none.
    pub fit: Result<RankFit, NoFit>,
    /// How fast gradient descent's loss falls over the steps at which it damps the eigenvalues of the fit's window.
    pub loss_slope: Option<LossSlope>,
}

impl Request {
    /// The most passes of the probe in which eigenvalues are counted too. Refuses an invalid `fit_ranks`.
    pub(crate) fn census_products(&self, subject: &Subject) -> Result<usize, Error> {
        let Some([first, last]) = self.fit_ranks else {
            return Ok(self.products.unwrap_or(FIRST_PRODUCTS));
        };
        let size = subject.problem().map_or(subject.unknowns(), |problem| {
            let (rows, cols) = problem.shape();
            rows.min(cols)
        });
        if first == 0 || last < first.saturating_add(3) || last > size {
            return Err(crate::Refusal::FitRanks { first, last, size }.into());
        }
        Ok(usize::MAX)
    }
}

impl PaperExponents {
    /// Fits the exponents, by default with no further products. With `fit_ranks`, the probe is extended until it
    /// reaches that window. With `products`, it is extended until they are spent or every rank of the window is counted
    /// exactly.
    pub(crate) fn new(probing: &mut LazyProbe, request: &Request) -> Result<Self, Error> {
        let mut products = probing.surveyed()?.max(probing.products().0);
        loop {
            let (survey, ranks) = (probing.look(products)?.0, probing.ranks(products)?);
            let size = ranks.as_ref().map_or(0, |ranks| ranks.size());
            let fit = ranks.and_then(|ranks| RankFit::new(&survey, &ranks, request.fit_ranks));
            let wanted = request.fit_ranks.unwrap_or(RankFit::default_window(size))[1];
            let goes_on = match &fit {
                Ok(fit) => request.products.is_some() && fit.resolved < wanted,
                Err(NoFit::OutOfReach(_)) => {
                    request.products.is_some() || request.fit_ranks.is_some()
                }
                Err(_) => false,
            };
            if goes_on && products < probing.budget && !survey.is_complete() {
                products += products / 2 + 1;
                continue;
            }
            let window = fit.as_ref().ok().map(|fit| [fit.eigenvalues[1], fit.eigenvalues[0]]);
            let loss_slope = window.map(|window| loss_slope(&survey, window)).transpose()?;
            return Ok(Self { fit, loss_slope: loss_slope.flatten() });
        }
    }

    /// The lines of κ and ζ, or the reason why there are none.
    pub fn target(&self) -> Result<TailFit, NoFit> {
        self.fit.as_ref().map_err(|&reason| reason)?.target
    }

    /// The fit of ζ in `bands`, if it is worth reporting too: its interval lies above half its value, and the ζ fitted
    /// by the paper's method is missing or differs from it.
    pub fn other_zeta(&self, bands: &Fit) -> Option<TargetFit> {
        let differs =
            |zeta: f64, Slope { slope, margin, .. }| (zeta - slope).abs() > margin + NOTICEABLE;
        bands.target.ok().filter(|fit| {
            fit.zeta_interval[0] > 0.5 * fit.zeta
                && self.target().ok().is_none_or(|own| differs(fit.zeta, own.by_eigenvalue))
        })
    }
}

/// `exponents` is null if the eigenvalues have no law. If only the target has none, its keys are null.
impl Serialize for PaperExponents {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Laws {
            nu: f64,
            nu_interval: [f64; 2],
            kappa: Option<f64>,
            kappa_interval: Option<[f64; 2]>,
            zeta: Option<f64>,
            zeta_interval: Option<[f64; 2]>,
            ranks: [usize; 2],
            eigenvalues: [f64; 2],
            resolved_ranks: usize,
            loss_slope: Option<LossSlope>,
        }
        #[derive(Serialize)]
        struct Keys {
            exponents: Option<Laws>,
            no_exponents_reason: Option<String>,
        }
        let interval = |line: Slope| [-line.margin, line.margin].map(|by| line.slope.abs() + by);
        let target = self.target().ok();
        let exponents = self.fit.as_ref().ok().map(|fit| Laws {
            nu: fit.decay.slope.abs(),
            nu_interval: interval(fit.decay),
            kappa: target.map(|fit| fit.by_rank.slope.abs()),
            kappa_interval: target.map(|fit| interval(fit.by_rank)),
            zeta: target.map(|fit| fit.by_eigenvalue.slope.abs()),
            zeta_interval: target.map(|fit| interval(fit.by_eigenvalue)),
            ranks: fit.window,
            eigenvalues: fit.eigenvalues,
            resolved_ranks: fit.resolved,
            loss_slope: self.loss_slope,
        });
        let no_exponents_reason = self.target().err().map(|reason| reason.to_string());
        Keys { exponents, no_exponents_reason }.serialize(serializer)
    }
}
