//! Files are written as the command writes them: checked first, and then whole or not at all.

use std::path::PathBuf;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;

#[pyclass(frozen, module = "spectral_rates._native")]
pub struct Destination(pub sr_io::Destination);

impl Destination {
    fn new(path: PathBuf, extensions: &[&'static str], source: Option<PathBuf>) -> PyResult<Self> {
        sr_io::Destination::new(&path, extensions, source.as_deref().as_slice())
            .map(Self)
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }
}

#[pymethods]
impl Destination {
    #[staticmethod]
    fn for_probe(path: PathBuf, source: Option<PathBuf>) -> PyResult<Self> {
        Self::new(path, &["json"], source)
    }

    #[staticmethod]
    fn for_page(path: PathBuf) -> PyResult<Self> {
        Self::new(path, &["html", "htm"], None)
    }

    #[staticmethod]
    fn for_model(path: PathBuf) -> PyResult<Self> {
        Self::new(path, &[], None)
    }

    fn write(&self, text: &str) -> PyResult<()> {
        self.0.write(text).map_err(|error| PyOSError::new_err(error.to_string()))
    }
}
