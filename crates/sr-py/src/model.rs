//! A fitted model.

use std::fs::File;
use std::io::{BufReader, Cursor};
use std::path::PathBuf;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use sr_io::Schema;

use crate::columns::{Class, levels};
use crate::destination::Destination;
use crate::matrix::Matrix;
use crate::table::Columns;
use crate::work::{raise, work};

#[pyclass(frozen, module = "spectral_rates._native")]
pub struct Model(pub sr_analysis::Model);

impl Model {
    fn with_schema(&self, schema: Schema) -> PyResult<Self> {
        self.0.clone().with_columns(schema).map(Self).map_err(raise)
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        let place = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
        let file =
            File::open(&path).map_err(|error| std::io::Error::new(error.kind(), place(&error)))?;
        let model = sr_analysis::Model::read(BufReader::new(file));
        model.map(Self).map_err(|error| PyValueError::new_err(place(&error)))
    }

    fn save(&self, destination: &Destination) -> PyResult<()> {
        let written = destination.0.write_with(|out| self.0.write(out));
        written.map_err(|error| PyOSError::new_err(error.to_string()))
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        sr_analysis::Model::read(Cursor::new(bytes)).map(Self).map_err(raise)
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        let mut bytes = Cursor::new(Vec::new());
        self.0.write(&mut bytes)?;
        Ok(bytes.into_inner())
    }

    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn has_kernel(&self) -> bool {
        self.0.has_kernel()
    }

    fn columns(&self) -> Columns {
        Columns(self.0.columns().clone())
    }

    fn with_columns(&self, columns: &Columns) -> PyResult<Self> {
        self.with_schema(columns.0.clone())
    }

    fn with_classes(&self, classes: Vec<Class>) -> PyResult<Self> {
        self.with_schema(Schema::of_numbers(self.0.shape().0, 1, Some(levels(&classes))))
    }

    fn predict<'py>(&self, py: Python<'py>, rows: Matrix) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let rows = rows.view()?;
        Ok(PyArray1::from_vec(py, work(py, |_| self.0.predict(rows))?))
    }

    fn winners(&self, predictions: PyReadonlyArray1<f64>) -> PyResult<Vec<usize>> {
        Ok(self.0.winners(predictions.as_slice()?))
    }
}
