//! The expected loss of a schedule under mini-batches.
//!
//! A batch's gradient is the full one with the residual `r + ξ` in place of `r`. The noise ξ has mean 0 and covariance
//! `γ (diag(r²) − r rᵀ/N)`. So the mean of the iterate is the full-batch iterate, and the rest is a fluctuation whose
//! covariance follows a linear recursion in the eigenvectors of `K = JJᵀ`.
//!
//! [`Modes`] finds those eigenvectors, or Ritz vectors that approximate them. [`NoiseModel`] reduces them to a few
//! dozen *terms*, each a covariance that the recursion follows, and gives the noise that each term receives from the
//! others and from the mean residual. Every forecast is computed from that model alone.

mod design;
mod held_out;
mod mean;
mod model;
mod modes;
mod shuffle;
mod stability;
mod steady;
mod walk;

pub use held_out::HeldOutLoss;
pub use model::NoiseModel;
pub use modes::Modes;
pub use steady::PlainRun;
pub use walk::{Expected, Walk};
