//! The theorems: their bounds, their conditions, and what they say of a probed problem.

pub(crate) mod bound;
pub(crate) mod conditions;
pub(crate) mod measured;
pub(crate) mod theorems;
pub(crate) mod unmet;
