//! Long work: it releases the GIL, stops on Ctrl-C, and raises Python's exceptions.

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use sr_analysis::{Error, Observer};

/// How often signals are looked for. Each look takes the GIL.
const PATIENCE: Duration = Duration::from_millis(50);

/// What a callback raised, or else a `ValueError` with the command's message.
pub fn raise(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Problem(sr_algos::Error::Apply(cause)) => cause
            .downcast()
            .map_or_else(|other| PyValueError::new_err(other.to_string()), |raised| *raised),
        error => PyValueError::new_err(format!(
            "{error}{}",
            error.remedy(|name, value| if value.starts_with(char::is_alphabetic) {
                format!("{name}={value:?}")
            } else {
                format!("{name}={value}")
            })
        )),
    }
}

/// A forked process has none of its parent's threads, and would wait for them for ever. It gets a
/// pool of only its own thread.
fn survive_fork() {
    static FIRST: OnceLock<u32> = OnceLock::new();
    if *FIRST.get_or_init(std::process::id) != std::process::id()
        && rayon::current_thread_index().is_none()
    {
        std::mem::forget(
            rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build(),
        );
    }
}

/// Runs `job` without the GIL. Its observer stops it if a signal handler raises.
pub fn work<T: Send>(
    py: Python,
    job: impl FnOnce(Observer) -> Result<T, Error> + Send,
) -> PyResult<T> {
    survive_fork();
    let (mut due, mut raised) = (Instant::now() + PATIENCE, Ok(()));
    let result = py.detach(|| {
        job(&mut |_| {
            if raised.is_ok() && Instant::now() >= due {
                (raised, due) =
                    (Python::attach(|py| py.check_signals()), Instant::now() + PATIENCE);
            }
            if raised.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    });
    raised.and(result.map_err(raise))
}
