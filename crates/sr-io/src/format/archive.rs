//! A zip archive of named `.npy` files.

use std::io::{Read, Seek};

use zip::ZipArchive;
use zip::result::ZipError;

use super::foreign;
use crate::error::Fault;
use crate::text::{listed, quoted};

pub(super) struct Archive<R> {
    zip: ZipArchive<R>,
    /// The names of the arrays. There is at least one.
    pub names: Vec<String>,
}

fn damaged(error: ZipError) -> Fault {
    format!("the archive cannot be read ({error}); copy it again, or save it with numpy.savez")
        .into()
}

impl<R: Read + Seek> Archive<R> {
    pub fn new(input: R) -> Result<Self, Fault> {
        let zip = ZipArchive::new(input).map_err(damaged)?;
        let files = zip.file_names().collect::<Result<Vec<_>, _>>().map_err(damaged)?;
        let names = files.iter().filter_map(|file| file.strip_suffix(".npy"));
        let names: Vec<String> = names.map(str::to_owned).collect();
        if names.is_empty() {
            return Err(foreign::zip(&Vec::from_iter(files.iter().map(|file| file.to_string()))));
        }
        Ok(Self { names, zip })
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
