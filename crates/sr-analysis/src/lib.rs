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

mod batch;
mod error;
mod forecast;
mod input;
mod method;
mod model;
mod note;
mod solve;
mod spectrum;
pub mod text;
mod theory;

// The crates whose types appear in this one's API.
pub use sr_algos as algos;
pub use sr_bounds as bounds;
pub use sr_io as io;
pub use sr_measure as measure;
pub use sr_operator as operator;
pub use sr_poly as poly;

pub use batch::report::Batching;
pub use error::{Error, Refusal};
pub use forecast::converged::Converged;
pub use forecast::exponents::PaperExponents;
pub use forecast::held_out::{HeldOutForecast, HeldOutPoint};
pub use forecast::low_end::LowEnd;
pub use forecast::probing::{Observer, Progress};
pub use forecast::report::{
    Evidence, Exponents, Forecast, LossSlope, Point, ProbeEnd, Recommendation, Report,
};
pub use forecast::rounding::Rounding;
pub use forecast::{Request, analyze, log_spaced};
pub use input::builder::{Builder, Entries, Input, Rows};
pub use input::choice::{Chosen, ChosenBy, Setting};
pub use input::held_out::Score;
pub use input::loss_scale::{LossFactors, LossScale};
pub use input::precondition::Preconditioning;
pub use input::samples::{KernelName, KernelOptions, Samples};
pub use input::saved::SavedProbe;
pub use input::scaling::Normalization;
pub use input::storage::{Host, PrecisionName, ThisProcess};
pub use input::subject::{Description, Subject};
pub use method::own::OwnSchedule;
pub use method::schedule::{RateScale, RateTable, schedule};
pub use method::spec::{Name, Parameter, Spec};
pub use model::Model;
pub use note::{Note, Picked};
pub use solve::{
    Accuracy, Callback, Cause, Fitted, Shortfall, Solution, SolveRequest, Trajectory, Warning,
    solve, solve_observed,
};
pub use spectrum::{SpectrumReport, SpectrumRequest, spectrum};
pub use theory::bound::{Bound, BoundPoint, BoundRequest, Catalogue, StepsForLoss, bound};
pub use theory::conditions::{
    Atom, Check, Conditions, ConditionsRequest, Inclusion, Lemma, conditions, lemma,
};
pub use theory::measured::{MeasuredBounds, PowerLawEnd};
pub use theory::theorems::Theorem;
pub use theory::unmet::Unmet;
