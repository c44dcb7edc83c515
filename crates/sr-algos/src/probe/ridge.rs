//! The probe that chooses a ridge: Lanczos runs from the targets and from vectors of random signs.

use std::ops::ControlFlow;

use rand::RngExt;
use rayon::prelude::*;
use sr_measure::{Criterion, Discrete, Form, RidgeChoice, RidgeEvidence};
use sr_operator::vector::{add_scaled, dot};
use sr_poly::{Recurrence, Rule};

use super::coefficients::{RunCoefficients, check_definite};
use super::lanczos::Lanczos;
use crate::{Error, Problem};

/// The products taken before the first attempt to choose a ridge.
const FIRST_LOOK: usize = 36;
/// The fewest and the most vectors of signs. A small matrix gets more, since it has fewer eigenvalues to average over.
const VECTORS: (usize, usize) = (7, 24);
const SIGNS: usize = 16_000;
/// Nodes within this share of each other are pooled.
const POOL: f64 = 0.01;

/// The subspace in which a target's entries can vary independently. A direction outside it would look like a
/// measurement with no noise, and pull the ridge towards 0.
#[derive(Clone, Debug)]
pub struct Freedom {
    /// Each row's group, and the root of its share of that group's weight. A group counts as one sample.
    pub rows: Vec<(usize, f64)>,
    /// The number of groups.
    pub groups: usize,
    /// The direction of the mean, if that was removed.
    pub mean: Option<Vec<f64>>,
    /// The samples that have no row, because the matrix was reduced.
    pub hidden: usize,
}

impl Freedom {
    /// Each of these many rows is a sample of its own.
    pub fn of_rows(rows: usize) -> Self {
        Self {
            rows: (0..rows).map(|row| (row, 1.0)).collect(),
            groups: rows,
            mean: None,
            hidden: 0,
        }
    }

    fn dimension(&self) -> usize {
        self.groups.saturating_sub(self.mean.iter().len()).max(1)
    }

    /// The vector that has these values on the groups, less its mean.
    fn spread(&self, values: &[f64]) -> Vec<f64> {
        let mut vector: Vec<f64> =
            self.rows.iter().map(|&(group, share)| share * values[group]).collect();
        if let Some(mean) = &self.mean {
            let along = dot(mean, &vector) / dot(mean, mean);
            add_scaled(&mut vector, -along, mean);
        }
        vector
    }

    fn project(&self, target: &[f64]) -> Vec<f64> {
        let mut values = vec![0.0; self.groups];
        self.rows.iter().zip(target).for_each(|(&(group, share), y)| values[group] += share * y);
        self.spread(&values)
    }

    /// The sign vectors, each supported on its own subset of the groups. With one vector for each group, the trace
    /// estimate is exact.
    fn signs(&self) -> Vec<Vec<f64>> {
        let count = (SIGNS / self.groups).clamp(VECTORS.0, VECTORS.1).min(self.groups);
        let mut rng = crate::random_stream(0, b"evidence");
        let vector = |first: usize| {
            let mut values = vec![0.0; self.groups];
            for value in values[first..].iter_mut().step_by(count) {
                *value = if rng.random() { 1.0 } else { -1.0 };
            }
            self.spread(&values)
        };
        (0..count).map(vector).collect()
    }
}

/// Probes a problem that has no ridge and no preconditioner, until the choice is settled or `budget` products are
/// taken. It is `None` if no ridge was found to reach the noise level. `observer` gets the products so far.
pub fn choose_ridge(
    problem: &Problem,
    freedom: &Freedom,
    criterion: Criterion,
    budget: usize,
    observer: &mut dyn FnMut(usize) -> ControlFlow<()>,
) -> Result<Option<RidgeChoice>, Error> {
    let (form, targets) = (problem.form(), problem.targets());
    let starts: Vec<Vec<f64>> = match criterion {
        Criterion::Noise(_) => targets.to_vec(),
        _ => targets.iter().map(|target| freedom.project(target)).chain(freedom.signs()).collect(),
    };
    let slices: Vec<&[f64]> = starts.iter().map(Vec::as_slice).collect();
    let mut lanczos = Lanczos::new(problem, &slices, starts.len())?;
    let precision = lanczos.precision.entries;
    let least = if form.is_factored() { (100.0 * precision).powi(2) } else { precision.max(1e-10) };
    // Every run may lie in the null space, and so say nothing of the matrix's norm. The matrix then acts only along the
    // mean, so its Rayleigh quotient there gives the norm.
    let mut along_mean = 0.0;
    if let Some(mean) = freedom.mean.as_ref().filter(|_| !form.is_factored()) {
        let mut image = vec![0.0; mean.len()];
        problem.operator().apply(mean, &mut image).map_err(Error::Apply)?;
        along_mean = dot(mean, &image) / dot(mean, mean);
    }
    let (mut products, mut next) = (0, FIRST_LOOK);
    loop {
        let is_complete = lanczos.step(0..starts.len())?.is_empty();
        products += 1;
        if observer(products).is_break() {
            return Err(Error::Interrupted);
        } else if products < next.min(budget) && !is_complete {
            continue;
        }
        let runs: Vec<_> = lanczos.runs.iter().map(|run| &run.coefficients).collect();

        let norm = runs
            .iter()
            .flat_map(|run| run.alpha.iter().chain(&run.beta))
            .fold(along_mean, |most, &x| x.max(most));
        let rules = runs.par_iter().map(|run| rules(run, form, norm, precision));
        let rules = rules.collect::<Result<Vec<_>, _>>()?;
        let (target, density) = rules.split_at(targets.len());
        let evidence = RidgeEvidence {
            form,
            target: total(target, 1.0)?,
            density: total(density, freedom.dimension() as f64)?,
            samples: freedom.dimension() + freedom.hidden,
            least,
            top: along_mean,
        };
        let choice = evidence.choose(criterion)?;
        if is_complete || products >= budget || choice.is_some_and(|choice| choice.is_settled) {
            return Ok(choice);
        }
        next = products + products / 4;
    }
}

/// A run's norm, with its Gauss rule and its Radau rule. `highest` is about the matrix's norm.
fn rules(
    run: &RunCoefficients,
    form: Form,
    highest: f64,
    precision: f64,
) -> Result<(f64, [Rule; 2]), Error> {
    if form.is_factored() {
        // The eigenvalues of [0 B; Bᵀ 0] are ± the singular values of B. Their squares stay accurate far below the
        // rounding error of BBᵀ.
        let terms = run.alpha.iter().zip(&run.beta).flat_map(|(&a, &b)| [(0.0, a), (0.0, b)]);
        let squared = |terms: Vec<(f64, f64)>| {
            let mut rule = Recurrence::new(terms)?.gauss();
            rule.nodes.iter_mut().for_each(|node| *node *= *node);
            Ok::<_, Error>(rule)
        };
        let bordered = terms.clone().chain([(0.0, 0.0)]).collect();
        return Ok((run.norm, [squared(terms.collect())?, squared(bordered)?]));
    }
    let recurrence = run.recurrence(form)?;
    let gauss = recurrence.gauss();
    let Some(&lowest) = gauss.nodes.first() else {
        return Ok((0.0, Default::default()));
    };
    check_definite(&recurrence, highest, precision)?;
    let radau = match run.is_exhausted() {
        true => gauss.clone(),
        false => recurrence.radau(2.0 * lowest.min(0.0) - 1e3 * f64::EPSILON * highest)?,
    };
    Ok((run.norm, [gauss, radau]))
}

/// The sum of some runs' rules, scaled to this mass unless it has none.
fn total(runs: &[(f64, [Rule; 2])], mass: f64) -> Result<[Discrete; 2], Error> {
    let whole: f64 = runs.iter().map(|run| run.0.powi(2)).sum();
    let side = |side: usize| {
        let atoms = runs.iter().filter(|run| run.0 > 0.0).flat_map(|(norm, rules)| {
            let Rule { nodes, weights } = &rules[side];
            nodes
                .iter()
                .zip(weights)
                .map(move |(x, w)| (x.max(0.0), w * mass * (norm * norm / whole)))
        });
        Discrete::new(atoms).map(|measure| measure.pooled(POOL))
    };
    Ok([side(0)?, side(1)?])
}
