//! A file that appears whole, or not at all.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::Error;

/// A file that is known to be writable.
#[derive(Debug)]
pub struct Destination {
    path: PathBuf,
    /// Where `path` leads, so that a link is written through and not replaced.
    place: PathBuf,
    extension: &'static str,
}

impl Destination {
    /// Checks, before any long work, that `path` has one of the `extensions` if there are any, can be written, and is
    /// none of the files in `keep`.
    pub fn new(path: &Path, extensions: &[&'static str], keep: &[&Path]) -> Result<Self, Error> {
        let refuse =
            |cause: String| Error { path: path.to_owned(), line: None, cause: cause.into() };
        let given = path.extension().unwrap_or_default();
        let known = extensions.iter().find(|known| given.eq_ignore_ascii_case(known));
        let Some(extension) = known.or(extensions.is_empty().then_some(&"")) else {
            let list = extensions.join(", .");
            let list = list
                .rsplit_once(", ")
                .map_or(list.clone(), |(most, last)| format!("{most} or {last}"));
            return Err(refuse(format!("the extension picks the format; use .{list}")));
        };
        let destination = Self { path: path.to_owned(), place: resolved(path), extension };

        if path.is_dir() {
            return Err(refuse("this is a folder; name a file".into()));
        } else if destination.place.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return Err(refuse("this leads to no plain file; name another".into()));
        } else if keep.iter().any(|other| resolved(other) == destination.place) {
            return Err(refuse("the job uses this file already; write to another".into()));
        }
        AtomicWriteFile::open(&destination.place).map_err(|error| {
            refuse(format!("cannot write in its folder ({}); choose another", error.kind()))
        })?;
        Ok(destination)
    }

    /// The extension, in lower case.
    pub fn extension(&self) -> &'static str {
        self.extension
    }

    /// Replaces the file with `text`.
    pub fn write(&self, text: &str) -> Result<(), Error> {
        self.write_with(|out| out.write_all(text.as_bytes()))
    }

    /// Replaces the file with what `fill` writes, and keeps its permissions. On Linux the draft has no name, so
    /// nothing stays if the process is killed.
    pub fn write_with(
        &self,
        fill: impl FnOnce(&mut BufWriter<&mut std::fs::File>) -> std::io::Result<()>,
    ) -> Result<(), Error> {
        let write = || {
            let mut draft = AtomicWriteFile::open(&self.place)?;
            let mut out = BufWriter::new(draft.as_file_mut());
            fill(&mut out)?;
            out.into_inner()?;
            draft.commit()
        };
        write().map_err(|error: std::io::Error| Error {
            path: self.path.clone(),
            line: None,
            cause: error.into(),
        })
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file's real place, whether or not it exists yet.
fn resolved(path: &Path) -> PathBuf {
    // A link may lead to a file that is still to be made, or round in a circle.
    let follow = |link: &PathBuf| Some(folder(link).join(link.read_link().ok()?));
    let last = std::iter::successors(Some(path.to_owned()), follow).take(40).last();
    let path = last.as_deref().unwrap_or(path);
    let in_folder = |_| {
        Ok::<_, std::io::Error>(
            folder(path).canonicalize()?.join(path.file_name().unwrap_or_default()),
        )
    };
    path.canonicalize().or_else(in_folder).unwrap_or_else(|_| path.to_owned())
}
