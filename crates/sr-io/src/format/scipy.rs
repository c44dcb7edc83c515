//! The sparse matrices that `scipy.sparse.save_npz` writes.

use std::io::{Read, Seek};

use sr_operator::{Dense, Entry, Error, memory};

use super::archive::Archive;
use super::npy;
use crate::Matrix;
use crate::error::Fault;
use crate::matrix::check_side;
use crate::text::quoted;

/// One array of the archive. Indices are below 2⁵³, so they too are exact as floats.
struct Part {
    shape: Vec<u64>,
    /// `None` if it is empty.
    numbers: Option<Dense>,
}

impl Part {
    fn read(archive: &mut Archive<impl Read + Seek>, name: &str) -> Result<Self, Fault> {
        let mut input = archive.open(name)?;
        let array = npy::array(&mut input)?;
        let numbers = if array.shape.contains(&0) {
            None
        } else {
            Some(array.read(input, usize::MAX)?.matrix.into_dense()?)
        };
        Ok(Self { shape: array.shape, numbers })
    }

    fn values(&self) -> &[f64] {
        self.numbers.as_ref().map_or(&[], Dense::entries)
    }
}

fn ensure(holds: bool, part: &str) -> Result<(), Fault> {
    if holds {
        return Ok(());
    }
    Err(format!("the array \"{part}\" does not fit the rest of the sparse matrix; save it again with scipy.sparse.save_npz").into())
}

fn is_index(value: f64) -> bool {
    value >= 0.0 && value.fract() == 0.0
}

/// The entries so far, all inside the matrix and finite.
struct Entries {
    rows: usize,
    cols: usize,
    list: Vec<Entry>,
}

impl Entries {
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

    fn add_coordinates(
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
    fn add_diagonals(&mut self, offsets: &[f64], data: &Part) -> Result<(), Fault> {
        ensure(matches!(data.shape[..], [count, _] if count == offsets.len() as u64), "offsets")?;
        for (offset, diagonal) in
            offsets.iter().zip(data.values().chunks(data.shape[1].max(1) as usize))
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

    /// Compressed rows of blocks, or compressed columns. Without blocks, `data` has one axis.
    fn add_compressed(
        &mut self,
        starts: &[f64],
        indices: &[f64],
        data: &Part,
        by_columns: bool,
    ) -> Result<(), Fault> {
        let (count, height, width) = match data.shape[..] {
            [count] => (count, 1, 1),
            [count, height, width] => (count, height as usize, width as usize),
            _ => (0, 0, 0),
        };
        ensure(count == indices.len() as u64 && height > 0 && width > 0, "data")?;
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
                let values = &data.values()[block * height * width..][..height * width];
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

/// The name of the form, which is stored as bytes or as UTF-32.
fn form(mut input: impl Read) -> Result<String, Fault> {
    npy::header(&mut input)?;
    let mut bytes = Vec::new();
    input.take(64).read_to_end(&mut bytes)?;
    Ok(bytes.into_iter().filter(|&byte| byte != 0).map(char::from).collect())
}

/// An array of one axis is read as a column.
pub(super) fn read(archive: &mut Archive<impl Read + Seek>) -> Result<Matrix, Fault> {
    let form = form(archive.open("format")?)?;
    let has_coords = archive.has("coords");
    let mut part = |name: &str| Part::read(archive, name);
    let shape = part("shape")?;
    ensure(shape.values().iter().all(|&side| is_index(side)), "shape")?;
    let (rows, cols, one_axis) = match *shape.values() {
        [rows] => (check_side(rows as u64)?, 1, true),
        [rows, cols] => (check_side(rows as u64)?, check_side(cols as u64)?, false),
        _ => return Err("a sparse array must have one or two axes; reshape it".into()),
    };
    if rows == 0 || cols == 0 {
        return Err(Error::Empty { rows, cols }.into());
    }
    let data = part("data")?;
    let values = data.values();
    memory::check("the matrix", size_of::<Entry>() as f64 * values.len() as f64)?;
    let mut entries = Entries { rows, cols, list: Vec::with_capacity(values.len()) };
    match &form[..] {
        "csr" | "csc" | "bsr" => {
            let (starts, indices) = (part("indptr")?, part("indices")?);
            entries.add_compressed(
                starts.values(),
                indices.values(),
                &data,
                form == "csc" || one_axis,
            )
        }
        "coo" if has_coords => {
            let coords = part("coords")?;
            ensure(coords.values().len() == shape.values().len() * values.len(), "coords")?;
            let (rows, cols) = coords.values().split_at(values.len());
            entries.add_coordinates(rows, (!one_axis).then_some(cols), values)
        }
        "coo" => {
            entries.add_coordinates(part("row")?.values(), Some(part("col")?.values()), values)
        }
        "dia" => entries.add_diagonals(part("offsets")?.values(), &data),
        _ => {
            Err(format!("the sparse form {} is unknown; save matrix.tocsr()", quoted(&form)).into())
        }
    }?;
    Ok(Matrix::Sparse { rows, cols, entries: entries.list })
}
