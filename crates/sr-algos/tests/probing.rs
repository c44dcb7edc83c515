//! Small problems that break naive probes.

use std::ops::ControlFlow;

use sr_algos::{Error, Prober, Problem};
use sr_measure::{Basis, Effort, Goal, NoFit, Outlook, Survey};
use sr_operator::{ApplyError, Diagonal, Operator, Symmetric};
use sr_poly::Schedule;

fn survey(eigenvalues: &[f64], target: &[f64], products: usize) -> Result<Survey, Error> {
    let problem = Problem::gram(Diagonal::new(eigenvalues.to_vec())?, target.to_vec())?;
    Prober::new(&problem, 0)?.survey(products)
}

fn descent(alpha: f64) -> Schedule {
    Schedule::gradient_descent(alpha).unwrap()
}

#[test]
fn repeated_eigenvalues_end_the_probe_at_any_scale() {
    for unit in [1.0, 1e-12, 1e-200, 1e200] {
        let survey = survey(&[unit, unit, 50.0 * unit, 50.0 * unit], &[1.0; 4], 10).unwrap();
        let atoms: Vec<_> = survey.target().measure().atoms().collect();
        assert!(survey.is_complete() && atoms.len() == 2);
        assert!(atoms.iter().all(|atom| (atom.1 - 2.0).abs() < 1e-14));
        let estimate = survey.loss(&descent(0.01 / unit), 300, Effort::Quick).unwrap();
        assert_eq!(estimate.basis, Basis::Measured);
        assert!((estimate.loss.unwrap() / 0.99_f64.powi(600) - 1.0).abs() < 1e-11);
    }
}

#[test]
fn an_outlier_is_found_once() {
    let eigenvalues: Vec<f64> = (1..50).map(f64::from).chain([1000.0]).collect();
    let measure = survey(&eigenvalues, &[1.0; 50], 30).unwrap().target().measure();
    let outliers: Vec<_> = measure.atoms().filter(|atom| atom.0 > 50.0).collect();
    assert_eq!(outliers.len(), 1);
    assert!(
        (outliers[0].0 - 1000.0).abs() < 1e-10
            && (outliers[0].1 / measure.mass() - 0.02).abs() < 1e-14
    );
}

#[test]
fn lambda_max_does_not_depend_on_the_target() {
    let top = |target: [f64; 2]| {
        let matrix = Symmetric::from_fn(2, |i, j| if i == j { 2.0 } else { -1.0 }).unwrap();
        Prober::new(&Problem::hessian(matrix, target.to_vec()).unwrap(), 0)
            .unwrap()
            .lambda_max()
            .unwrap()
    };
    assert!((3.0..3.0001).contains(&top([1.0, 1.0])));
    assert_eq!(top([1.0, 1.0]), top([1.0, -5.0]));
}

#[test]
fn lambda_max_is_safe_when_the_top_is_crowded() {
    let eigenvalues =
        Diagonal::new((0..20_000).map(|k| (1e-4 * f64::from(k)).cos().powi(2)).collect()).unwrap();
    let problem = Problem::hessian(eigenvalues, vec![1.0; 20_000]).unwrap();
    for seed in 0..10 {
        let mut prober = Prober::new(&problem, seed).unwrap();
        assert!((1.0..1.02).contains(&prober.lambda_max().unwrap()));
        assert!(prober.lambda_max_products() <= 150);
    }
}

#[test]
fn an_indefinite_matrix_is_refused_even_if_the_target_misses_it() {
    for target in [[1.0, 1.0], [1.0, 0.0]] {
        assert!(matches!(survey(&[1.0, -1.0], &target, 5), Err(Error::Indefinite { .. })));
    }
    assert!(matches!(survey(&[-1.0, -2.0], &[1.0, 1.0], 5), Err(Error::Indefinite { .. })));
    assert!(matches!(
        survey(&[0.0, 0.0], &[1.0, 1.0], 5),
        Err(Error::Measure(sr_measure::Error::ZeroOperator))
    ));
}

#[test]
fn a_zero_target_has_a_zero_forecast() {
    let survey = survey(&[1.0, 1.0], &[0.0, 0.0], 5).unwrap();
    assert_eq!(survey.loss(&descent(1.0), 7, Effort::Quick).unwrap().upper, Some(0.0));
    assert_eq!(
        survey.steps_to_goal(&descent(1.0), Goal::Residual(1e-6), Effort::Quick).unwrap().step,
        Some(0)
    );
    assert_eq!(survey.fit().target, Err(NoFit::ZeroTarget));
}

#[test]
fn a_null_space_leaves_a_floor() {
    let survey = survey(&[1.0, 0.0], &[1.0, 1.0], 5).unwrap();
    assert!((survey.target().null_share() * survey.initial_loss() - 0.5).abs() < 1e-15);
    let outlook = |goal| {
        survey.steps_to_goal(&descent(1.0), Goal::Loss(goal), Effort::Quick).unwrap().outlook
    };
    assert_eq!((outlook(0.4), outlook(0.6)), (Outlook::LevelsOff, Outlook::Reached));
}

#[test]
fn targets_out_of_range_are_refused() {
    assert!(survey(&[1.0, 2.0], &[1e140, 1e140], 5).is_ok());
    for size in [1e170, 1e-170] {
        assert!(matches!(survey(&[1.0, 2.0], &[size, size], 5), Err(Error::TargetRange { .. })));
    }
    assert!(matches!(
        survey(&[1.0, 2.0], &[1.0, f64::NAN], 5),
        Err(Error::TargetNotFinite { row: 2, .. })
    ));
    assert!(matches!(survey(&[1.0, 2.0], &[1.0], 5), Err(Error::TargetLength { len: 1, rows: 2 })));
}

#[test]
fn a_failing_operator_or_an_observer_stops_the_probe() {
    struct Failing;
    impl Operator for Failing {
        fn shape(&self) -> (usize, usize) {
            (1, 1)
        }
        fn apply(&self, _: &[f64], _: &mut [f64]) -> Result<(), ApplyError> {
            Err("out of paper".into())
        }
    }
    let problem = Problem::gram(Failing, vec![1.0]).unwrap();
    assert_eq!(
        Prober::new(&problem, 0).unwrap().survey(1).unwrap_err().to_string(),
        "out of paper"
    );

    let problem = Problem::gram(Diagonal::new(vec![1.0, 2.0]).unwrap(), vec![1.0; 2]).unwrap();
    let stopped = Prober::new(&problem, 0).unwrap().observed(|_| ControlFlow::Break(())).survey(2);
    assert!(matches!(stopped, Err(Error::Interrupted)));
}
