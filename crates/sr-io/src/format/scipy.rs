//! The sparse matrices that `scipy.sparse.save_npz` writes.

use std::io::{Read, Seek};

use super::archive::Archive;
use super::npy;
use super::sparse::{Entries, Part, ensure, is_index};
use crate::error::Fault;
use crate::frame::Frame;
use crate::text::quoted;

/// The name of the form, which is stored as bytes or as UTF-32.
fn form(mut input: impl Read) -> Result<String, Fault> {
    npy::header(&mut input)?;
    let mut bytes = Vec::new();
    input.take(64).read_to_end(&mut bytes)?;
    Ok(bytes.into_iter().filter(|&byte| byte != 0).map(char::from).collect())
}

/// An array of one axis is read as a column.
pub(super) fn read(archive: &mut Archive<impl Read + Seek>) -> Result<Frame, Fault> {
    let form = form(archive.open("format")?)?;
    let has_coords = archive.has("coords");
    let mut part = |name: &str| {
        let mut input = archive.open(name)?;
        Part::read(npy::array(&mut input)?, input)
    };
    let shape = part("shape")?;
    ensure(shape.values().iter().all(|&side| is_index(side)), "shape")?;
    let (rows, cols, one_axis) = match *shape.values() {
        [rows] => (rows as u64, 1, true),
        [rows, cols] => (rows as u64, cols as u64, false),
        _ => return Err("a sparse array must have one or two axes; reshape it".into()),
    };

    let data = part("data")?;
    let values = data.values();
    let mut entries = Entries::new(rows, cols, values.len())?;
    match &form[..] {
        "csr" | "csc" | "bsr" => {
            let (starts, indices) = (part("indptr")?, part("indices")?);
            let block = match data.array.shape[..] {
                [_, height, width] => (height as usize, width as usize),
                _ => (1, 1),
            };
            entries.add_compressed(
                starts.values(),
                indices.values(),
                values,
                block,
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
    Ok(Frame { rounding: data.array.rounding(), ..Frame::new(entries.into_matrix()) })
}
