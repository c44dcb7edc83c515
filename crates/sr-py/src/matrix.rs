//! A matrix from Python, as an operator.

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use sr_analysis::{Entries, Refusal};
use sr_operator::{
    Dense, Error, Float, Operator, Rounded, Sparse, Symmetric, Transpose, Transposed,
};

use crate::callback::Callback;

/// The Python side passes a tuple, whose first item tells which.
pub enum Matrix<'py> {
    /// Contiguous, in either order.
    Dense(PyReadonlyArray2<'py, f64>),
    /// The same in single precision, which only a symmetric matrix is.
    Single(PyReadonlyArray2<'py, f32>),
    /// The shape, where each row starts, and the column and value of each entry.
    Sparse(
        (usize, usize),
        PyReadonlyArray1<'py, usize>,
        PyReadonlyArray1<'py, u32>,
        PyReadonlyArray1<'py, f64>,
    ),
    Callback(Callback),
}

impl<'py> FromPyObject<'_, 'py> for Matrix<'py> {
    type Error = PyErr;

    fn extract(tagged: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let item = |index: usize| tagged.get_item(index);
        Ok(match item(0)?.extract::<String>()?.as_str() {
            "dense" => Self::Dense(item(1)?.extract()?),
            "single" => Self::Single(item(1)?.extract()?),
            "sparse" => Self::Sparse(
                item(1)?.extract()?,
                item(2)?.extract()?,
                item(3)?.extract()?,
                item(4)?.extract()?,
            ),
            _ => Self::Callback(item(1)?.extract()?),
        })
    }
}

/// The same, borrowed so that it can be used without the GIL.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Dense { shape: (usize, usize), by_columns: bool, entries: &'a [f64] },
    Single { shape: (usize, usize), by_columns: bool, entries: &'a [f32] },
    Sparse { shape: (usize, usize), places: (&'a [usize], &'a [u32]), values: &'a [f64] },
    Callback(&'a Callback),
}

impl Matrix<'_> {
    pub fn view(&self) -> PyResult<View<'_>> {
        Ok(match self {
            Self::Dense(array) => View::Dense {
                shape: (array.shape()[0], array.shape()[1]),
                by_columns: !array.is_c_contiguous(),
                entries: array.as_slice()?,
            },
            Self::Single(array) => View::Single {
                shape: (array.shape()[0], array.shape()[1]),
                by_columns: !array.is_c_contiguous(),
                entries: array.as_slice()?,
            },
            Self::Sparse(shape, starts, cols, values) => View::Sparse {
                shape: *shape,
                places: (starts.as_slice()?, cols.as_slice()?),
                values: values.as_slice()?,
            },
            Self::Callback(callback) => View::Callback(callback),
        })
    }
}

/// The array as it lies in memory: the matrix, or its transpose. An error is about the matrix.
fn stored(
    (rows, cols): (usize, usize),
    by_columns: bool,
    entries: &[f64],
) -> Result<Dense<&[f64]>, Error> {
    if !by_columns {
        return Dense::borrowed(rows, cols, entries);
    }
    Dense::borrowed(cols, rows, entries).map_err(untransposed)
}

fn untransposed(error: Error) -> Error {
    match error {
        Error::NotFinite { row, col, value } => Error::NotFinite { row: col, col: row, value },
        Error::NotSymmetric { row, col, value, mirror } => {
            Error::NotSymmetric { row, col, value: mirror, mirror: value }
        }
        other => other,
    }
}

fn sparse(
    (_, cols): (usize, usize),
    (starts, indices): (&[usize], &[u32]),
    values: &[f64],
) -> Result<Sparse, Error> {
    Sparse::from_rows(cols, starts, indices, values)
}

impl<'a> View<'a> {
    /// The numbers that are stored, or `None` for a callback.
    pub fn numbers(self) -> Option<usize> {
        match self {
            Self::Dense { entries, .. } => Some(entries.len()),
            Self::Single { entries, .. } => Some(entries.len()),
            Self::Sparse { values, .. } => Some(4 * values.len()),
            Self::Callback(_) => None,
        }
    }
}

impl<'a> Entries<'a> for View<'a> {
    fn rectangular(self) -> Result<Box<dyn Transpose + 'a>, Error> {
        Ok(match self {
            Self::Dense { shape, by_columns: false, entries } => {
                Box::new(stored(shape, false, entries)?)
            }
            Self::Dense { shape, entries, .. } => {
                Box::new(Transposed(stored(shape, true, entries)?))
            }
            Self::Single { .. } => unreachable!("the Python side converts a rectangular matrix"),
            Self::Sparse { shape, places, values } => Box::new(sparse(shape, places, values)?),
            Self::Callback(callback) => Box::new(callback),
        })
    }

    fn symmetric(self, float: Float) -> Result<Box<dyn Operator + 'a>, Error> {
        if let Self::Dense { shape: (rows, cols), .. } | Self::Single { shape: (rows, cols), .. } =
            self
            && rows != cols
        {
            return Err(Error::NotSquare { rows, cols });
        }
        let upright =
            |by_columns: bool| move |error| if by_columns { untransposed(error) } else { error };
        let operator: Box<dyn Operator + 'a> = match self {
            Self::Single { shape, by_columns, entries } => Box::new(
                Symmetric::from_entries(shape, entries, float).map_err(upright(by_columns))?,
            ),
            Self::Dense { shape, by_columns, entries } if float.is_single() => Box::new(
                Symmetric::from_entries(shape, entries, float).map_err(upright(by_columns))?,
            ),
            Self::Dense { shape, by_columns, entries } => {
                Dense::borrowed(shape.0, shape.1, entries)
                    .and_then(Dense::into_symmetric)
                    .map_err(upright(by_columns))?
            }
            Self::Sparse { shape, places, values } => {
                Box::new(sparse(shape, places, values)?.symmetrized()?)
            }
            Self::Callback(callback) => Box::new(callback),
        };
        Ok(Box::new(Rounded(operator, float.precision())))
    }

    /// A copy, for samples, which are scaled in place.
    fn dense(self) -> Result<Dense, sr_analysis::Error> {
        let Self::Dense { shape: (rows, cols), by_columns, entries } = self else {
            return Err(Refusal::SamplesAsOperator.into());
        };
        Ok(Dense::from_fn(rows, cols, |row, col| {
            entries[if by_columns { col * rows + row } else { row * cols + col }]
        })?)
    }
}
