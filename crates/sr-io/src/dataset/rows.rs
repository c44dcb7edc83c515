//! Chooses the rows to use.

use sr_operator::memory;

use crate::error::Fault;
use crate::frame::{Frame, NOT_FINITE, contains_sorted};
use crate::text::counted;
use crate::{Error, Origin};

/// The rows to use, and those that were passed over for missing values.
pub(super) type Usable = (Vec<usize>, Vec<usize>);

pub(super) fn note(dropped: &[usize]) -> Option<String> {
    (!dropped.is_empty())
        .then(|| format!("dropped {} with missing values", counted(dropped.len(), "row")))
}

pub(super) struct Limit {
    pub rows: Option<usize>,
    /// The flag that gave `rows`.
    pub flag: &'static str,
    pub drop_missing: bool,
}

impl Limit {
    /// Calls `read` with twice as many rows each time, until it finds enough that are usable. A pipe cannot be read
    /// again, so all of it is read if rows may be dropped. The first origin is the data's.
    pub fn read<T>(
        &self,
        origins: [Option<Origin>; 3],
        mut read: impl FnMut(usize) -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        let mut origins = origins.into_iter().flatten().peekable();
        let mut rows = match (self.rows, origins.peek().copied()) {
            (Some(0), Some(data)) => {
                return Err(
                    Fault::from(format!("{} must be at least 1", self.flag)).of(data.path())
                );
            }
            (Some(rows), _) if !self.drop_missing || origins.all(Origin::can_be_read_twice) => rows,
            _ => usize::MAX,
        };
        loop {
            match read(rows)? {
                Some(result) => return Ok(result),
                None => rows = rows.saturating_mul(2),
            }
        }
    }

    /// The first rows whose used cells are all finite numbers or text. The frames `beside` hold more cells of the same
    /// rows. It is `None` if there are too few, and the file may go on beyond the `asked` rows that were read.
    pub fn usable_rows(
        &self,
        frame: &Frame,
        skipped: &[usize],
        beside: &[&Frame],
        asked: usize,
    ) -> Result<Option<Usable>, Error> {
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
        let height = parts().map(|(part, _)| part.matrix.shape().0).min().unwrap_or(0);
        let most = height.min(wanted);
        memory::check("the list of rows", 8.0 * most as f64).map_err(|error| frame.error(error))?;
        let (mut rows, mut dropped) = (Vec::with_capacity(most), Vec::new());
        for row in 0..height {
            if rows.len() == wanted {
                break;
            }
            if parts().all(|(part, _)| part.finite || part.is_complete(row)) {
                rows.push(row);
                continue;
            }
            match (find(row, Frame::is_missing), find(row, |_, cell| cell.is_infinite())) {
                (Some(_), _) if self.drop_missing || parts().all(|(part, _)| part.is_gap(row)) => {
                    dropped.push(row)
                }
                (Some((part, col)), _) => {
                    let count =
                        (row..most).filter(|&row| find(row, Frame::is_missing).is_some()).count();
                    let may_be_level = part.column(col).has_text
                        && part.word(part.row(row)[col]).is_some_and(|word| !word.is_empty());
                    let mut complaint = format!(
                        "; fill it in, or pass --drop-missing to drop the {} with missing values",
                        counted(count, "row"),
                    );
                    if may_be_level {
                        complaint += ", or name the words that are missing with --missing";
                    }
                    return Err(part.cell_error(row, col, &complaint));
                }
                (_, Some((part, col))) => return Err(part.cell_error(row, col, NOT_FINITE)),
                _ => rows.push(row),
            }
        }
        if rows.len() < wanted {
            parts().try_for_each(|(part, _)| part.check_unread())?;
        }
        if rows.len() < wanted && height >= asked && self.drop_missing {
            return Ok(None);
        } else if let Some((part, col)) = find(0, Frame::is_missing).filter(|_| rows.is_empty()) {
            return Err(part.cell_error(0, col, ", and --drop-missing leaves no row at all; leave out the emptiest columns with --ignore-column"));
        } else if self.rows.is_some_and(|wanted| rows.len() < wanted) {
            let rows = counted(rows.len(), if dropped.is_empty() { "row" } else { "complete row" });
            return Err(frame.error(format!(
                "the file has {rows}, fewer than {} {wanted}; lower it or drop it",
                self.flag
            )));
        }
        Ok(Some((rows, dropped)))
    }
}
