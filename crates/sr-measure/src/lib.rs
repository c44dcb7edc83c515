//! Spectral measures, the loss of a schedule on one, guaranteed brackets, and power-law fits.
//!
//! A quadratic problem's *spectral measure* ρ puts the squared component of the target along each
//! eigenvector at its eigenvalue. After `n` steps the loss is `½ ∫ pₙ² dρ`. A [`Discrete`] or
//! [`PowerLaw`] measure is known in full. A [`Survey`] knows only the first moments of one, and
//! brackets the loss from those. This crate never sees a matrix.
//!
//! ```
//! use sr_measure::{Discrete, Survey};
//! use sr_measure::poly::Schedule;
//!
//! let measure = Discrete::new([(1.0, 1.0), (0.5, 1.0)])?;
//! let curve = measure.loss_curve(&Schedule::gradient_descent(0.5)?, 2);
//! assert!((curve[2] - 0.189453125).abs() < 1e-15);
//!
//! let fit = Survey::exact(&Discrete::diagonal_problem(0.5, 1.5, 2000)?)?.fit();
//! assert!((fit.target.unwrap().zeta - 0.5).abs() < 0.01);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_debug_implementations)]

mod conditions;
mod decreasing;
mod density;
mod discrete;
mod error;
mod fit;
mod optimal;
mod power_law;
mod probe;
mod ridge;
mod search;
mod survey;
mod thinning;
mod tuning;

// The crates whose types appear in this one's API.
pub use sr_poly as poly;

pub use conditions::{EigenvalueDecay, Measure, Rescaling, Source, TargetExpansion};
pub use density::Density;
pub use discrete::Discrete;
pub use error::Error;
pub use fit::{DecayFit, Fit, NoFit, RankFit, RankPoint, Ranks, Slope, TailFit, TargetFit};
pub use optimal::Optimal;
pub use power_law::PowerLaw;
pub use probe::{Basis, Effort, Estimate, Outlook, Probe, Steps};
pub use ridge::{Criterion, RidgeChoice, RidgeEvidence};
pub use search::{JUMP_STEPS, WALK_STEPS, step_limit};
pub use survey::{Form, Goal, Survey};
pub use tuning::Aim;
