//! The three forms of a quadratic problem.

use sr_measure::Form;
use sr_operator::{Operator, Shifted, Stacked, Transpose, vector};

use crate::Error;

pub(crate) enum Matrix<'a> {
    Design(Box<dyn Transpose + 'a>),
    Gram(Box<dyn Operator + 'a>),
    Hessian(Box<dyn Operator + 'a>),
}

/// An operator with its target. It owns the operator, or borrows it if given a reference.
pub struct Problem<'a> {
    pub(crate) matrix: Matrix<'a>,
    target: Vec<f64>,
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
        let problem = Self { matrix, target };
        let (rows, cols) = problem.operator().shape();
        if rows == 0 || cols == 0 {
            return Err(sr_operator::Error::Empty { rows, cols }.into());
        } else if problem.form() != Form::Design && rows != cols {
            return Err(sr_operator::Error::NotSquare { rows, cols }.into());
        }
        Self::check_target(&problem.target, rows)?;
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
        let Self { matrix, mut target } = self;
        match matrix {
            Matrix::Design(matrix) => {
                let stacked = Stacked::new(matrix, ridge)?;
                target.resize(stacked.shape().0, 0.0);
                Self::design(stacked, target)
            }
            Matrix::Gram(matrix) => Self::gram(Shifted::new(matrix, ridge)?, target),
            Matrix::Hessian(matrix) => Self::hessian(Shifted::new(matrix, ridge)?, target),
        }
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

    /// The target `y` or `b`.
    pub fn target(&self) -> &[f64] {
        &self.target
    }

    /// Roughly how many numbers one step of a method reads.
    pub fn step_cost(&self) -> usize {
        let (rows, cols) = self.operator().shape();
        let products = if self.form() == Form::Design { 2 } else { 1 };
        self.operator().cost().saturating_mul(products).saturating_add(4 * (rows + cols))
    }
}
