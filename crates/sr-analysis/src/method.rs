//! Method specs, and the parameters that a problem gives them.

pub(crate) mod own;
pub(crate) mod plan;
pub(crate) mod schedule;
pub(crate) mod spec;
