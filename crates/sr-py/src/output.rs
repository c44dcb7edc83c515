//! A result, which the Python side asks for its JSON, its text, its page and its arrays.

use std::fmt::Display;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;
use sr_analysis::{RateTable, Report, Solution, SpectrumReport};
use sr_poly::{Rates, Residual, Schedule};
use sr_report::Page;

use crate::method::update_named;
use crate::model::Model;
use crate::work::{raise, work};

enum Kind {
    /// With whether its text lists the losses.
    Report(Box<Report>, bool),
    Solution(Box<Solution>),
    Spectrum(Box<SpectrumReport>),
    Rates(RateTable),
    /// An unpickled schedule, with its `λ_max` and its number of steps.
    Table(Schedule, Option<f64>, u64),
    Plain {
        json: String,
        text: String,
    },
}

#[pyclass(frozen, module = "spectral_rates._native")]
pub struct Output(Kind);

fn json(result: &impl Serialize) -> String {
    serde_json::to_string(result).expect("results hold only numbers and text")
}

impl Output {
    pub fn report(report: Report, with_losses: bool) -> Self {
        Self(Kind::Report(Box::new(report), with_losses))
    }

    pub fn solution(solution: Solution) -> Self {
        Self(Kind::Solution(Box::new(solution)))
    }

    pub fn spectrum(report: SpectrumReport) -> Self {
        Self(Kind::Spectrum(Box::new(report)))
    }

    pub fn rates(mut table: RateTable) -> Self {
        table.interface = sr_analysis::text::Interface::Python;
        Self(Kind::Rates(table))
    }

    pub fn plain(result: &(impl Serialize + Display)) -> Self {
        Self(Kind::Plain { json: json(result), text: result.to_string() })
    }

    /// Works with the residual polynomial at `step`, and the schedule's `λ_max`.
    fn polynomial<T: Send>(
        &self,
        py: Python,
        step: u64,
        job: impl FnOnce(Residual, Option<f64>) -> Result<T, &'static str> + Send,
    ) -> PyResult<T> {
        let (schedule, lambda_max, limit) = match &self.0 {
            Kind::Rates(table) => {
                (&table.schedule, table.lambda_max, sr_measure::step_limit(&table.schedule))
            }
            Kind::Table(schedule, lambda_max, steps) => (schedule, *lambda_max, *steps),
            _ => return Err(PyValueError::new_err("only a schedule has a polynomial")),
        };
        work(py, |_| {
            if step > limit {
                return Err(sr_analysis::Error::other(format!(
                    "step = {step} is past this schedule's limit of {limit} steps; ask for an earlier one"
                )));
            }
            job(schedule.residual(step), lambda_max).map_err(sr_analysis::Error::other)
        })
    }
}

/// The polynomials of a list of rates.
#[pyfunction]
pub fn table(
    rates: Vec<f64>,
    momenta: Vec<f64>,
    update: &str,
    lambda_max: Option<f64>,
) -> PyResult<Output> {
    // The last is never used, but keeps the list from being empty.
    let steps = rates
        .iter()
        .zip(momenta)
        .map(|(&alpha, beta)| Rates { alpha, beta })
        .chain([Rates { alpha: 1.0, beta: 0.0 }]);
    Ok(Output(Kind::Table(
        Schedule::finite(update_named(update)?, steps.collect()).map_err(raise)?,
        lambda_max,
        rates.len() as u64,
    )))
}

/// The highest degree whose roots or peaks are found: the cost grows as its square.
const MAX_DEGREE: u64 = 100_000;

#[pymethods]
impl Output {
    fn json(&self) -> String {
        match &self.0 {
            Kind::Report(report, _) => json(report),
            Kind::Solution(solution) => json(solution),
            Kind::Spectrum(report) => json(report),
            Kind::Rates(table) => json(table),
            Kind::Plain { json, .. } => json.clone(),
            Kind::Table(..) => String::new(),
        }
    }

    fn text(&self) -> String {
        match &self.0 {
            Kind::Report(report, true) => format!("{report:#}"),
            Kind::Report(report, false) => report.to_string(),
            Kind::Solution(solution) => solution.to_string(),
            Kind::Spectrum(report) => report.to_string(),
            Kind::Rates(table) => table.to_string(),
            Kind::Plain { text, .. } => text.clone(),
            Kind::Table(..) => String::new(),
        }
    }

    /// The page's HTML, and the name and the SVG of each of its charts.
    fn page(&self, py: Python) -> PyResult<(String, Vec<(String, String)>)> {
        let parts = |page: Page| {
            (page.html(), page.charts().map(|chart| (chart.name.clone(), chart.svg())).collect())
        };
        work(py, |_| match &self.0 {
            Kind::Report(report, _) => Page::of_report(report).map(parts),
            Kind::Solution(solution) => Page::of_solution(solution).map(parts),
            Kind::Spectrum(report) => Ok(parts(Page::of_spectrum(report))),
            _ => Ok(Default::default()),
        })
    }

    /// The saved probe's JSON.
    fn probe(&self) -> Option<String> {
        if let Kind::Report(report, _) = &self.0 {
            report.probe.as_ref().map(|probe| probe.to_json())
        } else {
            None
        }
    }

    fn model(&self) -> Option<Model> {
        if let Kind::Solution(solution) = &self.0 {
            solution.model.clone().map(Model)
        } else {
            None
        }
    }

    fn is_done(&self) -> bool {
        matches!(&self.0, Kind::Solution(solution) if solution.is_done())
    }

    /// One of the result's arrays, flat.
    fn array<'py>(&self, py: Python<'py>, name: &str) -> Bound<'py, PyArray1<f64>> {
        match (&self.0, name) {
            (Kind::Solution(result), "solution") => PyArray1::from_slice(py, &result.solution),
            (Kind::Solution(result), "predictions") => {
                PyArray1::from_slice(py, &result.predictions)
            }
            (Kind::Solution(result), "losses") => {
                PyArray1::from_iter(py, result.history.iter().map(|record| record.loss))
            }
            (Kind::Solution(result), "residuals") => {
                PyArray1::from_iter(py, result.history.iter().map(|record| record.residual))
            }
            (Kind::Rates(table), "learning_rate") => PyArray1::from_slice(py, &table.learning_rate),
            (Kind::Rates(table), "momentum") => PyArray1::from_slice(py, &table.momentum),
            _ => PyArray1::from_slice(py, &[]),
        }
    }

    fn residual<'py>(
        &self,
        py: Python<'py>,
        step: u64,
        points: PyReadonlyArray1<f64>,
        flattened: bool,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let points = points.as_slice()?;
        let values = self.polynomial(py, step, |residual, top| match top {
            _ if !flattened => Ok(residual.values(points)),
            _ if step > MAX_DEGREE => Err("a polynomial is flattened only up to step 100000; give an earlier step"),
            Some(top) if points.iter().all(|point| (0.0..=top).contains(point)) => Ok(residual.flattened(top).values(points)),
            _ => Err("a polynomial is flattened on [0, lambda_max]; give the schedule a lambda_max, and keep the points within it"),
        });
        Ok(PyArray1::from_vec(py, values?))
    }

    fn roots<'py>(&self, py: Python<'py>, step: u64) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let roots = self.polynomial(py, step, |residual, _| match step {
            0..=MAX_DEGREE => residual.roots().ok_or("roots are found from a three-term recurrence, which needs the heavy-ball update and learning rates above 0; use such a method"),
            _ => Err("roots are found only up to step 100000; give an earlier step"),
        });
        Ok(PyArray1::from_vec(py, roots?))
    }
}
