//! `sr predict`, and the files of predictions that `sr solve` writes too.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use sr_analysis::Model;
use sr_io::{Destination, Origin, Output, Schema, features_from};

use crate::dialect::DialectArgs;
use crate::load::Read;
use crate::output::{note, print};

pub const EXAMPLES: &str = "\
Columns are matched by name if both files have a header, and otherwise by place.

Examples:
  sr solve --data wine.csv --target-column quality --model wine.model
  sr predict --model wine.model --data new.csv --out predictions.csv
  sr predict --model digits.model --data images.gz --labels digits.csv";

#[derive(clap::Args)]
pub struct Args {
    /// A model from sr solve --model
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// New rows, laid out as the training file was. They need no target
    #[arg(long, value_name = "FILE", aliases = ["design", "gram"])]
    data: PathBuf,
    /// Write a column for each target or class to this .npy, .csv or .mtx file [default: CSV on stdout]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// For classes, write the name of the one that wins in each row
    #[arg(long, value_name = "FILE.csv")]
    labels: Option<PathBuf>,
    /// Predict NaN for a row that lacks a value, in place of an error
    #[arg(long)]
    drop_missing: bool,
    #[command(flatten)]
    dialect: DialectArgs,
}

/// The values in the rows that were kept, with `hole` in each of the sorted rows `dropped`.
fn with_holes<T: Copy>(column: &[T], dropped: &[usize], hole: T) -> Vec<T> {
    let value =
        |row| dropped.binary_search(&row).map_or_else(|above| column[row - above], |_| hole);
    (0..column.len() + dropped.len()).map(value).collect()
}

/// Writes the predictions for each of the `targets`, which lie end to end, to a file or else to stdout.
pub fn write_predictions(
    out: Option<Output>,
    (predictions, targets): (&[f64], usize),
    schema: &Schema,
    dropped: &[usize],
) -> Result<()> {
    let columns = predictions.chunks(predictions.len() / targets);
    let columns: Vec<Vec<f64>> =
        columns.map(|column| with_holes(column, dropped, f64::NAN)).collect();
    let (columns, header) =
        (columns.iter().map(Vec::as_slice).collect::<Vec<_>>(), schema.header());
    let names: Vec<&str> = header.iter().map(String::as_str).collect();
    match out {
        Some(out) => out.write(&names, &columns)?,
        None => {
            let mut text = Vec::new();
            sr_io::write_csv(&mut text, &names, &columns)?;
            print(false, &(), String::from_utf8(text)?)?
        }
    }
    if !dropped.is_empty() {
        note("the predictions are NaN for the rows that were dropped");
    }
    Ok(())
}

pub fn run(args: Args) -> Result<ExitCode> {
    let data =
        if args.data == Path::new("-") { "/dev/stdin".into() } else { sr_io::file_of(&args.data) };
    let mut keep = vec![&*args.model, &*data];
    let out = args.out.as_deref().map(|path| Output::new(path, &keep)).transpose()?;
    keep.extend(args.out.as_deref());
    let labels =
        args.labels.as_deref().map(|path| Destination::new(path, &["csv"], &keep)).transpose()?;

    let place = || args.model.display().to_string();
    let model = Model::read(BufReader::new(File::open(&args.model).with_context(place)?))
        .with_context(place)?;
    let mut schema = model.columns().clone();
    schema.drop_missing |= args.drop_missing;
    ensure!(
        labels.is_none() || schema.has_classes(),
        "{}: this model has no classes; drop --labels",
        place()
    );
    let new = features_from(Origin::File(&args.data), &schema, &args.dialect.get())?;
    new.notes.iter().for_each(note);
    let predictions =
        model.predict(Read(new.matrix)).with_context(|| args.data.display().to_string())?;

    if let Some(labels) = &labels {
        let winners = model.winners(&predictions);
        let names: Vec<&str> =
            winners.iter().map(|&class| &*schema.target_names()[class]).collect();
        let rows =
            ["class"].into_iter().chain(with_holes(&names, &new.dropped, "")).map(|name| [name]);
        labels.write_with(|out| sr_io::write_texts(out, rows))?;
    }
    if out.is_some() || labels.is_none() {
        write_predictions(out, (&predictions, model.shape().1), &schema, &new.dropped)?;
    }
    Ok(ExitCode::SUCCESS)
}
