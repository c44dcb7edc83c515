//! The noise model: the couplings that give each term its noise, and what each term adds to the loss.

mod bands;
mod pairs;

use std::fmt;

use rayon::prelude::*;
use sr_measure::{Discrete, Form};
use sr_operator::faer::linalg::matmul::matmul;
use sr_operator::faer::{Accum, Mat, Par};

use super::Modes;
use crate::{Error, Population};

/// The lists are padded to a multiple of this, so that their loops have no scalar tail.
const LANES: usize = 16;

/// The covariance of the samples' coefficients along two modes, or their variance along each mode of a band.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Term {
    /// The two modes' eigenvalues, without the ridge.
    pub eigenvalues: [f64; 2],
    /// The number of modes whose variance this is, or 0 for the covariance of two different modes.
    pub count: f64,
    /// What a covariance of 1 adds to the sum of the squared held-out errors.
    pub held_out: f64,
}

/// A source of noise: the product of the mean residual's amplitudes at two eigenvalues. Each amplitude starts at 1.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Source {
    pub eigenvalues: [f64; 2],
    /// The target's mass at that eigenvalue, or 0 for the product of two different components.
    pub mass: f64,
}

/// Representative rows of the problem, for the noise that a row feeds back into itself.
#[derive(Clone, Debug)]
pub(super) struct Rows {
    /// A column for each term, with the sum of its modes' squares in each row.
    pub leverages: Mat<f64>,
    /// The number of the problem's rows that each of these represents.
    pub weights: Vec<f64>,
}

/// The terms and the sources, with eigenvalues in units of the largest one and masses as shares.
#[derive(Clone, Debug)]
pub(super) struct Couplings {
    pub terms: Vec<Term>,
    /// The sources. The last has the lowest eigenvalues.
    pub sources: Vec<Source>,
    /// The terms' noise is γ times the sum of two products. The first is this matrix times the residual's covariances.
    pub feedback: Mat<f64>,
    /// The second product is this matrix times the sources.
    pub forcing: Mat<f64>,
    pub rows: Option<Rows>,
    /// Whether it has every pair of modes, and so leaves nothing out.
    pub is_exact: bool,
}

/// All that a mini-batch forecast needs to know of a problem.
///
/// ```
/// use sr_algos::operator::Dense;
/// use sr_algos::poly::{Schedule, Update};
/// use sr_algos::{Batch, Modes, NoiseModel, Problem, Sampling};
///
/// let design = Dense::new(4, 2, vec![1.0, 0.0, 1.0, 1.0, 0.0, 2.0, 1.0, -1.0])?;
/// let problem = Problem::design(design, vec![1.0, 2.0, 0.0, 1.0])?;
/// let modes = Modes::exact(&problem, 1, None)?;
/// let measure = modes.measure()?;
/// let floor = 0.5 * measure.atoms().next().unwrap().1;
/// let model = NoiseModel::new(&modes, &measure, floor)?;
///
/// let schedule = Schedule::constant(Update::HeavyBall, 0.05, 0.5)?;
/// let batch = Batch { size: 2, sampling: Sampling::Independent };
/// let first = model.walk(&schedule, batch).next().unwrap();
/// assert!((first.loss() - 2.275).abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct NoiseModel {
    pub(super) couplings: Couplings,
    pub(super) population: Population,
    pub(super) form: Form,
    /// The largest eigenvalue, with the ridge.
    pub(super) unit: f64,
    /// The ridge, divided by `unit`.
    pub(super) ridge: f64,
    /// The measure of the full-batch loss.
    pub(super) measure: Discrete,
    /// The least loss.
    pub(super) floor: f64,
}

impl fmt::Debug for NoiseModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NoiseModel")
            .field("terms", &self.couplings.terms.len())
            .finish_non_exhaustive()
    }
}

impl NoiseModel {
    /// The model of a problem whose full-batch loss has this `measure`, and levels off at `floor`.
    pub fn new(modes: &Modes, measure: &Discrete, floor: f64) -> Result<Self, Error> {
        let (problem, top) = (modes.problem, sr_operator::vector::largest(&modes.eigenvalues));
        let (unit, mut targets) = (top + problem.ridge(), modes.targets());
        let norm = targets.norm_l2().max(f64::MIN_POSITIVE);
        targets /= norm;
        let scaled = Scaled {
            modes,
            eigenvalues: modes.eigenvalues.iter().map(|value| value / unit).collect(),
            coefficients: &modes.coefficients / norm,
            images: modes.images.as_ref().map(|images| images / unit),
            targets,
            // Coefficients in the null space change no residual of a sample, but a kernel's ridge sees them.
            has_null_term: match problem.form() {
                Form::Design => false,
                Form::Gram | Form::Hessian => problem.ridge() > 0.0,
            },
        };
        let couplings =
            if modes.are_few() { pairs::couplings(&scaled) } else { bands::couplings(&scaled) };
        Ok(Self::assemble(
            couplings,
            modes.population,
            problem.form(),
            [unit, problem.ridge()],
            measure,
            floor,
        ))
    }

    /// The model of a known spectrum under fresh Gaussian samples. The eigenvalues of `measure` include the `ridge`,
    /// and any mass at an eigenvalue that is only the ridge is label noise.
    pub fn gaussian(measure: &Discrete, ridge: f64) -> Result<Self, Error> {
        let unit = measure.eigenvalues().last().copied().filter(|&top| top > ridge);
        let unit = unit.ok_or(sr_measure::Error::ZeroOperator)?;
        let total = measure.mass().max(f64::MIN_POSITIVE);
        let atoms =
            measure.atoms().map(|(value, mass)| ((value - ridge).max(0.0) / unit, mass / total));
        let floor =
            0.5 * measure.atoms().take_while(|atom| atom.0 == 0.0).map(|atom| atom.1).sum::<f64>();
        let couplings = bands::gaussian(atoms, ridge > 0.0);
        Ok(Self::assemble(
            couplings,
            Population::Gaussian,
            Form::Gram,
            [unit, ridge],
            measure,
            floor.max(0.0),
        ))
    }

    fn assemble(
        mut couplings: Couplings,
        population: Population,
        form: Form,
        [unit, ridge]: [f64; 2],
        measure: &Discrete,
        floor: f64,
    ) -> Self {
        let Couplings { terms, feedback, forcing, .. } = &mut couplings;
        let padded = terms.len().next_multiple_of(LANES);
        feedback.resize_with(padded, terms.len(), |_, _| 0.0);
        forcing.resize_with(padded, forcing.ncols(), |_, _| 0.0);
        let measure =
            if measure.eigenvalues().len() > 1000 { measure.pooled(0.02) } else { measure.clone() };
        Self { couplings, population, form, unit, ridge: ridge / unit, measure, floor }
    }

    /// What batches are drawn from.
    pub fn population(&self) -> Population {
        self.population
    }

    /// Whether the expected loss under independent batches is exact. It is if the rank is at most 16.
    pub fn is_exact(&self) -> bool {
        self.couplings.is_exact && matches!(self.population, Population::Rows { outputs: 1, .. })
    }

    /// The loss before the first step.
    pub fn initial_loss(&self) -> f64 {
        0.5 * self.measure.mass()
    }

    /// The least loss.
    pub fn floor(&self) -> f64 {
        self.floor
    }

    /// The least loss, as a share of the initial loss.
    pub fn floor_share(&self) -> f64 {
        self.floor / self.initial_loss().max(f64::MIN_POSITIVE)
    }

    /// Roughly how many multiplications one step of a forecast takes.
    pub fn step_cost(&self) -> usize {
        let Couplings { terms, sources, .. } = &self.couplings;
        2000 + terms.len() * (terms.len() + sources.len() + 80)
            + 4 * self.measure.eigenvalues().len()
    }

    /// What a covariance of 1 adds to the loss, as a share of the initial one.
    pub(super) fn loss_weight(&self, term: &Term) -> f64 {
        let (own, shifted) = (term.eigenvalues[0], term.eigenvalues[0] + self.ridge);
        term.count
            * shifted
            * match self.form {
                Form::Design => own,
                Form::Gram | Form::Hessian => shifted,
            }
    }

    /// The share of a target's component at this eigenvalue that the ridge lets a fit remove.
    pub(super) fn fitted(&self, eigenvalue: f64) -> f64 {
        if self.ridge > 0.0 { eigenvalue / (eigenvalue + self.ridge) } else { 1.0 }
    }

    /// A value for each of a list, padded with zeros.
    pub(super) fn padded<T>(list: &[T], value: impl Fn(&T) -> f64) -> Vec<f64> {
        let mut values: Vec<f64> = list.iter().map(value).collect();
        values.resize(list.len().next_multiple_of(LANES), 0.0);
        values
    }
}

/// The modes, with the largest eigenvalue and the targets' mass both 1.
struct Scaled<'a> {
    modes: &'a Modes<'a>,
    eigenvalues: Vec<f64>,
    coefficients: Mat<f64>,
    images: Option<Mat<f64>>,
    targets: Mat<f64>,
    has_null_term: bool,
}

/// For some rows of the problem, the value of each term's product of modes, and of each source's product of
/// parts of the targets.
type Tables = [Mat<f64>; 2];

impl Scaled<'_> {
    /// Sums over all rows the inner products of the first table's columns with those of both tables. `tables` builds
    /// the two tables for a chunk of rows, from the modes and the targets there. Also returns the diagonal of `K`.
    fn inner_products(
        &self,
        [terms, sources]: [usize; 2],
        tables: impl Fn(&Mat<f64>, Mat<f64>) -> Tables + Sync,
    ) -> (Tables, Vec<f64>) {
        /// The rows handled at a time, few enough to stay in the cache.
        const CHUNK: usize = 240;
        let (basis, rotation, targets) = (self.modes.basis(), self.modes.rotation(), &self.targets);
        let (eigenvalues, counts) = (&self.eigenvalues, &self.modes.counts);
        let zeros = || [terms, sources].map(|cols| Mat::<f64>::zeros(terms, cols));
        let mut diagonal = vec![0.0; basis.nrows()];
        // The parts are fixed, so that the sums do not depend on the number of threads.
        let part = CHUNK * basis.nrows().div_ceil(32 * CHUNK);
        let sum_part = |(index, diagonal): (usize, &mut [f64])| {
            let mut sums = zeros();
            for (first, diagonal) in (index * part..).step_by(CHUNK).zip(diagonal.chunks_mut(CHUNK))
            {
                let vectors = Modes::vectors(basis.subrows(first, diagonal.len()), rotation);
                for (mode, (value, count)) in eigenvalues.iter().zip(counts).enumerate() {
                    add_squares(diagonal, value * count, vectors.col_as_slice(mode));
                }
                let tables = tables(&vectors, targets.subrows(first, diagonal.len()).to_owned());
                for (sum, table) in sums.iter_mut().zip(&tables) {
                    matmul(sum, Accum::Add, tables[0].transpose(), table, 1.0, Par::Seq);
                }
            }
            sums
        };
        let parts: Vec<Tables> = diagonal.par_chunks_mut(part).enumerate().map(sum_part).collect();
        let add = |[x, y]: Tables, [u, v]: Tables| [x + u, y + v];
        (parts.into_iter().fold(zeros(), add), diagonal)
    }

    /// The inner product of two modes' held-out predictions.
    fn held_out(&self, a: usize, b: usize) -> f64 {
        self.images.as_ref().map_or(0.0, |images| images.col(a).transpose() * images.col(b))
    }
}

/// `sums ← sums + factor·x²`.
fn add_squares(sums: &mut [f64], factor: f64, x: &[f64]) {
    sr_operator::vector::fused([sums], [x], move |[sum], [x]| ([sum + factor * x * x], []));
}
