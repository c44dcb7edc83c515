//! The first-order methods.

use sr_poly::Schedule;

use crate::Problem;

/// A method. Each takes one product a step (with `J` and with `Jᵀ` in the design form).
#[derive(Clone, Debug, PartialEq)]
pub enum Method {
    /// Gradient descent, heavy ball or Nesterov, with any predefined rates.
    Scheduled(Schedule),
    /// The rate that minimises the next loss.
    SteepestDescent,
    /// The rate and the momentum that minimise the next loss: CGLS in the design form, conjugate
    /// residuals in the gram form, and classical CG in the hessian form.
    Cg,
    /// CG that makes each step conjugate to all earlier ones, so that rounding does not delay it.
    /// It keeps two vectors a step, and starts afresh when they reach 4 GB.
    StableCg,
}

impl Method {
    /// The steps after which stable CG restarts, and so falls behind exact CG. `sides` is the matrix's rows plus its
    /// columns, times the number of targets. It restarts sooner if memory runs short.
    pub fn basis_capacity(sides: usize) -> usize {
        500_000_000 / sides
    }

    /// The method that usually solves `problem` soonest: stable CG where a product costs more than
    /// its basis does, and plain CG otherwise. Products in single precision ruin the recurrence from which
    /// stable CG has a Hessian's images.
    pub fn fastest(problem: &Problem) -> Self {
        let ((rows, cols), cost) = (problem.operator().shape(), problem.operator().cost());
        let dense = cost >= rows.saturating_mul(cols) / 2 && rows.min(cols) >= 8;
        let coarse = problem.form().loss_is_objective()
            && problem.operator().precision().products > f64::EPSILON;
        if !coarse && (dense || cost >= 200 * (rows + cols)) { Self::StableCg } else { Self::Cg }
    }
}

impl From<Schedule> for Method {
    fn from(schedule: Schedule) -> Self {
        Self::Scheduled(schedule)
    }
}
