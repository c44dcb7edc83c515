//! The weight of each sample.

use super::levels::first_text;
use crate::Error;
use crate::frame::{Frame, NOT_FINITE};

/// The weights of these rows.
pub(super) fn values(weights: &Frame, rows: &[usize]) -> Result<Vec<f64>, Error> {
    if weights.width() != 1 {
        return Err(
            weights.error(format!("the weights have {} columns; give one", weights.width()))
        );
    }
    if let Some(row) = first_text(weights, 0, rows) {
        return Err(weights.cell_error(row, 0, NOT_FINITE));
    }
    let value = |&row: &usize| match weights.row(row)[0] {
        weight if weight >= 0.0 => Ok(weight),
        _ => Err(weights.cell_error(row, 0, "; a weight must be at least 0")),
    };
    rows.iter().map(value).collect()
}
