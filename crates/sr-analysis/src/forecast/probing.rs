//! Extends a probe until it answers what is asked, or its budget ends.

use std::ops::ControlFlow;

use sr_algos::{
    Census, LanczosCoefficients, Prober, Problem, Readout, count_eigenvalues, mean_eigenvalue,
};
use sr_measure::{Form, Goal, NoFit, Ranks, Survey};
use sr_operator::memory;

use crate::forecast::rounding::EntryErrors;
use crate::input::storage::tile_bytes;
use crate::input::subject::{Source, shifted};
use crate::{Error, Refusal, SavedProbe, Subject};

/// Products that every probe takes, budget allowing. The fits need about this many.
pub(super) const FIRST_PRODUCTS: usize = 100;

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
pub(crate) struct LazyProbe<'a> {
    subject: &'a Subject<'a>,
    prober: Option<Prober<'a>>,
    /// Moves into `prober` when that is set up.
    observer: Option<Observer<'a>>,
    seed: u64,
    pub budget: usize,
    /// The longest survey so far, and its products.
    longest: Option<(Survey, usize)>,
    mean: Option<f64>,
    /// The ridge beyond the subject's own.
    shift: f64,
    /// The most steps for which a method is followed: see [`Survey::set_patience`].
    patience: u64,
    /// The most passes in which the probe also counts eigenvalues.
    census_products: usize,
}

impl<'a> LazyProbe<'a> {
    /// The default budget is the number of products that read 1e11 numbers, clamped to between 300 and 2,500.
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
        let budget = match &subject.source {
            Source::Spectrum(_) => 0,
            Source::Saved(probe) => probe.trace.products().min(budget.unwrap_or(usize::MAX)).max(1),
            Source::Matrix(problem) => {
                budget.unwrap_or(((1e11 / problem.step_cost() as f64) as usize).clamp(300, 2500))
            }
        };
        Ok(Self {
            subject,
            prober: None,
            observer: Some(observer),
            seed,
            budget,
            longest: None,
            mean: None,
            shift: 0.0,
            patience: u64::MAX,
            census_products: 0,
        })
    }

    /// The matrix's probe, which is set up when it is first needed.
    fn prober(&mut self) -> Result<Option<&mut Prober<'a>>, Error> {
        if let (Some(observer), Some(problem)) = (self.observer.take(), self.subject.probed()?) {
            let budget = self.budget;
            let observer = move |products| observer(Progress::Probing { products, budget });
            let prober = Prober::with_census(problem, self.seed, self.census_products.min(budget))?;
            self.prober = Some(prober.observed(observer));
        }
        Ok(self.prober.as_mut())
    }

    /// Has the probe count eigenvalues too, in its first `products` passes. Call it before anything else.
    pub fn with_census(self, products: usize) -> Self {
        Self { census_products: products, ..self }
    }

    fn census(&mut self) -> Result<Option<Census>, Error> {
        let source = &self.subject.source;
        match (self.prober()?, source) {
            (Some(prober), _) => Ok(prober.census()?),
            (_, Source::Saved(probe)) => Ok(probe.census.clone()),
            _ => Ok(None),
        }
    }

    /// The eigenvalues by rank, from the first `products` of the passes so far, or the reason why they are unknown.
    pub fn ranks(&mut self, products: usize) -> Result<Result<Ranks, NoFit>, Error> {
        let products = products.min(self.budget);
        Ok(match (self.census()?, &self.subject.source) {
            (Some(census), _) => Ok(census.first(products).with_ridge(self.shift).ranks()?),
            (_, Source::Spectrum(measure)) => Ok(Ranks::known(measure).with_ridge(self.shift)),
            _ if self.subject.description.preconditioner.is_some() => Err(NoFit::Preconditioned),
            (_, Source::Saved(_)) => Err(NoFit::NotCounted),
            // Only a zero target takes no passes.
            (_, Source::Matrix(_)) => Err(NoFit::ZeroTarget),
        })
    }

    /// [`Survey::extrapolated_steps`] of the longest survey.
    pub fn extrapolated_steps(&mut self, goal: Goal) -> Result<Option<u64>, Error> {
        let counts = match (self.census()?, self.subject.probed()?) {
            (Some(census), _) => census.first(self.budget).with_ridge(self.shift).counts()?,
            // A preconditioned problem has no census, and takes no list of ridges.
            (None, Some(problem)) => {
                count_eigenvalues(problem, self.budget.min(FIRST_PRODUCTS), self.seed)?
            }
            (None, None) => return Ok(None),
        };
        let is_plain = self.subject.description.preconditioner.is_none();
        let ridge = if is_plain { self.subject.ridge + self.shift } else { 0.0 };
        Ok(self.survey()?.extrapolated_steps(goal, &counts, ridge)?)
    }

    /// Has the probe follow the subject's held-out predictions too, if it has any.
    pub fn with_held_out(mut self) -> Result<Self, Error> {
        if let Some(held_out) = &self.subject.held_out {
            // Each product stores one vector of predictions for each target, and the probe needs memory too.
            let bytes = 8 * held_out.map.shape().0 * self.subject.description.targets;
            let least = self.budget.min(FIRST_PRODUCTS);
            memory::check("the held-out forecast", (2 * least * bytes) as f64 + tile_bytes())?;
            self.budget = memory::affordable(self.budget, 4 * bytes).max(least);
            // The predictions and the tiles take their memory only later, so reserve it now, or the probe's optional
            // vectors would use it up.
            let _rest = memory::Budget::leaving((2 * self.budget * bytes) as f64 + tile_bytes());
            self.prober()?;
            self.prober = self
                .prober
                .map(|prober| prober.with_readout(&*held_out.map, self.budget))
                .transpose()?;
        }
        Ok(self)
    }

    /// From now on, answers for the subject with `ridge` in place of its own. `ridge` must be at least the subject's.
    pub fn set_ridge(&mut self, ridge: f64) {
        (self.shift, self.longest, self.patience) = (ridge - self.subject.ridge, None, u64::MAX);
    }

    /// Limits the steps for which a method is followed, in the present survey and every later one.
    pub fn set_patience(&mut self, steps: u64) {
        self.patience = steps;
        self.longest.iter_mut().for_each(|longest| longest.0.set_patience(steps));
    }

    /// Whether `survey` is free of the rounding of single precision: that of products, held-out ones
    /// included, and the negative eigenvalues that rounded entries give a null space.
    pub fn is_precise(&self, survey: &Survey) -> bool {
        let Some(problem) = self.subject.problem() else { return true };
        let maps = self.subject.held_out.iter().map(|held_out| &*held_out.map);
        maps.chain([problem.operator()]).all(|map| map.precision().products <= f64::EPSILON)
            && (!problem.operator().precision().has_single_entries()
                || survey.target().null_share() < 1e-12)
    }

    pub fn loss_scale(&self) -> f64 {
        self.subject.loss_scale()
    }

    pub fn form(&self) -> Form {
        self.subject.description.form
    }

    /// Products from the target, and those spent on `λ_max`.
    pub fn products(&self) -> (usize, usize) {
        match (&self.prober, &self.subject.source) {
            (Some(prober), _) => (prober.products(), prober.lambda_max_products()),
            (_, Source::Saved(probe)) => (probe.trace.products().min(self.budget), 0),
            _ => (0, 0),
        }
    }

    pub fn lambda_max(&mut self) -> Result<f64, Error> {
        match self.prober()? {
            Some(prober) => Ok(prober.lambda_max()? + self.shift),
            None => Ok(self.survey()?.lambda_max()),
        }
    }

    /// The mean eigenvalue, and the number of eigenvalues.
    pub fn mean_eigenvalue(&mut self) -> Result<(f64, usize), Error> {
        Ok((self.own_mean()? + self.shift, self.subject.costs().unknowns))
    }

    fn own_mean(&mut self) -> Result<f64, Error> {
        let size = self.subject.costs().unknowns;
        let mean = match (self.mean, &self.subject.source) {
            (Some(mean), _) => mean,
            (_, Source::Spectrum(measure)) => {
                measure.eigenvalues().iter().map(|x| x / size as f64).sum()
            }
            (_, Source::Saved(probe)) => probe.mean_eigenvalue,
            (_, Source::Matrix(problem)) => {
                let probed = self.subject.probed()?.unwrap_or(problem);
                let kept = probed.operator().shape().1;
                let mean = mean_eigenvalue(probed, (2_000_000 / kept).clamp(1, 16), self.seed)?;
                // The eigenvalues that a reduced problem lacks are all equal to the ridge.
                mean + (probed.ridge() - mean) * size.saturating_sub(kept) as f64 / size as f64
            }
        };
        Ok(*self.mean.insert(mean))
    }

    /// The probe, after at least `products` products.
    pub fn save(
        &mut self,
        products: usize,
        rounding: Option<EntryErrors>,
    ) -> Result<SavedProbe, Error> {
        let trace = self.coefficients(products.max(self.products().0))?;
        Ok(SavedProbe::new(self.subject, self.own_mean()?, rounding, trace, self.census()?))
    }

    /// The number of products behind the longest survey.
    pub fn surveyed(&mut self) -> Result<usize, Error> {
        self.survey()?;
        Ok(self.longest.as_ref().map_or(0, |longest| longest.1))
    }

    /// Replaces the longest survey by one of `products` products, budget allowing.
    pub fn extend(&mut self, products: usize) -> Result<(), Error> {
        self.longest = Some(self.look(products)?);
        Ok(())
    }

    /// Whether [`Self::plain_steps`] can tell anything.
    pub fn has_plain_norms(&self) -> bool {
        let description = &self.subject.description;
        self.prober.is_some()
            && description.preconditioned_norm
            && !description.form.loss_is_residual()
    }

    /// [`Prober::plain_steps`], for which the probe goes on as far as its budget allows.
    pub fn plain_steps(&mut self, rtol: f64) -> Result<Option<u64>, Error> {
        loop {
            let (steps, products) =
                (self.prober()?.and_then(|prober| prober.plain_steps(rtol)), self.surveyed()?);
            if steps.is_some() || products >= self.budget || self.survey()?.is_complete() {
                return Ok(steps);
            }
            self.extend(products + products / 4 + 1)?;
        }
    }

    /// The held-out readouts after each of the two numbers of `products`.
    pub fn readouts(&mut self, products: [usize; 2]) -> Result<[Readout<'_>; 2], Error> {
        let readouts =
            self.prober.as_mut().map(|prober| prober.readouts(products, self.shift)).transpose()?;
        Ok(readouts.flatten().expect("the probe follows the held-out data"))
    }

    /// The longest survey so far.
    pub fn survey(&mut self) -> Result<&Survey, Error> {
        let longest = match self.longest.take() {
            Some(longest) => longest,
            None => self.look(FIRST_PRODUCTS)?,
        };
        Ok(&self.longest.insert(longest).0)
    }

    /// Extends the longest survey until `answered` accepts it. Returns false if the probe ends first.
    pub fn until(
        &mut self,
        answered: impl FnMut(&Survey) -> Result<bool, Error>,
    ) -> Result<bool, Error> {
        self.survey()?;
        let start = self.longest.take();
        Ok(self.walk(start, answered)?.1)
    }

    /// The shortest survey that `answered` accepts, or else the last. It does not depend on earlier calls.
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
        let step_cost =
            self.subject.probed()?.map_or(self.subject.costs().step, Problem::step_cost);
        while products < self.budget && !survey.is_complete() {
            done = answered(&survey)?;
            if done {
                break;
            }
            // A survey of m products costs about 100 m² operations, so take several times that work in products between
            // surveys.
            let stride = (1000 * survey.each().len() * products * products / step_cost)
                .clamp(4, (products / 3).max(4));
            (survey, products) = self.look(products + stride)?;
        }
        // A saved probe may end exactly where the question was first answered, so test its last survey too.
        if !done && matches!(self.subject.source, Source::Saved(_)) {
            done = answered(&survey)?;
        }
        if self.longest.as_ref().is_none_or(|longest| longest.1 < products) {
            self.longest = Some((survey.clone(), products));
        }
        Ok((survey, done))
    }

    /// The survey of `products` products, budget allowing, and their number.
    pub fn look(&mut self, products: usize) -> Result<(Survey, usize), Error> {
        let products = products.min(self.budget);
        if let Some(longest) = self.longest.as_ref().filter(|longest| longest.1 == products) {
            return Ok(longest.clone());
        }
        let scale = self.subject.loss_scale();
        let mut survey = match &self.subject.source {
            Source::Spectrum(measure) if self.shift == 0.0 => {
                Survey::exact(&measure.scaled(scale)?)?
            }
            Source::Spectrum(measure) => {
                Survey::exact(&shifted(measure, self.shift)?.scaled(scale)?)?
            }
            _ => self
                .coefficients(products)?
                .with_ridge(self.shift)?
                .with_loss_times(scale)
                .survey()?,
        };
        survey.set_patience(self.patience);
        Ok((survey, products))
    }

    fn coefficients(&mut self, products: usize) -> Result<LanczosCoefficients, Error> {
        let source = &self.subject.source;
        match (self.prober()?, source) {
            (Some(prober), _) => Ok(prober.coefficients(products)?),
            (_, Source::Saved(probe)) => Ok(probe.trace.first(products)),
            _ => Err(Refusal::NothingToSave.into()),
        }
    }
}
