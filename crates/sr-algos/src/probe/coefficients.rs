//! All that a probe has learned, as plain numbers.

use serde::{Deserialize, Serialize};
use sr_measure::{Form, Probe, Survey};
use sr_operator::Precision;
use sr_poly::{Recurrence, require};

use crate::Error;

/// The coefficients of one Lanczos run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RunCoefficients {
    /// The norm of the starting vector.
    pub norm: f64,
    /// The diagonal of the tridiagonal matrix, or of the bidiagonal one in the design form.
    pub alpha: Vec<f64>,
    /// The subdiagonal. A last entry of 0 means that the Krylov space is exhausted, so the run has its whole measure.
    pub beta: Vec<f64>,
}

impl RunCoefficients {
    pub fn len(&self) -> usize {
        self.beta.len()
    }

    pub fn is_exhausted(&self) -> bool {
        self.norm == 0.0 || self.beta.last() == Some(&0.0)
    }

    pub fn first(&self, products: usize) -> Self {
        let len = self.len().min(products);
        Self { norm: self.norm, alpha: self.alpha[..len].to_vec(), beta: self.beta[..len].to_vec() }
    }

    /// The recurrence of the start's measure under `JJᵀ`, `K` or `H`.
    pub fn recurrence(&self, form: Form) -> Result<Recurrence, Error> {
        let Self { alpha, beta, .. } = self;
        let term = |k: usize| {
            let above = if k > 0 { beta[k - 1] } else { 0.0 };
            if form == Form::Design {
                (alpha[k] * alpha[k] + above * above, alpha[k] * beta[k])
            } else {
                (alpha[k], beta[k])
            }
        };
        Recurrence::new((0..self.len()).map(term)).map_err(|_| Error::NotFinite)
    }

    /// Row `k` of the tridiagonal matrix that `JᵀJ` becomes. Its coupling needs the next product,
    /// and is 0 without it.
    fn gradient_term(&self, k: usize) -> (f64, f64) {
        let Self { alpha, beta, .. } = self;
        (alpha[k] * alpha[k] + beta[k] * beta[k], alpha.get(k + 1).unwrap_or(&0.0) * beta[k])
    }

    /// Row `k` of the tridiagonal matrix that `K`, `H` or `JᵀJ` becomes.
    pub fn descent_term(&self, form: Form, k: usize) -> (f64, f64) {
        if form == Form::Design { self.gradient_term(k) } else { (self.alpha[k], self.beta[k]) }
    }

    /// For a design matrix, the recurrence and the mass of the measure of `(JᵀJ, Jᵀy/‖y‖)`.
    fn gradient_recurrence(&self) -> Result<(Recurrence, f64), Error> {
        let known = if self.is_exhausted() { self.len() } else { self.len().saturating_sub(1) };
        let recurrence = Recurrence::new(
            (0..known).take_while(|&k| self.alpha[k] > 0.0).map(|k| self.gradient_term(k)),
        );
        Ok((
            recurrence.map_err(|_| Error::NotFinite)?,
            self.alpha.first().map_or(0.0, |alpha| alpha * alpha),
        ))
    }

    /// Turns the bidiagonal matrix of `J` into that of `J` stacked on `√ridge·I`. Both have the same
    /// vectors in the solution's space, and `BᵀB` grows by `ridge·I`.
    fn stack(&mut self, ridge: f64) {
        let (ended, mut carried) = (self.beta.last() == Some(&0.0), ridge.sqrt());
        for k in (0..self.len()).filter(|_| ridge > 0.0) {
            if self.alpha[k] == 0.0 {
                return;
            }
            let below = self.beta[k].hypot(carried);
            if let Some(next) = self.alpha.get_mut(k + 1) {
                (*next, carried) =
                    (*next * (self.beta[k] / below), ridge.sqrt().hypot(*next * (carried / below)));
            }
            self.beta[k] = below;
        }
        if ended && ridge > 0.0 {
            self.alpha.push(0.0);
            self.beta.push(0.0);
        }
    }
}

/// The coefficients of a probe: enough to forecast any method, under any further ridge, without the
/// matrix. It can be stored with serde.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LanczosCoefficients {
    pub(crate) form: Form,
    pub(crate) lambda_max: f64,
    /// The rounding of a product, as a share of `λ_max`.
    pub(crate) precision: f64,
    /// The rounding of the matrix's entries, as a share of `λ_max`.
    pub(crate) entry_precision: f64,
    /// One for each target.
    pub(crate) runs: Vec<RunCoefficients>,
}

impl LanczosCoefficients {
    /// The problem's form.
    pub fn form(&self) -> Form {
        self.form
    }

    /// A safe upper estimate of the largest eigenvalue.
    pub fn lambda_max(&self) -> f64 {
        self.lambda_max
    }

    /// The passes over the matrix that it holds.
    pub fn products(&self) -> usize {
        self.runs.iter().map(RunCoefficients::len).max().unwrap_or(0)
    }

    /// Refuses numbers that no probe could have given. Call it on coefficients that were read from a file.
    pub fn check(&self) -> Result<(), Error> {
        for precision in [self.precision, self.entry_precision] {
            require("precision", precision, (1e-17..1.0).contains(&precision), "from 1e-17 to 1")?;
        }
        require("the number of runs", self.runs.len() as f64, !self.runs.is_empty(), "at least 1")?;
        for run in &self.runs {
            let (len, products) = (run.len(), self.products());
            let whole = run.alpha.len() == len
                && len <= 20_001
                && (run.is_exhausted() || len == products)
                && (len > 0) == (run.norm > 0.0);
            require(
                "the length of a run",
                len as f64,
                whole,
                "that of its alpha and of the other runs, at most 20000",
            )?;
            require("a run's norm", run.norm, run.norm >= 0.0, "at least 0")?;
            for (k, (&alpha, &beta)) in run.alpha.iter().zip(&run.beta).enumerate() {
                require(
                    "beta",
                    beta,
                    beta > 0.0 || (beta == 0.0 && k + 1 == len),
                    "above 0, or 0 at the end of its run",
                )?;
                require(
                    "alpha",
                    alpha,
                    self.form != Form::Design || alpha > 0.0 || (alpha, beta) == (0.0, 0.0),
                    "above 0",
                )?;
            }
            let top = run.recurrence(self.form)?.gauss().nodes.last().copied().unwrap_or(0.0);
            require(
                "lambda_max",
                self.lambda_max,
                top <= self.lambda_max * (1.0 + 1e-9),
                "above the runs' eigenvalues",
            )?;
        }
        Ok(())
    }

    /// What its first `products` passes gave.
    pub fn first(&self, products: usize) -> Self {
        Self { runs: self.runs.iter().map(|run| run.first(products)).collect(), ..*self }
    }

    /// The coefficients that the same problem would have given with this much more ridge.
    pub fn with_ridge(mut self, ridge: f64) -> Result<Self, Error> {
        self.lambda_max += require("ridge", ridge, ridge >= 0.0, "finite and at least 0")?;
        // The new coefficients are rounded once more.
        self.precision += if ridge > 0.0 { f64::EPSILON } else { 0.0 };
        for run in &mut self.runs {
            if self.form == Form::Design {
                run.stack(ridge)
            } else {
                run.alpha.iter_mut().for_each(|alpha| *alpha += ridge)
            }
        }
        Ok(self)
    }

    /// The coefficients that targets with `factor` times the loss would have given.
    pub fn with_loss_times(mut self, factor: f64) -> Self {
        self.runs.iter_mut().for_each(|run| run.norm *= factor.sqrt());
        self
    }

    /// The coefficients of [`Problem::as_gram`](crate::Problem::as_gram).
    pub fn into_gram(self) -> Self {
        Self { form: if self.form == Form::Hessian { Form::Gram } else { self.form }, ..self }
    }

    /// What it tells of the problem.
    pub fn survey(&self) -> Result<Survey, Error> {
        let probe = |recurrence: &Recurrence, mass: f64| {
            Probe::with_precision(recurrence, mass, self.lambda_max, self.precision)
        };
        let part = |run: &RunCoefficients| {
            let recurrence = run.recurrence(self.form)?;
            check_definite(&recurrence, self.lambda_max, self.entry_precision)?;
            let target = probe(&recurrence, run.norm.powi(2))?;
            Ok(match self.form {
                Form::Gram => Survey::gram(target),
                Form::Hessian => Survey::hessian(target),
                Form::Design => {
                    let (recurrence, mass) = run.gradient_recurrence()?;
                    Survey::design(target, probe(&recurrence, mass)?)
                }
            })
        };
        Ok(Survey::sum(self.runs.iter().map(part).collect::<Result<_, Error>>()?)?)
    }
}

/// Refuses a recurrence with a root that is clearly negative.
pub(super) fn check_definite(
    recurrence: &Recurrence,
    highest: f64,
    precision: f64,
) -> Result<(), Error> {
    // The pivots of T + shift·I are all positive exactly when no root lies below −shift.
    let shift = Precision { entries: precision, ..Precision::DOUBLE }.indefinite() * highest.abs();
    let mut carried = 0.0;
    for (a, c) in recurrence.terms() {
        let pivot = a + shift - carried;
        if pivot < 0.0 || (pivot == 0.0 && c > 0.0) {
            return Err(Error::Indefinite { lowest: recurrence.gauss().nodes[0], highest });
        }
        carried = c * (c / pivot);
    }
    Ok(())
}
