//! Reads held-out data in the layout of the training data.

use std::path::Path;

use super::align::read_beside;
use super::columns::{Names, describe, match_columns};
use super::features::used;
use super::rows::{self, Limit};
use super::{Dataset, Schema, features, notes_of, targets};

use crate::frame::{Frame, Hints, contains_sorted};
use crate::source::check_stdin;
use crate::text::{counted, listed, quoted};
use crate::{Dialect, Error, Levels, Matrix, Origin};

/// Reads held-out data with the training data's columns, levels, classes and index base.
///
/// Columns are matched by name if both files have a header, and else by place. The targets come
/// from `target`, else from the file's own labels or target columns, unless those are wholly
/// missing. A row that lacks only its target is kept. `rows` keeps so many usable rows.
///
/// A level that the training data lack is encoded as zeros, and a LIBSVM feature beyond their width
/// is left out, each with a note. A class that they lack is an error.
pub fn read_held_out(
    path: &Path,
    target: Option<&Path>,
    rows: Option<usize>,
    schema: &Schema,
) -> Result<Dataset, Error> {
    check_stdin(path, target)?;
    held_out_from(Origin::File(path), target.map(Origin::File), rows, schema, &Dialect::default())
}

/// The same from anywhere, and in any dialect. Unless that names the missing values, they are the training data's.
pub fn held_out_from(
    data: Origin,
    target: Option<Origin>,
    rows: Option<usize>,
    schema: &Schema,
    dialect: &Dialect,
) -> Result<Dataset, Error> {
    read(data, Some(target), rows, schema, dialect)
}

/// The features alone, for a prediction. Any targets in the data are not looked at.
pub fn features_from(data: Origin, schema: &Schema, dialect: &Dialect) -> Result<Dataset, Error> {
    read(data, None, None, schema, dialect)
}

/// `wanted` is `None` if no targets are, and otherwise their own origin if they have one.
fn read(
    data: Origin,
    wanted: Option<Option<Origin>>,
    rows: Option<usize>,
    schema: &Schema,
    dialect: &Dialect,
) -> Result<Dataset, Error> {
    let target = wanted.flatten();
    let limit = Limit { rows, flag: "--test-rows", drop_missing: schema.drop_missing };
    let levels = schema.levels.values().chain(&schema.classes).flat_map(Levels::names);
    let levels: Vec<&str> = levels.map(String::as_str).collect();
    let dialect =
        Dialect { missing: dialect.missing.clone().or(schema.missing.clone()), ..dialect.clone() };
    let hints = Hints {
        counts_rows: target.is_some(),
        several_columns: schema.width - schema.skipped.len() > 1
            || (schema.width > 1 && target.is_none()),
        names: &schema.names,
        levels: &levels,
        index_base: schema.index_base,
        ..Hints::new(&dialect)
    };
    limit.read([Some(data), target, None], |rows| {
        read_rows(data, wanted, &limit, schema, Hints { rows, ..hints })
    })
}

/// The data set, unless the rows that `hints` asks for have too few that are usable.
fn read_rows(
    data: Origin,
    wanted: Option<Option<Origin>>,
    limit: &Limit,
    schema: &Schema,
    hints: Hints,
) -> Result<Option<Dataset>, Error> {
    let mut frame = data.open(hints)?;
    let target = wanted
        .flatten()
        .map(|origin| read_beside(origin, "target", &mut frame, hints))
        .transpose()?;
    if target.is_none() {
        frame.settle(None)?;
        // An empty row keeps its place, so that the predictions below it do.
        frame.fill_gaps()?;
    }
    let mut notes = std::mem::take(&mut frame.notes);
    notes.extend(notes_of("target", &target));
    if frame.index_base.is_some() && schema.index_base.is_some() {
        resize(&mut frame.matrix, schema.width, &mut notes);
    }
    let (target_columns, skipped) =
        if schema.names.is_empty() || frame.names().is_empty() || frame.names() == schema.names {
            by_place(&frame, schema)?
        } else {
            by_name(&mut frame, schema, &mut notes)?
        };
    let target = match target {
        Some(target) => Some(in_order(target, schema)?),
        None if wanted.is_none() => None,
        None if !target_columns.is_empty() => {
            Some(frame.select(&target_columns).map_err(|error| frame.error(error))?)
        }
        None => frame.take_labels().filter(|_| !schema.labels_unused && schema.target_width == 1),
    };
    let Some((rows, dropped)) = limit.usable_rows(&frame, &skipped, &[], hints.rows)? else {
        return Ok(None);
    };
    if let Some(short) =
        target.as_ref().filter(|target| rows.last() >= Some(&target.matrix.shape().0))
    {
        return short.check_unread().map(|()| None);
    }
    notes.extend(rows::note(&dropped));
    let encode = |target| targets::encode_known(&target, &rows, schema, &mut notes);
    let targets = target.map_or(Ok(Vec::new()), encode)?;
    let (images, rounding) = (frame.images, frame.rounding);
    let matrix = features::encode(frame, &skipped, &rows, schema, &mut notes)?;
    let (weights, lacks_constant, schema) = (None, false, schema.clone());
    Ok(Some(Dataset {
        matrix,
        images,
        rounding,
        targets,
        weights,
        lacks_constant,
        dropped,
        notes,
        schema,
    }))
}

/// Gives a LIBSVM matrix the training width. The features beyond it were zero in every training row.
fn resize(matrix: &mut Matrix, width: usize, notes: &mut Vec<String>) {
    if let Matrix::Sparse { cols, entries, .. } = matrix {
        let before = entries.len();
        entries.retain(|entry| (entry.1 as usize) < width);
        if entries.len() < before {
            let count = counted(before - entries.len(), "value");
            notes.push(format!(
                "left out {count} of features beyond the {width} of the training data"
            ));
        }
        *cols = width;
    }
}

/// The target columns and the skipped ones, in a file that has all the training columns, all but
/// the targets, or only the features.
fn by_place(frame: &Frame, schema: &Schema) -> Result<(Vec<usize>, Vec<usize>), Error> {
    let Schema { width, target_columns: targets, skipped, .. } = schema;
    let features = width - skipped.len();
    // Only a header shows an index, so a table without one may have an index like the other file's.
    let fits = |found| [*width, width - targets.len(), features].contains(&found);
    let index_here = schema.indexed && !frame.columns.is_empty() && frame.names().is_empty();
    let index_there = frame.had_index()
        && schema.names.is_empty()
        && contains_sorted(skipped, 0)
        && !targets.contains(&0);
    if (index_here && fits(frame.width() - 1))
        || (index_there && frame.width() != features && fits(frame.width() + 1))
    {
        Err(frame.error("of this file and the training data, one begins with an unnamed index and the other has no header to show if it does; give both the same header"))
    } else if frame.width() == *width {
        Ok((targets.clone(), skipped.clone()))
    } else if frame.width() == features {
        Ok((Vec::new(), Vec::new()))
    } else if frame.width() == width - targets.len() {
        let ignored = skipped.iter().filter(|col| !targets.contains(col));
        let shifted =
            ignored.map(|col| col - targets.iter().filter(|&target| target < col).count());
        Ok((Vec::new(), shifted.collect()))
    } else {
        let found = counted(frame.width(), "column");
        Err(frame.error(format!("the held-out data have {found}, but the training data have {width}, with {}; save both with the same columns", counted(features, "feature"))))
    }
}

/// Rearranges the frame as the features followed by any targets, which are also what is skipped.
fn by_name(
    frame: &mut Frame,
    schema: &Schema,
    notes: &mut Vec<String>,
) -> Result<(Vec<usize>, Vec<usize>), Error> {
    let names = frame.names();
    let (here, training) = (Names::new(&names), Names::new(&schema.names));
    let name = |col: usize| &schema.names[col];
    let has_targets = schema.target_columns.iter().any(|&col| !here.find(name(col)).is_empty());
    let targets = if has_targets { &schema.target_columns[..] } else { &[] };
    let cols = matching(
        frame,
        used(schema.width, &schema.skipped).chain(targets.iter().copied()).map(name),
    )?;
    let mut sorted = cols.clone();
    sorted.sort_unstable();
    let unknown = (0..names.len())
        .filter(|&col| !contains_sorted(&sorted, col) && training.find(&names[col]).is_empty());
    let unknown: Vec<&String> = unknown.map(|col| &names[col]).collect();
    if !unknown.is_empty() {
        notes
            .push(format!("ignored the columns that the training data lack: {}", listed(&unknown)));
    }
    *frame = frame.select(&cols).map_err(|error| frame.error(error))?;
    let targets: Vec<usize> = (cols.len() - targets.len()..cols.len()).collect();
    Ok((targets.clone(), targets))
}

/// The one column of `frame` that has each name.
fn matching<'a>(
    frame: &Frame,
    wanted: impl Iterator<Item = &'a String>,
) -> Result<Vec<usize>, Error> {
    match_columns(&frame.names(), wanted).map_err(|name| {
        frame.error(format!("exactly one column must be named {}, as in the training data, but {}; give both files the same header", quoted(name), describe(frame)))
    })
}

/// The columns of a target file in the order of the training targets.
fn in_order(target: Frame, schema: &Schema) -> Result<Frame, Error> {
    let (width, names) = (schema.target_width, target.names());
    if target.width() != width {
        let found = counted(target.width(), "column");
        Err(target.error(format!(
            "the held-out target has {found}, but the training target has {width}; they must match"
        )))
    } else if width == 1
        || names.is_empty()
        || schema.target_names.is_empty()
        || names == schema.target_names
    {
        Ok(target)
    } else {
        target
            .select(&matching(&target, schema.target_names.iter())?)
            .map_err(|error| target.error(error))
    }
}
