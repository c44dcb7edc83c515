//! A sparse matrix in compressed rows.

mod diagonals;

use std::ops::Range;
use std::sync::OnceLock;

use self::diagonals::Diagonals;
use crate::operator::block_width;
use crate::parallel::{Outputs, parts};
use crate::{ApplyError, Error, Operator, Transpose};

/// `(row, column, value)`, counting from 0.
pub type Entry = (u32, u32, f64);

/// A sparse matrix. Its products may store a second copy: by diagonals if it fills a few, and otherwise
/// by columns for its transpose.
#[derive(Debug)]
pub struct Sparse {
    by_rows: Compressed,
    by_columns: OnceLock<Compressed>,
    by_diagonals: OnceLock<Option<Diagonals>>,
}

/// Every index is below `cols`, and ascends within its row.
#[derive(Debug)]
struct Compressed {
    cols: usize,
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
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
        Ok(Self {
            by_rows: Compressed::gather(rows, cols, entries.iter().copied()),
            by_columns: OnceLock::new(),
            by_diagonals: OnceLock::new(),
        })
    }

    fn product(&self, transposed: bool, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let ((rows, cols), matrix) = (self.shape(), &self.by_rows);
        match self
            .by_diagonals
            .get_or_init(|| Diagonals::new((rows, cols), matrix.entries(), matrix.values.len()))
        {
            Some(diagonals) => {
                block_width(if transposed { (cols, rows) } else { (rows, cols) }, x, y)
                    .map(|_| diagonals.apply(transposed, x, y))
            }
            None if transposed => self.by_columns.get_or_init(|| matrix.transposed()).apply(x, y),
            None => matrix.apply(x, y),
        }
    }

    /// Checks that the two halves agree to six digits, and averages them.
    pub fn symmetrized(self) -> Result<Self, Error> {
        let size = Error::check_square(self.shape())?;
        let matrix = &self.by_rows;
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
        if corrections.is_empty() {
            Ok(self)
        } else {
            Self::new(size, size, matrix.entries().chain(corrections).collect())
        }
    }
}

impl Compressed {
    /// Groups entries by row, keeping their order.
    fn gather(rows: usize, cols: usize, entries: impl Iterator<Item = Entry> + Clone) -> Self {
        let mut starts = vec![0; rows + 2];
        entries.clone().for_each(|(row, _, _)| starts[row as usize + 2] += 1);
        (2..starts.len()).for_each(|i| starts[i] += starts[i - 1]);
        let count = starts[rows + 1];
        let (mut indices, mut values) = (vec![0; count], vec![0.0; count]);
        entries.for_each(|(row, col, value)| {
            assert!((col as usize) < cols, "products rely on this");
            let slot = &mut starts[row as usize + 1];
            (indices[*slot], values[*slot]) = (col, value);
            *slot += 1;
        });
        starts.pop();
        Self { cols, starts, indices, values }
    }

    fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    fn entries(&self) -> impl Iterator<Item = Entry> + Clone + '_ {
        let row = move |(row, span): (u32, &[usize])| {
            (span[0]..span[1]).map(move |k| (row, self.indices[k], self.values[k]))
        };
        (0..).zip(self.starts.windows(2)).flat_map(row)
    }

    fn transposed(&self) -> Self {
        Self::gather(
            self.cols,
            self.rows(),
            self.entries().map(|(row, col, value)| (col, row, value)),
        )
    }

    fn get(&self, row: u32, col: u32) -> f64 {
        let span = self.starts[row as usize]..self.starts[row as usize + 1];
        self.indices[span.clone()].binary_search(&col).map_or(0.0, |k| self.values[span.start + k])
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let (rows, count) = (self.rows(), self.values.len());
        // An indexed entry costs about four dense ones.
        let parts = parts(4 * count * block_width((rows, self.cols), x, y)?);
        let start = |part: usize| match part {
            _ if part == parts => rows,
            _ => self.starts.partition_point(|&start| start < count * part / parts),
        };
        Outputs::new(y, rows).split(0..parts, &start, &|rows, mut y| {
            let width = y.width();
            // A few rows at a time, so that every group of vectors finds them in the cache.
            for top in rows.clone().step_by(1024) {
                let span = top..rows.end.min(top + 1024);
                for first in (0..width - width % 2).step_by(2) {
                    self.multiply(
                        span.clone(),
                        &x[first * self.cols..],
                        y.vectors::<2>(first),
                        rows.start,
                    );
                }
                if width % 2 == 1 {
                    self.multiply(
                        span,
                        &x[(width - 1) * self.cols..],
                        y.vectors::<1>(width - 1),
                        rows.start,
                    );
                }
            }
        });
        Ok(())
    }

    fn multiply<const K: usize>(
        &self,
        rows: Range<usize>,
        x: &[f64],
        mut y: [&mut [f64]; K],
        y_start: usize,
    ) {
        let x: [&[f64]; K] = std::array::from_fn(|k| &x[k * self.cols..][..self.cols]);
        let add = |sums: &mut [f64; K], index: u32, value: f64| {
            for (sum, x) in sums.iter_mut().zip(x) {
                // SAFETY: `gather` checked that every index is below `cols`, the length of `x`.
                *sum += value * unsafe { x.get_unchecked(index as usize) };
            }
        };
        for (row, span) in rows.clone().zip(self.starts[rows.start..].windows(2)) {
            let (indices, last_indices) = self.indices[span[0]..span[1]].as_chunks::<4>();
            let (values, last_values) = self.values[span[0]..span[1]].as_chunks::<4>();
            let mut sums = [[0.0; K]; 2];
            for (indices, values) in indices.iter().zip(values) {
                (0..4).for_each(|i| add(&mut sums[i % 2], indices[i], values[i]));
            }
            last_indices
                .iter()
                .zip(last_values)
                .for_each(|(&index, &value)| add(&mut sums[0], index, value));
            y.iter_mut().enumerate().for_each(|(k, y)| y[row - y_start] = sums[0][k] + sums[1][k]);
        }
    }
}

impl Operator for Sparse {
    fn shape(&self) -> (usize, usize) {
        (self.by_rows.rows(), self.by_rows.cols)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.product(false, x, y)
    }

    fn cost(&self) -> usize {
        2 * self.by_rows.values.len() + self.by_rows.rows()
    }

    fn diagonal(&self) -> Option<Vec<f64>> {
        let size = Error::check_square(self.shape()).ok()?;
        Some((0..size as u32).map(|i| self.by_rows.get(i, i)).collect())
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
