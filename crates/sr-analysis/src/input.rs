//! From a user's matrices and targets to the problem that is analysed or solved.

pub(crate) mod builder;
pub(crate) mod choice;
pub(crate) mod held_out;
pub(crate) mod loss_scale;
pub(crate) mod precondition;
pub(crate) mod regression;
pub(crate) mod repeats;
pub(crate) mod samples;
pub(crate) mod saved;
pub(crate) mod scaling;
pub(crate) mod storage;
pub(crate) mod subject;
