//! Forecasts of a linear map of the iterate, such as the predictions on held-out data.
//!
//! With the Lanczos vectors `V` and their tridiagonal matrix `T`, a method's iterate is about `V s`,
//! where `s` is its iterate on `T`. That is exact for as many steps as the probe took, and converges
//! for any later step as the probe grows. So the map's image of `V` gives its image of every iterate.

use std::ops::ControlFlow;

use sr_measure::{Form, Goal};
use sr_operator::{Dense, Diagonal, Operator, Subspace, Transpose, memory};

use super::coefficients::RunCoefficients;
use crate::{Error, LanczosCoefficients, Method, Problem, Settings, solve_together};

/// Lanczos vectors are buffered until they fill this many numbers, so that one block product maps many.
const WAITING: usize = 1 << 25;

/// The images of each run's Lanczos vectors.
pub(crate) struct Images<'a> {
    map: &'a dyn Operator,
    runs: Vec<Subspace>,
    /// Vectors that are not mapped yet, and the run of each.
    waiting: Vec<f64>,
    owners: Vec<usize>,
    /// The most numbers that `waiting` may hold.
    patience: usize,
}

impl<'a> Images<'a> {
    pub fn new(map: &'a dyn Operator, runs: usize, products: usize) -> Result<Self, Error> {
        let runs =
            (0..runs).map(|_| Subspace::new(map.shape().0, products)).collect::<Result<_, _>>()?;
        Ok(Self {
            map,
            runs,
            waiting: Vec::new(),
            owners: Vec::new(),
            patience: memory::affordable(WAITING, 96),
        })
    }

    pub fn push(&mut self, run: usize, vector: &[f64]) -> Result<(), Error> {
        if run < self.runs.len() {
            self.waiting.extend(vector);
            self.owners.push(run);
        }
        if self.owners.len() * vector.len().max(self.map.shape().0) < self.patience {
            Ok(())
        } else {
            self.flush()
        }
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        let (rows, count) = (self.map.shape().0, self.owners.len());
        if count > 0 {
            memory::check("the held-out forecast", 16.0 * (rows * count) as f64)?;
            let mut images = vec![0.0; rows * count];
            self.map.apply(&self.waiting, &mut images).map_err(Error::Apply)?;
            for (run, image) in self.owners.drain(..).zip(images.chunks(rows)) {
                self.runs[run].push(image);
            }
            self.waiting.clear();
        }
        Ok(())
    }

    /// The readout for `trace`, which must be this probe's coefficients, with `ridge` added.
    pub fn readout(&self, trace: &LanczosCoefficients, ridge: f64) -> Result<Readout<'_>, Error> {
        let small =
            |(run, images): (&RunCoefficients, _)| Small::new(trace.form, run, ridge, images);
        let runs = trace.runs.iter().zip(&self.runs).map(small).collect::<Result<_, _>>()?;
        Ok(Readout { form: trace.form, rows: self.map.shape().0, runs })
    }
}

/// One target's problem in the eigenvectors of its tridiagonal matrix.
struct Small<'a> {
    eigenvalues: Vec<f64>,
    /// The eigenvectors, one to a row.
    vectors: Dense,
    target: Vec<f64>,
    images: &'a Subspace,
}

impl<'a> Small<'a> {
    /// `None` if the iterate stays at 0.
    fn new(
        form: Form,
        run: &RunCoefficients,
        ridge: f64,
        images: &'a Subspace,
    ) -> Result<Option<Self>, Error> {
        let (size, norm) = match form {
            Form::Design => (
                run.alpha.iter().take_while(|&&alpha| alpha > 0.0).count(),
                run.norm * run.alpha.first().unwrap_or(&0.0),
            ),
            _ => (run.len(), run.norm),
        };
        if size == 0 {
            return Ok(None);
        }
        let term = |k: usize| run.descent_term(form, k);
        let unit = (0..size).fold(f64::MIN_POSITIVE, |most, k| most.max(term(k).0));
        let entry = |row: usize, col: usize| {
            [term(col).0, term(col).1, 0.0][row.wrapping_sub(col).min(2)] / unit
        };
        let (eigenvalues, vectors) = Dense::from_fn(size, size, entry)?.symmetric_eigen()?;
        Ok(Some(Self {
            eigenvalues: eigenvalues.iter().map(|value| value.max(0.0) * unit + ridge).collect(),
            target: (0..size).map(|i| norm * vectors.row(i)[0]).collect(),
            vectors,
            images,
        }))
    }

    /// The shortest solution under each further ridge, end to end.
    fn solutions(&self, ridges: &[f64]) -> Vec<f64> {
        let null = 16.0 * f64::EPSILON * self.eigenvalues[self.eigenvalues.len() - 1];
        let solution = |&ridge: &f64| {
            let entry =
                move |(x, z): (&f64, &f64)| if x + ridge > null { z / (x + ridge) } else { 0.0 };
            self.eigenvalues.iter().zip(&self.target).map(entry)
        };
        ridges.iter().flat_map(solution).collect()
    }

    /// The iterate at each of the ascending `steps`, end to end.
    fn iterates(&self, form: Form, method: &Method, steps: &[u64]) -> Result<Vec<f64>, Error> {
        if let Method::Scheduled(schedule) = method {
            let iterate = |&step: &u64| {
                schedule
                    .residual(step)
                    .chords(&self.eigenvalues)
                    .into_iter()
                    .zip(&self.target)
                    .map(|((_, chord), z)| -chord * z)
            };
            return Ok(steps.iter().flat_map(iterate).collect());
        }
        let (matrix, target) = (Diagonal::new(self.eigenvalues.clone())?, self.target.clone());
        // Least squares is classical CG on its normal equations.
        let problem = if form == Form::Gram {
            Problem::gram(matrix, target)
        } else {
            Problem::hessian(matrix, target)
        }?;
        let goal = Goal::Residual(if *method == Method::SteepestDescent { 0.0 } else { 1e-15 });
        let (settings, mut iterates) = (
            Settings { goal, steps: steps.last().copied().unwrap_or(0), history: false },
            Vec::new(),
        );
        let outcome = solve_together(&problem, &[method.into()], settings, |step| {
            steps[iterates.len() / self.target.len()..]
                .iter()
                .take_while(|&&due| due == step.step)
                .for_each(|_| iterates.extend(step.solution()));
            ControlFlow::Continue(())
        })?;
        let missing = steps.len() * self.target.len() - iterates.len();
        iterates.extend(outcome[0].solution.iter().cycle().take(missing));
        Ok(iterates)
    }
}

/// What a probe knows of a linear map of every method's iterates.
pub struct Readout<'a> {
    form: Form,
    rows: usize,
    runs: Vec<Option<Small<'a>>>,
}

impl Readout<'_> {
    /// Calls `visit(images)` for each of the ascending `steps`, with the image of each target's
    /// iterate there.
    pub fn visit(
        &self,
        method: &Method,
        steps: &[u64],
        visit: impl FnMut(&[&[f64]]),
    ) -> Result<(), Error> {
        self.visit_each(steps.len(), |small| small.iterates(self.form, method, steps), visit)
    }

    /// Calls `visit(images)` for each of the added `ridges`, with the image of each target's exact solution there.
    pub fn visit_solutions(
        &self,
        ridges: &[f64],
        visit: impl FnMut(&[&[f64]]),
    ) -> Result<(), Error> {
        self.visit_each(ridges.len(), |small| Ok(small.solutions(ridges)), visit)
    }

    /// `iterates` gives `len` vectors of a small problem, end to end.
    fn visit_each(
        &self,
        len: usize,
        iterates: impl Fn(&Small) -> Result<Vec<f64>, Error>,
        mut visit: impl FnMut(&[&[f64]]),
    ) -> Result<(), Error> {
        let coefficients = |small: &Small| {
            let iterates = iterates(small)?;
            let mut coefficients = vec![0.0; iterates.len()];
            small.vectors.apply_transpose(&iterates, &mut coefficients).map_err(Error::Apply)?;
            Ok(coefficients)
        };
        let all = self
            .runs
            .iter()
            .map(|small| small.as_ref().map_or(Ok(Vec::new()), coefficients))
            .collect::<Result<Vec<_>, Error>>()?;
        let batch =
            (memory::affordable(1 << 23, 96) / (self.rows * self.runs.len())).clamp(1, len.max(1));
        let mut images = vec![vec![0.0; batch * self.rows]; self.runs.len()];
        for first in (0..len).step_by(batch) {
            let count = batch.min(len - first);
            for ((small, coefficients), images) in self.runs.iter().zip(&all).zip(&mut images) {
                let Some(Small { target, images: basis, .. }) = small else { continue };
                basis.combine(
                    target.len(),
                    &coefficients[first * target.len()..][..count * target.len()],
                    &mut images[..count * self.rows],
                );
            }
            (0..count).for_each(|i| {
                visit(
                    &images
                        .iter()
                        .map(|block| &block[i * self.rows..][..self.rows])
                        .collect::<Vec<_>>(),
                )
            });
        }
        Ok(())
    }
}
