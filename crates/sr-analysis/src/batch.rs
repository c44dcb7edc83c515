//! Mini-batches: a problem's noise model, the methods planned from it, and their forecasts and runs.

pub(crate) mod forecast;
pub(crate) mod noisy;
pub(crate) mod plan;
mod recommend;
pub(crate) mod report;
pub(crate) mod run;
mod watch;
