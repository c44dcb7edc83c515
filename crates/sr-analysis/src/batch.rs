//! Mini-batches: the model of a problem's noise, the methods that it plans, their forecasts and their runs.

pub(crate) mod forecast;
pub(crate) mod noisy;
pub(crate) mod plan;
mod recommend;
pub(crate) mod report;
pub(crate) mod run;
mod watch;
