//! The one way from what a user names to a [`Subject`], for every front end.

use sr_algos::{Freedom, Problem};
use sr_measure::{Criterion, Discrete, Form};
use sr_operator::{Dense, Float, Operator, Precision, Rounded, Symmetric, Transpose, memory};

use super::choice::Chooser;
use super::regression::{Regression, check_weights};
use super::samples::Fitting;
use crate::text::{Interface, rounded};
use crate::{
    Error, Host, KernelName, KernelOptions, LossScale, Normalization, Note, Refusal, Samples,
    SavedProbe, Setting, SolveRequest, Subject,
};

/// The most products that choosing a ridge takes, for a kernel and for a design, whose products cost far less.
const CHOICE_PRODUCTS: [usize; 2] = [300, 1000];

/// A matrix as a front end holds it, before it is known what it is for.
pub trait Entries<'a> {
    /// The matrix with its transpose.
    fn rectangular(self) -> Result<Box<dyn Transpose + 'a>, sr_operator::Error>;

    /// The matrix, checked for symmetry and held in this precision.
    fn symmetric(self, float: Float) -> Result<Box<dyn Operator + 'a>, sr_operator::Error>;

    /// Its entries, which an operator does not have.
    fn dense(self) -> Result<Dense, Error>;
}

impl Entries<'static> for Dense {
    fn rectangular(self) -> Result<Box<dyn Transpose>, sr_operator::Error> {
        Ok(Box::new(self))
    }

    fn symmetric(self, float: Float) -> Result<Box<dyn Operator>, sr_operator::Error> {
        Ok(Box::new(Symmetric::from_entries(self.shape(), self.entries(), float)?))
    }

    fn dense(self) -> Result<Dense, Error> {
        Ok(self)
    }
}

/// What the rows of a matrix are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// Those of the problem's own matrix.
    Matrix(Form),
    /// Samples, from which a kernel is made.
    Samples,
}

/// What a user can name as a problem. `M` is the front end's kind of matrix.
#[derive(Debug)]
pub enum Input<M> {
    /// A matrix with its targets.
    Matrix {
        /// What its rows are.
        rows: Rows,
        /// The matrix, and its targets.
        train: (M, Vec<Vec<f64>>),
        /// The same for held-out rows, which need no targets.
        held_out: Option<(M, Vec<Vec<f64>>)>,
        /// The relative rounding of the type in which the entries came, such as `f32::EPSILON`.
        rounding: f64,
        /// The weight of each training row.
        weights: Option<Vec<f64>>,
        /// Whether the matrix is a table in which nothing can act as an intercept.
        lacks_constant: bool,
        /// Whether samples are images.
        images: bool,
    },
    /// Each eigenvalue with its mass.
    Spectrum(Vec<(f64, f64)>),
    /// The diagonal problem with these ζ, ν and size.
    PowerLaw(f64, f64, usize),
    /// The JSON of a [`SavedProbe`].
    Probe(String),
    /// [`Subject::demo`].
    Demo,
}

/// The options that shape a problem. What is `None` is chosen.
#[derive(Clone, Debug, Default)]
pub struct Builder {
    /// The ridge, or for an analysis several.
    pub ridges: Vec<Setting>,
    /// For a ridge that is [`Setting::Auto`], the noise in the target as a share of its norm, if that is known.
    pub noise: Option<f64>,
    /// For samples with no ridge, whether to choose that, and the lengthscale too if there is none.
    pub fits_model: bool,
    /// Whether to keep a copy of the samples, so that a solution has a [`Model`](crate::Model).
    pub keeps_samples: bool,
    /// Whether a design gets an intercept, which no ridge penalises. For samples, it centres the targets.
    pub intercept: bool,
    /// For samples, the kernel.
    pub kernel: Option<KernelName>,
    /// Its lengthscale, after scaling.
    pub lengthscale: Option<Setting>,
    /// How the samples are scaled.
    pub scaling: Option<Normalization>,
    /// How a kernel or a symmetric matrix is held. A matrix keeps its own precision by default.
    pub precision: Option<Float>,
    /// The multiple of the loss that rates and losses are for.
    pub loss_scale: Option<LossScale>,
    /// The consecutive rows that each sample owns. The default is 1.
    pub outputs: Option<usize>,
    /// Whose names for options the results and errors use.
    pub interface: Interface,
}

impl Builder {
    /// Refuses options that do not apply to such `rows`, or to a problem with none. Call it before a long read.
    pub fn check(&self, rows: Option<Rows>) -> Result<(), Error> {
        let for_samples =
            self.kernel.is_some() || self.lengthscale.is_some() || self.scaling.is_some();
        if for_samples && rows != Some(Rows::Samples) {
            return Err(Refusal::OnlyForSamples.into());
        } else if self.intercept
            && !matches!(rows, Some(Rows::Samples | Rows::Matrix(Form::Design)))
        {
            return Err(Refusal::InterceptWithoutFeatures.into());
        }
        Ok(())
    }

    /// Takes over a request's noise level, if a ridge is to be chosen by it.
    pub fn taking_noise(self, noise: &mut Option<f64>) -> Self {
        Self { noise: noise.take_if(|_| self.ridges.contains(&Setting::Auto)), ..self }
    }

    /// The same for a solve. One that names no method, goal or steps asks for a good model, and not for the equations as they stand.
    pub fn for_solving(self, request: &mut SolveRequest) -> Self {
        let SolveRequest { method, steps, goal, noise, batch, .. } = &*request;
        let fits_model = method.is_none()
            && steps.is_none()
            && goal.is_none()
            && noise.is_none()
            && batch.is_none();
        Self { fits_model, ..self.taking_noise(&mut request.noise) }
    }

    /// Makes the problem. `host` holds as much of a kernel as fits.
    pub fn build<'a, M: Entries<'a>>(
        &self,
        input: Input<M>,
        host: &dyn Host,
    ) -> Result<Subject<'a>, Error> {
        let rows = if let Input::Matrix { rows, .. } = input { Some(rows) } else { None };
        self.check(rows)?;
        if let Input::Matrix { weights, train: (_, targets), .. } = &input {
            check_weights(weights.as_deref(), targets.first().map_or(0, Vec::len))?;
        }
        let fits_model = self.fits_model && self.ridges.is_empty() && rows == Some(Rows::Samples);
        let (ridges, mut repeats) =
            (if fits_model { &[Setting::Auto][..] } else { &self.ridges }, None);
        let mut subject = match input {
            Input::Matrix {
                rows: Rows::Samples,
                train,
                held_out,
                weights,
                images,
                rounding,
                ..
            } => {
                let samples = |(matrix, targets): (M, _), weights| {
                    matrix.dense().map(|features| Samples { features, targets, weights })
                };
                let Self { kernel, scaling, keeps_samples, .. } = *self;
                let float = self.precision.unwrap_or(Float::Double);
                let lengthscale = self.lengthscale.and_then(Setting::value);
                let options = KernelOptions { images, kernel, lengthscale, scaling, float };
                let by_default = fits_model && options.resolved().0.has_lengthscale();
                let fitting = Fitting {
                    search: self
                        .lengthscale
                        .or(by_default.then_some(Setting::Auto))
                        .filter(|_| lengthscale.is_none()),
                    criterion: match *ridges {
                        [Setting::Value(ridge)] if ridge > 0.0 => Criterion::Given(ridge),
                        _ => Criterion::Likelihood,
                    },
                    finds_repeats: ridges.contains(&Setting::Auto),
                    keeps_samples,
                    centres: self.intercept || fits_model,
                    rounding,
                };
                let held_out = held_out
                    .map(|part| samples(part, None))
                    .transpose()
                    .map_err(Error::in_held_out)?;
                let subject;
                (subject, repeats) =
                    Subject::from_data(samples(train, weights)?, held_out, options, fitting, host)?;
                subject
            }
            Input::Matrix {
                rows: Rows::Matrix(form),
                train,
                held_out,
                weights,
                rounding,
                lacks_constant,
                ..
            } => {
                let mut subject =
                    self.of_matrix(form, train, held_out, weights.as_deref(), rounding)?;
                let needs_one = lacks_constant && form.is_factored() && !self.intercept;
                subject.description.notes.extend(needs_one.then_some(Note::NoIntercept));
                subject
            }
            Input::Spectrum(atoms) => Subject::spectrum(Discrete::new(atoms)?),
            Input::PowerLaw(zeta, nu, size) => {
                memory::check("the spectrum", 64.0 * size.min(100_000_000) as f64)?;
                Subject::spectrum(Discrete::diagonal_problem(zeta, nu, size)?)
            }
            Input::Probe(json) => SavedProbe::from_json(&json)?.into(),
            Input::Demo => Subject::demo()?,
        };
        subject.description.interface = self.interface;
        let mut subject = subject.with_outputs(self.outputs.unwrap_or(1));
        if let Some(scale) = self.loss_scale {
            subject = subject.with_loss_scale(scale)?;
        }
        let ridges =
            ridges.iter().map(|&ridge| self.ridge(&mut subject, ridge, repeats.as_ref(), host));
        let ridges = ridges.collect::<Result<Vec<_>, _>>()?;
        subject.with_ridges(&ridges)
    }

    fn of_matrix<'a, M: Entries<'a>>(
        &self,
        form: Form,
        (matrix, targets): (M, Vec<Vec<f64>>),
        held_out: Option<(M, Vec<Vec<f64>>)>,
        weights: Option<&[f64]>,
        rounding: f64,
    ) -> Result<Subject<'a>, Error> {
        let rectangular =
            |(matrix, targets): (M, _)| matrix.rectangular().map(|map| (map, targets));
        let new = || held_out.map(rectangular).transpose().map_err(Error::in_held_out);
        let check =
            |rows| targets.iter().try_for_each(|target| Problem::check_target(target, rows));
        if form.is_factored() {
            let matrix = matrix.rectangular()?;
            check(matrix.shape().0)?;
            return Subject::of_design((matrix, targets), new()?, weights, self.intercept);
        } else if form.loss_is_objective() && weights.is_some() {
            return Err(Refusal::WeightsOnHessian.into());
        }
        let own = if rounding > f64::EPSILON { Float::Single } else { Float::Double };
        let float = self.precision.unwrap_or(own);
        let mut matrix = matrix.symmetric(float)?;
        if float.is_single() && rounding > float.precision().entries {
            matrix =
                Box::new(Rounded(matrix, Precision { entries: rounding, ..Precision::DOUBLE }));
        }
        check(matrix.shape().0)?;
        let held_out = new()?.map(|(map, targets)| (map as Box<dyn Operator>, targets));
        Subject::of_symmetric(form, (matrix, targets), held_out, weights, Regression::default())
    }

    /// The number for a ridge. One that is chosen has few digits, so that it can be typed again exactly.
    fn ridge(
        &self,
        subject: &mut Subject,
        setting: Setting,
        repeats: Option<&Freedom>,
        host: &dyn Host,
    ) -> Result<f64, Error> {
        if let Setting::Value(ridge) = setting {
            return Ok(ridge);
        }
        self.noise.map(|noise| subject.goal_at_noise(noise)).transpose()?;
        let budget = CHOICE_PRODUCTS[usize::from(subject.description.form.is_factored())];
        let criterion = self.noise.map_or(Criterion::Likelihood, Criterion::Noise);
        let found = Chooser { subject, repeats, budget, host }.choose(setting, criterion)?;
        let (ridge, by) =
            (rounded(found.ridge, if self.noise.is_some() { 4 } else { 3 }), found.by);
        subject.chosen.ridge = Some(by);
        subject.description.notes.push(Note::RidgeChosen {
            ridge,
            by,
            is_settled: found.is_settled,
        });
        Ok(ridge)
    }
}
