//! The probe: measures a problem from a few products with its matrix.

mod census;
mod coefficients;
mod density;
mod lambda_max;
mod lanczos;
mod readout;
mod ridge;

use std::fmt;
use std::ops::ControlFlow;

use rand::RngExt;
use sr_measure::{Form, Survey};
use sr_operator::Operator;

pub use self::census::{Census, count_eigenvalues};
pub use self::coefficients::LanczosCoefficients;
use self::coefficients::{RunCoefficients, check_definite};
pub use self::density::{eigenvalue_density, mean_eigenvalue};
pub(crate) use self::density::{gauss_rules, signs};
use self::lanczos::Lanczos;
use self::readout::Images;
pub use self::readout::Readout;
pub use self::ridge::{Freedom, choose_ridge};
use crate::{Error, Problem};

/// The most products for the run that finds `λ_max`. A symmetric operator needs far fewer, so one that needs more is
/// refused as not symmetric.
const TOP_LIMIT: usize = 1000;
/// The steps for which the run that finds `λ_max` is reorthogonalised. A dense product's rounding depends on the width
/// of its block. Without reorthogonalisation the run would magnify that difference, and an analysis and a solve would
/// find different values.
const TOP_BASIS: usize = 160;

/// A Lanczos run from each target, which can be extended, beside one from a random vector, which
/// finds `λ_max` and shares its passes over the matrix.
///
/// It keeps six vectors, and the target's Lanczos vectors for as long as orthogonalising against
/// them costs less than a product.
pub struct Prober<'a> {
    problem: &'a Problem<'a>,
    /// The runs of the census, then those of the targets, and then the one that finds `λ_max`.
    lanczos: Lanczos<'a>,
    /// The number of census runs, and the most passes that they share.
    census: (usize, usize),
    /// See [`lambda_max::spread_evenly`].
    breadth: f64,
    lambda_max: Option<f64>,
    images: Option<Images<'a>>,
    observer: Box<dyn FnMut(usize) -> ControlFlow<()> + 'a>,
}

impl fmt::Debug for Prober<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prober").field("products", &self.products()).finish_non_exhaustive()
    }
}

impl<'a> Prober<'a> {
    /// Prepares the runs. `seed` picks the random vector.
    pub fn new(problem: &'a Problem<'a>, seed: u64) -> Result<Self, Error> {
        Self::with_census(problem, seed, 0)
    }

    /// Prepares the runs together with a [`Census`], whose vectors share the targets' first `products` passes.
    pub fn with_census(
        problem: &'a Problem<'a>,
        seed: u64,
        products: usize,
    ) -> Result<Self, Error> {
        let signs = if products > 0 { census::signs(problem, seed) } else { Vec::new() };
        let census = (signs.len(), products);
        let mut rng = crate::random_stream(seed, b"lambdamx");
        let mut random: Vec<f64> =
            problem.target().iter().map(|_| rng.sample(rand_distr::StandardNormal)).collect();
        let breadth = lambda_max::spread_evenly(problem, &mut random)?;
        let starts: Vec<&[f64]> =
            signs.iter().chain(problem.targets()).chain([&random]).map(Vec::as_slice).collect();
        let targets = problem.targets().len();
        let lanczos = Lanczos::with_census(problem, &starts, targets, census, TOP_BASIS)?;
        Ok(Self {
            problem,
            lanczos,
            census,
            breadth,
            lambda_max: None,
            images: None,
            observer: Box::new(|_| ControlFlow::Continue(())),
        })
    }

    /// Has `observer` told the number of passes after each one. It can stop the probe, which then
    /// returns [`Error::Interrupted`].
    pub fn observed(self, observer: impl FnMut(usize) -> ControlFlow<()> + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Also follows the iterate's image under `map`, for [`Self::readouts`], over at most `products` products. Call it
    /// before the first product.
    pub fn with_readout(self, map: &'a dyn Operator, products: usize) -> Result<Self, Error> {
        Ok(Self { images: Some(Images::new(map, self.problem.targets().len(), products)?), ..self })
    }

    /// The runs from the targets, and the one from the random vector.
    fn runs(&self) -> (impl Iterator<Item = &RunCoefficients>, &RunCoefficients) {
        let (targets, random) =
            self.lanczos.runs[self.census.0..].split_at(self.problem.targets().len());
        (targets.iter().map(|run| &run.coefficients), &random[0].coefficients)
    }

    /// Products taken from the targets.
    pub fn products(&self) -> usize {
        self.runs().0.map(RunCoefficients::len).max().unwrap_or(0)
    }

    /// Products taken to find `λ_max`.
    pub fn lambda_max_products(&self) -> usize {
        self.runs().1.len()
    }

    /// Under a preconditioner, the first step at which CG brings each target's plain relative residual down to `rtol`,
    /// in exact arithmetic. Its residuals are multiples of the Lanczos vectors, so their norms follow from those
    /// vectors' norms.
    ///
    /// It is `None` if the probe has not got so far, and in the gram form, whose residuals are not such multiples.
    pub fn plain_steps(&self, rtol: f64) -> Option<u64> {
        let (form, targets) = (self.problem.form(), self.problem.targets().len());
        let steps = |run: &lanczos::Run| {
            let (coefficients, mut weighted, mut carried) = (&run.coefficients, 1.0, 0.0);
            for (step, length) in run.lengths.iter().enumerate() {
                if weighted * length <= rtol * run.lengths[0] {
                    return Some(step as u64);
                } else if step < coefficients.len() {
                    let (diagonal, coupling) = coefficients.descent_term(form, step);
                    let shrinking = coupling / (diagonal - carried);
                    (weighted, carried) = (weighted * shrinking.abs(), coupling * shrinking);
                }
            }
            coefficients.is_exhausted().then_some(run.lengths.len() as u64)
        };
        let known = form != Form::Gram && self.problem.preconditioner.is_some();
        self.lanczos.runs[self.census.0..][..targets]
            .iter()
            .try_fold(0, |most, run| Some(steps(run).filter(|_| known)?.max(most)))
    }

    /// An upper estimate of the largest eigenvalue, within 2%. It does not depend on the target, and
    /// is too low with probability below 1e-9.
    pub fn lambda_max(&mut self) -> Result<f64, Error> {
        self.advance(0)
    }

    /// The survey from the first `products` products, or from fewer if those already give the whole measure.
    pub fn survey(&mut self, products: usize) -> Result<Survey, Error> {
        self.coefficients(products)?.survey()
    }

    /// The Lanczos coefficients of the first `products` products, which can be stored.
    pub fn coefficients(&mut self, products: usize) -> Result<LanczosCoefficients, Error> {
        let products = products.max(1);
        Ok(LanczosCoefficients {
            lambda_max: self.advance(products)?,
            form: self.problem.form(),
            precision: self.lanczos.precision.products,
            entry_precision: self.lanczos.precision.entries,
            runs: self.runs().0.map(|run| run.first(products)).collect(),
        })
    }

    /// What the random vectors of [`Self::with_census`] have found so far, if there are any.
    pub fn census(&mut self) -> Result<Option<Census>, Error> {
        let mut trace = self.coefficients(1)?;
        let runs = &self.lanczos.runs[..self.census.0];
        trace.runs = runs.iter().map(|run| run.coefficients.clone()).collect();
        let (rows, cols) = self.problem.shape();
        Ok((trace.products() > 0).then_some(Census { size: rows.min(cols), ridge: 0.0, trace }))
    }

    /// A readout of the map given to [`Self::with_readout`], if any, after each of these numbers of products. `ridge`
    /// is added to the problem's own.
    pub fn readouts<const N: usize>(
        &mut self,
        products: [usize; N],
        ridge: f64,
    ) -> Result<Option<[Readout<'_>; N]>, Error> {
        let trace = self.coefficients(products.into_iter().max().unwrap_or(0))?;
        let Some(images) = &mut self.images else { return Ok(None) };
        images.flush()?;
        let readouts: Vec<_> = products
            .iter()
            .map(|&count| images.readout(&trace.first(count), ridge))
            .collect::<Result<_, _>>()?;
        Ok(readouts.try_into().ok())
    }

    /// Steps until the targets' runs have `products` products and `λ_max` is known.
    fn advance(&mut self, products: usize) -> Result<f64, Error> {
        let (first, random) = (self.census.0, self.census.0 + self.problem.targets().len());
        loop {
            let target =
                self.products() < products && !self.runs().0.all(RunCoefficients::is_exhausted);
            let start = if self.products() < self.census.1 { 0 } else { first };
            let runs = match (target, self.lambda_max) {
                (false, Some(lambda_max)) => return Ok(lambda_max),
                (false, None) => random..random + 1,
                (true, Some(_)) => start..random,
                (true, None) => start..random + 1,
            };
            for run in self.lanczos.step(runs)?.into_iter().filter(|&run| run >= first) {
                self.images.as_mut().map_or(Ok(()), |images| {
                    images.push(run - first, self.lanczos.last_vector(run))
                })?;
            }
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
        let (run, precision) = (self.runs().1, self.lanczos.precision);
        if !run.is_exhausted() && !run.len().is_multiple_of(4) {
            return Ok(None);
        }
        let recurrence = run.recurrence(self.problem.form())?;
        let ritz = recurrence.gauss().nodes.last().copied().unwrap_or(0.0);
        check_definite(&recurrence, ritz, precision.entries)?;
        if ritz == 0.0 {
            return Err(sr_measure::Error::ZeroOperator.into());
        }
        sr_measure::Error::check_range("the largest eigenvalue", ritz)?;
        let dimension =
            (self.breadth * run.norm * (run.norm / ritz)).max(self.problem.target().len() as f64);
        match lambda_max::safe_estimate(&recurrence, ritz, dimension) {
            None if run.len() >= TOP_LIMIT => Err(Error::NotSymmetric),
            estimate => {
                Ok(estimate.map(|top| top * (1.0 + 64.0 * (precision.products - f64::EPSILON))))
            }
        }
    }
}
