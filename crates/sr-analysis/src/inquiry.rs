//! Extends a probe until it answers what is asked, or its budget ends.

use std::ops::ControlFlow;

use sr_algos::Prober;
use sr_measure::{Effort, Goal, Survey};

use crate::defaults::Racecourse;
use crate::subject::Source;
use crate::{Error, Name, Spec, Subject};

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
}

/// Told of progress. It can stop the work, which then fails with `Interrupted`.
pub type Observer<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

/// A probe in progress.
pub(crate) struct Inquiry<'a> {
    prober: Option<Prober<'a>>,
    step_cost: usize,
    pub budget: usize,
    pub survey: Survey,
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
        let problem = match &subject.source {
            Source::Spectrum(measure) => {
                return Ok(Self {
                    prober: None,
                    step_cost: 0,
                    budget: 0,
                    survey: Survey::exact(measure)?,
                });
            }
            Source::Matrix(problem) => problem,
        };
        let step_cost = problem.step_cost();
        let budget = budget.unwrap_or(((1e11 / step_cost as f64) as usize).clamp(300, 2500));
        let mut prober = Prober::new(problem, seed)?
            .observed(move |products| observer(Progress::Probing { products, budget }));
        let survey = prober.survey(FIRST_PRODUCTS.min(budget))?;
        Ok(Self { prober: Some(prober), step_cost, budget, survey })
    }

    /// Products from the target, and those spent on `λ_max`.
    pub fn products(&self) -> (usize, usize) {
        self.prober
            .as_ref()
            .map_or((0, 0), |prober| (prober.products(), prober.lambda_max_products()))
    }

    /// Extends the probe until `answered`. Returns false if it ends first.
    pub fn until(
        &mut self,
        mut answered: impl FnMut(&Survey) -> Result<bool, Error>,
    ) -> Result<bool, Error> {
        while let Some(prober) = self
            .prober
            .as_mut()
            .filter(|p| p.products() < self.budget && !self.survey.is_complete())
        {
            if answered(&self.survey)? {
                return Ok(true);
            }
            // A look costs about 100 m² operations. Take products worth several looks between them.
            let products = prober.products();
            let stride = (1000 * products * products / self.step_cost).clamp(4, products / 3);
            self.survey = prober.survey((products + stride).min(self.budget))?;
        }
        Ok(false)
    }

    /// Probes until the part of the spectrum that matters for `goal` is known. Asked first, this
    /// depends on nothing else, so a method gets the same parameters whatever it is asked beside.
    pub fn racecourse(&mut self, goal: Goal) -> Result<Racecourse, Error> {
        let descent = Spec::from(Name::Gd).schedule(self.survey.lambda_max())?;
        self.until(|survey| {
            Ok(survey.steps_to_goal(&descent, goal, Effort::Quick)?.is_within(0.02))
        })?;
        Racecourse::new(&self.survey, goal)
    }
}
