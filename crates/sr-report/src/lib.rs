//! Charts and a self-contained HTML page, from the results of `sr-analysis`.
//!
//! ```
//! use sr_report::Page;
//! use sr_report::analysis::measure::Discrete;
//! use sr_report::analysis::{Request, Subject};
//!
//! let subject = Subject::spectrum(Discrete::diagonal_problem(1.0, 1.5, 1000)?);
//! let report = subject.analyze(&Request { methods: vec!["gd".parse()?], ..Request::default() })?;
//! let page = Page::of_report(&report)?;
//! assert!(page.charts().any(|chart| chart.name == "forecast"));
//! assert!(page.html().contains("gradient descent"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod charts;
mod page;
pub mod plot;

pub use page::Page;
// The crate whose types appear in this one's API.
pub use sr_analysis as analysis;
