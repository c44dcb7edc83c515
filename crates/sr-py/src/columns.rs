//! Classes and named columns, which are treated as they are in the command's files.

use numpy::PyArray2;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use sr_io::{Label, Levels};

#[derive(FromPyObject)]
pub enum Class {
    Whole(i64),
    Real(f64),
    Text(PyBackedStr),
}

impl Class {
    fn label(&self) -> Label<'_> {
        match self {
            Self::Whole(value) => Label::Whole(*value),
            Self::Real(value) => Label::Real(*value),
            Self::Text(text) => Label::Text(text),
        }
    }
}

pub fn levels(classes: &[Class]) -> Levels {
    Levels::new(classes.iter().map(Class::label))
}

/// For each class of `training`, a 0/1 row that marks it in `labels`. Their keyword is `name`.
#[pyfunction]
pub fn one_hot<'py>(
    py: Python<'py>,
    training: Vec<Class>,
    labels: Vec<Class>,
    name: &str,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let levels = levels(&training);
    if levels.names().len() > Levels::MAX {
        let message =
            format!("with one_hot, {name} must be one column of at most {} classes", Levels::MAX);
        return Err(PyValueError::new_err(message));
    }
    let rows = levels.one_hot(0..labels.len(), |row| labels[row].label()).map_err(|row| {
        let (entry, label) = (row + 1, labels[row].label().name());
        PyValueError::new_err(format!(
            "entry {entry} of {name}, {label}, is no training class; drop it"
        ))
    })?;
    Ok(PyArray2::from_vec2(py, &rows)?)
}

/// The place in `names` of each of the `training` columns. The keyword of the former is `name`.
#[pyfunction]
pub fn match_columns(
    training: Vec<String>,
    names: Vec<String>,
    name: &str,
) -> PyResult<Vec<usize>> {
    sr_io::match_columns(&names, &training).map_err(|wanted| {
        PyValueError::new_err(format!("exactly one column of {name} must be named {wanted:?}, as in the training data; give both the same names"))
    })
}
