//! Several targets, further ridges, held-out data and preconditioners, against textbook runs.

mod common;

use common::{Case, cases, check_loss, check_steps, dot, gaussian, random_schedule, rng};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use sr_algos::{Method, Prober, Problem, Settings, Stop, solve};
use sr_measure::{Basis, Effort, Form, Goal};
use sr_operator::{Dense, Jacobi, Kernel, Nystrom};
use sr_poly::Schedule;

/// The same matrix with other targets: one of another size, and perhaps one of zeros.
fn siblings(case: &Case, rng: &mut ChaCha8Rng) -> Vec<Case> {
    let norm = dot(&case.target, &case.target).sqrt();
    let sizes =
        [norm * 10f64.powf(rng.random_range(-3.0..0.0)), norm * f64::from(rng.random::<bool>())];
    let others = sizes.map(|size| Case {
        target: case.target.iter().map(|_| size * gaussian(rng)).collect(),
        ..case.clone()
    });
    [others[1].clone(), case.clone(), others[0].clone()].into()
}

fn joint(each: &[Case]) -> Problem<'static> {
    Problem::with_targets(each.iter().map(|case| case.target.clone()).collect(), |_| {
        Ok(each[0].problem())
    })
    .unwrap()
}

fn fixed(steps: u64) -> Settings {
    Settings { goal: Goal::Residual(0.0), steps, history: true }
}

#[test]
fn the_total_loss_of_several_targets_stays_inside_its_bracket() {
    let mut measured = 0;
    for seed in 0..cases() / 2 {
        let rng = &mut rng(seed);
        let each = siblings(&Case::random(rng), rng);
        let (problem, products) =
            (joint(&each), if rng.random_bool(0.3) { 100 } else { rng.random_range(1..30) });
        let survey = Prober::new(&problem, seed).unwrap().survey(products).unwrap();
        let schedule = random_schedule(rng, survey.lambda_max());
        let runs: Vec<_> = each.iter().map(|case| case.run(&schedule, 300)).collect();
        let losses: Vec<f64> =
            (0..=300).map(|step| runs.iter().map(|run| run.loss[step]).sum()).collect();
        let place = format!("seed {seed}, {:?}, {products} products", problem.form());
        for step in [0, 1, products, rng.random_range(2..300)]
            .into_iter()
            .filter(|&step| losses[step].is_finite())
        {
            let estimate = survey.loss(&schedule, step as u64, Effort::Thorough).unwrap();
            check_loss(estimate, losses[step], losses[0], &format!("{place}, step {step}"));
            measured += u64::from(step > 1 && estimate.basis == Basis::Measured);
        }
        for (i, method) in
            [Method::from(schedule), Method::StableCg, Method::SteepestDescent].iter().enumerate()
        {
            let (place, goal) = (
                format!("{place}, method {i}"),
                Goal::Residual(10f64.powf(rng.random_range(-4.0..0.0))),
            );
            let goal = match goal {
                Goal::Residual(share) if problem.form() != Form::Hessian && rng.random() => {
                    Goal::Loss(share.sqrt())
                }
                goal => goal,
            };
            let outcome = solve(&problem, method, Settings { goal, ..fixed(300) }).unwrap();
            let reached = (outcome.stop == Stop::Converged).then_some(outcome.steps as usize);
            check_steps(
                method.steps_to_goal(&survey, goal, Effort::Thorough).unwrap(),
                reached,
                outcome.steps as usize,
                &place,
            );

            let outcome = solve(&problem, method, fixed(5)).unwrap();
            let solutions = outcome.solution.chunks(each[0].matrix[0].len());
            let (losses, descents): (Vec<f64>, Vec<_>) =
                each.iter().zip(solutions).map(|(case, x)| case.evaluate(x)).unzip();
            let starts: Vec<f64> = each
                .iter()
                .flat_map(|case| case.evaluate(&vec![0.0; descents[0].len()]).1)
                .collect();
            let residual =
                (dot(&descents.concat(), &descents.concat()) / dot(&starts, &starts)).sqrt();
            assert!(
                residual.is_nan()
                    || (outcome.last.residual - residual).abs() <= 1e-6 * residual.max(1.0),
                "{place}"
            );
            check_loss(
                method.forecast(&survey, &[outcome.steps], Effort::Thorough).unwrap()[0],
                losses.iter().sum(),
                survey.initial_loss(),
                &place,
            );
        }
    }
    assert!(measured > cases() / 2, "{measured}");
}

/// The case with its ridge written out.
fn with_ridge(case: &Case, ridge: f64) -> Case {
    let (mut case, cols) = (case.clone(), case.matrix[0].len());
    for i in 0..cols {
        if case.form == Form::Design {
            case.matrix.push((0..cols).map(|j| f64::from(i == j) * ridge.sqrt()).collect());
            case.target.push(0.0);
        } else {
            case.matrix[i][i] += ridge;
        }
    }
    case
}

#[test]
fn one_probe_brackets_any_further_ridge() {
    let mut measured = 0;
    for seed in 0..cases() {
        let rng = &mut rng(seed);
        let case = Case::random(rng);
        let (ridge, products) =
            (case.lambda_max * 10f64.powf(rng.random_range(-8.0..2.0)), rng.random_range(1..80));
        let trace = Prober::new(&case.problem(), seed)
            .unwrap()
            .coefficients(products)
            .unwrap()
            .with_ridge(ridge)
            .unwrap();
        trace.check().unwrap();
        let survey = trace.survey().unwrap();
        let schedule = random_schedule(rng, survey.lambda_max());
        let (run, place) =
            (with_ridge(&case, ridge).run(&schedule, 200), format!("seed {seed}, {:?}", case.form));
        for step in [1, products, 200].into_iter().filter(|&step| run.loss[step].is_finite()) {
            let estimate = survey.loss(&schedule, step as u64, Effort::Thorough).unwrap();
            check_loss(estimate, run.loss[step], run.loss[0], &format!("{place}, step {step}"));
            measured += u64::from(step == 200 && estimate.basis == Basis::Measured);
        }
        if run.residual[0].is_finite() {
            let steps =
                survey.steps_to_goal(&schedule, Goal::Residual(1e-3), Effort::Thorough).unwrap();
            check_steps(
                steps,
                run.residual.iter().position(|&residual| residual <= 1e-3),
                200,
                &place,
            );
        }
    }
    assert!(measured > cases() / 2, "{measured}");
}

#[test]
fn a_readout_gives_the_image_of_a_real_iterate() {
    let rng = &mut rng(1);
    let eigenvalues: Vec<f64> = (1..=150).map(|k| f64::from(k).powf(-1.5)).collect();
    let coefficients: Vec<f64> = eigenvalues.iter().map(|_| gaussian(rng)).collect();
    for (form, cols) in [(Form::Design, 170), (Form::Gram, 150), (Form::Hessian, 150)] {
        let each =
            siblings(&Case::with_spectrum(rng, form, cols, &eigenvalues, &coefficients), rng);
        let (problem, map) = (joint(&each), Dense::from_fn(7, cols, |_, _| gaussian(rng)).unwrap());
        let mut prober = Prober::new(&problem, 0).unwrap().with_readout(&map, 70).unwrap();
        for ridge in [0.0, 0.01] {
            let [readout] = prober.readouts([70], ridge).unwrap().unwrap();
            let descent = Method::from(Schedule::gradient_descent(0.9).unwrap());
            for (method, last) in
                [(descent, 3000), (Method::StableCg, 25), (Method::SteepestDescent, 10)]
            {
                let (steps, mut forecasts) = ([0, 1, 1, last], Vec::new());
                readout.visit(&method, &steps, |images| forecasts.push(images.concat())).unwrap();
                for (step, forecast) in steps.into_iter().zip(forecasts) {
                    let real = |case: &Case| {
                        let x = solve(&with_ridge(case, ridge).problem(), &method, fixed(step))
                            .unwrap()
                            .solution;
                        (0..7).map(|row| dot(map.row(row), &x)).collect::<Vec<_>>()
                    };
                    let real: Vec<f64> = each.iter().flat_map(real).collect();
                    let error: Vec<f64> = real.iter().zip(forecast).map(|(x, y)| x - y).collect();
                    assert!(
                        dot(&error, &error) <= 1e-16 * dot(&real, &real),
                        "{form:?}, ridge {ridge}, {method:?}, step {step}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_diagonal_preconditioner_undoes_any_scaling_and_reports_the_plain_residual() {
    let rng = &mut rng(2);
    let eigenvalues: Vec<f64> = (0..80).map(|_| rng.random_range(1.0..4.0)).collect();
    let scales: Vec<f64> = (0..80).map(|_| 10f64.powf(rng.random_range(-2.0..2.0))).collect();
    for form in [Form::Design, Form::Gram, Form::Hessian] {
        let mut case = Case::with_spectrum(rng, form, 80, &eigenvalues, &[1.0; 80]);
        for (row, own) in case.matrix.iter_mut().zip(&scales) {
            row.iter_mut().zip(&scales).for_each(|(entry, scale)| {
                *entry *= scale * if form == Form::Design { 1.0 } else { *own }
            });
        }
        let problem = case.problem();
        let preconditioner = Jacobi::new(problem.system().diagonal().unwrap()).unwrap();
        let scaled = problem.preconditioned(&preconditioner).unwrap();
        let outcome =
            solve(&scaled, &Method::Cg, Settings { goal: Goal::Residual(1e-6), ..fixed(30) })
                .unwrap();
        let ((loss, descent), start) =
            (case.evaluate(&outcome.solution), case.evaluate(&[0.0; 80]).1);
        let residual = (dot(&descent, &descent) / dot(&start, &start)).sqrt();
        assert_eq!(outcome.stop, Stop::Converged, "{form:?}");
        assert!(
            (outcome.last.residual / residual - 1.0).abs() < 1e-3
                && (outcome.last.loss / loss - 1.0).abs() < 1e-3,
            "{form:?}"
        );
        assert_eq!(
            solve(&problem, &Method::Cg, Settings { goal: Goal::Residual(1e-6), ..fixed(30) })
                .unwrap()
                .stop,
            Stop::StepLimit
        );
    }
}

#[test]
fn nystrom_cuts_the_steps_and_its_forecasts_hold() {
    let rng = &mut rng(3);
    // A tenth of the samples repeat, and the smoother kernel is singular to working precision.
    let points: Vec<f64> = (0..1350).map(|_| gaussian(rng)).collect();
    let samples = || Dense::from_fn(500, 3, |row, col| points[row % 450 * 3 + col]).unwrap();
    let target: Vec<f64> = (0..500).map(|_| gaussian(rng)).collect();
    for (kernel, ridge) in
        [(Kernel::Rbf { lengthscale: 4.0 }, 1e-6), (Kernel::Matern52 { lengthscale: 2.0 }, 1e-2)]
    {
        let problem = Problem::gram(kernel.gram(samples()).unwrap(), target.clone())
            .unwrap()
            .with_ridge(ridge)
            .unwrap();
        let preconditioner = Nystrom::new(problem.operator(), ridge, 200, 0).unwrap();
        let weighted = problem.preconditioned(&preconditioner).unwrap();
        let survey = Prober::new(&weighted, 0).unwrap().survey(20).unwrap();
        let method = Method::from(Schedule::gradient_descent(0.3 / survey.lambda_max()).unwrap());
        let history = solve(&weighted, &method, fixed(40)).unwrap().history;
        for (estimate, step) in method
            .forecast(&survey, &[1, 10, 40], Effort::Thorough)
            .unwrap()
            .into_iter()
            .zip([1, 10, 40])
        {
            check_loss(
                estimate,
                survey.initial_loss() * history[step].preconditioned.powi(2),
                survey.initial_loss(),
                &format!("{kernel:?}, step {step}"),
            );
        }

        let settings = Settings { goal: Goal::Residual(1e-6), ..fixed(500) };
        let [fast, slow] = [&weighted, &problem]
            .map(|problem| solve(problem, &Method::StableCg, settings).unwrap());
        let mut misfit = vec![0.0; 500];
        problem.operator().apply(&fast.solution, &mut misfit).unwrap();
        misfit.iter_mut().zip(&target).for_each(|(image, y)| *image -= y);
        assert!(
            fast.stop == Stop::Converged && dot(&misfit, &misfit) <= 1e-12 * dot(&target, &target),
            "{kernel:?}"
        );
        assert!(4 * fast.steps < slow.steps, "{kernel:?}: {} against {}", fast.steps, slow.steps);
    }
}
