//! Evaluators for the theorems of Velikanov and Yarotsky, *Tight Convergence Rate Bounds for
//! Optimization Under Power Law Spectral Conditions* (JMLR 25, 2024), and for the
//! [`expected_error`] of Pedregosa and Scieur's average-case methods (ICML 2020).
//!
//! Each evaluator checks its theorem's hypotheses and returns a [`Prediction`], whose exact values,
//! bounds and asymptotes have distinct types. A [`PowerLaw`](sr_measure::PowerLaw) argument stands
//! both for that measure and for the class of measures that lie under it. Learning rates are
//! absolute. This crate runs no solver: example problems are returned as plain data.
//!
//! ```
//! use sr_bounds::measure::PowerLaw;
//!
//! // On the exact power law with ζ = 1, CG's loss is 1/(2(n + 1)²).
//! let exact = sr_bounds::conjugate_gradients(PowerLaw::new(1.0, 1.0, 1.0)?).exact.unwrap();
//! assert!((exact.at(9).unwrap().0 - 0.005).abs() < 1e-16);
//! assert_eq!(exact.steps_for(1e-6), Some(707));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_debug_implementations)]

mod average;
mod classical;
mod conjugate;
mod constant;
mod error;
mod hard;
mod jacobi;
mod prediction;
mod special;
mod steepest;
mod stochastic;
mod worst_case;

// The crates whose types appear in this one's API.
pub use sr_measure as measure;
pub use sr_poly as poly;

pub use average::expected_error;
pub use classical::{
    Best, BestBounds, LossLaw, best_bound_on_power_law, best_bounds, classical_conjugate,
    classical_descent, comparison, power_law_loss_bounds, source_condition,
};
pub use conjugate::{conjugate_gradients, conjugate_gradients_with_decay};
pub use constant::{Regime, constant_rates, discrete_power_law, last_power_law_step};
pub use error::Error;
pub use hard::{Bidiagonal, Resolvent, predefined_lower_bound, stage_problem};
pub use jacobi::{JacobiRates, flattening_constant, flattening_constant_of};
pub use prediction::{Asymptote, Curve, Exact, Lower, Prediction, Upper};
pub use special::{incomplete_beta, ln_gamma_ratio};
pub use steepest::{
    SteepestDescent, steepest_descent, steepest_descent_cycle, steepest_descent_linear,
};
pub use stochastic::stochastic_descent;
pub use worst_case::{WorstCase, WorstMeasure, power_law_loss, worst_case_loss};

/// Runs the example in the project's README.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
