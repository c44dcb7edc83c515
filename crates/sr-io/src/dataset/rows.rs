//! Chooses the rows to use.

use std::path::Path;

use sr_operator::memory;

use crate::Error;
use crate::error::Fault;
use crate::frame::{Frame, NOT_FINITE, contains_sorted};
use crate::text::counted;

pub(super) struct Limit {
    pub rows: Option<usize>,
    /// The flag that gave `rows`.
    pub flag: &'static str,
    pub drop_missing: bool,
}

impl Limit {
    pub fn rows_to_read(&self, path: &Path) -> Result<usize, Error> {
        match self.rows {
            Some(0) => Err(Fault::from(format!("{} must be at least 1", self.flag)).of(path)),
            Some(rows) if !self.drop_missing => Ok(rows),
            _ => Ok(usize::MAX),
        }
    }

    /// The first rows whose used cells are all finite numbers or text, and those passed over. The frames
    /// `beside` hold more cells of the same rows.
    pub fn usable_rows(
        &self,
        frame: &Frame,
        skipped: &[usize],
        beside: &[&Frame],
        notes: &mut Vec<String>,
    ) -> Result<(Vec<usize>, Vec<usize>), Error> {
        let parts =
            || [(frame, skipped)].into_iter().chain(beside.iter().map(|&part| (part, &[][..])));
        parts().try_for_each(|(part, skipped)| part.check_decimal_marks(skipped))?;
        // The first used cell of a row that is `bad`.
        let find = |row: usize, bad: fn(&Frame, f64) -> bool| {
            parts().filter(|(part, _)| !part.finite).find_map(|(part, skipped)| {
                let mut cells = part.row(row).iter().enumerate();
                let (col, _) = cells
                    .find(|&(col, &cell)| bad(part, cell) && !contains_sorted(skipped, col))?;
                Some((part, col))
            })
        };
        let wanted = self.rows.unwrap_or(usize::MAX);
        let most = frame.matrix.shape().0.min(wanted);
        memory::check("the list of rows", 8.0 * most as f64).map_err(|error| frame.error(error))?;
        let (mut rows, mut dropped) = (Vec::with_capacity(most), Vec::new());
        for row in 0..frame.matrix.shape().0 {
            if rows.len() == wanted {
                break;
            }
            match (find(row, Frame::is_missing), find(row, |_, cell| cell.is_infinite())) {
                (Some(_), _) if self.drop_missing || parts().all(|(part, _)| part.is_gap(row)) => {
                    dropped.push(row)
                }
                (Some((part, col)), _) => {
                    let count =
                        (row..most).filter(|&row| find(row, Frame::is_missing).is_some()).count();
                    let complaint = format!(
                        "; fill it in, or pass --drop-missing to drop the {} with missing values",
                        counted(count, "row")
                    );
                    return Err(part.cell_error(row, col, &complaint));
                }
                (_, Some((part, col))) => return Err(part.cell_error(row, col, NOT_FINITE)),
                _ => rows.push(row),
            }
        }
        if let Some((part, col)) = find(0, Frame::is_missing).filter(|_| rows.is_empty()) {
            return Err(part.cell_error(0, col, ", and --drop-missing leaves no row at all; leave out the emptiest columns with --ignore-column"));
        } else if self.rows.is_some_and(|wanted| rows.len() < wanted) {
            let rows = counted(rows.len(), if dropped.is_empty() { "row" } else { "complete row" });
            return Err(frame.error(format!(
                "the file has {rows}, fewer than {} {wanted}; lower it or drop it",
                self.flag
            )));
        } else if !dropped.is_empty() {
            notes.push(format!("dropped {} with missing values", counted(dropped.len(), "row")));
        }
        Ok((rows, dropped))
    }
}
