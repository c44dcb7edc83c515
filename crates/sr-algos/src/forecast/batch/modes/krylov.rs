//! The modes from Lanczos runs that share each pass over the matrix.
//!
//! The Ritz vectors of each target's run add up to that target. Those of one random vector that have converged
//! are eigenvectors, and count once each. The Ritz vectors of a few more random vectors, with those eigenvectors
//! projected out, stand for the rest of the spectrum, with the weights of their Gauss rules.

use rand::RngExt;
use sr_operator::faer::{Mat, MatRef};
use sr_operator::vector::{norm, scale};
use sr_operator::{Dense, Operator, memory};

use super::{Basis, Modes, NULL, Observer, kernel_product, predictions};
use crate::krylov::{Run, project_out};
use crate::{Error, Population, Problem};

/// The fewest passes over the matrix that still tell the largest eigenvalues apart.
const FEWEST_STEPS: usize = 30;
/// The number of random sign vectors that represent the unconverged part of the spectrum.
const SIGNS: usize = 8;
/// A Ritz vector has converged if its residual is this share of its value.
const CONVERGED: f64 = 1e-2;

pub(super) fn runs(problem: &Problem) -> usize {
    1 + SIGNS + problem.targets().len()
}

/// The runs from the random vectors, and then those from the targets.
fn lanczos(
    problem: &Problem,
    (steps, seed): (usize, u64),
    observer: Observer,
) -> Result<Vec<Run>, Error> {
    let (rows, mut rng) = (problem.shape().0, crate::random_stream(seed, b"leverage"));
    let step_bytes = 8 * rows * (runs(problem) + 2);
    memory::check("the mini-batch forecast", (FEWEST_STEPS.min(rows) * step_bytes) as f64)?;
    let steps = memory::affordable(steps, step_bytes).max(FEWEST_STEPS).min(rows);
    let signs =
        (0..=SIGNS).map(|_| (0..rows).map(|_| if rng.random() { 1.0 } else { -1.0 }).collect());
    let starts = signs.chain(problem.targets().iter().map(|target| target[..rows].to_vec()));
    let mut runs = starts.map(|start| Run::new(start, steps)).collect::<Result<Vec<_>, _>>()?;
    let negligible = NULL.max(16.0 * problem.operator().precision().products);
    for step in 1..=steps {
        let block = runs.iter().filter_map(Run::next).collect::<Vec<_>>().concat();
        if block.is_empty() {
            break;
        }
        let mut images = vec![0.0; block.len()];
        kernel_product(problem, &block, &mut images)?;
        let open = runs.iter_mut().filter(|run| run.next().is_some());
        open.zip(images.chunks_mut(rows)).for_each(|(run, image)| run.absorb(image, negligible));
        if observer(step).is_break() {
            return Err(Error::Interrupted);
        }
    }
    Ok(runs)
}

pub(super) fn modes<'a>(
    problem: &'a Problem<'a>,
    population: Population,
    held_out: Option<&dyn Operator>,
    steps_and_seed: (usize, u64),
    observer: Observer,
) -> Result<Modes<'a>, Error> {
    let (rows, runs) = (problem.shape().0, lanczos(problem, steps_and_seed, observer)?);
    // The memory of `vectors` is touched only as each run frees its own basis.
    let mut vectors = Dense::reserved(runs.iter().map(|run| run.steps()).sum(), rows)?;
    let (mut eigenvalues, mut counts, mut components) = (Vec::new(), Vec::new(), Vec::new());
    let mut known = 0;
    for (index, run) in runs.into_iter().enumerate() {
        let (before, out) = vectors.entries_mut().split_at_mut(eigenvalues.len() * rows);
        let mut pairs = run.ritz_pairs()?;
        pairs.retain(|pair| index > 0 || pair.residual < CONVERGED * pair.value);
        let out = &mut out[..pairs.len() * rows];
        run.ritz_vectors(&pairs, out);
        match index {
            0 => {
                known = pairs.len();
                counts.resize(known, 1.0);
            }
            1..=SIGNS => {
                project_out(
                    MatRef::from_column_major_slice(&before[..known * rows], rows, known),
                    out,
                );
                for (vector, pair) in out.chunks_mut(rows).zip(&pairs) {
                    let length = norm(vector).max(f64::MIN_POSITIVE);
                    scale(vector, length.recip());
                    counts.push((length * pair.component).powi(2) / SIGNS as f64);
                }
            }
            _ => components.extend(pairs.iter().map(|pair| (index - SIGNS - 1, pair.component))),
        }
        eigenvalues.extend(pairs.iter().map(|pair| pair.value));
    }
    let top = eigenvalues.iter().fold(0.0, |top, value| value.max(top));
    if top == 0.0 {
        return Err(sr_measure::Error::ZeroOperator.into());
    }
    sr_measure::Error::check_range("the largest eigenvalue", top)?;
    eigenvalues.iter_mut().filter(|value| **value <= NULL * top).for_each(|value| *value = 0.0);
    let mut coefficients = Mat::zeros(eigenvalues.len(), problem.targets().len());
    for (mode, (target, component)) in (counts.len()..).zip(components) {
        coefficients[(mode, target)] = component;
    }
    let all = &vectors.entries()[..eigenvalues.len() * rows];
    let images = held_out.map(|map| predictions(problem, map, all)).transpose()?;
    counts.resize(eigenvalues.len(), 0.0);
    let basis = Basis::Owned(vectors);
    Ok(Modes {
        problem,
        population,
        eigenvalues,
        counts,
        coefficients,
        images,
        basis,
        rotation: None,
        are_eigenvectors: false,
    })
}
