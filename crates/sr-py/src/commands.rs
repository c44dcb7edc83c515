//! One function for each of the command's subcommands.

use std::ops::ControlFlow;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use sr_algos::{Batch, Sampling};
use sr_analysis::text::Interface;
use sr_analysis::{
    BoundRequest, Builder, Catalogue, ConditionsRequest, RateScale, Request, SolveRequest, Spec,
    SpectrumRequest, log_spaced,
};
use sr_measure::Goal;

use crate::callback::show;
use crate::method::Method;
use crate::output::Output;
use crate::problem::{Given, parse};
use crate::work::{raise, work};

/// The attributes of the Python side's `Options`.
#[derive(FromPyObject)]
pub struct Options {
    steps: Option<u64>,
    goal: Option<f64>,
    rtol: Option<f64>,
    noise: Option<f64>,
    precondition: Option<String>,
    products: Option<usize>,
    seed: u64,
    batches: Vec<usize>,
    sampling: Option<String>,
}

impl Options {
    fn goal(&self) -> Option<Goal> {
        self.goal.map(Goal::Loss).or(self.rtol.map(Goal::Residual))
    }

    fn sampling(&self) -> PyResult<Sampling> {
        self.sampling.as_deref().map_or(Ok(Sampling::default()), str::parse).map_err(raise)
    }

    /// The one batch of a run or a schedule.
    fn batch(&self) -> PyResult<Option<Batch>> {
        let sampling = self.sampling()?;
        Ok(self.batches.first().map(|&size| Batch { size, sampling }))
    }
}

#[pyfunction]
pub fn analyze(
    py: Python,
    problem: Given,
    options: Options,
    methods: Vec<Method>,
    at: Vec<u64>,
    save_probe: bool,
    fit_ranks: Option<[usize; 2]>,
) -> PyResult<Output> {
    let mut request = Request {
        methods: methods.iter().map(Method::spec).collect::<PyResult<_>>()?,
        batches: options.batches.clone(),
        sampling: options.sampling()?,
        steps: options.steps.map_or(at, log_spaced),
        goal: options.goal(),
        noise: options.noise,
        precondition: parse(&options.precondition)?,
        save_probe,
        fit_ranks,
        products: options.products,
        seed: options.seed,
        command: None,
    };
    let builder = problem.builder()?.taking_noise(&mut request.noise);
    problem.with_subject_of(py, builder, false, |subject, observer| {
        Ok(Output::report(
            sr_analysis::analyze(subject, &request, observer)?,
            !request.steps.is_empty(),
        ))
    })
}

/// The attributes of the Python side's `Run`.
#[derive(FromPyObject)]
pub struct Run<'py> {
    method: Option<Method<'py>>,
    error: Option<f64>,
    start: Option<PyReadonlyArray1<'py, f64>>,
    callback: Option<Py<PyAny>>,
    history: bool,
    forecast: bool,
}

#[pyfunction]
pub fn solve(py: Python, problem: Given, options: Options, run: Run) -> PyResult<Output> {
    let (Options { steps, noise, products, seed, .. }, Run { history, forecast, .. }) =
        (&options, &run);
    let mut request = SolveRequest {
        method: run.method.as_ref().map(Method::spec).transpose()?,
        batch: options.batch()?,
        steps: *steps,
        goal: run.error.map(Goal::Error).or(options.goal()),
        noise: *noise,
        precondition: parse(&options.precondition)?,
        start: run.start.as_ref().map(|start| start.as_array().to_vec()),
        history: *history,
        forecast: *forecast,
        products: *products,
        seed: *seed,
    };
    let callback = run.callback.as_ref();
    let builder = Builder { keeps_samples: true, ..problem.builder()? }.for_solving(&mut request);
    problem.with_subject_of(py, builder, callback.is_some(), |subject, observer| {
        let Some(callback) = callback else {
            return sr_analysis::solve(subject, &request, observer).map(Output::solution);
        };
        let mut raised = None;
        let solution = sr_analysis::solve_observed(subject, &request, observer, &mut |step| {
            match show(callback, step) {
                Ok(false) => return ControlFlow::Continue(()),
                Ok(true) => {}
                Err(error) => raised = Some(error),
            }
            ControlFlow::Break(())
        });
        match raised {
            Some(error) => Err(sr_algos::Error::Apply(error.into()).into()),
            None => solution.map(Output::solution),
        }
    })
}

#[pyfunction]
pub fn schedule(
    py: Python,
    problem: Option<Given>,
    options: Options,
    method: &str,
    lambda_max: Option<f64>,
    loss_scale: Option<String>,
) -> PyResult<Output> {
    let (batch, loss_scale) = (options.batch()?, parse(&loss_scale)?);
    let (method, steps) = (method.parse::<Spec>().map_err(raise)?, options.steps.unwrap_or(0));
    let table = match problem {
        Some(problem) => problem.with_subject(py, |subject, observer| {
            let goal = options
                .noise
                .map(|noise| subject.goal_at_noise(noise))
                .transpose()?
                .or(options.goal());
            sr_analysis::schedule(
                &method,
                steps,
                RateScale::Problem {
                    subject,
                    goal,
                    products: options.products,
                    seed: options.seed,
                    batch,
                },
                observer,
            )
        }),
        None => work(py, |observer| {
            sr_analysis::schedule(
                &method,
                steps,
                RateScale::without_problem(lambda_max, loss_scale, batch)?,
                observer,
            )
        }),
    };
    table.map(Output::rates)
}

#[pyfunction]
pub fn spectrum(py: Python, problem: Given, options: Options) -> PyResult<Output> {
    let request = SpectrumRequest { products: options.products, seed: options.seed };
    problem.with_subject(py, |subject, observer| {
        sr_analysis::spectrum(subject, request, observer).map(Output::spectrum)
    })
}

#[pyfunction]
pub fn bound(
    py: Python,
    theorem: String,
    numbers: [Option<f64>; 8],
    method: Option<String>,
    steps: Vec<u64>,
) -> PyResult<Output> {
    let [zeta, q, nu, lambda, lambda_max, lambda_min, solution_norm, loss] = numbers;
    let request = BoundRequest {
        theorem,
        zeta,
        q,
        nu,
        lambda,
        lambda_max,
        lambda_min,
        solution_norm,
        method: parse(&method)?,
        steps,
        loss,
    };
    work(py, |_| sr_analysis::bound(&request).map(|bound| Output::plain(&bound)))
}

#[pyfunction]
pub fn theorems() -> Output {
    Output::plain(&Catalogue { interface: Interface::Python, ..Catalogue::default() })
}

#[pyfunction]
pub fn conditions(
    py: Python,
    problem: Option<Given>,
    options: Options,
    numbers: [Option<f64>; 6],
) -> PyResult<Output> {
    let ([zeta, q, source_zeta, source_q, nu, lambda], Options { products, seed, .. }) =
        (numbers, options);
    let request = ConditionsRequest { zeta, q, source_zeta, source_q, nu, lambda, products, seed };
    match problem {
        Some(problem) => problem.with_subject(py, |subject, observer| {
            Ok(Output::plain(&sr_analysis::conditions(subject, request, observer)?))
        }),
        None => work(py, |_| Ok(Output::plain(&sr_analysis::lemma(request)?))),
    }
}
