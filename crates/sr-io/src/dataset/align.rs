//! Matches the rows of a file of targets with those of the data.

use crate::Error;
use crate::frame::Frame;

/// Checks that each row of `data` has its own row of `target`.
///
/// Empty rows are mere spacing if only one file has any, and the files match without them.
/// Otherwise they keep their places, as rows of missing values. A first row that may be a header is
/// data if it is needed to match a file that has no such row.
pub(super) fn align(data: &mut Frame, target: &mut Frame, what: &str) -> Result<(), Error> {
    if data.rows_in_file != target.rows_in_file || !(data.gaps.is_empty() || target.gaps.is_empty())
    {
        data.fill_gaps()?;
        target.fill_gaps()?;
    }
    let (rows, len) = (data.rows_in_file, target.rows_in_file);
    let both_numbered = data.numbered && target.numbered;
    if both_numbered || rows == len + 1 {
        data.refuse_likely_header()?;
    }
    if both_numbered || len == rows + 1 {
        target.refuse_likely_header()?;
    }
    if len == rows {
        return Ok(());
    }
    let mut remarks: String = target.notes.iter().map(|note| format!(" ({note})")).collect();
    for frame in [&*data, target] {
        if let Some(line) = frame.gaps.first() {
            remarks += &format!(
                "; line {line} of {} is empty, so write NA there for a missing value, or else delete it",
                frame.path.display()
            );
        }
    }
    Err(target.error(format!(
        "the {what} has {len} entries, but the matrix has {rows} rows in {}; they must match{remarks}",
        data.path.display()
    )))
}
