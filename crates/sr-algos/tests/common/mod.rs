//! Random problems with a known spectrum, and textbook runs on them that share no code with the crates.
#![allow(dead_code, reason = "each test file uses its own part")]

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sr_algos::Problem;
use sr_measure::{Basis, Estimate, Form, Outlook, Steps};
use sr_operator::{Dense, Symmetric};
use sr_poly::{Decay, Jacobi, Rates, Schedule, Training, Update};

/// Set `SR_SEED` for cases that no earlier search has met.
pub fn rng(seed: u64) -> ChaCha8Rng {
    let first: u64 = std::env::var("SR_SEED").map_or(0, |first| first.parse().unwrap());
    ChaCha8Rng::seed_from_u64(first + seed)
}

pub fn gaussian(rng: &mut ChaCha8Rng) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

/// A dense problem, with its matrix by rows.
#[derive(Clone)]
pub struct Case {
    pub form: Form,
    pub matrix: Vec<Vec<f64>>,
    pub target: Vec<f64>,
    pub lambda_max: f64,
}

/// The loss and the relative residual at each step, from 0, and the last iterate.
pub struct Curves {
    pub loss: Vec<f64>,
    pub residual: Vec<f64>,
    pub solution: Vec<f64>,
}

fn spectrum(rng: &mut ChaCha8Rng, size: usize) -> Vec<f64> {
    let (kind, nu, decades) =
        (rng.random_range(0..6), rng.random_range(0.5..3.0), rng.random_range(1.0..14.0));
    let eigenvalue = |k: usize| match kind {
        0 | 1 => (k as f64).powf(-nu),
        2 => rng.random_range(0.0..1.0),
        3 => 10f64.powf(-decades * rng.random::<f64>()),
        4 => [1.0, 0.3, 0.01][k % 3] * (1.0 + 10f64.powf(-decades) * rng.random::<f64>()),
        _ => f64::from(!k.is_multiple_of(4)) * (k as f64).powf(-nu),
    };
    (1..=size).map(eigenvalue).collect()
}

/// The rows of a product of three random reflections.
fn orthogonal(rng: &mut ChaCha8Rng, size: usize) -> Vec<Vec<f64>> {
    let mut rows: Vec<Vec<f64>> =
        (0..size).map(|i| (0..size).map(|j| f64::from(i == j)).collect()).collect();
    for _ in 0..3 {
        let normal: Vec<f64> = (0..size).map(|_| gaussian(rng)).collect();
        for row in &mut rows {
            let along = 2.0 * dot(row, &normal) / dot(&normal, &normal);
            row.iter_mut().zip(&normal).for_each(|(x, n)| *x -= along * n);
        }
    }
    rows
}

impl Case {
    pub fn random(rng: &mut ChaCha8Rng) -> Self {
        let form = [Form::Design, Form::Gram, Form::Hessian][rng.random_range(0..3)];
        let rows = rng.random_range(1..60);
        let cols = if form == Form::Design { rng.random_range(1..60) } else { rows };
        let unit = 10f64.powi(rng.random_range(-40..40));
        let eigenvalues: Vec<f64> =
            spectrum(rng, rows.min(cols)).iter().map(|x| x * unit).collect();
        let (size, decay, gaps) = (
            10f64.powi(rng.random_range(-40..40)),
            rng.random_range(0.0..3.0),
            rng.random_bool(0.2),
        );
        let coefficient = |k: usize| {
            size * gaussian(rng) * (k as f64).powf(-decay) * f64::from(!gaps || k % 3 != 1)
        };
        let coefficients: Vec<f64> = (1..=rows).map(coefficient).collect();
        Self::with_spectrum(rng, form, cols, &eigenvalues, &coefficients)
    }

    /// The matrix has one row for each of the target's `coefficients` in the eigenbasis.
    pub fn with_spectrum(
        rng: &mut ChaCha8Rng,
        form: Form,
        cols: usize,
        eigenvalues: &[f64],
        coefficients: &[f64],
    ) -> Self {
        let left = orthogonal(rng, coefficients.len());
        let right = if form == Form::Design { orthogonal(rng, cols) } else { left.clone() };
        let values: Vec<f64> =
            eigenvalues.iter().map(|&x| if form == Form::Design { x.sqrt() } else { x }).collect();
        let entry = |u: &Vec<f64>, v: &Vec<f64>| {
            u.iter().zip(v).zip(&values).map(|((u, v), s)| u * v * s).sum()
        };
        Self {
            form,
            matrix: left.iter().map(|u| right.iter().map(|v| entry(u, v)).collect()).collect(),
            target: left.iter().map(|u| dot(u, coefficients)).collect(),
            lambda_max: eigenvalues.iter().copied().fold(0.0, f64::max),
        }
    }

    pub fn problem(&self) -> Problem<'static> {
        let (rows, cols, target) = (self.matrix.len(), self.matrix[0].len(), self.target.clone());
        let symmetric = || Symmetric::from_fn(rows, |i, j| self.matrix[i][j]).unwrap();
        match self.form {
            Form::Design => {
                Problem::design(Dense::new(rows, cols, self.matrix.concat()).unwrap(), target)
            }
            Form::Gram => Problem::gram(symmetric(), target),
            Form::Hessian => Problem::hessian(symmetric(), target),
        }
        .unwrap()
    }

    /// The loss at `x`, and the direction of steepest descent there.
    pub fn evaluate(&self, x: &[f64]) -> (f64, Vec<f64>) {
        let misfit: Vec<f64> =
            self.matrix.iter().zip(&self.target).map(|(row, y)| y - dot(row, x)).collect();
        match self.form {
            Form::Gram => (0.5 * dot(&misfit, &misfit), misfit),
            Form::Hessian => (-0.5 * (dot(x, &misfit) + dot(x, &self.target)), misfit),
            Form::Design => {
                let mut descent = vec![0.0; x.len()];
                for (row, r) in self.matrix.iter().zip(&misfit) {
                    descent.iter_mut().zip(row).for_each(|(d, a)| *d += r * a);
                }
                (0.5 * dot(&misfit, &misfit), descent)
            }
        }
    }

    pub fn run(&self, schedule: &Schedule, steps: usize) -> Curves {
        let zeros = vec![0.0; self.matrix[0].len()];
        let (mut x, mut velocity) = (zeros.clone(), zeros);
        let (mut loss, mut residual) = (Vec::new(), Vec::new());
        for Rates { alpha, beta } in schedule.rates() {
            let (value, mut descent) = self.evaluate(&x);
            loss.push(value);
            residual.push(dot(&descent, &descent).sqrt());
            if loss.len() > steps {
                break;
            }
            if schedule.update() == Update::Nesterov {
                descent = self
                    .evaluate(
                        &x.iter().zip(&velocity).map(|(x, v)| x + beta * v).collect::<Vec<_>>(),
                    )
                    .1;
            }
            for ((x, v), d) in x.iter_mut().zip(&mut velocity).zip(descent) {
                *v = beta * *v + if schedule.update().is_sgd() { d } else { alpha * d };
                *x += match schedule.update() {
                    Update::HeavyBall | Update::Nesterov => *v,
                    Update::Sgd => alpha * *v,
                    Update::SgdNesterov => alpha * (d + beta * *v),
                };
            }
        }
        Curves { loss, residual: residual.iter().map(|r| r / residual[0]).collect(), solution: x }
    }
}

/// One in ten of the constant-rate schedules is unstable.
pub fn random_schedule(rng: &mut ChaCha8Rng, lambda_max: f64) -> Schedule {
    let update = if rng.random() { Update::HeavyBall } else { Update::Nesterov };
    let boldness: f64 = if rng.random_bool(0.1) {
        rng.random_range(1.0..1.02)
    } else {
        rng.random_range(0.02..1.0)
    };
    let low = 10f64.powf(rng.random_range(-5.0..-0.1));
    match rng.random_range(0..12) {
        6 => Schedule::scheduled_descent(
            Jacobi::new(rng.random_range(0.0..3.0), 0.0).unwrap(),
            2.0 * boldness.min(1.0).sqrt(),
            1.0,
        ),
        7 => Schedule::jacobi_asymptotic(rng.random_range(0.0..4.0), boldness.min(1.0).sqrt(), 1.0),
        8 => Schedule::uniform(low, 1.0),
        9 => {
            if rng.random() {
                Schedule::chebyshev(low, 1.0)
            } else {
                Schedule::polyak(low, 1.0)
            }
        }
        10 => Schedule::marchenko_pastur(low, 1.0),
        11 => Schedule::exponential(rng.random_range(0.1..1.0)),
        0 => Schedule::gradient_descent(2.0 * boldness),
        1 | 2 => {
            let beta = 1.0 - 10f64.powf(rng.random_range(-2.5..0.0));
            Schedule::constant(update, boldness * update.stability_limit(beta), beta)
        }
        3 | 4 => {
            let family =
                Jacobi::new(rng.random_range(-0.6..5.0), rng.random_range(-0.9..0.5)).unwrap();
            Schedule::jacobi(
                family,
                if rng.random() { 2.0 } else { rng.random_range(0.3..2.0) },
                1.0,
            )
        }
        _ => {
            let step =
                |_| Rates { alpha: rng.random_range(0.3..1.2), beta: rng.random_range(0.5..0.95) };
            Schedule::from_rates(update, (0..23).map(step).collect())
        }
    }
    .and_then(|schedule| schedule.scaled(lambda_max.recip()))
    .unwrap()
}

/// A training script's schedule. One in three is unstable for a while.
pub fn random_training(rng: &mut ChaCha8Rng, lambda_max: f64) -> Schedule {
    let (update, beta) =
        (Update::ALL[rng.random_range(0..4)], 1.0 - 10f64.powf(rng.random_range(-2.0..0.0)));
    let boldness = if rng.random_bool(0.33) {
        rng.random_range(1.0..1.3)
    } else {
        rng.random_range(0.02..1.0)
    };
    let peak = Rates { alpha: boldness * update.stability_limit(beta) / lambda_max, beta };
    let (warmup, decay) = (
        rng.random_range(0..3) * 60,
        [Decay::None, Decay::Cosine, Decay::Linear][rng.random_range(0..3)],
    );
    let steps = (decay != Decay::None).then(|| warmup + rng.random_range(1..600));
    let schedule = Schedule::training(update, peak, Training { warmup, decay, steps }).unwrap();
    if rng.random_bool(0.7) {
        return schedule;
    }
    let jittered = |Rates { alpha, beta }| Rates {
        alpha: alpha * f64::from(rng.random_range(0..5)) / 4.0,
        beta,
    };
    let table = [peak].into_iter().chain(schedule.rates().take(300).map(jittered));
    Schedule::finite(update, table.collect()).unwrap()
}

/// Set `SR_CASES` for a longer search.
pub fn cases() -> u64 {
    std::env::var("SR_CASES").map_or(400, |count| count.parse().unwrap())
}

pub fn check_loss(estimate: Estimate, truth: f64, initial: f64, place: &str) {
    // The run's own sum of squares is rounded too.
    let rounding = 1e-14 * truth.abs();
    let inside = estimate.lower.is_none_or(|lower| lower <= truth + rounding)
        && estimate.upper.is_none_or(|upper| truth - rounding <= upper);
    assert!(inside, "{place}: {truth:e}, from {initial:e}, is outside {estimate:?}");
    if estimate.basis == Basis::Measured {
        let error = (estimate.loss.unwrap() - truth).abs();
        assert!(
            error <= (1e-6 * truth.abs()).max(1e-12 * initial),
            "{place}: {truth:e} against {estimate:?}"
        );
    }
}

pub fn check_steps(steps: Steps, first: Option<usize>, horizon: usize, place: &str) {
    let valid = match first.map(|step| step as u64) {
        _ if steps.outlook == Outlook::Diverges => true,
        Some(first) => {
            steps.lower.is_some_and(|lower| lower <= first)
                && steps.upper.is_none_or(|upper| first <= upper)
        }
        None => steps.upper.is_none_or(|upper| upper > horizon as u64),
    };
    assert!(valid, "{place}: the run took {first:?} steps, against {steps:?}");
}
