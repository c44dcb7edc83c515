//! Extends a probe until it answers what is asked, or its budget ends.

use std::ops::ControlFlow;

use sr_algos::{Prober, eigenvalue_density};
use sr_measure::Survey;

use crate::subject::Source;
use crate::{Error, Subject};

/// Products that every probe takes, budget allowing. The fits need about this many.
const FIRST_PRODUCTS: usize = 100;

/// Long work under way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// The probe has made this many passes over the matrix.
    Probing {
        /// Passes so far.
        products: usize,
        /// The most that it will make.
        budget: usize,
    },
    /// A run has taken this many steps.
    Solving {
        /// Steps so far.
        step: u64,
        /// The relative residual now.
        residual: f64,
    },
}

/// Told of progress. It can stop the work, which then fails with `Interrupted`.
pub type Observer<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

/// A probe in progress. No product is taken until something is asked.
pub(crate) struct Inquiry<'a> {
    subject: &'a Subject<'a>,
    prober: Option<Prober<'a>>,
    seed: u64,
    pub budget: usize,
    /// The longest survey so far, and its products.
    longest: Option<(Survey, usize)>,
    mean: Option<f64>,
}

impl<'a> Inquiry<'a> {
    /// By default the budget is the products that read 1e11 numbers, but from 300 to 2,500.
    pub fn new(
        subject: &'a Subject<'a>,
        budget: Option<usize>,
        seed: u64,
        observer: Observer<'a>,
    ) -> Result<Self, Error> {
        if let Some(budget) = budget {
            sr_poly::require(
                "products",
                budget as f64,
                (1..=20_000).contains(&budget),
                "from 1 to 20000",
            )?;
        }
        let mut inquiry =
            Self { subject, prober: None, seed, budget: 0, longest: None, mean: None };
        match &subject.source {
            Source::Spectrum(measure) => inquiry.longest = Some((Survey::exact(measure)?, 0)),
            Source::Matrix(problem) => {
                let budget = budget
                    .unwrap_or(((1e11 / problem.step_cost() as f64) as usize).clamp(300, 2500));
                let observer = move |products| observer(Progress::Probing { products, budget });
                (inquiry.prober, inquiry.budget) =
                    (Some(Prober::new(problem, seed)?.observed(observer)), budget);
            }
        }
        Ok(inquiry)
    }

    /// Products from the target, and those spent on `λ_max`.
    pub fn products(&self) -> (usize, usize) {
        self.prober
            .as_ref()
            .map_or((0, 0), |prober| (prober.products(), prober.lambda_max_products()))
    }

    pub fn lambda_max(&mut self) -> Result<f64, Error> {
        match &mut self.prober {
            Some(prober) => Ok(prober.lambda_max()?),
            None => Ok(self.survey()?.lambda_max()),
        }
    }

    /// The mean eigenvalue, and the number of eigenvalues.
    pub fn mean_eigenvalue(&mut self) -> Result<(f64, usize), Error> {
        Ok(match &self.subject.source {
            Source::Spectrum(measure) => {
                let size = measure.eigenvalues().len();
                (measure.eigenvalues().iter().map(|x| x / size as f64).sum(), size)
            }
            Source::Matrix(problem) => {
                let size = problem.operator().shape().1;
                let estimate = || {
                    eigenvalue_density(problem, (2_000_000 / size).clamp(1, 16), 1, self.seed)
                        .map(|density| density.mean())
                };
                (*self.mean.insert(self.mean.map_or_else(estimate, Ok)?), size)
            }
        })
    }

    /// The longest survey so far.
    pub fn survey(&mut self) -> Result<&Survey, Error> {
        let longest = match self.longest.take() {
            Some(longest) => longest,
            None => self.look(FIRST_PRODUCTS)?,
        };
        Ok(&self.longest.insert(longest).0)
    }

    /// Extends the longest survey until it has `answered`. Returns false if the probe ends first.
    pub fn until(
        &mut self,
        answered: impl FnMut(&Survey) -> Result<bool, Error>,
    ) -> Result<bool, Error> {
        self.survey()?;
        let start = self.longest.take();
        Ok(self.walk(start, answered)?.1)
    }

    /// The shortest survey that has `answered`, or else the last. It does not depend on what has
    /// been asked before.
    pub fn shortest(
        &mut self,
        answered: impl FnMut(&Survey) -> Result<bool, Error>,
    ) -> Result<Survey, Error> {
        let start = self.longest.clone().filter(|longest| longest.1 <= FIRST_PRODUCTS);
        Ok(self.walk(start, answered)?.0)
    }

    fn walk(
        &mut self,
        start: Option<(Survey, usize)>,
        mut answered: impl FnMut(&Survey) -> Result<bool, Error>,
    ) -> Result<(Survey, bool), Error> {
        let (mut survey, mut products) = start.map_or_else(|| self.look(FIRST_PRODUCTS), Ok)?;
        let mut done = false;
        while let (Source::Matrix(problem), false) =
            (&self.subject.source, products >= self.budget || survey.is_complete())
        {
            done = answered(&survey)?;
            if done {
                break;
            }
            // A look costs about 100 m² operations. Take products worth several looks between them.
            let stride = (1000 * products * products / problem.step_cost()).clamp(4, products / 3);
            (survey, products) = self.look(products + stride)?;
        }
        if self.longest.as_ref().is_none_or(|longest| longest.1 < products) {
            self.longest = Some((survey.clone(), products));
        }
        Ok((survey, done))
    }

    fn look(&mut self, products: usize) -> Result<(Survey, usize), Error> {
        let (prober, products) = (
            self.prober.as_mut().expect("a known spectrum has its survey"),
            products.min(self.budget),
        );
        Ok((prober.survey(products)?, products))
    }
}
