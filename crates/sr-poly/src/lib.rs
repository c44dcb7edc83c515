//! Orthogonal polynomials, Gauss rules, and optimiser schedules with their residual polynomials.
//!
//! On a quadratic problem, `n` steps of a first-order method multiply the error along an
//! eigenvector by `pₙ(λ)`, the method's *residual polynomial*. This crate builds the schedules and
//! evaluates those polynomials. It knows nothing of matrices or measures.
//!
//! ```
//! use sr_poly::{Family, Jacobi, Schedule};
//!
//! // Five Gauss–Legendre nodes average x⁸ over [-1, 1] exactly.
//! let rule = Family::Legendre.gauss(5);
//! assert!((rule.integrate(|x| x.powi(8)) - 1.0 / 9.0).abs() < 1e-15);
//!
//! // After 100 steps of a Jacobi schedule, under 1% of the error is left at λ = 0.05.
//! let schedule = Schedule::jacobi(Jacobi::new(1.0, 0.0)?, 2.0, 1.0)?;
//! assert!(schedule.residual(100).value(0.05).abs() < 0.01);
//! # Ok::<(), sr_poly::Error>(())
//! ```

#![warn(missing_debug_implementations)]

mod average;
mod blocks;
mod classical;
mod envelope;
mod error;
mod family;
mod flatten;
mod jacobi;
mod jump;
mod laguerre;
mod pair;
mod recurrence;
mod residual;
mod scaled;
mod schedule;
mod sweep;
mod training;
mod tridiagonal;
mod update;
mod wide;

pub use error::{Error, require};
pub use family::Family;
pub use flatten::{Flattened, Plateau};
pub use jacobi::Jacobi;
pub use laguerre::Laguerre;
pub use recurrence::{Recurrence, Rule};
pub use residual::Residual;
pub use schedule::Schedule;
pub use sweep::Sweep;
pub use training::{Decay, Training};
pub use update::{Gains, Rates, Update};
