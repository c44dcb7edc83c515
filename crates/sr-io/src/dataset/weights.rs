//! The weight of each sample.

use super::levels::first_text;
use super::targets;
use crate::frame::{Frame, NOT_FINITE};
use crate::{Error, Origin};

/// The column of weights, from their own file or from the data's column `col`.
pub(super) fn find(
    data: &mut Frame,
    origin: Option<Origin>,
    col: Option<usize>,
) -> Result<Option<Frame>, Error> {
    let weights = match (origin, col) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => {
            return Err(data.error("--weights and --weight-column both name the weights; keep one"));
        }
        (Some(origin), None) => {
            let rows = data.rows_in_file;
            let weights = targets::read(origin, "list of weights", data, &[], &mut Vec::new())?;
            if data.rows_in_file != rows {
                return Err(weights.error("the weights count the data's empty lines, but the target does not; delete those"));
            }
            weights
        }
        (None, Some(col)) => data.select(&[col]).map_err(|error| data.error(error))?,
    };
    match weights.width() {
        1 => Ok(Some(weights)),
        width => Err(weights.error(format!("the weights have {width} columns; give one"))),
    }
}

/// Their values in these rows.
pub(super) fn values(weights: &Frame, rows: &[usize]) -> Result<Vec<f64>, Error> {
    if let Some(row) = first_text(weights, 0, rows) {
        return Err(weights.cell_error(row, 0, NOT_FINITE));
    }
    let value = |&row: &usize| match weights.row(row)[0] {
        weight if weight >= 0.0 => Ok(weight),
        _ => Err(weights.cell_error(row, 0, "; a weight must be at least 0")),
    };
    rows.iter().map(value).collect()
}
