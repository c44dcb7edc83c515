//! The run loop and its methods, on small problems that break other solvers.

mod common;

use std::ops::ControlFlow;

use common::{Case, dot, rng};
use sr_algos::{
    Error, Job, Method, Outcome, Problem, Settings, Stop, descend, solve, solve_together,
};
use sr_measure::{Form, Goal};
use sr_operator::{ApplyError, Dense, Diagonal, Operator, Precision, Symmetric, Transpose};
use sr_poly::{Schedule, Update};

const ADAPTIVE: [Method; 3] = [Method::Cg, Method::StableCg, Method::SteepestDescent];

fn until(rtol: f64, steps: u64) -> Settings {
    Settings { goal: Goal::Residual(rtol), steps, history: true }
}

fn diagonal(form: Form, entries: &[f64], target: &[f64]) -> Problem<'static> {
    let (matrix, target) = (Diagonal::new(entries.to_vec()).unwrap(), target.to_vec());
    match form {
        Form::Design => Problem::design(matrix, target),
        Form::Gram => Problem::gram(matrix, target),
        Form::Hessian => Problem::hessian(matrix, target),
    }
    .unwrap()
}

fn assert_near(got: &[f64], want: &[f64], tolerance: f64) {
    let size = want.iter().fold(0.0_f64, |size, x| size.max(x.abs()));
    assert!(
        got.len() == want.len()
            && got.iter().zip(want).all(|(x, y)| (x - y).abs() <= tolerance * size),
        "{got:?} against {want:?}"
    );
}

fn losses(outcome: &Outcome) -> Vec<f64> {
    outcome.history.iter().map(|record| record.loss).collect()
}

fn smooth_case(form: Form, seed: u64) -> Case {
    let eigenvalues: Vec<f64> = (1..=20).map(|k| 1.0 / f64::from(k)).collect();
    let rows = if form == Form::Design { 31 } else { 20 };
    Case::with_spectrum(&mut rng(seed), form, 20, &eigenvalues, &vec![1.0; rows])
}

#[test]
fn a_zero_target_is_solved_at_once() {
    for form in [Form::Design, Form::Gram, Form::Hessian] {
        let outcome =
            solve(&diagonal(form, &[1.0, 1.0], &[0.0, 0.0]), &Method::Cg, until(1e-6, 10)).unwrap();
        assert_eq!(
            (outcome.stop, outcome.steps, outcome.solution, outcome.last.residual),
            (Stop::Converged, 0, vec![0.0; 2], 0.0)
        );
    }
}

#[test]
fn cg_ends_after_as_many_steps_as_eigenvalues_at_any_scale() {
    let scales = [(1.0, 1.0), (1.0, 1e-140), (1.0, 1e140), (1e100, 1.0), (1e-100, 1.0)];
    for (form, (h, s)) in [Form::Design, Form::Gram, Form::Hessian]
        .into_iter()
        .flat_map(|form| scales.map(|scale| (form, scale)))
    {
        for method in &ADAPTIVE[..2] {
            let outcome =
                solve(&diagonal(form, &[h, 2.0 * h, 3.0 * h], &[s; 3]), method, until(1e-10, 10))
                    .unwrap();
            assert_eq!(
                (outcome.stop, outcome.steps, outcome.history.len()),
                (Stop::Converged, 3, 4),
                "{form:?} {h} {s}"
            );
            assert_near(&outcome.solution, &[s / h, s / h / 2.0, s / h / 3.0], 1e-13);
        }
    }
}

#[test]
fn a_null_space_is_a_floor() {
    for method in &ADAPTIVE {
        let outcome =
            solve(&diagonal(Form::Gram, &[1.0, 0.0], &[1.0, 1.0]), method, until(1e-6, 100))
                .unwrap();
        assert_eq!((outcome.stop, outcome.last.loss), (Stop::Floor, 0.5));
        let settings = Settings { goal: Goal::Loss(0.1), ..until(0.0, 100) };
        let outcome =
            solve(&diagonal(Form::Design, &[1.0, 0.0], &[1.0, 1.0]), method, settings).unwrap();
        assert_eq!((outcome.stop, outcome.last.loss), (Stop::Floor, 0.5));
        let outcome =
            solve(&diagonal(Form::Hessian, &[1.0, 0.0], &[1.0, 1.0]), method, until(1e-6, 100))
                .unwrap();
        assert_ne!(outcome.stop, Stop::Converged);
    }
}

#[test]
fn an_indefinite_matrix_is_refused() {
    for (form, method) in [Form::Gram, Form::Hessian]
        .into_iter()
        .flat_map(|form| ADAPTIVE.map(|method| (form, method)))
    {
        let result = solve(&diagonal(form, &[1.0, -1.0], &[1.0, 1.0]), &method, until(1e-6, 100));
        assert!(matches!(result, Err(Error::Indefinite { .. })), "{form:?} {method:?}");
    }
}

#[test]
fn an_unsymmetric_matrix_is_solved_as_least_squares() {
    let matrix = Dense::from_fn(3, 3, |i, j| f64::from(i == j || (i, j) == (0, 1))).unwrap();
    let outcome =
        solve(&Problem::design(matrix, vec![1.0; 3]).unwrap(), &Method::Cg, until(1e-12, 10))
            .unwrap();
    assert_near(&outcome.solution, &[0.0, 1.0, 1.0], 1e-12);
}

#[test]
fn the_hilbert_matrix_ends_short_with_its_true_residual() {
    let entry = |i: usize, j: usize| 1.0 / (i + j + 1) as f64;
    let problem = Problem::hessian(Symmetric::from_fn(12, entry).unwrap(), vec![1.0; 12]).unwrap();
    for method in &ADAPTIVE[..2] {
        let outcome = solve(&problem, method, until(1e-12, 100_000)).unwrap();
        let misfit: Vec<f64> = (0..12)
            .map(|i| 1.0 - (0..12).map(|j| entry(i, j) * outcome.solution[j]).sum::<f64>())
            .collect();
        let residual = (dot(&misfit, &misfit) / 12.0).sqrt();
        // Two evaluations of a residual at the level of rounding agree only roughly.
        assert!(
            matches!(outcome.stop, Stop::Stalled | Stop::Floor) && outcome.last.residual > 1e-12,
            "{method:?}: {:?} {:?}",
            outcome.stop,
            outcome.last
        );
        assert!((0.1..10.0).contains(&(outcome.last.residual / residual)));
    }
}

#[test]
fn gradient_descent_by_hand_and_past_its_limit() {
    let problem = diagonal(Form::Gram, &[1.0, 0.5], &[1.0, 1.0]);
    let run = |alpha, steps| {
        solve(&problem, &Schedule::gradient_descent(alpha).unwrap().into(), until(0.0, steps))
            .unwrap()
    };
    assert_eq!((losses(&run(0.5, 2)), run(0.5, 2).products), (vec![1.0, 0.40625, 0.189453125], 3));
    assert!(run(2.5, 1000).stop == Stop::Diverged && run(2.5, 1000).steps < 20);
}

#[test]
fn a_goal_of_zero_runs_every_step_and_spoils_nothing() {
    for (form, method) in [Form::Design, Form::Gram, Form::Hessian]
        .into_iter()
        .flat_map(|form| ADAPTIVE.map(|method| (form, method)))
    {
        for problem in [smooth_case(form, 1).problem(), diagonal(form, &[2.0], &[1.0])] {
            let outcome = solve(&problem, &method, until(0.0, 2000)).unwrap();
            assert_eq!(
                (outcome.stop, outcome.steps, outcome.history.len()),
                (Stop::StepLimit, 2000, 2001)
            );
            assert!(outcome.last.residual < 1e-13, "{form:?} {method:?} {:?}", outcome.last);
        }
    }
}

#[test]
fn schedules_follow_the_textbook_on_every_form_and_on_a_gradient() {
    for seed in 0..60 {
        let case = smooth_case([Form::Design, Form::Gram, Form::Hessian][seed as usize % 3], seed);
        let schedule = common::random_schedule(&mut rng(seed), 1.03);
        let want = case.run(&schedule, 40);
        let outcome = solve(&case.problem(), &schedule.clone().into(), until(0.0, 40)).unwrap();
        assert_near(&losses(&outcome), &want.loss, 1e-11);
        assert_near(
            &outcome.history.iter().map(|record| record.residual).collect::<Vec<_>>(),
            &want.residual,
            1e-11,
        );
        assert_near(&outcome.solution, &want.solution, 1e-11);

        let mut x = vec![0.0; 20];
        let ending = descend(&schedule, &mut x, 40, |point, out| {
            out.iter_mut().zip(case.evaluate(point).1).for_each(|(out, descent)| *out = -descent);
            ControlFlow::Continue(())
        });
        assert_eq!(ending, (Stop::StepLimit, 40));
        assert_near(&x, &want.solution, 1e-11);
    }
}

#[test]
fn jobs_that_share_passes_end_as_they_would_alone() {
    let heavy_ball = Schedule::constant(Update::Nesterov, 1.0, 0.6).unwrap().into();
    for form in [Form::Design, Form::Gram, Form::Hessian] {
        let (case, other) = (smooth_case(form, 2), smooth_case(form, 3).target);
        let problem = case.problem();
        let near = solve(&problem, &Method::Cg, until(1e-7, 100)).unwrap().solution;
        let jobs = [
            Job { start: Some(&near), ..Job::from(&Method::Cg) },
            Job::from(&heavy_ball),
            Job { target: Some(&other), ..Job::from(&Method::StableCg) },
            Job::from(&Method::SteepestDescent),
            Job::from(&Method::Cg),
        ];
        let go_on = |_: &sr_algos::Step| ControlFlow::Continue(());
        let together = solve_together(&problem, &jobs, until(1e-9, 1000), go_on).unwrap();
        for (job, outcome) in jobs.iter().zip(&together) {
            let alone = &solve_together(&problem, &[*job], until(1e-9, 1000), go_on).unwrap()[0];
            assert_eq!((outcome.stop, outcome.steps), (Stop::Converged, alone.steps));
            let case = Case {
                target: job.target.unwrap_or(&case.target).to_vec(),
                matrix: case.matrix.clone(),
                ..case
            };
            let [now, first] = [&outcome.solution, &vec![0.0; 20]]
                .map(|x| case.evaluate(x).1)
                .map(|g| dot(&g, &g).sqrt());
            assert!(now <= 1.001e-9 * first);
        }
        assert!(together[0].steps < together[4].steps && together[0].history[0].residual < 1e-7);
    }
}

#[test]
fn the_callback_sees_each_iterate_and_can_stop_the_run() {
    let case = smooth_case(Form::Hessian, 4);
    for method in &ADAPTIVE {
        let outcomes =
            solve_together(&case.problem(), &[method.into()], until(1e-9, 100), |step| {
                let loss = case.evaluate(&step.solution().collect::<Vec<_>>()).0;
                assert!((loss - step.record.loss).abs() <= 1e-12 * loss.abs());
                if step.step == 5 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
        assert!(
            outcomes.is_ok_and(
                |outcomes| outcomes[0].stop == Stop::Interrupted && outcomes[0].steps == 5
            )
        );
    }
}

/// A design whose products are rounded to single precision.
struct Single(Dense);

impl Single {
    fn round(y: &mut [f64]) {
        y.iter_mut().for_each(|y| *y = f64::from(*y as f32));
    }

    fn rounded(x: &[f64]) -> Vec<f64> {
        x.iter().map(|&x| f64::from(x as f32)).collect()
    }
}

impl Operator for Single {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply(&Self::rounded(x), y).map(|()| Self::round(y))
    }

    fn precision(&self) -> Precision {
        Precision::SINGLE
    }
}

impl Transpose for Single {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply_transpose(&Self::rounded(x), y).map(|()| Self::round(y))
    }
}

#[test]
fn a_run_in_single_precision_keeps_its_solution_and_finds_its_floor() {
    for seed in 0..20 {
        let rng = &mut rng(seed);
        let [entries, target]: [Vec<f64>; 2] =
            [200 * 20, 200].map(|len| (0..len).map(|_| common::gaussian(rng)).collect());
        let matrix = || Dense::new(200, 20, entries.clone()).unwrap();
        let exact = Problem::design(matrix(), target.clone()).unwrap().with_ridge(1.0).unwrap();
        let exact = solve(&exact, &Method::Cg, until(1e-12, 100)).unwrap().solution;
        let single = Problem::design(Single(matrix()), target).unwrap().with_ridge(1.0).unwrap();
        for method in [Method::Cg, Method::StableCg] {
            let run = solve(&single, &method, until(0.0, 100)).unwrap();
            assert!(run.solution.iter().zip(&exact).all(|(x, y)| (x - y).abs() < 1e-6), "{seed}");
            let below = Settings { goal: Goal::Loss(1e-3), ..until(0.0, 100) };
            assert_eq!(solve(&single, &method, below).unwrap().stop, Stop::Floor, "{seed}");
        }
    }
}
