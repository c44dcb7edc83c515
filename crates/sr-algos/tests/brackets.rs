//! The central promise: a real run stays inside its forecast bracket, however short the probe.

mod common;

use common::{
    Case, cases, check_loss, check_steps, gaussian, random_schedule, random_training, rng,
};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use sr_algos::{Method, Prober, Problem, Settings, Stop, solve};
use sr_measure::{Basis, Discrete, Effort, Form, Goal, Survey};
use sr_operator::Diagonal;
use sr_poly::{Jacobi, Schedule, Update};

#[test]
fn real_runs_stay_inside_their_brackets() {
    check_brackets(random_schedule);
}

#[test]
fn so_do_the_schedules_of_training_scripts() {
    check_brackets(random_training);
}

fn check_brackets(random_schedule: fn(&mut ChaCha8Rng, f64) -> Schedule) {
    const HORIZON: usize = 1500;
    let (mut measured, mut bracketed, mut fixed) = (0, 0, 0);
    for seed in 0..cases() {
        let rng = &mut rng(seed);
        let case = Case::random(rng);
        let problem = case.problem();
        let products = if rng.random_bool(0.2) { 100 } else { rng.random_range(1..30) };
        let survey = Prober::new(&problem, seed).unwrap().survey(products).unwrap();
        assert!((1.0..1.02).contains(&(survey.lambda_max() / case.lambda_max)), "seed {seed}");

        let schedule = random_schedule(rng, survey.lambda_max());
        let run = case.run(&schedule, HORIZON);
        let place = format!(
            "seed {seed}, {:?}, {products} products, {:.140}",
            case.form,
            format!("{schedule:?}")
        );
        let (early, late) = (rng.random_range(1..120), rng.random_range(120..HORIZON));
        for step in [0, 1, products - 1, products, products + 1, early, late] {
            let estimate = survey.loss(&schedule, step as u64, Effort::Thorough).unwrap();
            if run.loss[step].is_finite() {
                check_loss(estimate, run.loss[step], run.loss[0], &format!("{place}, step {step}"));
            }
            if step > products && !survey.is_complete() {
                measured += u64::from(estimate.basis == Basis::Measured);
                bracketed +=
                    u64::from(estimate.basis != Basis::Measured && estimate.upper.is_some());
            }
        }

        let share = 10f64.powf(rng.random_range(-6.0..0.0));
        let (goal, first) = if case.form == Form::Hessian || rng.random() {
            (Goal::Residual(share), run.residual.iter().position(|&r| r <= share))
        } else {
            (Goal::Loss(share), run.loss.iter().position(|&loss| loss <= share * run.loss[0]))
        };
        if run.residual[0].is_finite() {
            let steps = survey.steps_to_goal(&schedule, goal, Effort::Thorough).unwrap();
            check_steps(steps, first, HORIZON, &format!("{place}, {goal:?}"));
            fixed +=
                u64::from(steps.basis == Basis::Measured && steps.step > Some(products as u64));
        }
    }
    // Brackets that said nothing would pass the checks above.
    assert!(
        measured > cases() / 4 && bracketed > cases() / 4 && fixed > cases() / 8,
        "{measured} {bracketed} {fixed}"
    );
}

#[test]
fn adaptive_methods_stay_inside_their_brackets() {
    const HORIZON: u64 = 150;
    let mut measured = [0; 3];
    for seed in 0..cases() {
        let rng = &mut rng(seed);
        let case = Case::random(rng);
        let problem = case.problem();
        let products = if rng.random_bool(0.4) { 100 } else { rng.random_range(1..30) };
        let survey = Prober::new(&problem, seed).unwrap().survey(products).unwrap();
        let share = 10f64.powf(rng.random_range(-6.0..0.0));
        let goal = if case.form == Form::Hessian || rng.random() {
            Goal::Residual(share)
        } else {
            Goal::Loss(share)
        };
        let steps = [0, 1, products as u64, rng.random_range(2..20), rng.random_range(20..HORIZON)];
        for (method, measured) in
            [Method::StableCg, Method::SteepestDescent, Method::Cg].iter().zip(&mut measured)
        {
            let place = format!("seed {seed}, {:?}, {products} products, {method:?}", case.form);
            let run = |goal, steps| {
                solve(&problem, method, Settings { goal, steps, history: false }).unwrap()
            };
            for (estimate, step) in
                method.forecast(&survey, &steps, Effort::Thorough).unwrap().into_iter().zip(steps)
            {
                let truth = case.evaluate(&run(Goal::Residual(0.0), step).solution).0;
                check_loss(
                    estimate,
                    truth,
                    survey.initial_loss(),
                    &format!("{place}, step {step}"),
                );
                *measured += u64::from(step > 1 && estimate.basis == Basis::Measured);
            }
            let (steps, run) = (
                method.steps_to_goal(&survey, goal, Effort::Thorough).unwrap(),
                run(goal, HORIZON),
            );
            let first = (run.stop == Stop::Converged).then_some(run.steps as usize);
            check_steps(steps, first, HORIZON as usize, &format!("{place}, {goal:?}"));
        }
    }
    assert!(measured[0] > cases() && measured[1] > cases() && measured[2] == 0, "{measured:?}");
}

#[test]
fn stable_cg_keeps_its_true_residual_on_an_ill_conditioned_hessian() {
    let mut bracketed = 0;
    for seed in 0..cases() / 4 {
        let rng = &mut rng(seed);
        let eigenvalues: Vec<f64> =
            (0..45).map(|_| 10f64.powf(-9.7 * rng.random::<f64>())).collect();
        let coefficients: Vec<f64> = (0..45).map(|_| gaussian(rng)).collect();
        let problem =
            Case::with_spectrum(rng, Form::Hessian, 45, &eigenvalues, &coefficients).problem();
        let (survey, goal) =
            (Prober::new(&problem, seed).unwrap().survey(100).unwrap(), Goal::Residual(1e-3));
        let steps = Method::StableCg.steps_to_goal(&survey, goal, Effort::Thorough).unwrap();
        let run = solve(&problem, &Method::StableCg, Settings { goal, steps: 150, history: false })
            .unwrap();
        check_steps(
            steps,
            (run.stop == Stop::Converged).then_some(run.steps as usize),
            150,
            &format!("seed {seed}"),
        );
        bracketed += u64::from(steps.upper.is_some());
    }
    assert!(bracketed > cases() / 8, "{bracketed}");
}

#[test]
fn constant_rates_stay_inside_at_huge_steps() {
    for seed in 0..cases() / 4 {
        let rng = &mut rng(seed);
        let (nu, decay) = (rng.random_range(1.0..5.0), rng.random_range(0.3..2.0));
        let eigenvalues: Vec<f64> = (1..=200).map(|k| f64::from(k).powf(-nu)).collect();
        let target: Vec<f64> =
            (1..=200).map(|k| common::gaussian(rng) * f64::from(k).powf(-decay)).collect();
        let truth =
            Discrete::new(eigenvalues.iter().zip(&target).map(|(&x, y)| (x, y * y))).unwrap();
        let problem = Problem::gram(Diagonal::new(eigenvalues).unwrap(), target).unwrap();
        let survey = Prober::new(&problem, seed).unwrap().survey(rng.random_range(5..220)).unwrap();
        let update = if rng.random() { Update::HeavyBall } else { Update::Nesterov };
        let beta = [0.0, 0.5, 0.99][rng.random_range(0..3)];
        let schedule = Schedule::constant(
            update,
            rng.random_range(0.1..0.95) * update.stability_limit(beta),
            beta,
        )
        .unwrap();
        for power in 3..=15 {
            let step = 10_u64.pow(power);
            let estimate = survey.loss(&schedule, step, Effort::Thorough).unwrap();
            check_loss(
                estimate,
                truth.loss(&schedule, step),
                survey.initial_loss(),
                &format!("seed {seed}, step {step}"),
            );
        }
        let steps = survey.steps_to_goal(&schedule, Goal::Loss(1e-4), Effort::Thorough).unwrap();
        let first = truth.steps_to(&schedule, 1e-4, u64::MAX).map(|step| step as usize);
        check_steps(steps, first, usize::MAX, &format!("seed {seed}"));
    }
}

#[test]
fn brackets_hold_without_reorthogonalisation() {
    // Too large for a basis to pay, so converged eigenvalues come back as copies.
    let truth = Discrete::diagonal_problem(0.5, 1.5, 250_000).unwrap();
    let (eigenvalues, target) = truth.atoms().map(|(x, mass)| (x, mass.sqrt())).unzip();
    let problem = Problem::gram(Diagonal::new(eigenvalues).unwrap(), target).unwrap();
    let survey = Prober::new(&problem, 0).unwrap().survey(400).unwrap();
    let schedules = [
        Schedule::gradient_descent(1.0).unwrap(),
        Schedule::constant(Update::HeavyBall, 1.0, 0.9).unwrap(),
        Schedule::jacobi(Jacobi::new(1.0, 0.0).unwrap(), 1.0, 1.0).unwrap(),
    ];
    for schedule in &schedules {
        for step in [100, 450, 2000] {
            let estimate = survey.loss(schedule, step, Effort::Thorough).unwrap();
            check_loss(
                estimate,
                truth.loss(schedule, step),
                survey.initial_loss(),
                &format!("step {step}"),
            );
            assert!(step > 450 || estimate.basis == Basis::Measured);
        }
    }
    // The probe itself falls behind exact CG here, and must not pass that off as stable CG's curve.
    let (steps, exact) = ([3, 10, 20, 40, 80], Survey::exact(&truth).unwrap());
    for (estimate, truth) in
        survey.conjugate_losses(&steps).into_iter().zip(exact.conjugate_losses(&steps))
    {
        check_loss(estimate, truth.loss.unwrap(), survey.initial_loss(), "exact CG");
    }
    let fit = survey.fit();
    assert!(
        (fit.target.unwrap().zeta / 0.5 - 1.0).abs() < 0.05
            && (fit.decay.unwrap().nu / 1.5 - 1.0).abs() < 0.05
    );
}

#[test]
fn momentum_reaches_its_forecast_step_on_an_ill_conditioned_problem() {
    let eigenvalues: Vec<f64> = (1..=40).map(|k| f64::from(k).powi(-4)).collect();
    let problem =
        Case::with_spectrum(&mut rng(0), Form::Hessian, 40, &eigenvalues, &[1.0; 40]).problem();
    let survey = Prober::new(&problem, 0).unwrap().survey(100).unwrap();
    let (goal, top) = (Goal::Residual(1e-6), survey.lambda_max());
    for schedule in
        [Schedule::chebyshev(eigenvalues[39], top), Schedule::polyak(eigenvalues[39], top)]
    {
        let method = Method::from(schedule.unwrap());
        let steps = method.steps_to_goal(&survey, goal, Effort::Thorough).unwrap();
        let run =
            solve(&problem, &method, Settings { goal, steps: 100_000, history: false }).unwrap();
        assert!(run.stop == Stop::Converged && steps.upper.is_some(), "{steps:?}");
        check_steps(steps, Some(run.steps as usize), 100_000, "");
    }
}
