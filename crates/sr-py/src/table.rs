//! Data frames, which are encoded by the code that encodes the command's tables.

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use sr_io::{Cells, Dataset, Dialect, Origin, Schema, Selection, Table};
use sr_operator::Operator;

/// The flags that the reader's messages name, with their keywords.
const KEYWORDS: [(&str, &str); 8] = [
    (", --decimal or --delimiter", ""),
    ("--missing", "missing="),
    ("--target-column", "target_column="),
    ("--ignore-column", "ignore_column="),
    ("--weight-column", "weight_column="),
    ("--drop-missing", "drop_missing=True"),
    ("--one-hot", "one_hot=True"),
    ("--weights", "weights="),
];

#[derive(FromPyObject)]
enum Column<'py> {
    /// With whether they are booleans.
    Numbers(PyReadonlyArray1<'py, f64>, bool),
    /// With whether they are categorical.
    Texts(Vec<String>, bool),
}

/// A keyword, and the name and the cells of each of its columns.
#[derive(FromPyObject)]
pub struct Frame<'py>(String, Vec<(String, Column<'py>)>);

impl Frame<'_> {
    fn table(&self) -> PyResult<Table<'_>> {
        crate::work::ensure_pool();
        let columns = self.1.iter().map(|(name, column)| {
            let cells = match column {
                Column::Numbers(numbers, false) => Cells::Numbers(numbers.as_slice()?),
                Column::Numbers(flags, true) => Cells::Flags(flags.as_slice()?),
                Column::Texts(texts, false) => Cells::Texts(texts.clone()),
                Column::Texts(texts, true) => Cells::Levels(texts.clone()),
            };
            Ok((name.clone(), cells))
        });
        Ok(Table { name: self.0.clone(), columns: columns.collect::<PyResult<_>>()? })
    }
}

fn table<'a>(frame: &'a Option<Frame>) -> PyResult<Option<Table<'a>>> {
    frame.as_ref().map(Frame::table).transpose()
}

fn raise(error: sr_io::Error) -> PyErr {
    let row = error.line.map_or(String::new(), |row| format!(", row {row}"));
    let message = format!("{}{row}: {}", error.path.display(), error.cause);
    PyValueError::new_err(
        KEYWORDS.iter().fold(message, |text, (flag, word)| text.replace(flag, word)),
    )
}

/// How the columns of the training data became features and targets.
#[pyclass(frozen, module = "spectral_rates._native")]
pub struct Columns(pub Schema);

#[pymethods]
impl Columns {
    /// The names of the classes, if the target has any.
    fn classes(&self) -> Option<Vec<String>> {
        self.0.has_classes().then(|| self.0.target_names().to_vec())
    }
}

/// A table as numbers.
#[pyclass(frozen, get_all, module = "spectral_rates._native")]
pub struct Encoded {
    features: Py<PyArray2<f64>>,
    /// One to a row.
    targets: Option<Py<PyArray2<f64>>>,
    weights: Option<Py<PyArray1<f64>>>,
    lacks_constant: bool,
    dropped: Vec<usize>,
    notes: Vec<String>,
    columns: Py<Columns>,
}

impl Encoded {
    fn new(py: Python, data: Result<Dataset, sr_io::Error>) -> PyResult<Self> {
        let Dataset { matrix, targets, weights, lacks_constant, dropped, notes, schema, .. } =
            data.map_err(raise)?;
        let matrix = matrix.into_dense().map_err(crate::work::raise)?;
        let targets =
            (!targets.is_empty()).then(|| PyArray2::from_vec2(py, &targets)).transpose()?;
        Ok(Self {
            features: PyArray1::from_slice(py, matrix.entries()).reshape(matrix.shape())?.unbind(),
            targets: targets.map(Bound::unbind),
            weights: weights.map(|weights| PyArray1::from_vec(py, weights).unbind()),
            lacks_constant,
            dropped,
            notes,
            columns: Py::new(py, Columns(schema))?,
        })
    }
}

/// The attributes of the Python side's `Selection`.
#[derive(FromPyObject)]
pub struct Chosen {
    target_columns: Vec<String>,
    ignore_columns: Vec<String>,
    weight_column: Option<String>,
    drop_missing: bool,
    one_hot: bool,
    missing: Option<Vec<String>>,
}

#[pyfunction]
pub fn encode(
    py: Python,
    data: Frame,
    target: Option<Frame>,
    weights: Option<Frame>,
    chosen: Chosen,
) -> PyResult<Encoded> {
    let Chosen { target_columns, ignore_columns, weight_column, drop_missing, one_hot, missing } =
        chosen;
    let selection = Selection {
        target_columns,
        ignore_columns,
        weight_column,
        drop_missing,
        one_hot,
        dialect: Dialect { missing, ..Dialect::default() },
        ..Selection::default()
    };
    let beside = [table(&target)?, table(&weights)?];
    let beside = beside.each_ref().map(|table| table.as_ref().map(Origin::Memory));
    Encoded::new(py, sr_io::dataset_from(Origin::Memory(&data.table()?), beside, &selection))
}

#[pyfunction]
pub fn encode_held_out(
    py: Python,
    data: Frame,
    target: Option<Frame>,
    columns: &Columns,
) -> PyResult<Encoded> {
    let (data, target) = (data.table()?, table(&target)?);
    let target = target.as_ref().map(Origin::Memory);
    Encoded::new(
        py,
        sr_io::held_out_from(Origin::Memory(&data), target, None, &columns.0, &Dialect::default()),
    )
}

#[pyfunction]
pub fn encode_features(
    py: Python,
    data: Frame,
    columns: &Columns,
    drop_missing: bool,
) -> PyResult<Encoded> {
    let mut schema = columns.0.clone();
    schema.drop_missing |= drop_missing;
    Encoded::new(
        py,
        sr_io::features_from(Origin::Memory(&data.table()?), &schema, &Dialect::default()),
    )
}
