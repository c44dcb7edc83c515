//! The probe: measures a problem from a few products with its matrix.

use std::ops::ControlFlow;

use rand::RngExt;
use sr_measure::{Form, Probe, Survey};
use sr_poly::Recurrence;

use crate::lanczos::Lanczos;
use crate::{Error, Problem, top};

/// The two runs.
const TARGET: usize = 0;
const RANDOM: usize = 1;
/// A Ritz value further below 0 than this share of the largest is no accident of rounding.
const INDEFINITE: f64 = 1e-12;
/// A symmetric operator fixes `λ_max` in far fewer products than this.
const TOP_LIMIT: usize = 1000;

/// A Lanczos run from the target, which can be extended, beside one from a random vector, which
/// finds `λ_max` and shares its passes over the matrix.
///
/// It keeps six vectors, and the target's Lanczos vectors for as long as orthogonalising against
/// them costs less than a product.
pub struct Prober<'a> {
    problem: &'a Problem<'a>,
    lanczos: Lanczos<'a>,
    lambda_max: Option<f64>,
    observer: Box<dyn FnMut(usize) -> ControlFlow<()> + 'a>,
}

impl<'a> Prober<'a> {
    /// Prepares the runs. `seed` picks the random vector.
    pub fn new(problem: &'a Problem<'a>, seed: u64) -> Result<Self, Error> {
        let mut rng = crate::random_stream(seed, b"lambdamx");
        let random: Vec<f64> =
            problem.target().iter().map(|_| rng.sample(rand_distr::StandardNormal)).collect();
        let lanczos = Lanczos::new(problem, &[problem.target(), &random])?;
        Ok(Self {
            problem,
            lanczos,
            lambda_max: None,
            observer: Box::new(|_| ControlFlow::Continue(())),
        })
    }

    /// Has `observer` told the number of passes after each one. It can stop the probe, which then
    /// returns [`Error::Interrupted`].
    pub fn observed(self, observer: impl FnMut(usize) -> ControlFlow<()> + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Products taken by the target's run.
    pub fn products(&self) -> usize {
        self.lanczos.runs[TARGET].len()
    }

    /// Products taken to find `λ_max`.
    pub fn lambda_max_products(&self) -> usize {
        self.lanczos.runs[RANDOM].len()
    }

    /// An upper estimate of the largest eigenvalue, within 2%. It does not depend on the target, and
    /// is too low with probability below 1e-9.
    pub fn lambda_max(&mut self) -> Result<f64, Error> {
        self.advance(0)
    }

    /// What the first `products` products tell, or all that there is to know if fewer suffice.
    pub fn survey(&mut self, products: usize) -> Result<Survey, Error> {
        let products = products.max(1);
        let lambda_max = self.advance(products)?;
        let recurrence = self.lanczos.recurrence(TARGET, products)?;
        check_definite(&recurrence, lambda_max)?;
        let target =
            Probe::lanczos(&recurrence, self.lanczos.runs[TARGET].norm.powi(2), lambda_max)?;
        Ok(match self.problem.form() {
            Form::Gram => Survey::gram(target),
            Form::Hessian => Survey::hessian(target),
            Form::Design => {
                let (recurrence, mass) = self.lanczos.gradient_recurrence(TARGET, products)?;
                Survey::design(target, Probe::lanczos(&recurrence, mass, lambda_max)?)
            }
        })
    }

    /// Steps until the target's run has `products` products and `λ_max` is known.
    fn advance(&mut self, products: usize) -> Result<f64, Error> {
        loop {
            let target = self.products() < products && !self.lanczos.runs[TARGET].exhausted;
            let runs = match (target, self.lambda_max) {
                (false, Some(lambda_max)) => return Ok(lambda_max),
                (false, None) => RANDOM..RANDOM + 1,
                (true, Some(_)) => TARGET..TARGET + 1,
                (true, None) => TARGET..RANDOM + 1,
            };
            self.lanczos.step(runs)?;
            if self.lambda_max.is_none() {
                self.lambda_max = self.estimate_top()?;
            }
            let passes = self.products().max(self.lambda_max_products());
            if (self.observer)(passes).is_break() {
                return Err(Error::Interrupted);
            }
        }
    }

    fn estimate_top(&self) -> Result<Option<f64>, Error> {
        let run = &self.lanczos.runs[RANDOM];
        if !run.exhausted && !run.len().is_multiple_of(4) {
            return Ok(None);
        }
        let recurrence = self.lanczos.recurrence(RANDOM, usize::MAX)?;
        let ritz = recurrence.gauss().nodes.last().copied().unwrap_or(0.0);
        check_definite(&recurrence, ritz)?;
        if ritz == 0.0 {
            return Err(sr_measure::Error::ZeroOperator.into());
        }
        sr_measure::Error::check_range("the largest eigenvalue", ritz)?;
        match top::safe_estimate(&recurrence, ritz, self.problem.target().len()) {
            None if run.len() >= TOP_LIMIT => Err(Error::NotSymmetric),
            estimate => Ok(estimate),
        }
    }
}

/// Refuses a recurrence with a root that is clearly negative.
fn check_definite(recurrence: &Recurrence, highest: f64) -> Result<(), Error> {
    // The pivots of T + shift·I are all positive exactly when no root lies below −shift.
    let shift = INDEFINITE * highest.abs();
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
