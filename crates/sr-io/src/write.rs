//! Writes results.

mod destination;
mod output;

pub use destination::Destination;
pub use output::{Output, write_csv, write_texts};
