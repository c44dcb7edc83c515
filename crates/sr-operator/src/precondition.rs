//! Preconditioners: approximations `M` of a problem's matrix whose inverse is cheap to apply.

mod checked;
pub(crate) mod factor;
mod incomplete;
mod jacobi;
mod nystrom;
mod scales;

pub use self::checked::Checked;
pub use self::factor::{Decomposition, Factor, Factoriser, Findings, Price, Uncertainty};
pub use self::incomplete::IncompleteCholesky;
pub use self::jacobi::Jacobi;
pub use self::nystrom::Nystrom;
pub use self::scales::Scales;
use crate::operator::whole_block;
use crate::{ApplyError, Operator};

/// A symmetric positive definite approximation `M` of `K`, `H` or `JᵀJ`. Probes and methods work in its
/// inner product.
///
/// ```
/// use sr_operator::{ApplyError, Preconditioner};
///
/// /// `M` has this diagonal.
/// struct Weights(Vec<f64>);
///
/// impl Preconditioner for Weights {
///     fn size(&self) -> usize {
///         self.0.len()
///     }
///
///     fn apply_inverse(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
///         for ((y, x), weight) in y.iter_mut().zip(x).zip(self.0.iter().cycle()) {
///             *y = x / weight;
///         }
///         Ok(())
///     }
/// }
///
/// let mut y = [0.0; 2];
/// Weights(vec![2.0, 4.0]).apply_inverse(&[1.0, 1.0], &mut y)?;
/// assert_eq!(y, [0.5, 0.25]);
/// # Ok::<(), ApplyError>(())
/// ```
pub trait Preconditioner {
    /// The number of unknowns.
    fn size(&self) -> usize;

    /// Overwrites each vector of the block `y` with `M⁻¹` times the matching vector of `x`.
    fn apply_inverse(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError>;

    /// Roughly how many numbers one application reads.
    fn cost(&self) -> usize {
        self.size()
    }

    /// How much `M⁻¹` can magnify the rounding of a product: the condition number of `M` once its
    /// diagonal is scaled to 1. Without it, a probe measures this, and `M` is checked as it is used.
    fn magnification(&self) -> Option<f64> {
        None
    }
}

macro_rules! forward {
    ($pointer:ty) => {
        impl<M: Preconditioner + ?Sized> Preconditioner for $pointer {
            fn size(&self) -> usize {
                (**self).size()
            }

            fn apply_inverse(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
                whole_block(self.size(), x, y, |x, y| (**self).apply_inverse(x, y))
            }

            fn cost(&self) -> usize {
                (**self).cost()
            }

            fn magnification(&self) -> Option<f64> {
                (**self).magnification()
            }
        }
    };
}
forward!(&M);
forward!(Box<M>);

/// The preconditioner whose `M⁻¹` is this square operator.
#[derive(Debug)]
pub struct Inverse<A>(pub A);

impl<A: Operator> Preconditioner for Inverse<A> {
    fn size(&self) -> usize {
        self.0.shape().0
    }

    fn apply_inverse(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply(x, y)
    }

    fn cost(&self) -> usize {
        self.0.cost()
    }
}
