//! The three forms of a quadratic problem.

use sr_measure::Form;
use sr_operator::{
    Chain, Operator, Precision, Preconditioner, Repeated, Shifted, Stacked, Transpose, vector,
};

use crate::Error;

pub(crate) enum Matrix<'a> {
    Design(Box<dyn Transpose + 'a>),
    Gram(Box<dyn Operator + 'a>),
    Hessian(Box<dyn Operator + 'a>),
}

/// An operator with its target. It owns the operator, or borrows it if given a reference.
pub struct Problem<'a> {
    pub(crate) matrix: Matrix<'a>,
    targets: Vec<Vec<f64>>,
    /// How much more than the matrix's own precision its products are rounded.
    magnification: f64,
    /// What maps this problem's solution to that of the one that it was made from.
    pub(crate) preconditioner: Option<&'a Preconditioner>,
    /// Whether runs report the residual of that problem.
    pub(crate) plain_norm: bool,
    /// In whose norm too a run's residual must reach its goal.
    pub(crate) balance: Option<&'a Preconditioner>,
    /// Runs take eigenvalues below this share of the largest for 0.
    pub(crate) null: f64,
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
        let problem = Self {
            matrix,
            targets: vec![target],
            magnification: 1.0,
            preconditioner: None,
            plain_norm: false,
            balance: None,
            null: 0.0,
        };
        let (rows, cols) = problem.operator().shape();
        if rows == 0 || cols == 0 {
            return Err(sr_operator::Error::Empty { rows, cols }.into());
        } else if problem.form() != Form::Design && rows != cols {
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
                targets.iter_mut().for_each(|target| target.resize(stacked.shape().0, 0.0));
                Matrix::Design(Box::new(stacked))
            }
            Matrix::Gram(matrix) => Matrix::Gram(Box::new(Shifted::new(matrix, ridge)?)),
            Matrix::Hessian(matrix) => Matrix::Hessian(Box::new(Shifted::new(matrix, ridge)?)),
        };
        Ok(Self { matrix, targets, ..self })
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
            problem.targets.push(target);
        }
        Ok(problem)
    }

    /// The same problem in the variable `u`, where the solution is `S u` and `S = M^−½`: with the
    /// matrix `J S`, or with `S K S` and the target `S y`.
    ///
    /// A run on it returns the solution of this problem. Its residual, and in the gram form its loss,
    /// are in the norm of `M⁻¹`, as a probe's are.
    pub fn preconditioned<'b>(
        &'b self,
        preconditioner: &'b Preconditioner,
    ) -> Result<Problem<'b>, Error> {
        let (s, mut targets) = (preconditioner, self.targets.clone());
        for (target, own) in
            targets.iter_mut().zip(&self.targets).filter(|_| self.form() != Form::Design)
        {
            s.apply(own, target).map_err(Error::Apply)?;
            Self::check_target(target, own.len()).map_err(|_| Error::PreconditionedRange)?;
        }
        let both_sides = || Box::new(Chain::new(s, Chain::new(self.operator(), s)));
        let matrix = match &self.matrix {
            Matrix::Design(matrix) => Matrix::Design(Box::new(Chain::new(matrix, s))),
            Matrix::Gram(_) => Matrix::Gram(both_sides()),
            Matrix::Hessian(_) => Matrix::Hessian(both_sides()),
        };
        Ok(Problem {
            matrix,
            targets,
            magnification: s.magnification(),
            preconditioner: Some(s),
            plain_norm: false,
            balance: None,
            null: 0.0,
        })
    }

    /// Has runs on a preconditioned problem report, and stop by, the loss and the residual of the
    /// problem that it was made from.
    pub fn in_plain_norm(self) -> Self {
        Self { plain_norm: true, ..self }
    }

    /// The same problem, with two guards on its runs. They go on while the residual is above its goal in
    /// the norm of `balance`'s `M⁻¹`, and take eigenvalues below the share `null` of the largest for 0.
    pub fn guarded<'b>(&'b self, balance: Option<&'b Preconditioner>, null: f64) -> Problem<'b> {
        let matrix = match &self.matrix {
            Matrix::Design(matrix) => Matrix::Design(Box::new(matrix)),
            Matrix::Gram(matrix) => Matrix::Gram(Box::new(matrix)),
            Matrix::Hessian(matrix) => Matrix::Hessian(Box::new(matrix)),
        };
        Problem { matrix, targets: self.targets.clone(), balance, null, ..*self }
    }

    /// A Hessian's system in the gram form, where adaptive methods minimise the residual. Any other
    /// problem stays as it is.
    pub fn as_gram(&self) -> Problem<'_> {
        let matrix = match &self.matrix {
            Matrix::Design(matrix) => Matrix::Design(Box::new(matrix)),
            Matrix::Gram(matrix) | Matrix::Hessian(matrix) => Matrix::Gram(Box::new(matrix)),
        };
        Problem { matrix, targets: self.targets.clone(), ..*self }
    }

    /// The targets end to end, as one target of a block-diagonal matrix.
    pub(crate) fn joined(&self) -> Problem<'_> {
        let copies = self.targets.len();
        let matrix = match &self.matrix {
            Matrix::Design(matrix) => Matrix::Design(Box::new(Repeated(matrix, copies))),
            Matrix::Gram(matrix) => Matrix::Gram(Box::new(Repeated(matrix, copies))),
            Matrix::Hessian(matrix) => Matrix::Hessian(Box::new(Repeated(matrix, copies))),
        };
        Problem { matrix, targets: vec![self.targets.concat()], ..*self }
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
        match &self.matrix {
            Matrix::Design(matrix) => matrix,
            Matrix::Gram(matrix) | Matrix::Hessian(matrix) => matrix,
        }
    }

    /// The target `y` or `b`: the first, if there are several.
    pub fn target(&self) -> &[f64] {
        &self.targets[0]
    }

    /// Every target.
    pub fn targets(&self) -> &[Vec<f64>] {
        &self.targets
    }

    /// The matrix's rounding, with what a preconditioner adds.
    pub fn precision(&self) -> Precision {
        let Precision { products, entries } = self.operator().precision();
        let [products, entries] =
            [products, entries].map(|share| (self.magnification * share).min(1e-4));
        Precision { products, entries }
    }

    /// The diagonal of `JᵀJ`, `K` or `H`, if the operator gives it.
    pub fn diagonal(&self) -> Option<Vec<f64>> {
        if let Matrix::Design(matrix) = &self.matrix {
            matrix.column_squares()
        } else {
            self.operator().diagonal()
        }
    }

    /// Roughly how many numbers one step of a method reads.
    pub fn step_cost(&self) -> usize {
        let (rows, cols) = self.operator().shape();
        let products = if self.form() == Form::Design { 2 } else { 1 };
        // Further vectors share the pass over the matrix, but not its arithmetic.
        let matrix =
            self.operator().cost().saturating_mul(products).saturating_mul(4 + self.targets.len())
                / 5;
        matrix.saturating_add(4 * (rows + cols) * self.targets.len())
    }
}
