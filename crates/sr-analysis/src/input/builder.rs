//! The one way from what a user names to a [`Subject`], for every front end.

use sr_algos::Problem;
use sr_measure::{Discrete, Form};
use sr_operator::{Dense, Float, Operator, Symmetric, Transpose, memory};

use crate::text::Interface;
use crate::{
    Error, Host, KernelName, KernelOptions, LossScale, Normalization, Refusal, Samples, SavedProbe,
    Subject,
};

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
        /// Whether the entries came in single precision.
        is_single: bool,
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
#[derive(Clone, Copy, Debug, Default)]
pub struct Builder {
    /// For samples, the kernel.
    pub kernel: Option<KernelName>,
    /// Its lengthscale, after scaling.
    pub lengthscale: Option<f64>,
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
        }
        Ok(())
    }

    /// Makes the problem. `host` holds as much of a kernel as fits.
    pub fn build<'a, M: Entries<'a>>(
        &self,
        input: Input<M>,
        host: &dyn Host,
    ) -> Result<Subject<'a>, Error> {
        self.check(if let Input::Matrix { rows, .. } = input { Some(rows) } else { None })?;
        let mut subject = match input {
            Input::Matrix { rows: Rows::Samples, train, held_out, images, .. } => {
                let samples = |(matrix, targets): (M, _)| {
                    matrix.dense().map(|features| Samples { features, targets })
                };
                let Self { kernel, lengthscale, scaling, .. } = *self;
                let float = self.precision.unwrap_or(Float::Double);
                let options = KernelOptions { images, kernel, lengthscale, scaling, float };
                let held_out = held_out.map(samples).transpose().map_err(Error::in_held_out)?;
                Subject::from_data(samples(train)?, held_out, options, host)?
            }
            Input::Matrix {
                rows: Rows::Matrix(form),
                train: (matrix, targets),
                held_out,
                is_single,
                ..
            } => {
                let float =
                    self.precision.unwrap_or(if is_single { Float::Single } else { Float::Double });
                let subject = Subject::new(Problem::with_targets(targets, |target| match form {
                    Form::Design => Problem::design(matrix.rectangular()?, target),
                    Form::Gram => Problem::gram(matrix.symmetric(float)?, target),
                    Form::Hessian => Problem::hessian(matrix.symmetric(float)?, target),
                })?);
                match held_out {
                    Some((matrix, targets)) => subject.with_held_out(
                        matrix.rectangular().map_err(Error::in_held_out)?,
                        targets,
                    )?,
                    None => subject,
                }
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
        let subject = subject.with_outputs(self.outputs.unwrap_or(1));
        match self.loss_scale {
            Some(scale) => subject.with_loss_scale(scale),
            None => Ok(subject),
        }
    }
}
