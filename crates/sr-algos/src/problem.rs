//! The three forms of a quadratic problem.

mod reduced;
mod rounding;

use std::fmt;
use std::rc::Rc;

use rand::RngExt;
use sr_measure::Form;
use sr_operator::{
    Checked, Negated, Normal, Operator, Precision, Preconditioner, Repeated, Shifted, Stacked,
    System, Transpose, vector,
};

use crate::Error;

/// Steps of the power method for [`Problem::norm`].
const POWER_STEPS: usize = 12;

pub(crate) enum Matrix<'a> {
    Design(Box<dyn Transpose + 'a>),
    Gram(Box<dyn Operator + 'a>),
    Hessian(Box<dyn Operator + 'a>),
}

impl Matrix<'_> {
    fn operator(&self) -> &dyn Operator {
        match self {
            Self::Design(matrix) => matrix,
            Self::Gram(matrix) | Self::Hessian(matrix) => matrix,
        }
    }
}

/// An operator with its target. It owns the operator, or borrows it if given a reference.
///
/// An operator need not be `Send` or `Sync`, so a problem is neither. Move the operator to the thread that
/// needs it, and make the problem there.
pub struct Problem<'a> {
    pub(crate) matrix: Matrix<'a>,
    /// Shared with the problem's views.
    targets: Rc<Vec<Vec<f64>>>,
    pub(crate) preconditioner: Option<Box<dyn Preconditioner + 'a>>,
    ridge: f64,
    /// The matrix's shape, without the rows that a ridge adds to a design.
    shape: (usize, usize),
}

impl fmt::Debug for Problem<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Problem");
        fields.field("form", &self.form()).field("shape", &self.shape).field("ridge", &self.ridge);
        fields.finish_non_exhaustive()
    }
}

impl<'a> Problem<'a> {
    /// Least squares: minimise `½‖Jw − y‖²`.
    pub fn design(matrix: impl Transpose + 'a, target: Vec<f64>) -> Result<Self, Error> {
        Self::new(Matrix::Design(Box::new(matrix)), target)
    }

    /// Kernel regression: fit `Kc = y`, for a symmetric positive semidefinite `K`.
    pub fn gram(matrix: impl Operator + 'a, target: Vec<f64>) -> Result<Self, Error> {
        Self::new(Matrix::Gram(Box::new(matrix)), target)
    }

    /// A linear system: minimise `½xᵀHx − bᵀx`, for a symmetric positive semidefinite `H`.
    pub fn hessian(matrix: impl Operator + 'a, target: Vec<f64>) -> Result<Self, Error> {
        Self::new(Matrix::Hessian(Box::new(matrix)), target)
    }

    fn new(matrix: Matrix<'a>, target: Vec<f64>) -> Result<Self, Error> {
        let shape @ (rows, cols) = matrix.operator().shape();
        let targets = Rc::new(vec![target]);
        let problem = Self { matrix, targets, preconditioner: None, ridge: 0.0, shape };
        if rows == 0 || cols == 0 {
            return Err(sr_operator::Error::Empty { rows, cols }.into());
        } else if !problem.form().is_factored() && rows != cols {
            return Err(sr_operator::Error::NotSquare { rows, cols }.into());
        }
        Self::check_target(problem.target(), rows)?;
        Ok(problem)
    }

    /// Checks a target for a matrix of `rows` rows. Call it before building a costly operator.
    pub fn check_target(target: &[f64], rows: usize) -> Result<(), Error> {
        if target.len() != rows {
            return Err(Error::TargetLength { len: target.len(), rows });
        }
        if let Some(row) = target.iter().position(|value| !value.is_finite()) {
            return Err(Error::TargetNotFinite { row: row + 1, value: target[row] });
        }
        let norm = vector::norm(target);
        if norm == 0.0 || (1e-145..=1e145).contains(&norm) {
            Ok(())
        } else {
            Err(Error::TargetRange { norm })
        }
    }

    /// Adds `ridge` to the diagonal of `K` or `H`, or `½ ridge ‖w‖²` to a least-squares loss.
    pub fn with_ridge(self, ridge: f64) -> Result<Self, Error> {
        if ridge == 0.0 {
            return Ok(self);
        }
        let (matrix, mut targets) = (self.matrix, self.targets);
        let matrix = match matrix {
            Matrix::Design(matrix) => {
                let stacked = Stacked::new(matrix, ridge)?;
                Rc::make_mut(&mut targets)
                    .iter_mut()
                    .for_each(|target| target.resize(stacked.shape().0, 0.0));
                Matrix::Design(Box::new(stacked))
            }
            Matrix::Gram(matrix) => Matrix::Gram(Box::new(Shifted::new(matrix, ridge)?)),
            Matrix::Hessian(matrix) => Matrix::Hessian(Box::new(Shifted::new(matrix, ridge)?)),
        };
        Ok(Self { matrix, targets, ridge: self.ridge + ridge, ..self })
    }

    /// The problem that `build` makes for the first of `targets`, with the others added. Probes and
    /// [`solve`](crate::solve()) treat them all in each pass over the matrix, and their losses add up.
    pub fn with_targets(
        targets: Vec<Vec<f64>>,
        build: impl FnOnce(Vec<f64>) -> Result<Self, Error>,
    ) -> Result<Self, Error> {
        let mut targets = targets.into_iter();
        let mut problem = build(targets.next().unwrap_or_default())?;
        for target in targets {
            Self::check_target(&target, problem.target().len())?;
            Rc::make_mut(&mut problem.targets).push(target);
        }
        Ok(problem)
    }

    /// The same problem, borrowed.
    pub fn view(&self) -> Problem<'_> {
        let matrix = match &self.matrix {
            Matrix::Design(matrix) => Matrix::Design(Box::new(&**matrix)),
            Matrix::Gram(matrix) => Matrix::Gram(Box::new(&**matrix)),
            Matrix::Hessian(matrix) => Matrix::Hessian(Box::new(&**matrix)),
        };
        Problem { matrix, targets: self.targets.clone(), preconditioner: None, ..*self }
            .sharing_preconditioner(self)
    }

    /// The same problem, on which probes and methods work in the inner product of a preconditioner `M`.
    ///
    /// They behave as on `M^−½ K M^−½` or `J M^−½`, so a probe's residual, and in the gram form its loss, are in the
    /// norm of `M⁻¹`. A run records that residual too, but stops by the plain one.
    pub fn preconditioned<'b>(
        &'b self,
        preconditioner: &'b dyn Preconditioner,
    ) -> Result<Problem<'b>, Error> {
        let (size, unknowns) = (preconditioner.size(), self.operator().shape().1);
        if size != unknowns {
            return Err(sr_operator::Error::PreconditionerSize { size, unknowns }.into());
        }
        let preconditioner: Box<dyn Preconditioner> = match preconditioner.magnification() {
            Some(_) => Box::new(preconditioner),
            None => Box::new(Checked::new(preconditioner)),
        };
        Ok(Problem { preconditioner: Some(preconditioner), ..self.view() })
    }

    /// This problem under the preconditioner of `other`, if that has one.
    pub(crate) fn sharing_preconditioner(self, other: &'a Problem) -> Self {
        Self { preconditioner: other.preconditioner.as_deref().map(|m| Box::new(m) as _), ..self }
    }

    /// Writes `M⁻¹` times a block of vectors to the start of `out`, if there is a preconditioner.
    pub(crate) fn precondition(&self, block: &[f64], out: &mut [f64]) -> Result<(), Error> {
        let Some(preconditioner) = &self.preconditioner else { return Ok(()) };
        preconditioner.apply_inverse(block, &mut out[..block.len()]).map_err(Error::Apply)
    }

    /// A Hessian's system in the gram form, where adaptive methods minimise the residual. Any other
    /// problem stays as it is.
    pub fn as_gram(&self) -> Problem<'_> {
        let view = self.view();
        match view.matrix {
            Matrix::Hessian(matrix) => Problem { matrix: Matrix::Gram(matrix), ..view },
            _ => view,
        }
    }

    /// For a Hessian that seems to be negative semidefinite, the system with both of its sides negated. If the matrix
    /// is semidefinite at all, one vector's curvature gives its sign.
    pub fn negated(&self) -> Result<Option<Problem<'_>>, Error> {
        let Matrix::Hessian(matrix) = &self.matrix else { return Ok(None) };
        if matrix.stored().is_some_and(|stored| stored.starts_positive()) {
            return Ok(None);
        }
        let is_negative = match matrix.diagonal() {
            Some(diagonal) => {
                diagonal.iter().all(|&x| x <= 0.0) && diagonal.iter().any(|&x| x < 0.0)
            }
            None => {
                let (x, mut image) = (self.random(b"negative"), vec![0.0; self.target().len()]);
                matrix.apply(&x, &mut image).map_err(Error::Apply)?;
                vector::dot(&x, &image) < 0.0
            }
        };
        Ok(is_negative.then(|| {
            let mut view = self.view();
            Rc::make_mut(&mut view.targets)
                .iter_mut()
                .for_each(|target| vector::scale(target, -1.0));
            Problem { matrix: Matrix::Hessian(Box::new(Negated(matrix))), ..view }
        }))
    }

    /// A vector in the solution's space.
    fn random(&self, purpose: &[u8; 8]) -> Vec<f64> {
        let mut rng = crate::random_stream(0, purpose);
        (0..self.operator().shape().1).map(|_| rng.random_range(-1.0..1.0)).collect()
    }

    /// The targets end to end, as one target of a block-diagonal matrix.
    pub(crate) fn joined(&self) -> Problem<'_> {
        let copies = self.targets.len();
        let matrix = match &self.matrix {
            Matrix::Design(matrix) => Matrix::Design(Box::new(Repeated(matrix, copies))),
            Matrix::Gram(matrix) => Matrix::Gram(Box::new(Repeated(matrix, copies))),
            Matrix::Hessian(matrix) => Matrix::Hessian(Box::new(Repeated(matrix, copies))),
        };
        Problem { matrix, targets: Rc::new(vec![self.targets.concat()]), ..self.view() }
    }

    /// Which of the three forms this is.
    pub fn form(&self) -> Form {
        match self.matrix {
            Matrix::Design(_) => Form::Design,
            Matrix::Gram(_) => Form::Gram,
            Matrix::Hessian(_) => Form::Hessian,
        }
    }

    /// The matrix `J`, `K` or `H`.
    pub fn operator(&self) -> &dyn Operator {
        self.matrix.operator()
    }

    /// The shape of the matrix that was given. A ridge adds rows to a design's [`Self::operator`].
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// The ridge that the operator includes.
    pub fn ridge(&self) -> f64 {
        self.ridge
    }

    /// The target `y` or `b`: the first, if there are several.
    pub fn target(&self) -> &[f64] {
        &self.targets[0]
    }

    /// Every target.
    pub fn targets(&self) -> &[Vec<f64>] {
        &self.targets
    }

    /// The matrix whose system is solved: `K`, `H`, or the `JᵀJ` of a design.
    pub fn system(&self) -> System<'_> {
        match &self.matrix {
            Matrix::Design(matrix) => System::Design(&**matrix),
            Matrix::Gram(matrix) | Matrix::Hessian(matrix) => System::Symmetric(&**matrix),
        }
    }

    /// `K`, `H` or `JᵀJ` as an operator.
    pub(crate) fn square(&self) -> Box<dyn Operator + '_> {
        match &self.matrix {
            Matrix::Design(matrix) => Box::new(Normal::new(&**matrix)),
            Matrix::Gram(matrix) | Matrix::Hessian(matrix) => Box::new(&**matrix),
        }
    }

    /// A lower estimate of the norm of `K`, `H` or `JᵀJ` under the preconditioner, by the power method, and the largest
    /// Rayleigh quotient of its iterates.
    pub(crate) fn norm(&self) -> Result<(f64, f64), Error> {
        let (square, mut x) = (self.square(), self.random(b"the norm"));
        let (mut norm, mut highest) = (0.0, f64::NEG_INFINITY);
        let [mut twin, mut image] = [(); 2].map(|()| x.clone());
        for step in 0..=POWER_STEPS {
            twin.copy_from_slice(&x);
            self.precondition(&x, &mut twin)?;
            let length = vector::dot(&x, &twin).abs().sqrt();
            if !length.is_normal() {
                break;
            } else if step > 0 {
                norm = length;
            }
            vector::scale(&mut twin, length.recip());
            square.apply(&twin, &mut image).map_err(Error::Apply)?;
            highest = highest.max(vector::dot(&twin, &image));
            std::mem::swap(&mut x, &mut image);
        }
        Ok((norm, highest))
    }

    /// How much the preconditioner magnifies rounding errors, if it reports that. It is 1 with no preconditioner.
    pub(crate) fn magnification(&self) -> Option<f64> {
        self.preconditioner.as_ref().map_or(Some(1.0), |m| m.magnification())
    }

    /// The matrix's rounding, including what a preconditioner adds. If the preconditioner does not report that, a few
    /// products measure it.
    pub fn precision(&self) -> Result<Precision, Error> {
        let Precision { products, entries } = self.operator().precision();
        let magnification = match self.magnification() {
            Some(magnification) => magnification,
            None => {
                (rounding::preconditioned(self, &self.random(b"rounding"))? / products).max(2.0)
            }
        };
        let [products, entries] =
            [products, entries].map(|share| (magnification * share).min(1e-4));
        Ok(Precision { products, entries })
    }

    /// Roughly how many numbers one step of a method reads.
    pub fn step_cost(&self) -> usize {
        let (rows, cols) = self.operator().shape();
        let products = if self.form().is_factored() { 2 } else { 1 };
        // Further vectors share the pass over the matrix, but not its arithmetic.
        let inverse = self.preconditioner.as_ref().map_or(0, |m| m.cost());
        let matrix = self.operator().cost().saturating_mul(products).saturating_add(inverse);
        let matrix = matrix.saturating_mul(4 + self.targets.len()) / 5;
        matrix.saturating_add(4 * (rows + cols) * self.targets.len())
    }
}
