//! Quadratic problems in their three forms, the Lanczos probe that measures them, and the methods
//! that solve them.
//!
//! ```
//! use sr_algos::{Problem, Prober};
//! use sr_algos::measure::{Effort, Goal};
//! use sr_algos::operator::Diagonal;
//! use sr_algos::poly::Schedule;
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

mod batch;
mod ensemble;
mod error;
mod forecast;
mod krylov;
mod method;
mod probe;
mod problem;
mod solve;
mod spectrum;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

// The crates whose types appear in this one's API.
pub use sr_measure as measure;
pub use sr_operator as operator;
pub use sr_poly as poly;

pub use batch::{Batch, Population, Sampling};
pub use ensemble::random_problem;
pub use error::Error;
pub use forecast::batch::{Expected, HeldOutLoss, Modes, NoiseModel, PlainRun, Walk};
pub use method::Method;
pub use probe::{
    Census, Freedom, LanczosCoefficients, Prober, Readout, choose_ridge, count_eigenvalues,
    eigenvalue_density, mean_eigenvalue,
};
pub use problem::Problem;
pub use solve::{
    BatchRun, Extremes, Job, Known, Outcome, Record, Resolution, Settings, Step, Stop, descend,
    extreme_eigenvalues, solve, solve_observed, solve_together,
};
pub use spectrum::{Atoms, Certainty, Spectrum, spectrum};

/// Each use of a seed has its own stream, so that no two draw the same vector.
fn random_stream(seed: u64, purpose: &[u8; 8]) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(u64::from_be_bytes(*purpose));
    rng
}
