//! Calls into Python: an operator, and a run's callback.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use sr_algos::Step;
use sr_operator::{ApplyError, Operator, Precision, Transpose};

/// Each function maps a block, as a flat array of `f64`, to another.
#[derive(FromPyObject)]
pub struct Callback {
    shape: (usize, usize),
    forward: Py<PyAny>,
    backward: Py<PyAny>,
    single: bool,
}

fn call(function: &Py<PyAny>, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
    Python::attach(|py| {
        let result = function.bind(py).call1((PyArray1::from_slice(py, x),))?;
        let image = result.cast::<PyArray1<f64>>().map_err(PyErr::from)?;
        let image: PyReadonlyArray1<f64> = numpy::PyArrayMethods::try_readonly(image)?;
        if image.as_slice()?.len() != y.len() {
            return Err("the operator returned a block of the wrong length".into());
        }
        y.copy_from_slice(image.as_slice()?);
        Ok(())
    })
}

/// Shows a step to a run's callback. Returns whether that asks to stop.
pub fn show(callback: &Py<PyAny>, step: &Step) -> PyResult<bool> {
    Python::attach(|py| {
        let (iterate, record) = (PyArray1::from_iter(py, step.solution()), step.record);
        callback
            .bind(py)
            .call1((iterate, step.step, record.loss, record.residual, step.job))?
            .extract()
    })
}

impl Operator for Callback {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        call(&self.forward, x, y)
    }

    /// The cost is unknown. This is that of a dense matrix, or of one with 500 entries in a row.
    fn cost(&self) -> usize {
        let (rows, cols) = self.shape;
        rows.saturating_mul(cols).min(500 * rows.max(cols))
    }

    fn precision(&self) -> Precision {
        if self.single { Precision::SINGLE } else { Precision::DOUBLE }
    }
}

impl Transpose for Callback {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        call(&self.backward, x, y)
    }
}
