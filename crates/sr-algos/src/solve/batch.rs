//! Seeded mini-batch descent.

use std::fmt;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand_distr::{ChiSquared, StandardNormal};
use sr_operator::vector::{add_scaled, dot, fused, norm};
use sr_operator::{RowBatches, System};
use sr_poly::{Gains, Schedule};

use super::Record;
use crate::{Batch, Error, Population, Problem, Sampling};

/// A schedule under way on mini-batches. The same seed draws the same batches.
pub struct BatchRun<'a> {
    problem: &'a Problem<'a>,
    population: Population,
    batch: Batch,
    gains: Box<dyn Iterator<Item = Gains> + 'a>,
    rng: ChaCha8Rng,
    /// The samples' indices. The last `used` of them have been drawn in this epoch.
    order: Vec<usize>,
    used: usize,
    rows: Vec<usize>,
    matrix: RowBatches<'a>,
    /// Each target's vector, end to end.
    iterate: Vec<f64>,
    velocity: Vec<f64>,
    descent: Vec<f64>,
    /// The point ahead, for Nesterov's rule.
    point: Vec<f64>,
    misfit: Vec<f64>,
    /// The norm that residuals are relative to.
    initial: f64,
}

impl fmt::Debug for BatchRun<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchRun").field("batch", &self.batch).finish_non_exhaustive()
    }
}

impl<'a> BatchRun<'a> {
    /// Starts at 0, or at a `start` with a vector for each target. A Gaussian population needs a diagonal Gram
    /// matrix.
    pub fn new(
        problem: &'a Problem<'a>,
        population: Population,
        schedule: &'a Schedule,
        batch: Batch,
        start: Option<&[f64]>,
        seed: u64,
    ) -> Result<Self, Error> {
        population.check(batch.size)?;
        let len = problem.shape().1 * problem.targets().len();
        if let Some(start) = start.filter(|start| start.len() != len || !norm(start).is_finite()) {
            return Err(Error::Start { len: start.len(), cols: len });
        }
        let (zeros, samples) = (vec![0.0; len], population.samples().unwrap_or(0));
        let mut run = Self {
            problem,
            population,
            batch,
            gains: Box::new(schedule.gains()),
            rng: crate::random_stream(seed, b"batches "),
            order: (0..samples).collect(),
            used: samples,
            rows: Vec::new(),
            matrix: RowBatches::new(problem.system(), problem.ridge())?,
            iterate: start.map_or_else(|| zeros.clone(), <[f64]>::to_vec),
            velocity: zeros.clone(),
            descent: zeros.clone(),
            point: zeros,
            misfit: Vec::new(),
            initial: 1.0,
        };
        run.initial =
            Some(run.records(&run.point)?[0].residual).filter(|&norm| norm > 0.0).unwrap_or(1.0);
        Ok(run)
    }

    /// Each target's iterate, end to end.
    pub fn iterate(&self) -> &[f64] {
        &self.iterate
    }

    /// The loss and the relative residual on all the samples, for each of several iterates laid end to end. They
    /// share a pass over the matrix.
    pub fn records(&self, iterates: &[f64]) -> Result<Vec<Record>, Error> {
        let ((rows, cols), targets) = (self.problem.operator().shape(), self.problem.targets());
        let mut misfits = vec![0.0; iterates.len() / cols * rows];
        self.problem.operator().apply(iterates, &mut misfits).map_err(Error::Apply)?;
        misfits
            .chunks_mut(rows)
            .zip(targets.iter().cycle())
            .for_each(|(misfit, target)| add_scaled(misfit, -1.0, target));
        let mut gradients = Vec::new();
        let residuals = match self.problem.system() {
            System::Symmetric(_) => &misfits,
            System::Design(design) => {
                gradients.resize(iterates.len(), 0.0);
                design.apply_transpose(&misfits, &mut gradients).map_err(Error::Apply)?;
                &gradients
            }
        };
        let record = |(misfit, residual): (&[f64], &[f64])| {
            let residual = norm(residual) / self.initial;
            Record { loss: 0.5 * dot(misfit, misfit), residual, preconditioned: residual }
        };
        Ok(misfits
            .chunks(rows * targets.len())
            .zip(residuals.chunks(cols * targets.len()))
            .map(record)
            .collect())
    }

    /// Takes one step.
    pub fn step(&mut self) -> Result<(), Error> {
        let Gains { ahead, keep, push, carry, direct } = self.gains.next().unwrap_or_default();
        if ahead != 0.0 {
            fused([&mut self.point], [&self.iterate, &self.velocity], |_, [x, v]| {
                ([x + ahead * v], [])
            });
        }
        let scale = match self.population {
            Population::Rows { samples, outputs } => {
                self.draw(outputs);
                let point = if ahead != 0.0 { &self.point } else { &self.iterate };
                self.misfit.clear();
                self.misfit.extend(
                    self.problem
                        .targets()
                        .iter()
                        .flat_map(|target| self.rows.iter().map(|&row| target[row])),
                );
                self.matrix
                    .descent(&self.rows, point, &mut self.misfit, &mut self.descent)
                    .map_err(Error::Apply)?;
                samples as f64 / self.batch.size as f64
            }
            Population::Gaussian => self.gaussian_descent(ahead != 0.0).map(|()| 1.0)?,
        };
        let ridge = self.problem.ridge();
        fused([&mut self.iterate, &mut self.velocity], [&self.descent], |[x, v], [sampled]| {
            let descent = scale * sampled - ridge * (x + ahead * v);
            let v = keep * v + push * descent;
            // A velocity that has decayed for many steps with no gradient would turn subnormal and slow.
            ([x + carry * v + direct * descent, if v.abs() < 1e-290 { 0.0 } else { v }], [])
        });
        Ok(())
    }

    /// Lists the rows of the next batch.
    fn draw(&mut self, outputs: usize) {
        let size = self.batch.size;
        if self.batch.sampling == Sampling::Independent || self.used + size > self.order.len() {
            self.used = 0;
        }
        // The samples that have been used gather at the end.
        let left = self.order.len() - self.used;
        let (drawn, _) = self.order[..left].partial_shuffle(&mut self.rng, size);
        self.used += size;
        self.rows.clear();
        self.rows.extend(drawn.iter().flat_map(|sample| sample * outputs..(sample + 1) * outputs));
    }

    /// The mean of `x xᵀr` over a batch of standard normal `x`. Given the batch's components along `r`, whose
    /// squares add up to χ², it is `χ² r + χ ‖r‖ g` over the batch's size, with `g` normal and orthogonal to `r`.
    fn gaussian_descent(&mut self, is_ahead: bool) -> Result<(), Error> {
        let (point, ridge) =
            (if is_ahead { &self.point } else { &self.iterate }, self.problem.ridge());
        self.problem.operator().apply(point, &mut self.descent).map_err(Error::Apply)?;
        let [square] =
            fused([&mut self.descent], [self.problem.target(), point], |[image], [y, x]| {
                let residual = y - image + ridge * x;
                ([residual], [residual * residual])
            });
        let size = self.batch.size as f64;
        let chi: f64 = self.rng.sample(ChiSquared::new(size).expect("a batch is not empty"));
        self.misfit.clear();
        self.misfit.extend((0..point.len()).map(|_| self.rng.sample::<f64, _>(StandardNormal)));
        let (across, along) = (
            (chi * square).sqrt() / size,
            dot(&self.misfit, &self.descent) / square.max(f64::MIN_POSITIVE),
        );
        fused([&mut self.descent], [&self.misfit], |[r], [g]| {
            ([chi / size * r + across * (g - along * r)], [])
        });
        Ok(())
    }
}
