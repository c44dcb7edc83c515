//! A problem from Python, as a subject.

use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use sr_algos::Problem;
use sr_analysis::{Error, KernelOptions, Observer, Samples, SavedProbe, Subject, ThisProcess};
use sr_measure::Discrete;
use sr_operator::{Float, Inverse, memory};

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
    single: bool,
    images: bool,
    kernel: Option<String>,
    lengthscale: Option<f64>,
    scale: Option<String>,
    ridges: Vec<f64>,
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

fn in_test_data(error: impl std::fmt::Display) -> Error {
    Error::Options(format!("test_data: {error}"))
}

impl Given<'_> {
    /// Builds the subject and runs `job` on it, both without the GIL.
    pub fn with_subject<T: Send>(
        &self,
        py: Python,
        job: impl FnOnce(&Subject, Observer) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        self.with_subject_calling(py, false, job)
    }

    /// The same for a job that may call Python.
    pub fn with_subject_calling<T: Send>(
        &self,
        py: Python,
        calls_python: bool,
        job: impl FnOnce(&Subject, Observer) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let [matrix, test_matrix, inverse] =
            [&self.matrix, &self.test_matrix, &self.preconditioner]
                .map(|matrix| matrix.as_ref().map(Matrix::view).transpose());
        let inverse = inverse?;
        let (matrix, held_out) =
            (matrix?, test_matrix?.map(|matrix| (matrix, rows(&self.test_targets))));
        let options = KernelOptions {
            images: self.images,
            kernel: parse(&self.kernel)?,
            lengthscale: self.lengthscale,
            scaling: parse(&self.scale)?,
            float: if self.single { Float::Single } else { Float::Double },
        };
        let (source, targets, ridges, single, power_law, probe) = (
            &*self.source,
            rows(&self.targets),
            &self.ridges,
            self.single,
            self.power_law,
            &self.probe,
        );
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
        work_in(place, py, move |observer| {
            let _budget = limit.map(|bytes| memory::Budget::new(memory::in_use() + bytes));
            let subject = match (matrix, power_law, probe, &targets[..]) {
                (Some(matrix), ..) if source == "data" => {
                    let samples = |(matrix, targets): (View, _)| {
                        matrix.to_dense().map(|features| Samples { features, targets })
                    };
                    Subject::from_data(
                        samples((matrix, targets))?,
                        held_out.map(samples).transpose().map_err(in_test_data)?,
                        options,
                        &ThisProcess,
                    )?
                }
                (Some(matrix), ..) => {
                    let subject =
                        Subject::new(Problem::with_targets(targets, |target| match source {
                            "design" => Problem::design(matrix.rectangular()?, target),
                            "gram" => Problem::gram(matrix.symmetric(single)?, target),
                            _ => Problem::hessian(matrix.symmetric(single)?, target),
                        })?);
                    match held_out {
                        Some((matrix, targets)) => subject
                            .with_held_out(matrix.rectangular().map_err(in_test_data)?, targets)?,
                        None => subject,
                    }
                }
                (_, Some((zeta, nu, size)), ..) => {
                    Subject::spectrum(Discrete::diagonal_problem(zeta, nu, size)?)
                }
                (_, _, Some(json), _) => SavedProbe::from_json(json)?.into(),
                (.., [eigenvalues, masses]) => Subject::spectrum(Discrete::new(
                    eigenvalues.iter().copied().zip(masses.iter().copied()),
                )?),
                _ => Subject::demo()?,
            };
            let subject = match inverse.map(View::rectangular).transpose() {
                Ok(Some(inverse)) => subject.with_preconditioner(Inverse(inverse)),
                Ok(None) => subject,
                Err(error) => return Err(Error::Options(format!("precondition: {error}"))),
            };
            job(&subject.with_ridges(ridges)?, observer)
        })
    }
}
