//! Quadratic problems in their three forms, and the Lanczos probe that measures them.
//!
//! ```
//! use sr_algos::{Problem, Prober};
//! use sr_measure::{Effort, Goal};
//! use sr_operator::Diagonal;
//! use sr_poly::Schedule;
//!
//! let eigenvalues = (1..=5000).map(|k| 1.0 / f64::from(k)).collect();
//! let target = (1..=5000).map(|k| 1.0 / f64::from(k)).collect();
//! let problem = Problem::gram(Diagonal::new(eigenvalues)?, target)?;
//!
//! // Sixty products fix how many steps gradient descent needs.
//! let survey = Prober::new(&problem, 0)?.survey(60)?;
//! let descent = Schedule::gradient_descent(1.0 / survey.lambda_max())?;
//! let steps = survey.steps_to_goal(&descent, Goal::Loss(1e-3), Effort::Thorough)?;
//! assert!(steps.lower == steps.upper && steps.step > Some(250));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod lanczos;
mod prober;
mod problem;
mod top;

pub use error::Error;
pub use prober::Prober;
pub use problem::Problem;
