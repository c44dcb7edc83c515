//! Real runs against what the two papers say of them.

mod common;

use std::ops::ControlFlow;

use sr_algos::{
    Method, Prober, Problem, Settings, eigenvalue_density, random_problem, solve, solve_together,
};
use sr_measure::{Density, Discrete, Form, Goal, PowerLaw};
use sr_operator::Diagonal;
use sr_poly::{Jacobi, Schedule};

fn run(problem: &Problem, method: &Method, steps: u64) -> Vec<f64> {
    let outcome =
        solve(problem, method, Settings { goal: Goal::Residual(0.0), steps, history: true })
            .unwrap();
    outcome.history.iter().map(|record| record.loss).collect()
}

/// The diagonal problem with this measure, in each form. The hessian form's loss is less the initial one.
fn forms(measure: &Discrete) -> [Problem<'static>; 3] {
    let diagonal = |power: f64| {
        Diagonal::new(measure.eigenvalues().iter().map(|x| x.powf(power)).collect()).unwrap()
    };
    let target =
        |power: f64| measure.atoms().map(|(x, mass)| x.powf(power) * mass.sqrt()).collect();
    [
        Problem::design(diagonal(0.5), target(0.0)),
        Problem::gram(diagonal(1.0), target(0.0)),
        Problem::hessian(diagonal(1.0), target(0.5)),
    ]
    .map(Result::unwrap)
}

#[test]
fn cg_on_the_exact_power_law_matches_theorem_4_4() {
    for zeta in [0.25, 1.0, 2.5] {
        for problem in forms(&PowerLaw::new(zeta, 1.0, 1.0).unwrap().quadrature(300).unwrap()) {
            for method in [Method::Cg, Method::StableCg] {
                let mut root = 1.0;
                for (n, loss) in (1..).zip(&run(&problem, &method, 100)[1..]) {
                    root *= f64::from(n) / (f64::from(n) + zeta);
                    let (want, offset) = (
                        0.5 * root * root,
                        if problem.form() == Form::Hessian { 0.5 } else { 0.0 },
                    );
                    assert!(
                        (loss + offset - want).abs() <= 1e-10 * want + 1e-14 * offset,
                        "{zeta} {method:?} {n}"
                    );
                }
            }
        }
    }
}

#[test]
fn stable_cg_keeps_the_slope_that_plain_cg_loses() {
    let (zeta, nu) = (1.0, 1.5);
    let [_, problem, _] = forms(&Discrete::staircase(zeta, nu, 100_000).unwrap());
    let slope = |method, from: usize, to: usize| {
        let losses = run(&problem, &method, to as u64);
        (losses[from] / losses[to]).ln() / (to as f64 / from as f64).ln()
    };
    // Both windows end before the smallest eigenvalue is felt: equation (102).
    let (stable, plain) = (slope(Method::StableCg, 20, 60), slope(Method::Cg, 100, 1000));
    assert!((stable / ((2.0 + nu) * zeta) - 1.0).abs() < 0.05, "{stable}");
    assert!((1.9 * zeta..2.4 * zeta).contains(&plain), "{plain}");
}

#[test]
fn scheduled_descent_on_a_dense_matrix_matches_its_polynomial() {
    let measure = Discrete::diagonal_problem(0.5, 3.0, 200).unwrap();
    let (eigenvalues, coefficients): (Vec<f64>, Vec<f64>) =
        measure.atoms().map(|(x, mass)| (x, mass.sqrt())).unzip();
    let family = Jacobi::new(1.0, 0.0).unwrap();
    for r in [1.0, 2.0] {
        // The product of the Jacobi polynomials, by their recurrence: no root is involved.
        let product = |lambda: f64| {
            (0..10).map(|block| family.ratio(1 << block, 1.0 - r * lambda)).product::<f64>()
        };
        let want: f64 =
            measure.atoms().map(|(lambda, mass)| 0.5 * mass * product(lambda).powi(2)).sum();
        for form in [Form::Design, Form::Gram] {
            let problem = common::Case::with_spectrum(
                &mut common::rng(0),
                form,
                200,
                &eigenvalues,
                &coefficients,
            )
            .problem();
            let loss =
                run(&problem, &Schedule::scheduled_descent(family, r, 1.0).unwrap().into(), 1023)
                    [1023];
            assert!((loss / want - 1.0).abs() < 1e-8, "{loss} against {want}");
        }
    }
}

#[test]
fn with_estimated_parameters_the_mean_error_follows_the_prediction() {
    const SIZE: usize = 400;
    const SEEDS: u64 = 20;
    let densities = [
        Density::Uniform { low: 0.0, high: 3.0 },
        Density::Uniform { low: 0.1, high: 3.0 },
        Density::Exponential { mean: 2.0 },
        Density::MarchenkoPastur { ratio: 0.8, variance: 2.0 },
        Density::MarchenkoPastur { ratio: 1.0, variance: 1.0 },
        Density::MarchenkoPastur { ratio: 1.5, variance: 0.5 },
    ];
    for density in densities {
        let mut mean_error = [0.0; 301];
        for seed in 0..SEEDS {
            let (problem, solution) = random_problem(density, SIZE, seed).unwrap();
            let high = Prober::new(&problem, seed).unwrap().lambda_max().unwrap();
            let estimate = eigenvalue_density(&problem, 8, 30, seed).unwrap();
            let fitted = match density {
                Density::Uniform { .. } => {
                    Density::Uniform { low: estimate.eigenvalues()[0], high }
                }
                Density::Exponential { .. } => Density::exponential(estimate.mean(), high, SIZE),
                Density::MarchenkoPastur { .. } => {
                    Density::marchenko_pastur(estimate.mean(), high).unwrap()
                }
            };
            let (method, initial) =
                (Method::from(fitted.schedule().unwrap()), common::dot(&solution, &solution));
            let settings = Settings { goal: Goal::Residual(0.0), steps: 300, history: false };
            let outcomes = solve_together(&problem, &[(&method).into()], settings, |step| {
                let error: f64 = step.solution().zip(&solution).map(|(x, y)| (x - y).powi(2)).sum();
                mean_error[step.step as usize] += error / initial / SEEDS as f64;
                ControlFlow::Continue(())
            });
            assert!(outcomes.unwrap()[0].last.residual < 0.1, "{density:?}, seed {seed}");
        }
        let expected = density.expected_error(10).unwrap();
        for step in [1, 2, 5, 10] {
            assert!(
                (mean_error[step] / expected[step] - 1.0).abs() < 0.2,
                "{density:?} {step}: {} against {}",
                mean_error[step],
                expected[step]
            );
        }
        assert!(mean_error[300] < mean_error[10]);
    }
}
