//! Writes columns of numbers, in the format that the file's extension names.

use std::io::Write;
use std::path::Path;

use npyz::WriterBuilder;

use crate::{Destination, Error};

#[derive(Clone, Copy, Debug)]
enum Format {
    Npy,
    Csv,
    Market,
}

/// A file of numbers that is known to be writable.
#[derive(Debug)]
pub struct Output {
    destination: Destination,
    format: Format,
}

impl Output {
    /// Checks, before any long work, that `path` ends in `.npy`, `.csv` or `.mtx`, can be written,
    /// and is none of the files in `keep`.
    pub fn new(path: &Path, keep: &[&Path]) -> Result<Self, Error> {
        let destination = Destination::new(path, &["npy", "csv", "mtx"], keep)?;
        let format = match destination.extension() {
            "npy" => Format::Npy,
            "csv" => Format::Csv,
            _ => Format::Market,
        };
        Ok(Self { destination, format })
    }

    /// Writes columns of equal length. One column is a vector. Only CSV keeps the names, as a
    /// header; with no names it has none.
    pub fn write(&self, names: &[&str], columns: &[&[f64]]) -> Result<(), Error> {
        self.destination.write_with(|out| match self.format {
            Format::Npy => write_npy(out, columns),
            Format::Csv => write_csv(out, names, columns),
            Format::Market => write_market(out, columns),
        })
    }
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

/// Writes rows of users' text as CSV.
pub fn write_texts<'a>(
    out: impl Write,
    rows: impl IntoIterator<Item = impl AsRef<[&'a str]>>,
) -> std::io::Result<()> {
    // A spreadsheet would run a cell that starts like a formula.
    let guarded = |&text: &&str| {
        let is_formula =
            text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
        if is_formula { format!("'{text}") } else { text.to_owned() }
    };
    let mut writer = csv::Writer::from_writer(out);
    rows.into_iter().try_for_each(|row| writer.write_record(row.as_ref().iter().map(guarded)))?;
    writer.flush()
}

/// Writes columns of equal length as CSV, under a header if there are `names`.
pub fn write_csv(mut out: impl Write, names: &[&str], columns: &[&[f64]]) -> std::io::Result<()> {
    if !names.is_empty() {
        write_texts(&mut out, [names])?;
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
