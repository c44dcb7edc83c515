//! Long work: it releases the GIL, stops on Ctrl-C, and raises Python's exceptions.

use std::ops::ControlFlow;
use std::sync::{Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use sr_analysis::text::{Interface, Wording};
use sr_analysis::{Error, Observer};

/// How often signals are looked for. Each look takes the GIL.
const PATIENCE: Duration = Duration::from_millis(50);

/// What a callback raised, or else a `ValueError` with the command's message.
pub fn raise(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Problem(sr_algos::Error::Apply(cause)) => cause
            .downcast()
            .map_or_else(|other| PyValueError::new_err(other.to_string()), |raised| *raised),
        error => PyValueError::new_err(error.words(Interface::Python)),
    }
}

/// A forked process has none of its parent's threads, and would wait for them for ever. It gets a
/// pool of only its own thread, and so does a process in which no thread can start. Call it before
/// anything that may use threads.
pub fn ensure_pool() {
    static OWNER: OnceLock<Option<u32>> = OnceLock::new();
    let start = || rayon::ThreadPoolBuilder::new().build_global().ok().map(|()| std::process::id());
    if *OWNER.get_or_init(start) != Some(std::process::id())
        && rayon::current_thread_index().is_none()
    {
        std::mem::forget(
            rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build(),
        );
    }
}

/// The thread that a job runs on.
#[derive(PartialEq)]
pub enum Place {
    /// The caller's.
    Here,
    /// One of the pool's, if that is idle. Each parallel step then saves two changes of thread.
    Pool,
}

/// Runs `job` without the GIL. Its observer stops it if a signal handler raises.
pub fn work<T: Send>(
    py: Python,
    job: impl FnOnce(Observer) -> Result<T, Error> + Send,
) -> PyResult<T> {
    work_in(Place::Here, py, job)
}

/// The same, on a given thread.
pub fn work_in<T: Send>(
    place: Place,
    py: Python,
    job: impl FnOnce(Observer) -> Result<T, Error> + Send,
) -> PyResult<T> {
    static POOL: Mutex<()> = Mutex::new(());
    ensure_pool();
    let raised = OnceLock::new();
    let look = || {
        if raised.get().is_none()
            && let Err(error) = Python::attach(|py| py.check_signals())
        {
            raised.get_or_init(|| error);
        }
    };
    let verdict =
        || if raised.get().is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let result = py.detach(|| {
        let Some(_turn) = (place == Place::Pool && rayon::current_num_threads() > 1)
            .then(|| POOL.try_lock().ok())
            .flatten()
        else {
            let mut due = Instant::now() + PATIENCE;
            return Some(job(&mut |_| {
                if Instant::now() >= due {
                    look();
                    due = Instant::now() + PATIENCE;
                }
                verdict()
            }));
        };
        rayon::in_place_scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn(move |_| drop(sender.send(job(&mut |_| verdict()))));
            loop {
                match receiver.recv_timeout(PATIENCE) {
                    Err(mpsc::RecvTimeoutError::Timeout) => look(),
                    result => break result.ok(),
                }
            }
        })
    });
    let result = result.expect("the scope passes on a job's panic");
    raised.into_inner().map_or(result.map_err(raise), Err)
}
