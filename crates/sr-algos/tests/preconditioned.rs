//! Runs and forecasts under a preconditioner that the user wrote, against textbook runs on the problem that it
//! makes.

mod common;

use std::ops::ControlFlow;

use common::{Case, cases, check_loss, dot, gaussian, random_schedule, rng};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use sr_algos::{Method, Prober, Resolution, Settings, extreme_eigenvalues, solve};
use sr_measure::{Effort, Form, Goal};
use sr_operator::{ApplyError, Preconditioner};

/// `M⁻¹ = S Sᵀ`, with `S` by rows.
struct Root(Vec<Vec<f64>>);

impl Root {
    fn random(rng: &mut ChaCha8Rng, size: usize) -> Self {
        let row = |i: usize| {
            let scale = 10f64.powf(rng.random_range(-0.5..0.5));
            let entry =
                |j| scale * (f64::from(i == j) + 0.3 * gaussian(rng) / (size as f64).sqrt());
            (0..size).map(entry).collect()
        };
        Self((0..size).map(row).collect())
    }

    /// `Sᵀx`.
    fn transposed(&self, x: &[f64]) -> Vec<f64> {
        (0..x.len()).map(|j| self.0.iter().zip(x).map(|(row, x)| row[j] * x).sum()).collect()
    }

    /// The problem in the unknowns `S⁻¹x`.
    fn applied_to(&self, case: &Case) -> Case {
        let right: Vec<_> = case.matrix.iter().map(|row| self.transposed(row)).collect();
        if case.form == Form::Design {
            return Case { matrix: right, ..case.clone() };
        }
        let column =
            |j: usize| self.transposed(&right.iter().map(|row| row[j]).collect::<Vec<_>>());
        let matrix = (0..right.len()).map(column).collect();
        Case { matrix, target: self.transposed(&case.target), ..case.clone() }
    }
}

impl Preconditioner for Root {
    fn size(&self) -> usize {
        self.0.len()
    }

    fn apply_inverse(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        for (x, y) in x.chunks(self.size()).zip(y.chunks_mut(self.size())) {
            let between = self.transposed(x);
            y.iter_mut().zip(&self.0).for_each(|(y, row)| *y = dot(row, &between));
        }
        Ok(())
    }
}

#[test]
fn runs_and_brackets_match_the_textbook_under_any_preconditioner() {
    for seed in 0..cases() / 2 {
        let rng = &mut rng(seed);
        let case = Case::random(rng);
        let (root, problem) = (Root::random(rng, case.matrix[0].len()), case.problem());
        let preconditioned = problem.preconditioned(&root).unwrap();
        let products = if rng.random_bool(0.3) { 100 } else { rng.random_range(1..30) };
        let survey = Prober::new(&preconditioned, seed).unwrap().survey(products).unwrap();
        let schedule = random_schedule(rng, survey.lambda_max());
        let textbook = root.applied_to(&case).run(&schedule, 200);
        let place = format!("seed {seed}, {:?}, {products} products", case.form);
        for step in [0, 1, products, 200].into_iter().filter(|&n| textbook.loss[n].is_finite()) {
            let estimate = survey.loss(&schedule, step as u64, Effort::Thorough).unwrap();
            check_loss(
                estimate,
                textbook.loss[step],
                textbook.loss[0],
                &format!("{place}, {step}"),
            );
        }
        let settings = Settings { goal: Goal::Residual(0.0), steps: 20, history: true };
        let history = solve(&preconditioned, &schedule.into(), settings).unwrap().history;
        let pairs = history.iter().zip(&textbook.residual).filter(|(_, truth)| truth.is_finite());
        for (record, truth) in pairs {
            assert!((record.preconditioned - truth).abs() < 1e-6 * truth.max(1.0), "{place}");
        }
    }
}

#[test]
fn adaptive_methods_take_the_steps_that_they_would_on_the_preconditioned_matrix() {
    let rng = &mut rng(1);
    let eigenvalues: Vec<f64> = (1..=60).map(|k| f64::from(k).recip()).collect();
    let settings = Settings { goal: Goal::Residual(0.0), steps: 10, history: true };
    for form in [Form::Design, Form::Gram, Form::Hessian] {
        let case = Case::with_spectrum(rng, form, 60, &eigenvalues, &[1.0; 60]);
        let (root, problem) = (Root::random(rng, 60), case.problem());
        for method in [Method::Cg, Method::StableCg, Method::SteepestDescent] {
            let [ours, plain] =
                [problem.preconditioned(&root).unwrap(), root.applied_to(&case).problem()]
                    .map(|problem| solve(&problem, &method, settings).unwrap().history);
            for (ours, plain) in ours.iter().zip(plain) {
                let ratio = ours.preconditioned / plain.residual;
                assert!((ratio - 1.0).abs() < 1e-6, "{form:?}, {method:?}");
            }
        }
    }
}

#[test]
fn the_search_finds_an_eigenvalue_that_the_target_lacks() {
    let rng = &mut rng(2);
    let mut eigenvalues: Vec<f64> = (0..80).map(|_| rng.random_range(0.1..1.0)).collect();
    let mut coefficients = [1.0; 80];
    (eigenvalues[0], eigenvalues[1], coefficients[0]) = (1e-7, 2.0, 0.0);
    for form in [Form::Design, Form::Gram, Form::Hessian] {
        let problem = Case::with_spectrum(rng, form, 80, &eigenvalues, &coefficients).problem();
        let found = extreme_eigenvalues(&problem, None, (500, 0), |_| ControlFlow::Continue(()));
        let found = found.unwrap().unwrap();
        assert_eq!(found.resolution, Resolution::Resolved);
        assert!((found.lowest / 1e-7 - 1.0).abs() < 0.01, "{form:?}: {found:?}");
        assert!((found.highest / 2.0 - 1.0).abs() < 0.01, "{form:?}: {found:?}");
    }
}
