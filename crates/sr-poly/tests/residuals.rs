//! Residual polynomials, against running each method on a one-dimensional problem.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sr_poly::{Family, Jacobi, Rates, Schedule, Sweep, Update};

/// Minimises ½λw² from w = 1, as the method is written in textbooks.
fn run(schedule: &Schedule, steps: u64, lambda: f64) -> f64 {
    let (mut before, mut w) = (1.0, 1.0);
    for Rates { alpha, beta } in schedule.rates().take(steps as usize) {
        let ahead = w + beta * (w - before);
        let gradient = lambda * if schedule.update() == Update::Nesterov { ahead } else { w };
        (before, w) = (w, ahead - alpha * gradient);
    }
    w
}

fn random_schedule(rng: &mut ChaCha8Rng) -> Schedule {
    let update = if rng.random() { Update::HeavyBall } else { Update::Nesterov };
    match rng.random_range(0..5) {
        0 => Schedule::gradient_descent(rng.random_range(0.1..2.0)),
        1 | 2 => {
            let beta = 1.0 - 10f64.powf(rng.random_range(-3.0..0.0));
            Schedule::constant(
                update,
                rng.random_range(0.01..1.0) * update.stability_limit(beta),
                beta,
            )
        }
        3 => {
            let family = Jacobi::new(rng.random_range(-0.9..4.0), rng.random_range(-0.9..1.0));
            Schedule::jacobi(
                family.unwrap(),
                if rng.random() { 2.0 } else { rng.random_range(0.3..2.0) },
                1.0,
            )
        }
        _ => {
            let step =
                |_| Rates { alpha: rng.random_range(0.1..1.3), beta: rng.random_range(0.0..0.99) };
            Schedule::from_rates(update, (0..17).map(step).collect())
        }
    }
    .unwrap()
}

fn grid(count: usize) -> Vec<f64> {
    (0..=count)
        .map(|i| (std::f64::consts::FRAC_PI_2 * i as f64 / count as f64).sin().powi(2))
        .collect()
}

#[test]
fn values_slopes_and_chords_match_a_run() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let points = grid(70);
    for _ in 0..200 {
        let schedule = random_schedule(&mut rng);
        // Both sides of the switch from stepping to squaring.
        let steps = [0, 1, 2, 37, 256, 257, 1024, 1025, 3000][rng.random_range(0..9)];
        let residual = schedule.residual(steps);
        let (values, slopes, chords) =
            (residual.values(&points), residual.slopes(&points), residual.chords(&points));
        let nudged: Vec<_> = points.iter().map(|&x| (x, 1e-30)).collect();
        for (i, (re, im)) in residual.complex_values(&nudged).into_iter().enumerate() {
            let want = run(&schedule, steps, points[i]);
            let tolerance = 1e-8 * (1.0 + want.abs());
            for got in [values[i], slopes[i].0, chords[i].0, re, 1.0 + points[i] * chords[i].1] {
                assert!(
                    (got - want).abs() < tolerance,
                    "{schedule:?} step {steps}: {got} against {want}"
                );
            }
            assert!((im * 1e30 - slopes[i].1).abs() < 1e-7 * (1.0 + slopes[i].1.abs()));
        }
        let h = 1e-7;
        let difference = (run(&schedule, 9, 0.3 + h) - run(&schedule, 9, 0.3 - h)) / (2.0 * h);
        assert!(
            (schedule.residual(9).slopes(&[0.3])[0].1 - difference).abs()
                < 1e-6 * (1.0 + difference.abs())
        );
    }
}

#[test]
fn heavy_ball_matches_equation_31() {
    let (alpha, beta, lambda, n) = (1.3, 0.9_f64, 0.2, 25);
    let z = (1.0 + beta - alpha * lambda) / (2.0 * beta.sqrt());
    let u = |n| Family::ChebyshevSecond.value(n, z);
    let want = beta.powf(n as f64 / 2.0) * (u(n) - beta.sqrt() * u(n - 1));
    let schedule = Schedule::constant(Update::HeavyBall, alpha, beta).unwrap();
    assert!((schedule.residual(n as u64).value(lambda) - want).abs() < 1e-14);
}

#[test]
fn constant_rates_stay_accurate_at_huge_steps_and_tiny_values() {
    let schedule = Schedule::gradient_descent(1.0).unwrap();
    for (steps, lambda) in [(1_000_000_000_000_u64, 3e-12_f64), (100_000, 2e-3), (5000, 1e-18)] {
        let want = (steps as f64 * (-lambda).ln_1p()).exp();
        assert!((schedule.residual(steps).value(lambda) / want - 1.0).abs() < 1e-12);
    }
}

#[test]
fn a_threaded_sweep_sums_the_squares() {
    let schedule = Schedule::jacobi(Jacobi::new(1.0, 0.0).unwrap(), 2.0, 1e100).unwrap();
    let points: Vec<f64> = grid(5000).iter().map(|x| x * 1e100).collect();
    let mut sums = vec![0.0; 600];
    Sweep::real(&schedule, points.iter().map(|&x| (x, 0.5))).advance(&mut sums);
    for steps in [1, 256, 257, 600] {
        let want: f64 = points.iter().map(|&x| 0.5 * run(&schedule, steps, x).powi(2)).sum();
        assert!((sums[steps as usize - 1] / want - 1.0).abs() < 1e-10);
    }
}

#[test]
fn the_polynomial_changes_sign_at_each_root() {
    let schedules = [
        Schedule::constant(Update::HeavyBall, 0.5, 0.8).unwrap(),
        Schedule::jacobi(Jacobi::new(2.0, 0.5).unwrap(), 1.5, 7.0).unwrap(),
    ];
    for schedule in schedules {
        let roots = schedule.residual(21).roots().unwrap();
        assert_eq!(roots.len(), 21);
        for root in roots {
            assert!(
                run(&schedule, 21, root * (1.0 - 1e-9)) * run(&schedule, 21, root * (1.0 + 1e-9))
                    < 0.0
            );
        }
    }
}

#[test]
fn flattening_and_envelopes_enclose_a_dense_grid() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let points = grid(40_000);
    for _ in 0..300 {
        let schedule = random_schedule(&mut rng);
        let steps = [0, 1, 2, 3, 7, 40, 150, 300, 900][rng.random_range(0..9)];
        let residual = schedule.residual(steps);
        let squares: Vec<f64> = residual.values(&points).iter().map(|p| p * p).collect();
        let flattened = residual.flattened(points[40_000]);
        let (flat, plateaus) = (flattened.values(&points), flattened.plateaus());
        let ceiling = residual.ceiling(&points, points[40_000]).unwrap();
        let mut highest = 0.0_f64;
        for i in (0..points.len()).rev() {
            let place = || format!("{schedule:?} step {steps} at {}", points[i]);
            highest = highest.max(squares[i]);
            let at_least = highest * (1.0 - 1e-9) - 1e-250;
            assert!(flat[i] >= at_least && ceiling[i] >= at_least, "{}", place());
            assert!(steps > 150 || flat[i] <= highest * 1.02 + 1e-250, "{}", place());
            let next = plateaus.partition_point(|plateau| plateau.end < points[i]);
            let inside = plateaus.get(next).filter(|plateau| plateau.start <= points[i]);
            let rebuilt = inside.map_or(squares[i], |plateau| plateau.height);
            assert!(
                (rebuilt - flat[i]).abs() <= 1e-6 * flat[i] + 1e-250,
                "{}: {rebuilt} {}",
                place(),
                flat[i]
            );
        }
        let mut lowest = 1.0_f64;
        for (square, floor) in squares.iter().zip(residual.floor(&points)) {
            lowest = lowest.min(*square);
            assert!(floor <= lowest * (1.0 + 1e-12));
        }
    }
}

#[test]
fn the_peak_lies_above_every_earlier_step_off_the_axis() {
    let mut rng = ChaCha8Rng::seed_from_u64(21);
    for _ in 0..300 {
        let (schedule, steps) = (random_schedule(&mut rng), 300);
        let z = (rng.random_range(-0.01..1.01), 10f64.powf(rng.random_range(-8.0..-1.0)));
        let peak = schedule.residual(steps).peak(z);
        assert_eq!(peak.is_some(), schedule.constant_rates().is_some());
        let mut squares = [0.0; 300];
        Sweep::complex(&schedule, [(z, 1.0)]).advance(&mut squares);
        let largest = squares.into_iter().fold(1.0, f64::max);
        assert!(
            peak.is_none_or(|peak| largest <= peak && peak <= 1e9 * largest),
            "{schedule:?} at {z:?}: {peak:?}, {largest}"
        );
    }
}
