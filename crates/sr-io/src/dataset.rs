//! Features and targets, from one file or two.

mod align;
mod columns;
mod features;
mod held_out;
mod levels;
mod rows;
mod schema;
mod targets;
mod weights;

use std::path::{Path, PathBuf};

pub use columns::match_columns;
pub use held_out::{features_from, held_out_from, read_held_out};
pub use schema::Schema;

use align::read_beside;
use columns::Roles;

use crate::error::Fault;
use crate::frame::{Frame, Hints};
use crate::source::check_stdin;
use crate::{Dialect, Error, Matrix, Origin};

/// Where the targets are, and which rows and columns to use.
///
/// With neither `target` nor `target_columns`, a LIBSVM file supplies its own labels.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// `--target`: a file of one or more columns, or of one row.
    pub target: Option<PathBuf>,
    /// `--target-column`: each a name in the header, else a number from 1, else `last`.
    pub target_columns: Vec<String>,
    /// `--ignore-column`: named in the same way.
    pub ignore_columns: Vec<String>,
    /// `--weights`: a file with the weight of each row.
    pub weights: Option<PathBuf>,
    /// `--weight-column`: the column that has them instead.
    pub weight_column: Option<String>,
    /// `--drop-missing`: drop the rows that lack a value in a used column.
    pub drop_missing: bool,
    /// `--one-hot`: the single target column holds classes. A column of text always does.
    pub one_hot: bool,
    /// `--rows`: use only so many usable rows. More than there are is an error.
    pub rows: Option<usize>,
    /// How the tables are written.
    pub dialect: Dialect,
    /// Whether the matrix is known to be square, so that two lines like `2,1` are not decimals.
    pub square: bool,
    /// Whether the matrix alone will do, if neither `target` nor `target_columns` names a target.
    pub target_is_optional: bool,
}

/// Samples and their targets. Every number is finite, but for held-out targets that are missing, which are NaN.
#[derive(Debug)]
pub struct Dataset {
    /// The features. A text column is replaced by a 0/1 column for each of its levels, in order.
    pub matrix: Matrix,
    /// Whether each row was an image.
    pub images: bool,
    /// The relative rounding of the type in which the file stored its numbers, such as `f32::EPSILON`.
    pub rounding: f64,
    /// The target columns, or a 0/1 column for each class. Empty only if they were optional.
    pub targets: Vec<Vec<f64>>,
    /// The weight of each row, if there are any.
    pub weights: Option<Vec<f64>>,
    /// Whether it is a table of features in which no column, and no set of levels, can act as an intercept.
    pub lacks_constant: bool,
    /// The rows of the file that were passed over for missing values, in order and counting from 0.
    pub dropped: Vec<usize>,
    /// A short line for each choice that was made for the user.
    pub notes: Vec<String>,
    /// How the training file's columns became these.
    pub schema: Schema,
}

/// Reads features and their targets. A matrix that is used whole is not copied.
pub fn read_dataset(path: &Path, selection: &Selection) -> Result<Dataset, Error> {
    let files = [&selection.target, &selection.weights].map(|file| file.as_deref());
    files.iter().try_for_each(|&file| check_stdin(path, file))?;
    dataset_from(Origin::File(path), files.map(|file| file.map(Origin::File)), selection)
}

/// The same from anywhere. The origins of the `target` and the `weights` replace the selection's files.
pub fn dataset_from(
    data: Origin,
    [target, weights]: [Option<Origin>; 2],
    selection: &Selection,
) -> Result<Dataset, Error> {
    let &Selection { drop_missing, one_hot, .. } = selection;
    if target.is_some() && !selection.target_columns.is_empty() {
        return Err(Fault::from("--target and --target-column both name the target; keep one")
            .of(data.path()));
    } else if weights.is_some() && selection.weight_column.is_some() {
        return Err(Fault::from("--weights and --weight-column both name the weights; keep one")
            .of(data.path()));
    }
    let limit = rows::Limit { rows: selection.rows, flag: "--rows", drop_missing };
    let (parts, rows, dropped) = limit.read([Some(data), target, weights], |rows| {
        let parts = Parts::read(data, [target, weights], rows, selection)?;
        let beside: Vec<&Frame> = parts.target.iter().chain(&parts.weights).collect();
        let usable = limit.usable_rows(&parts.frame, &parts.roles.skipped, &beside, rows)?;
        Ok(usable.map(|(rows, dropped)| (parts, rows, dropped)))
    })?;
    let Parts { frame, target, weights, roles: Roles { target_columns, skipped, .. }, mut notes } =
        parts;
    notes.extend(rows::note(&dropped));
    let weights = weights.map(|weights| weights::values(&weights, &rows)).transpose()?;
    let classes = target
        .as_ref()
        .map_or(Ok(None), |target| targets::classes(target, &rows, one_hot, &mut notes))?;
    let schema = Schema {
        width: frame.width(),
        names: frame.names(),
        indexed: frame.had_index(),
        levels: features::levels(&frame, &skipped, &rows, &mut notes)?,
        target_columns,
        skipped,
        target_width: target.as_ref().map_or(0, Frame::width),
        classes,
        target_names: target.as_ref().map_or(Vec::new(), Frame::names),
        index_base: frame.index_base,
        labels_unused: frame.labels.is_some(),
        missing: selection.dialect.missing.clone(),
        drop_missing,
    };
    let targets =
        target.map_or(Ok(Vec::new()), |target| targets::encode(&target, &rows, &schema))?;
    let (images, rounding) = (frame.images, frame.rounding);
    let has_names = !(schema.names.is_empty() && schema.target_columns.is_empty());
    let is_table = has_names && !frame.columns.is_empty();
    let matrix = features::encode(frame, &schema.skipped, &rows, &schema, &mut notes)?;
    let lacks_constant = is_table && schema.levels.is_empty() && !features::has_constant(&matrix);
    Ok(Dataset {
        matrix,
        images,
        rounding,
        targets,
        weights,
        lacks_constant,
        dropped,
        notes,
        schema,
    })
}

/// The files of a data set, with their rows matched.
struct Parts {
    frame: Frame,
    target: Option<Frame>,
    weights: Option<Frame>,
    roles: Roles,
    notes: Vec<String>,
}

impl Parts {
    /// Reads at least the first `rows` rows.
    fn read(
        data: Origin,
        [target, weights]: [Option<Origin>; 2],
        rows: usize,
        selection: &Selection,
    ) -> Result<Self, Error> {
        let names_columns =
            !(selection.target_columns.is_empty() && selection.ignore_columns.is_empty());
        let hints = Hints {
            rows,
            counts_rows: target.is_some() || weights.is_some(),
            several_columns: selection.square || names_columns,
            ..Hints::new(&selection.dialect)
        };
        let mut frame = data.open(hints)?;
        if selection.square {
            frame.settle(Some(frame.width()))?;
        }
        let target =
            target.map(|origin| read_beside(origin, "target", &mut frame, hints)).transpose()?;
        let matched = target.as_ref().map(|_| frame.rows_in_file);
        let weights = weights
            .map(|origin| read_beside(origin, "list of weights", &mut frame, hints))
            .transpose()?;
        if let Some(weights) =
            weights.as_ref().filter(|_| matched.is_some_and(|rows| rows != frame.rows_in_file))
        {
            return Err(weights.error(
                "the weights count the data's empty lines, but the target does not; delete those",
            ));
        }
        frame.settle(None)?;
        let mut notes = std::mem::take(&mut frame.notes);
        notes.extend(notes_of("target", &target).chain(notes_of("weights", &weights)));

        let roles = columns::choose(&frame, selection)?;
        if frame.labels.is_some() && (target.is_some() || !roles.target_columns.is_empty()) {
            notes.push("ignored the file's own labels".to_owned());
        }
        let target = match target {
            None if !(selection.target_is_optional && roles.target_columns.is_empty()) => {
                Some(own_target(&mut frame, &roles.target_columns, &mut notes)?)
            }
            target => target,
        };
        let own_weights = roles.weight_column.map(|col| frame.select(&[col])).transpose();
        let weights = weights.or(own_weights.map_err(|error| frame.error(error))?);
        Ok(Self { frame, target, weights, roles, notes })
    }
}

/// The notes of the file that holds `what`.
fn notes_of(what: &str, frame: &Option<Frame>) -> impl Iterator<Item = String> {
    frame.iter().flat_map(|frame| &frame.notes).map(move |note| format!("in the {what}, {note}"))
}

/// The target in the data's own file: these columns, or with none its labels.
fn own_target(frame: &mut Frame, cols: &[usize], notes: &mut Vec<String>) -> Result<Frame, Error> {
    if cols.is_empty() {
        notes.push("the target is the label of each line".to_owned());
        return frame.take_labels().ok_or_else(|| {
            let columns = columns::describe(frame);
            frame.error(format!("no target is named; give its file with --target or its column with --target-column; {columns}"))
        });
    }
    let titles: Vec<String> = cols.iter().map(|&col| frame.title(col)).collect();
    notes.push(format!("the target is {}", titles.join(", ")));
    frame.select(cols).map_err(|error| frame.error(error))
}
