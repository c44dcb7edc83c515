//! A problem from Python, as a subject.

use std::cell::RefCell;
use std::ops::ControlFlow;

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use sr_analysis::text::Interface;
use sr_analysis::{
    Builder, Entries, Error, Host, Input, Note, Observer, PrecisionName, Progress, Rows, Subject,
};
use sr_measure::Form;
use sr_operator::{Inverse, memory};

use crate::matrix::{Matrix, View};
use crate::work::{Place, raise, work_in};

/// From this many numbers on, products use several threads.
const LARGE: usize = 1 << 17;

/// The attributes of the Python side's `Problem`.
#[derive(FromPyObject)]
pub struct Given<'py> {
    source: String,
    matrix: Option<Matrix<'py>>,
    /// One to a row. For a spectrum, its two columns.
    targets: Option<PyReadonlyArray2<'py, f64>>,
    test_matrix: Option<Matrix<'py>>,
    test_targets: Option<PyReadonlyArray2<'py, f64>>,
    /// `M⁻¹`, if the user gave one.
    preconditioner: Option<Matrix<'py>>,
    /// The relative rounding of the type in which the matrix came, and the precision that was asked for.
    rounding: f64,
    precision: Option<String>,
    images: bool,
    kernel: Option<String>,
    lengthscale: Option<String>,
    scale: Option<String>,
    ridges: Vec<String>,
    intercept: bool,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    /// What was found and chosen in encoding a data frame.
    lacks_constant: bool,
    notes: Vec<String>,
    loss_scale: Option<String>,
    outputs: Option<usize>,
    power_law: Option<(f64, f64, usize)>,
    probe: Option<String>,
    /// The most that the call may add to the process.
    memory: Option<String>,
}

/// Parses a name, such as a kernel's or a method's.
pub fn parse<T: std::str::FromStr<Err = Error>>(name: &Option<String>) -> PyResult<Option<T>> {
    name.as_deref().map(str::parse).transpose().map_err(raise)
}

fn rows(array: &Option<PyReadonlyArray2<f64>>) -> Vec<Vec<f64>> {
    array
        .iter()
        .flat_map(|array| (0..array.shape()[0]).map(move |row| array.as_array().row(row).to_vec()))
        .collect()
}

/// This process, where Ctrl-C stops the choice of a ridge.
struct Watched<'a>(RefCell<Observer<'a>>);

impl Host for Watched<'_> {
    fn observe(&self, progress: Progress) -> ControlFlow<()> {
        self.0.borrow_mut()(progress)
    }
}

impl Given<'_> {
    pub fn builder(&self) -> PyResult<Builder> {
        Ok(Builder {
            ridges: self
                .ridges
                .iter()
                .map(|ridge| ridge.parse())
                .collect::<Result<_, _>>()
                .map_err(raise)?,
            intercept: self.intercept,
            kernel: parse(&self.kernel)?,
            lengthscale: parse(&self.lengthscale)?,
            scaling: parse(&self.scale)?,
            precision: parse(&self.precision)?.map(|name: PrecisionName| name.0),
            loss_scale: parse(&self.loss_scale)?,
            outputs: self.outputs,
            interface: Interface::Python,
            ..Builder::default()
        })
    }
    /// Builds the subject and runs `job` on it, both without the GIL.
    pub fn with_subject<T: Send>(
        &self,
        py: Python,
        job: impl FnOnce(&Subject, Observer) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        self.with_subject_of(py, self.builder()?, false, job)
    }

    /// The same for a job that has added to the builder, or may call Python.
    pub fn with_subject_of<T: Send>(
        &self,
        py: Python,
        builder: Builder,
        calls_python: bool,
        job: impl FnOnce(&Subject, Observer) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let [matrix, test_matrix, inverse] =
            [&self.matrix, &self.test_matrix, &self.preconditioner]
                .map(|matrix| matrix.as_ref().map(Matrix::view).transpose());
        let inverse = inverse?;
        let (matrix, held_out) =
            (matrix?, test_matrix?.map(|matrix| (matrix, rows(&self.test_targets))));
        let (source, targets, notes, power_law) =
            (&*self.source, rows(&self.targets), &self.notes, self.power_law);
        let limit = self.memory.as_deref().map(memory::parse_size).transpose().map_err(raise)?;
        let numbers = match (matrix, power_law) {
            _ if source == "data" => targets.first().map(|target| target.len().pow(2) / 2),
            (Some(matrix), _) => matrix.numbers(),
            (_, power_law) => power_law.map(|(.., size)| size),
        };
        // A callback and a budget both belong to the calling thread.
        let free = limit.is_none()
            && !calls_python
            && inverse.is_none_or(|inverse| inverse.numbers().is_some())
            && held_out.as_ref().is_none_or(|(matrix, _)| matrix.numbers().is_some());
        let place = if free && numbers >= Some(LARGE) { Place::Pool } else { Place::Here };
        let input = match (matrix, power_law, &self.probe, &targets[..]) {
            (Some(matrix), ..) => {
                let rows = match source {
                    "design" => Rows::Matrix(Form::Design),
                    "gram" => Rows::Matrix(Form::Gram),
                    "hessian" => Rows::Matrix(Form::Hessian),
                    _ => Rows::Samples,
                };
                Input::Matrix {
                    rows,
                    train: (matrix, targets),
                    held_out,
                    rounding: self.rounding,
                    weights: self.weights.as_ref().map(|weights| weights.as_array().to_vec()),
                    lacks_constant: self.lacks_constant,
                    images: self.images,
                }
            }
            (_, Some((zeta, nu, size)), ..) => Input::PowerLaw(zeta, nu, size),
            (_, _, Some(json), _) => Input::Probe(json.clone()),
            (.., [eigenvalues, masses]) => {
                Input::Spectrum(eigenvalues.iter().copied().zip(masses.iter().copied()).collect())
            }
            _ => Input::Demo,
        };
        work_in(place, py, move |observer| {
            let _budget = limit.map(|bytes| memory::Budget::new(memory::in_use() + bytes));
            let mut subject =
                builder.build(input, &Watched(RefCell::new(&mut |progress| observer(progress))))?;
            subject.description.notes.splice(..0, notes.iter().cloned().map(Note::Text));
            let subject = match inverse.map(View::rectangular).transpose() {
                Ok(Some(inverse)) => subject.with_preconditioner(Inverse(inverse)),
                Ok(None) => subject,
                Err(error) => return Err(Error::other(format!("precondition: {error}"))),
            };
            job(&subject, observer)
        })
    }
}
