//! NumPy's `.npz`: a zip archive of `.npy` files.

use std::io::{Read, Seek};

use zip::ZipArchive;
use zip::result::ZipError;

use crate::error::Fault;
use crate::frame::Frame;
use crate::text::{listed, quoted};
use crate::{npy, scipy};

pub(crate) struct Archive<R> {
    zip: ZipArchive<R>,
    /// The names of the arrays.
    names: Vec<String>,
}

fn damaged(error: ZipError) -> Fault {
    format!("the archive cannot be read ({error}); copy it again, or save it with numpy.savez")
        .into()
}

impl<R: Read + Seek> Archive<R> {
    fn new(input: R) -> Result<Self, Fault> {
        let zip = ZipArchive::new(input).map_err(damaged)?;
        let files = zip.file_names().collect::<Result<Vec<_>, _>>().map_err(damaged)?;
        let names = files.iter().filter_map(|file| file.strip_suffix(".npy"));
        Ok(Self { names: names.map(str::to_owned).collect(), zip })
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    /// The `.npy` file of an array. It is unpacked only as far as it is read.
    pub fn open(&mut self, name: &str) -> Result<impl Read, Fault> {
        if !self.has(name) {
            let (name, names) = (quoted(name), listed(&self.names));
            return Err(format!("the archive has no array {name}; it has {names}").into());
        }
        self.zip.by_name(&format!("{name}.npy")).map_err(damaged)
    }
}

/// Reads the array `name`, or else the only array or sparse matrix.
pub(crate) fn read(
    input: impl Read + Seek,
    name: Option<&str>,
    rows: usize,
) -> Result<Frame, Fault> {
    let mut archive = Archive::new(input)?;
    let name = match (name, &archive.names[..]) {
        (_, []) => return Err("this zip archive holds no .npy array; unpack it, or if it is a spreadsheet, save it as CSV".to_owned().into()),
        (Some(name), _) => name.to_owned(),
        (None, [only]) => only.clone(),
        _ if ["format", "shape", "data"].iter().all(|part| archive.has(part)) => {
            return scipy::read(&mut archive).map(Frame::new);
        }
        (None, names) => {
            let (all, first) = (listed(names), names[0].escape_debug());
            return Err(format!("the archive has the arrays {all}; pick one, as in file.npz:{first}").into());
        }
    };
    let mut input = archive.open(&name)?;
    npy::array(&mut input)?.read(input, rows)
}
