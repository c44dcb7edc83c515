//! Writes results, in the format that the file's extension names.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use npyz::WriterBuilder;
use tempfile::NamedTempFile;

use crate::{Cause, Error};

#[derive(Clone, Copy)]
enum Format {
    Npy,
    Csv,
    Market,
}

/// A file that is known to be writable. It appears whole when written, or not at all.
pub struct Output {
    path: PathBuf,
    format: Format,
}

impl Output {
    /// Checks, before any long work, that `path` ends in `.npy`, `.csv` or `.mtx`, can be written,
    /// and is none of the files in `keep`.
    pub fn new(path: &Path, keep: &[&Path]) -> Result<Self, Error> {
        let refuse = |cause: Cause| Error { path: path.to_owned(), line: None, cause };
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let format = match extension.to_str() {
            Some("npy") => Format::Npy,
            Some("csv") => Format::Csv,
            Some("mtx") => Format::Market,
            _ => {
                return Err(refuse(
                    "the extension picks the format; use .npy, .csv or .mtx".to_owned().into(),
                ));
            }
        };
        let output = Self { path: path.to_owned(), format };
        output.draft().map_err(|error| {
            refuse(format!("cannot write in its folder ({}); choose another", error.kind()).into())
        })?;
        if path.is_dir() {
            return Err(refuse("this is a folder; name a file".to_owned().into()));
        } else if keep.iter().any(|other| resolved(other) == resolved(path)) {
            return Err(refuse(
                "the command uses this file already; write to another".to_owned().into(),
            ));
        }
        Ok(output)
    }

    /// Writes columns of equal length. One column is a vector. Only CSV keeps the names, as a
    /// header; with no names it has none.
    pub fn write(&self, names: &[&str], columns: &[&[f64]]) -> Result<(), Error> {
        let write = || {
            let mut draft = self.draft()?;
            let mut out = BufWriter::new(draft.as_file_mut());
            match self.format {
                Format::Npy => write_npy(&mut out, columns)?,
                Format::Csv => write_csv(&mut out, names, columns)?,
                Format::Market => write_market(&mut out, columns)?,
            }
            out.into_inner()?.sync_all()?;
            draft.persist(&self.path)?;
            Ok(())
        };
        write().map_err(|error: std::io::Error| Error {
            path: self.path.clone(),
            line: None,
            cause: error.into(),
        })
    }

    fn draft(&self) -> std::io::Result<NamedTempFile> {
        // Created as any other file is, so that it ends up with the usual permissions.
        tempfile::Builder::new().make_in(folder(&self.path), |path| std::fs::File::create_new(path))
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file's real place, whether or not it exists yet.
fn resolved(path: &Path) -> PathBuf {
    let in_folder = |_| {
        Ok::<_, std::io::Error>(
            folder(path).canonicalize()?.join(path.file_name().unwrap_or_default()),
        )
    };
    path.canonicalize().or_else(in_folder).unwrap_or_else(|_| path.to_owned())
}

fn rows(columns: &[&[f64]]) -> usize {
    columns.first().map_or(0, |column| column.len())
}

/// The shortest text that reads back as the same number.
struct Shortest(f64);

impl std::fmt::Display for Shortest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.0.fract() == 0.0 && self.0.abs() < 1e15 {
            write!(f, "{}", self.0)
        } else {
            write!(f, "{:?}", self.0)
        }
    }
}

/// Writes columns of equal length as CSV, under a header if there are `names`, which need no quoting.
pub fn write_csv(mut out: impl Write, names: &[&str], columns: &[&[f64]]) -> std::io::Result<()> {
    if !names.is_empty() {
        writeln!(out, "{}", names.join(","))?;
    }
    for row in 0..rows(columns) {
        for (i, column) in columns.iter().enumerate() {
            write!(
                out,
                "{}{}",
                Shortest(column[row]),
                if i + 1 == columns.len() { '\n' } else { ',' }
            )?;
        }
    }
    Ok(())
}

fn write_market(mut out: impl Write, columns: &[&[f64]]) -> std::io::Result<()> {
    writeln!(out, "%%MatrixMarket matrix array real general\n{} {}", rows(columns), columns.len())?;
    columns.iter().copied().flatten().try_for_each(|&value| writeln!(out, "{}", Shortest(value)))
}

fn write_npy(out: impl Write, columns: &[&[f64]]) -> std::io::Result<()> {
    let shape = [rows(columns) as u64, columns.len() as u64];
    let shape = &shape[..if columns.len() == 1 { 1 } else { 2 }];
    let mut writer =
        npyz::WriteOptions::new().default_dtype().shape(shape).writer(out).begin_nd()?;
    writer
        .extend((0..rows(columns)).flat_map(|row| columns.iter().map(move |column| column[row])))?;
    writer.finish()
}
