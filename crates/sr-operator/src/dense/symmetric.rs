//! A dense symmetric matrix that stores and reads one triangle.

use std::ops::Deref;

use rayon::prelude::*;

use super::band::{Band, Float, Format, Tile, equal_area};
use crate::operator::block_width;
use crate::parallel::{Scratch, summed_parts};
use crate::stored::Entries;
use crate::{ApplyError, Dense, Error, Operator, Precision, Stored, vector};

/// A dense symmetric matrix, of which one triangle is stored.
#[derive(Debug)]
pub struct Symmetric {
    band: Band,
    scratch: Scratch,
}

impl Symmetric {
    /// Takes a matrix whose halves agree to six digits, and averages them.
    pub fn from_dense(matrix: &Dense<impl Deref<Target = [f64]> + Sync>) -> Result<Self, Error> {
        Self::from_entries(matrix.shape(), matrix.entries(), Float::Double)
    }

    /// Takes entries of `f64` or `f32`, row after row, averages the halves as `from_dense` does, and stores them as
    /// `float`.
    pub fn from_entries<T: Copy + Into<f64> + Sync>(
        (rows, cols): (usize, usize),
        entries: &[T],
        float: Float,
    ) -> Result<Self, Error> {
        let size = Error::check_square((rows, cols))?;
        if size.checked_mul(size) != Some(entries.len()) {
            return Err(Error::Length { rows, cols, len: entries.len() });
        }
        let entry = |row: usize, col: usize| {
            Error::check_finite(row, col, entries[row * size + col].into())
        };
        let roots = (0..size)
            .map(|i| Ok(entry(i, i)?.abs().sqrt()))
            .collect::<Result<Vec<f64>, Error>>()?;
        Self::from_tiles(
            size,
            Format::new(float, vector::largest(&roots).powi(2)),
            |Tile { data, stride, rows, cols }| {
                // A few columns at a time, so that the mirror entries are read along their rows.
                for left in cols.clone().step_by(8) {
                    for row in rows.start.max(left)..rows.end {
                        for col in left..(left + 8).min(row + 1) {
                            let mean = Error::check_mirror(
                                col,
                                row,
                                entry(col, row)?,
                                entry(row, col)?,
                                roots[row] * roots[col],
                            )?;
                            data[(row - rows.start) * *stride + col - cols.start] = mean;
                        }
                    }
                }
                Ok(())
            },
        )
    }

    /// The matrix with `entry(row, col)` in each place with `col ≤ row`.
    pub fn from_fn(size: usize, entry: impl Fn(usize, usize) -> f64 + Sync) -> Result<Self, Error> {
        Self::from_tiles(size, Format::DOUBLE, |tile| {
            let left = tile.cols.start;
            for (row, values) in tile.lower_rows() {
                for (col, value) in (left..).zip(values) {
                    *value = Error::check_finite(row, col, entry(row, col))?;
                }
            }
            Ok(())
        })
    }

    pub(crate) fn first_entry(&self) -> f64 {
        let mut entry = [0.0];
        self.band.column(0, 0, &mut entry);
        entry[0]
    }

    pub(crate) fn from_tiles(
        size: usize,
        format: Format,
        fill: impl Fn(&mut Tile) -> Result<(), Error> + Sync,
    ) -> Result<Self, Error> {
        Error::check_shape(size, size)?;
        Ok(Self { band: Band::new(0..size, format, fill)?, scratch: Scratch::default() })
    }
}

impl Operator for Symmetric {
    fn shape(&self) -> (usize, usize) {
        (self.band.rows.end, self.band.rows.end)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let (band, parts) =
            (&self.band, summed_parts(self.cost(), block_width(self.shape(), x, y)?));
        self.scratch.sum_parts(parts, y, |part, y| {
            band.add_product(equal_area(&band.rows, parts, part), band.rows.end, x, y)
        });
        if band.format.unit != 1.0 {
            vector::scale(y, band.format.unit);
        }
        Ok(())
    }

    fn cost(&self) -> usize {
        self.shape().0 * (self.shape().0 + 1) / 2
    }

    fn precision(&self) -> Precision {
        self.band.format.float.precision()
    }

    fn diagonal(&self) -> Option<Vec<f64>> {
        let mut diagonal = vec![0.0; self.shape().0];
        diagonal.chunks_mut(1).enumerate().for_each(|(i, entry)| self.band.column(i, i, entry));
        Some(diagonal)
    }

    fn stored(&self) -> Option<Stored<'_>> {
        Some(Stored::new(Entries::Triangle(self)))
    }

    fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
        out.par_chunks_mut(self.shape().0)
            .zip(indices)
            .for_each(|(column, &index)| self.band.column(index, 0, column));
        Ok(())
    }
}
