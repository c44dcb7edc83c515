//! The arrays in which SciPy and MATLAB store a sparse matrix, as a checked list of entries.

use std::io::Read;

use sr_operator::{Dense, Entry, Error, memory};

use super::binary::Array;
use crate::Matrix;
use crate::error::Fault;
use crate::matrix::check_side;

/// One of the arrays. Indices are below 2⁵³, so they too are exact as floats.
pub(super) struct Part {
    pub array: Array,
    /// `None` if it is empty.
    numbers: Option<Dense>,
}

impl Part {
    pub fn read(array: Array, input: impl Read) -> Result<Self, Fault> {
        let numbers = if array.shape.contains(&0) {
            None
        } else {
            Some(array.read(input, usize::MAX)?.matrix.into_dense()?)
        };
        Ok(Self { array, numbers })
    }

    pub fn values(&self) -> &[f64] {
        self.numbers.as_ref().map_or(&[], Dense::entries)
    }
}

pub(super) fn ensure(holds: bool, part: &str) -> Result<(), Fault> {
    if holds {
        return Ok(());
    }
    Err(format!(
        "the array \"{part}\" does not fit the rest of the sparse matrix; copy or save it again"
    )
    .into())
}

pub(super) fn is_index(value: f64) -> bool {
    value as u64 as f64 == value
}

/// The entries so far, all inside the matrix and finite.
pub(super) struct Entries {
    rows: usize,
    cols: usize,
    list: Vec<Entry>,
}

impl Entries {
    /// Room for `count` entries.
    pub fn new(rows: u64, cols: u64, count: usize) -> Result<Self, Fault> {
        let (rows, cols) = (check_side(rows)?, check_side(cols)?);
        if rows == 0 || cols == 0 {
            return Err(Error::Empty { rows, cols }.into());
        }
        memory::check("the matrix", size_of::<Entry>() as f64 * count as f64)?;
        Ok(Self { rows, cols, list: Vec::with_capacity(count) })
    }

    pub fn into_matrix(self) -> Matrix {
        Matrix::Sparse { rows: self.rows, cols: self.cols, entries: self.list }
    }
    fn add(&mut self, row: f64, col: f64, value: f64) -> Result<(), Fault> {
        ensure(is_index(row) && is_index(col), "indices")?;
        let &mut Self { rows, cols, .. } = self;
        let (row, col) = ((row + 1.0) as usize, (col + 1.0) as usize);
        if row > rows || col > cols {
            return Err(Error::Outside { row, col, rows, cols }.into());
        } else if !value.is_finite() {
            return Err(Error::NotFinite { row, col, value }.into());
        } else if value != 0.0 {
            self.list.push((row as u32 - 1, col as u32 - 1, value));
        }
        Ok(())
    }

    pub fn add_coordinates(
        &mut self,
        rows: &[f64],
        cols: Option<&[f64]>,
        data: &[f64],
    ) -> Result<(), Fault> {
        ensure(
            rows.len() == data.len() && cols.is_none_or(|cols| cols.len() == data.len()),
            "data",
        )?;
        (0..data.len())
            .try_for_each(|i| self.add(rows[i], cols.map_or(0.0, |cols| cols[i]), data[i]))
    }

    /// Row `k` of `data` is the diagonal `offsets[k]`, by column, padded where it leaves the matrix.
    pub fn add_diagonals(&mut self, offsets: &[f64], data: &Part) -> Result<(), Fault> {
        ensure(
            matches!(data.array.shape[..], [count, _] if count == offsets.len() as u64),
            "offsets",
        )?;
        for (offset, diagonal) in
            offsets.iter().zip(data.values().chunks(data.array.shape[1].max(1) as usize))
        {
            for (col, &value) in diagonal.iter().enumerate().take(self.cols) {
                let row = col as f64 - offset;
                if (0.0..self.rows as f64).contains(&row) {
                    self.add(row, col as f64, value)?;
                }
            }
        }
        Ok(())
    }

    /// Compressed rows or columns, whose entries are blocks of this height and width.
    pub fn add_compressed(
        &mut self,
        starts: &[f64],
        indices: &[f64],
        values: &[f64],
        (height, width): (usize, usize),
        by_columns: bool,
    ) -> Result<(), Fault> {
        let (count, size) = (indices.len(), height.saturating_mul(width));
        ensure(size > 0 && count.saturating_mul(size) == values.len(), "data")?;
        let side = if by_columns { self.cols } else { self.rows };
        let ordered = starts.first() == Some(&0.0) && starts.is_sorted();
        let inside = starts.iter().all(|&start| is_index(start) && start <= count as f64);
        ensure(
            ordered && inside && side % height == 0 && starts.len() == side / height + 1,
            "indptr",
        )?;
        for (outer, range) in starts.windows(2).enumerate() {
            let blocks = range[0] as usize..range[1] as usize;
            for (block, index) in blocks.clone().zip(&indices[blocks]) {
                let values = &values[block * size..][..size];
                for (at, &value) in values.iter().enumerate() {
                    let major = (outer * height + at / width) as f64;
                    let minor = index * width as f64 + (at % width) as f64;
                    let (row, col) = if by_columns { (minor, major) } else { (major, minor) };
                    self.add(row, col, value)?;
                }
            }
        }
        Ok(())
    }
}
