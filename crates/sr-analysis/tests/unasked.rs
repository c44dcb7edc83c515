//! An analysis that names no method, and the reduction of a tall or a wide design.

use sr_analysis::algos::{Prober, Problem};
use sr_analysis::measure::{Basis, Goal, Outlook};
use sr_analysis::operator::{Dense, Diagonal};
use sr_analysis::{Name, Request, SolveRequest, Subject};

fn diagonal(eigenvalues: Vec<f64>) -> Subject<'static> {
    let target = vec![1.0; eigenvalues.len()];
    Subject::new(Problem::gram(Diagonal::new(eigenvalues).unwrap(), target).unwrap())
}

#[test]
fn the_best_schedule_has_the_fewest_steps() {
    let report = diagonal(vec![1.0, 1e-12]).analyze(&Request::default()).unwrap();
    let best = report.recommendation.unwrap().schedule.unwrap();
    let forecast = report.forecasts.iter().find(|forecast| forecast.spec == best).unwrap();
    assert!(best.name() == Name::Nag && forecast.steps_to_goal.step < Some(2_000_000), "{best}");
}

#[test]
fn giving_up_early_contradicts_no_run() {
    let mut given_up = 0;
    for exponent in [1.5, 2.5, 3.5] {
        let subject = diagonal((1..=150).map(|k| f64::from(k).powf(-exponent)).collect());
        let report = subject.analyze(&Request::default()).unwrap();
        for forecast in
            report.forecasts.iter().filter(|forecast| !forecast.spec.name().is_adaptive())
        {
            let (method, goal) = (Some(forecast.spec.clone()), Some(report.goal));
            let run = subject
                .solve(&SolveRequest {
                    method,
                    goal,
                    steps: Some(200_000),
                    ..SolveRequest::default()
                })
                .unwrap();
            let steps = forecast.steps_to_goal;
            let is_inside = match run.is_done() {
                true => {
                    steps.lower <= Some(run.steps)
                        && steps.upper.is_none_or(|upper| run.steps <= upper)
                }
                false => steps.upper.is_none_or(|upper| upper > run.steps),
            };
            assert!(is_inside, "{}: {} steps against {steps:?}", forecast.spec, run.steps);
            given_up += u32::from(steps.outlook == Outlook::Distant);
        }
    }
    assert!(given_up >= 3);
}

#[test]
fn a_wide_design_keeps_its_losses_and_its_mean_eigenvalue() {
    let (rows, cols) = (25, 40_000);
    let entry = |row: usize, col: usize| {
        ((col * (row + 1)) as f64 * 0.7 + (row * row) as f64).sin() / (1.0 + row as f64)
    };
    let design = Dense::from_fn(rows, cols, entry).unwrap();
    let problem =
        || Problem::design(&design, (0..rows).map(|row| (row as f64).cos()).collect()).unwrap();
    assert_eq!(problem().reduced().unwrap().unwrap().shape(), (25, 26));

    let trace: f64 = design.entries().iter().map(|entry| entry * entry).sum();
    for ridge in [0.0, 0.5] {
        let subject = Subject::new(problem()).with_ridge(ridge).unwrap();
        let methods = ["jacobi:a=2", "marchenko-pastur"].map(|spec| spec.parse().unwrap()).into();
        let report =
            subject.analyze(&Request { methods, steps: vec![40], ..Request::default() }).unwrap();
        let (forecast, goal) = (&report.forecasts[0], Some(Goal::Residual(0.0)));
        let request = SolveRequest {
            method: Some(forecast.spec.clone()),
            goal,
            steps: Some(40),
            ..SolveRequest::default()
        };
        let (loss, estimate) =
            (Some(subject.solve(&request).unwrap().last.loss), forecast.points[0].estimate);
        assert!(
            estimate.basis == Basis::Measured && estimate.lower <= loss && loss <= estimate.upper
        );
        let mean = report.forecasts[1].spec.get(sr_analysis::Parameter::Mean).unwrap();
        assert!((mean / (trace / cols as f64 + ridge) - 1.0).abs() < 0.05, "{mean}");
    }
}

#[test]
fn a_tall_design_keeps_its_losses_and_its_small_singular_values() {
    // The last two columns differ by 1e-10, and the first target needs that difference.
    let (rows, cols) = (40_000, 25);
    let wave = |row: usize, col: usize| ((row * (col + 1)) as f64 * 0.7 + (col * col) as f64).sin();
    let entry = |row, col| {
        if col < cols - 1 {
            wave(row, col) / (1.0 + col as f64)
        } else {
            wave(row, col - 1) / col as f64 + 1e-10 * wave(row, 40)
        }
    };
    let design = Dense::from_fn(rows, cols, entry).unwrap();
    let target = |first: usize| {
        (0..rows).map(|row| wave(row, first) + wave(row, 3) + 0.1 * wave(row, 50)).collect()
    };
    let problem = || {
        Problem::with_targets(vec![target(40), target(9)], |y| Problem::design(&design, y)).unwrap()
    };

    let (whole, reduced) = (problem(), problem().reduced().unwrap().unwrap());
    assert_eq!(reduced.shape(), (27, 25));
    let firm =
        |problem: &Problem| Prober::new(problem, 0).unwrap().survey(60).unwrap().floor_is_firm();
    assert_eq!(firm(&reduced), firm(&whole));
    let [small, large] = [reduced, whole]
        .map(|problem| Subject::new(problem).solve(&SolveRequest::default()).unwrap().last.loss);
    assert!(
        (small / large - 1.0).abs() < 1e-4 && large < 0.011 * rows as f64,
        "{small} against {large}"
    );

    let (subject, method) =
        (Subject::new(problem()).with_ridge(0.5).unwrap(), "jacobi:a=2".parse().unwrap());
    let report = subject
        .analyze(&Request { methods: vec![method], steps: vec![40], ..Request::default() })
        .unwrap();
    let (forecast, goal) = (&report.forecasts[0], Some(Goal::Residual(0.0)));
    let run = subject.solve(&SolveRequest {
        method: Some(forecast.spec.clone()),
        goal,
        steps: Some(40),
        ..SolveRequest::default()
    });
    let (loss, estimate) = (Some(run.unwrap().last.loss), forecast.points[0].estimate);
    assert!(estimate.basis == Basis::Measured && estimate.lower <= loss && loss <= estimate.upper);
}
