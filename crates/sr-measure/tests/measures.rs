//! Loss curves on known measures.

use sr_measure::{Discrete, Effort, Error, Goal, PowerLaw, Survey};
use sr_poly::{Jacobi, Schedule, Update};

#[test]
fn power_law_losses_match_120_digit_values() {
    let jacobi = |a, b, r| Schedule::jacobi(Jacobi::new(a, b).unwrap(), r, 1.0);
    let cases = [
        (
            Schedule::gradient_descent(1.9),
            0.25,
            [0.32055555555555554, 0.19830675665978822, 0.12882054857451739],
        ),
        (
            Schedule::constant(Update::HeavyBall, 1.0, 0.9),
            1.0,
            [0.16666666666666666, 0.1280468907377524, 0.00469585502314134],
        ),
        (
            Schedule::constant(Update::Nesterov, 1.0, 0.9),
            2.5,
            [0.06349206349206349, 0.0019178603834020726, 1.2550371446068732e-06],
        ),
        (
            jacobi(0.5, -0.5, 2.0),
            0.25,
            [0.33209876543209876, 0.15218814221995644, 0.06563389321403694],
        ),
        (
            jacobi(0.25, 0.0, 1.0),
            2.5,
            [0.08214285714285714, 0.009481941757129035, 0.0007367202724364222],
        ),
    ];
    for (schedule, zeta, losses) in cases {
        let curve =
            PowerLaw::new(zeta, 1.0, 1.0).unwrap().loss_curve(&schedule.unwrap(), 40).unwrap();
        for (step, want) in [1, 7, 40].into_iter().zip(losses) {
            assert!((curve[step] / want - 1.0).abs() < 1e-12, "zeta {zeta}, step {step}");
        }
    }
}

#[test]
fn the_first_step_to_a_goal_is_the_first_on_the_curve() {
    let measure = Discrete::diagonal_problem(0.7, 1.3, 30_000).unwrap();
    for (update, beta) in
        [(Update::HeavyBall, 0.0), (Update::HeavyBall, 0.99), (Update::Nesterov, 0.6)]
    {
        let schedule = Schedule::constant(update, 1.2, beta).unwrap();
        let curve = measure.loss_curve(&schedule, 20_000);
        for share in [1.0, 0.5, 0.02, 1e-3] {
            let first = curve.iter().position(|&loss| loss <= share * curve[0]).unwrap() as u64;
            assert_eq!(measure.steps_to(&schedule, share, u64::MAX), Some(first));
            assert!(first == 0 || measure.steps_to(&schedule, share, first - 1).is_none());
        }
    }
}

#[test]
fn the_staircase_meets_its_condition_with_equality() {
    let mut cumulative = 0.0;
    for (eigenvalue, mass) in Discrete::staircase(0.4, 1.5, 500).unwrap().atoms() {
        cumulative += mass;
        assert!((cumulative / eigenvalue.powf(0.4) - 1.0).abs() < 1e-13);
    }
}

#[test]
fn bad_measures_are_refused() {
    assert!(matches!(Discrete::new([(1.0, 1.0), (-1.0, 1.0)]), Err(Error::Atom { row: 2, .. })));
    for zeta in [0.0, -1.0, f64::NAN] {
        assert!(PowerLaw::new(zeta, 1.0, 1.0).unwrap_err().to_string().starts_with("zeta"));
        assert!(
            Discrete::diagonal_problem(zeta, 1.0, 10).unwrap_err().to_string().starts_with("zeta")
        );
    }
}

#[test]
fn a_large_measure_is_forecast_as_if_atom_by_atom() {
    let measure = Discrete::diagonal_problem(0.4, 1.2, 60_000).unwrap();
    let survey = Survey::exact(&measure).unwrap();
    let schedules = [
        Schedule::gradient_descent(1.9),
        Schedule::gradient_descent(2.001),
        Schedule::constant(Update::HeavyBall, 1.0, 0.999),
        Schedule::constant(Update::Nesterov, 1.0, 0.9),
        Schedule::jacobi(Jacobi::new(3.0, 0.0).unwrap(), 2.0, 1.0),
    ];
    for schedule in schedules.map(Result::unwrap) {
        let far = schedule.constant_rates().map_or(5000, |_| 200_000);
        for step in [1, 256, 257, 2048, far] {
            let (estimate, truth) = (
                survey.loss(&schedule, step, Effort::Quick).unwrap(),
                measure.loss(&schedule, step),
            );
            assert!((estimate.loss.unwrap() / truth - 1.0).abs() < 1e-11, "{schedule:?} {step}");
        }
        let steps = survey.steps_to_goal(&schedule, Goal::Loss(1e-3), Effort::Quick).unwrap();
        assert_eq!(steps.step, measure.steps_to(&schedule, 1e-3, u64::MAX));
    }
}

#[test]
fn a_long_curve_on_many_atoms_is_that_of_the_atoms_one_by_one() {
    let atom = |k: u32| {
        (7.0 * f64::from(k).powf(-0.8), (f64::from(k).powi(2).sin() / f64::from(k)).powi(2))
    };
    let measure = Discrete::new((1..60_000).map(atom)).unwrap();
    // The last falls by far more than rounding could hide.
    for schedule in [
        sr_poly::Schedule::gradient_descent(0.2),
        sr_poly::Schedule::uniform(0.0, 7.0),
        sr_poly::Schedule::chebyshev(1e-3, 7.0),
    ] {
        let schedule = schedule.unwrap();
        let curve = measure.loss_curve(&schedule, 2000);
        for step in [1, 300, 2000] {
            assert!(
                (curve[step] / measure.loss(&schedule, step as u64) - 1.0).abs() < 1e-10,
                "{schedule:?} at {step}"
            );
        }
    }
}
