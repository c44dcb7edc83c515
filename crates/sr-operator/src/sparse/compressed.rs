//! Compressed rows.

use std::num::Wrapping;
use std::ops::Range;

use rayon::prelude::*;

use super::Entry;
use crate::memory::Buffer;
use crate::operator::block_width;
use crate::parallel::{Outputs, Scratch, parts, stretches, threads};

use crate::{ApplyError, vector};

/// The fewest rows that are worth a thread, in a loop that reads each row once.
pub(super) const ROWS: usize = 1 << 14;

/// The rows that are multiplied by all the vectors before the next are, so that they stay in the cache.
const ROWS_TOGETHER: usize = 1024;

/// Every index is below `cols`, and ascends within its row.
#[derive(Debug)]
pub(crate) struct Compressed {
    pub cols: usize,
    pub starts: Buffer<usize>,
    pub indices: Buffer<u32>,
    pub values: Buffer,
}

impl Compressed {
    /// Groups entries by row, keeping their order.
    pub fn gather(rows: usize, cols: usize, entries: impl Iterator<Item = Entry> + Clone) -> Self {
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
        Self { cols, starts: starts.into(), indices: indices.into(), values: values.into() }
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The columns and the values of one row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + '_ {
        let (cols, values) = self.slices(row);
        cols.iter().map(|&col| col as usize).zip(values.iter().copied())
    }

    /// The same as two slices.
    #[inline(always)]
    pub fn slices(&self, row: usize) -> (&[u32], &[f64]) {
        let span = self.starts[row]..self.starts[row + 1];
        (&self.indices[span.clone()], &self.values[span])
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> + Clone + '_ {
        let row = move |(row, span): (u32, &[usize])| {
            (span[0]..span[1]).map(move |k| (row, self.indices[k], self.values[k]))
        };
        (0..).zip(self.starts.windows(2)).flat_map(row)
    }

    pub fn transposed(&self) -> Self {
        Self::gather(
            self.cols,
            self.rows(),
            self.entries().map(|(row, col, value)| (col, row, value)),
        )
    }

    /// Whether each entry has exactly its mirror image: if so, the hashes of the two halves cancel.
    pub fn is_mirrored(&self) -> bool {
        let (indices, values) = (&self.indices[..], &self.values[..]);
        let row = |(row, span): (usize, &[usize])| {
            let entry = |(&col, value): (&u32, &f64)| {
                let (row, col) = (row as u64, u64::from(col));
                let hash = vector::hash(
                    vector::hash((row.min(col) << 32) | row.max(col)) ^ value.to_bits(),
                );
                Wrapping(hash) * Wrapping(row.cmp(&col) as u64)
            };
            indices[span[0]..span[1]]
                .iter()
                .zip(&values[span[0]..])
                .map(entry)
                .sum::<Wrapping<u64>>()
        };
        self.starts.par_windows(2).enumerate().with_min_len(ROWS).map(row).sum::<Wrapping<u64>>().0
            == 0
    }

    /// Whether the product with an irregular vector is that of the transpose, up to rounding. This is
    /// much faster than looking up each entry's mirror image.
    pub fn is_symmetric(&self) -> bool {
        let x = vector::irregular(self.cols);
        // For each row: its entry of x, of the difference, and of the sum of magnitudes.
        let mut rows: Vec<[f64; 3]> = x.into_iter().map(|x| [x, 0.0, 0.0]).collect();
        for (row, span) in self.starts.windows(2).enumerate() {
            let (own, mut sum, mut size) = (rows[row][0], 0.0, 0.0);
            for (&col, value) in self.indices[span[0]..span[1]].iter().zip(&self.values[span[0]..])
            {
                let other = &mut rows[col as usize];
                (sum, size, other[1]) =
                    (sum + value * other[0], size + value.abs(), other[1] - value * own);
            }
            (rows[row][1], rows[row][2]) = (rows[row][1] + sum, size);
        }
        rows.iter().all(|[_, difference, size]| difference.abs() <= 32.0 * f64::EPSILON * size)
    }

    pub fn get(&self, row: u32, col: u32) -> f64 {
        let span = self.starts[row as usize]..self.starts[row as usize + 1];
        self.indices[span.clone()].binary_search(&col).map_or(0.0, |k| self.values[span.start + k])
    }

    pub fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let (rows, count) = (self.rows(), self.values.len());
        // An indexed entry costs about four dense ones.
        let parts = parts(4 * count * block_width((rows, self.cols), x, y)?);
        let start = |part: usize| match part {
            _ if part == parts => rows,
            _ => self.starts.partition_point(|&start| start < count * part / parts),
        };
        Outputs::new(y, rows).split(0..parts, &start, &|rows, mut y| {
            let width = y.width();

            for span in stretches(rows.clone(), ROWS_TOGETHER) {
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

    /// The product with the transpose, row by row. Each thread adds into its own copy of `y`.
    pub fn scatter(&self, x: &[f64], y: &mut [f64], scratch: &Scratch) -> Result<(), ApplyError> {
        let (rows, count) = (self.rows(), self.values.len());
        let parts = threads(4 * count * block_width((self.cols, rows), x, y)?);
        let start =
            |part: usize| self.starts.partition_point(|&start| start < count * part / parts);
        let (starts, indices, values) = (&self.starts[..], &self.indices[..], &self.values[..]);
        scratch.sum_parts(parts, y, |part, y| {
            for span in stretches(start(part)..start(part + 1), ROWS_TOGETHER) {
                for (x, y) in x.chunks(rows).zip(y.chunks_mut(self.cols)) {
                    for (factor, span) in
                        x[span.clone()].iter().zip(starts[span.start..].windows(2))
                    {
                        for (&col, value) in
                            indices[span[0]..span[1]].iter().zip(&values[span[0]..])
                        {
                            y[col as usize] += factor * value;
                        }
                    }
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
                // SAFETY: the constructors checked that every index is below `cols`, the length of `x`.
                *sum += value * unsafe { x.get_unchecked(index as usize) };
            }
        };
        let (indices, values) = (&self.indices[..], &self.values[..]);
        for (row, span) in rows.clone().zip(self.starts[rows.start..].windows(2)) {
            let (indices, last_indices) = indices[span[0]..span[1]].as_chunks::<4>();
            let (values, last_values) = values[span[0]..span[1]].as_chunks::<4>();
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
