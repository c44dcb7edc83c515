//! Optimal schedules, against quadrature of their densities and against closed forms.

use std::f64::consts::PI;

use sr_measure::{Aim, Density, Discrete, Optimal};
use sr_poly::{Family, Jacobi, Laguerre, Schedule};

fn close(got: f64, want: f64, tolerance: f64) {
    assert!((got - want).abs() <= tolerance * want.abs(), "got {got:e}, want {want:e}");
}

fn same_rates(got: &Schedule, want: &Schedule, steps: usize, tolerance: f64) {
    for (got, want) in got.rates().zip(want.rates()).take(steps) {
        close(got.alpha, want.alpha, tolerance);
        close(got.beta, want.beta, tolerance);
    }
}

/// The density from its formula, on a classical rule that has nothing to do with its recurrence.
fn quadrature(density: Density) -> Discrete {
    let atoms = |family: Family, atom: &dyn Fn(f64, f64) -> (f64, f64)| {
        let rule = family.gauss(if matches!(family, Family::Laguerre(_)) { 14 } else { 600 });
        rule.nodes.iter().zip(&rule.weights).map(|(&x, &w)| atom(x, w)).collect::<Vec<_>>()
    };
    Discrete::new(match density {
        Density::Uniform { low, high } => {
            atoms(Family::Legendre, &|x, w| (low + (high - low) * 0.5 * (1.0 + x), w))
        }
        Density::Exponential { mean } => {
            atoms(Family::Laguerre(Laguerre::new(0.0).unwrap()), &|x, w| (mean * x, w))
        }
        Density::MarchenkoPastur { ratio, variance } => {
            let (centre, half) = (variance * (1.0 + ratio), 2.0 * variance * ratio.sqrt());
            let atom = |x: f64, w: f64| {
                (
                    centre + half * x,
                    w * PI * half * half * (1.0 - x * x)
                        / (2.0 * PI * variance * (centre + half * x)),
                )
            };
            [atoms(Family::ChebyshevFirst, &atom), vec![(0.0, (1.0 - ratio).max(0.0))]].concat()
        }
    })
    .unwrap()
}

#[test]
fn each_method_attains_the_least_expected_error() {
    let densities = [
        Density::Uniform { low: 0.0, high: 1.0 },
        Density::Uniform { low: 0.3, high: 7.0 },
        Density::Exponential { mean: 2.5 },
        Density::MarchenkoPastur { ratio: 0.5, variance: 2.0 },
        Density::MarchenkoPastur { ratio: 1.0, variance: 1.0 },
        Density::MarchenkoPastur { ratio: 2.0, variance: 0.1 },
    ];
    for density in densities {
        let curve = quadrature(density).loss_curve(&density.schedule().unwrap(), 12);
        let least = density.recurrence(12).unwrap().christoffel(0.0).collect::<Vec<_>>();
        for ((loss, expected), least) in
            curve.iter().zip(density.expected_error(12).unwrap()).zip(least)
        {
            close(2.0 * loss, expected, 1e-8);
            close(least, expected, 1e-10);
        }
    }
    close(densities[0].expected_error(99).unwrap()[99], 1e-4, 1e-12);
    close(densities[2].expected_error(99).unwrap()[99], 1e-2, 1e-12);
    let rates = densities[2].schedule().unwrap().rates().nth(8).unwrap();
    close(rates.alpha, 0.04, 1e-14);
    close(rates.beta, 0.8, 1e-14);
}

#[test]
fn schedules_tend_to_polyak() {
    let (low, high) = (0.25, 2.25);
    let polyak = Schedule::polyak(low, high).unwrap().constant_rates().unwrap();
    close(polyak.alpha, 1.0, 1e-15);
    close(polyak.beta, 0.25, 1e-15);
    let marchenko_pastur =
        Density::MarchenkoPastur { ratio: 0.25, variance: 1.0 }.schedule().unwrap();
    for schedule in [
        Schedule::uniform(low, high).unwrap(),
        Schedule::chebyshev(low, high).unwrap(),
        marchenko_pastur,
    ] {
        let late = schedule.rates().nth(3000).unwrap();
        close(late.alpha, polyak.alpha, 1e-6);
        close(late.beta, polyak.beta, 1e-6);
    }
}

#[test]
fn chebyshev_is_its_polynomial() {
    let t = |x| Family::ChebyshevFirst.value(9, x);
    close(Schedule::chebyshev(1.0, 9.0).unwrap().residual(9).value(2.0), t(0.75) / t(1.25), 1e-12);
}

#[test]
fn the_general_recipe_recovers_the_closed_forms() {
    let uniform = Optimal::for_density(|_| 0.5, 1.0, 3.0, 30).unwrap();
    same_rates(&uniform.schedule, &Schedule::uniform(1.0, 3.0).unwrap(), 30, 1e-11);
    let exponential = Optimal::for_density(|x| (-x).exp(), 0.0, 150.0, 15).unwrap();
    same_rates(&exponential.schedule, &Schedule::exponential(1.0).unwrap(), 15, 1e-9);
    close(exponential.error[15], 1.0 / 16.0, 1e-9);

    for zeta in [0.25, 1.0, 2.5] {
        let jacobi = Schedule::jacobi(Jacobi::new(zeta, 0.0).unwrap(), 2.0, 4.0).unwrap();
        let least = 4f64.powf(zeta)
            * (1..=200).map(|n| f64::from(n) / (f64::from(n) + zeta)).product::<f64>().powi(2);
        let by_density =
            Optimal::for_density(|x| zeta * x.powf(zeta - 1.0), 0.0, 4.0, 200).unwrap();
        same_rates(&by_density.schedule, &jacobi, 200, 1e-10);
        let by_envelope = Optimal::for_envelope(|x| x.powf(zeta), 4.0, 200).unwrap();
        same_rates(&by_envelope.schedule, &jacobi, 200, 1e-5);
        close(by_envelope.error[200], least, 1e-5);
    }
    assert!(
        Optimal::for_envelope(|x| -x, 1.0, 5).is_err()
            && Optimal::for_density(|_| -1.0, 0.0, 1.0, 5).is_err()
    );
}

#[test]
fn a_tuned_schedule_is_stable_everywhere_and_beats_jacobi() {
    let grid: Vec<f64> =
        (0..=5000).map(|i| 3.0 * (f64::from(i) * PI / 1e4).sin().powi(2)).collect();
    let measures = [
        Discrete::diagonal_problem(0.3, 1.2, 500),
        Discrete::new((1..=300).map(|k| (f64::from(k).powf(-1.5), 1.0))),
        Discrete::new([(0.001, 1.0), (0.3, 1.0), (3.0, 1e-3)]),
    ];
    for measure in measures.map(Result::unwrap) {
        let jacobi = [0.5, 1.0, 2.0, 4.0]
            .map(|a| Schedule::jacobi(Jacobi::new(a, 0.0).unwrap(), 2.0, 3.0).unwrap());
        let for_goal = measure.tuned_schedule(Aim::Share(1e-4), 3.0).unwrap();
        let steps = measure.steps_to(&for_goal, 1e-4, u64::MAX).unwrap();
        assert!(jacobi.iter().all(|schedule| measure.steps_to(schedule, 1e-4, steps).is_none()));
        let for_step = measure.tuned_schedule(Aim::Step(150), 3.0).unwrap();
        assert!(
            jacobi
                .iter()
                .all(|schedule| measure.loss(schedule, 150) > measure.loss(&for_step, 150))
        );
        for (schedule, step) in [for_goal, for_step]
            .iter()
            .flat_map(|s| (1..30).chain([77, 150, 400, steps]).map(move |step| (s, step)))
        {
            assert!(
                schedule.residual(step).values(&grid).iter().all(|p| p.abs() <= 1.0),
                "step {step}"
            );
        }
    }
}
