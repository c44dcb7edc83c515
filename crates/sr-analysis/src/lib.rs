//! Forecasts how many steps each optimiser needs on a quadratic problem, without running it.
//!
//! This crate joins the others: it probes a problem, fits its exponents, fills in the parameters
//! that a method [`Spec`] omits, and writes the [`Report`]. It also runs a method ([`solve()`]) and lists
//! its rates ([`schedule()`]).
//!
//! ```
//! use sr_analysis::{Request, Subject, analyze};
//! use sr_analysis::measure::Discrete;
//!
//! let subject = Subject::spectrum(Discrete::diagonal_problem(1.0, 1.5, 10_000)?);
//! let request = Request { methods: vec!["gd".parse()?, "jacobi".parse()?], ..Request::default() };
//! let report = analyze(&subject, &request, &mut |_| std::ops::ControlFlow::Continue(()))?;
//!
//! let [descent, jacobi] = [0, 1].map(|i| report.forecasts[i].steps_to_goal.step.unwrap());
//! assert!(10 * jacobi < descent);
//! println!("{report}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod analyze;
mod bound;
mod charts;
mod conditions;
mod error;
mod held_out;
mod inquiry;
mod low_end;
mod page;
mod plan;
pub mod plot;
mod precondition;
mod recommend;
mod report;
mod rounding;
mod samples;
mod saved;
mod schedule;
mod solve;
mod spec;
mod storage;
mod subject;
mod text;
mod theorems;
mod theory;

// The crates whose types appear in this one's API.
pub use sr_algos as algos;
pub use sr_bounds as bounds;
pub use sr_measure as measure;
pub use sr_operator as operator;
pub use sr_poly as poly;

pub use analyze::{Request, analyze, log_spaced};
pub use bound::{Bound, BoundPoint, BoundRequest, Catalogue, StepsForLoss, bound};
pub use conditions::{
    Atom, Check, Conditions, ConditionsRequest, Inclusion, Lemma, conditions, lemma,
};
pub use error::Error;
pub use held_out::{HeldOutForecast, HeldOutPoint, Score};
pub use inquiry::{Observer, Progress};
pub use low_end::LowEnd;
pub use page::Page;
pub use precondition::Preconditioning;
pub use report::{Exponents, Forecast, LossSlope, Point, ProbeEnd, Recommendation, Report};
pub use rounding::Rounding;
pub use samples::{KernelName, KernelOptions, Samples, Scaling};
pub use saved::SavedProbe;
pub use schedule::{RateTable, Scale, schedule};
pub use solve::{Accuracy, Shortfall, Solution, SolveRequest, solve, solve_observed};
pub use spec::{Name, Spec};
pub use storage::{Host, PrecisionName, ThisProcess};
pub use subject::{Description, Subject};
pub use theorems::Theorem;
pub use theory::PowerLawEnd;
