//! NumPy's `.npz`: named arrays, or the parts of one sparse matrix.

use std::io::{Read, Seek};

use super::archive::Archive;
use super::{npy, scipy};
use crate::error::Fault;
use crate::frame::Frame;
use crate::text::listed;

/// Reads the array `name`, or else the only array or sparse matrix.
pub(super) fn read(
    input: impl Read + Seek,
    name: Option<&str>,
    rows: usize,
) -> Result<Frame, Fault> {
    let mut archive = Archive::new(input)?;
    let name = match (name, &archive.names[..]) {
        (Some(name), _) => name.to_owned(),
        (None, [only]) => only.clone(),
        _ if ["format", "shape", "data"].iter().all(|part| archive.has(part)) => {
            return scipy::read(&mut archive);
        }
        (None, names) => {
            let (all, first) = (listed(names), names[0].escape_debug());
            return Err(format!(
                "the archive has the arrays {all}; pick one, as in file.npz:{first}"
            )
            .into());
        }
    };
    let mut input = archive.open(&name)?;
    npy::array(&mut input)?.read(input, rows)
}
