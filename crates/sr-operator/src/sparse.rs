//! A sparse matrix.

mod compressed;
mod diagonals;
mod from_faer;

use std::sync::OnceLock;

use rayon::prelude::*;

pub(crate) use self::compressed::Compressed;
use self::compressed::ROWS;
use self::diagonals::{Diagonals, MEASURED};
use crate::memory::Buffer;
use crate::operator::{block_width, measure_in_turn};
use crate::parallel::{Scratch, threads};
use crate::stored::Entries;
use crate::{ApplyError, Error, Operator, Stored, Transpose, vector};

/// `(row, column, value)`, counting from 0.
pub type Entry = (u32, u32, f64);

/// A sparse matrix. Its products may store a second copy: by diagonals if it fills a few, and otherwise
/// by columns for its transpose, if it has fewer entries to a column than there are threads.
#[derive(Debug)]
pub struct Sparse {
    by_rows: Compressed,
    by_columns: OnceLock<Compressed>,
    by_diagonals: OnceLock<Option<Diagonals>>,
    scratch: Scratch,
}

impl Sparse {
    /// Takes entries in any order, and sums those that share a place.
    pub fn new(rows: usize, cols: usize, mut entries: Vec<Entry>) -> Result<Self, Error> {
        Error::check_shape(rows, cols)?;
        if let Some(&(row, col, _)) =
            entries.iter().find(|e| e.0 as usize >= rows || e.1 as usize >= cols)
        {
            return Err(Error::Outside {
                row: row as usize + 1,
                col: col as usize + 1,
                rows,
                cols,
            });
        }
        if !entries.is_sorted_by_key(|&(row, col, _)| (row, col)) {
            // Two stable counting sorts: by column, then by row.
            let by_columns = Compressed::gather(
                cols,
                rows,
                entries.iter().map(|&(row, col, value)| (col, row, value)),
            );
            entries.clear();
            entries.extend(by_columns.transposed().entries());
        }
        entries.dedup_by(|next, kept| {
            let same = (next.0, next.1) == (kept.0, kept.1);
            kept.2 += if same { next.2 } else { 0.0 };
            same
        });
        for &(row, col, value) in &entries {
            Error::check_finite(row as usize, col as usize, value)?;
        }
        Ok(Self::of(Compressed::gather(rows, cols, entries.iter().copied())))
    }

    fn of(by_rows: Compressed) -> Self {
        Self {
            by_rows,
            by_columns: OnceLock::new(),
            by_diagonals: OnceLock::new(),
            scratch: Scratch::default(),
        }
    }

    /// Takes compressed rows: row `i` has the entries from `starts[i]` to `starts[i + 1]`. They may be in any
    /// order, as for [`Self::new`].
    pub fn from_rows(
        cols: usize,
        starts: &[usize],
        indices: &[u32],
        values: &[f64],
    ) -> Result<Self, Error> {
        let (rows, len) = (starts.len().saturating_sub(1), values.len());
        Error::check_shape(rows, cols)?;
        let matrix = Compressed {
            cols,
            starts: Buffer::copy_of(starts)?,
            indices: Buffer::copy_of(indices)?,
            values: Buffer::copy_of(values)?,
        };
        let Compressed { starts, indices, values, .. } = &matrix;
        if !starts.is_sorted() || starts[0] != 0 || starts[rows] != len || indices.len() != len {
            return Err(Error::Length { rows, cols, len });
        }
        let in_order = |span: &[usize]| {
            let row = &indices[span[0]..span[1]];
            row.is_sorted_by(|x, y| x < y) && row.last().is_none_or(|&last| (last as usize) < cols)
        };
        let ready = starts.par_windows(2).with_min_len(ROWS).all(in_order)
            && vector::largest(values).is_finite();
        if ready { Ok(Self::of(matrix)) } else { Self::new(rows, cols, matrix.entries().collect()) }
    }

    fn diagonals(&self) -> Option<&Diagonals> {
        // Building the diagonals may use the thread pool, whose jobs must not block on this cell, so `get_or_init` is
        // not used.
        if self.by_diagonals.get().is_none() {
            _ = self.by_diagonals.set(Diagonals::new(&self.by_rows));
        }
        self.by_diagonals.get()?.as_ref()
    }

    fn product(&self, transposed: bool, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let ((rows, cols), matrix) = (self.shape(), &self.by_rows);
        match self.diagonals() {
            Some(diagonals) => {
                block_width(if transposed { (cols, rows) } else { (rows, cols) }, x, y)
                    .map(|_| diagonals.apply(transposed, x, y, &mut []))
            }
            None if transposed && matrix.values.len() >= threads(matrix.values.len()) * cols => {
                matrix.scatter(x, y, &self.scratch)
            }
            None if transposed => self.by_columns.get_or_init(|| matrix.transposed()).apply(x, y),
            None => matrix.apply(x, y),
        }
    }

    /// Checks that the two halves agree to six digits, and averages them.
    pub fn symmetrized(self) -> Result<Self, Error> {
        let size = Error::check_square(self.shape())?;
        let matrix = &self.by_rows;
        if matrix.is_mirrored() || matrix.is_symmetric() {
            return Ok(self);
        }
        let roots: Vec<f64> = (0..size as u32).map(|i| matrix.get(i, i).abs().sqrt()).collect();
        let mut corrections = Vec::new();
        for (row, col, value) in matrix.entries() {
            let (i, j, mirror) = (row as usize, col as usize, matrix.get(col, row));
            if value != mirror {
                let mean = Error::check_mirror(i, j, value, mirror, roots[i] * roots[j])?;
                corrections.push((row, col, mean - value));
                corrections.extend((mirror == 0.0).then_some((col, row, mean)));
            }
        }
        Self::new(size, size, matrix.entries().chain(corrections).collect())
    }
}

impl Operator for Sparse {
    fn shape(&self) -> (usize, usize) {
        (self.by_rows.rows(), self.by_rows.cols)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.product(false, x, y)
    }

    fn apply_and_measure(
        &self,
        x: &[f64],
        y: &mut [f64],
        sums: &mut [[f64; 3]],
    ) -> Result<(), ApplyError> {
        Error::check_square(self.shape())?;
        let Some(diagonals) = self.diagonals().filter(|_| sums.len() <= MEASURED) else {
            return measure_in_turn(self, x, y, sums);
        };
        sums.fill([0.0; 3]);
        block_width(self.shape(), x, y).map(|_| diagonals.apply(false, x, y, sums))
    }

    fn cost(&self) -> usize {
        self.diagonals().map_or(2 * self.by_rows.values.len(), Diagonals::cost)
            + self.by_rows.rows()
    }

    fn stored(&self) -> Option<Stored<'_>> {
        Some(Stored::new(Entries::Sparse(&self.by_rows)))
    }

    fn diagonal(&self) -> Option<Vec<f64>> {
        let size = Error::check_square(self.shape()).ok()?;
        Some(
            (0..size as u32)
                .into_par_iter()
                .with_min_len(ROWS)
                .map(|i| self.by_rows.get(i, i))
                .collect(),
        )
    }
}

impl Transpose for Sparse {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.product(true, x, y)
    }

    fn column_squares(&self) -> Option<Vec<f64>> {
        let mut squares = vec![0.0; self.by_rows.cols];
        self.by_rows.entries().for_each(|(_, col, value)| squares[col as usize] += value * value);
        Some(squares)
    }
}
