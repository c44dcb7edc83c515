//! The expected errors, by routes other than their closed forms.

use std::f64::consts::PI;

use sr_bounds::{Curve, Exact, expected_error};
use sr_measure::{Density, Discrete};

fn curve(density: Density) -> Curve<Exact> {
    expected_error(density).unwrap().exact.unwrap()
}

fn close(got: Option<Exact>, want: f64, tolerance: f64) {
    assert!((got.unwrap().0 / want - 1.0).abs() <= tolerance, "got {got:?}, want {want:e}");
}

/// The density's own formula, under the midpoint rule in an angle that crowds the points at the ends.
fn sampled(density: Density) -> Discrete {
    const POINTS: u32 = 100_000;
    let (low, high, null) = match density {
        Density::Uniform { low, high } => (low, high, 0.0),
        Density::Exponential { mean } => (0.0, 150.0 * mean, 0.0),
        Density::MarchenkoPastur { ratio, variance } => {
            let end = |side: f64| variance * (1.0 + side * ratio.sqrt()).powi(2);
            (end(-1.0), end(1.0), (1.0 - ratio).max(0.0))
        }
    };
    let height = |x: f64| match density {
        Density::Uniform { .. } => 1.0 / (high - low),
        Density::Exponential { mean } => (-x / mean).exp() / mean,
        Density::MarchenkoPastur { variance, .. } => {
            ((high - x) * (x - low)).sqrt() / (2.0 * PI * variance * x)
        }
    };
    let width = PI / f64::from(POINTS);
    let atoms = (0..POINTS).map(|i| {
        let angle = (f64::from(i) + 0.5) * width;
        let x = low + (high - low) * (0.5 * angle).sin().powi(2);
        (x, height(x) * 0.5 * (high - low) * angle.sin() * width)
    });
    Discrete::new(atoms.chain([(0.0, null)])).unwrap()
}

#[test]
fn each_schedule_has_its_expected_error_on_its_density() {
    for density in [
        Density::Uniform { low: 0.0, high: 2.0 },
        Density::Uniform { low: 0.3, high: 7.0 },
        Density::Exponential { mean: 2.5 },
        Density::MarchenkoPastur { ratio: 0.5, variance: 2.0 },
        Density::MarchenkoPastur { ratio: 1.0, variance: 1.0 },
        Density::MarchenkoPastur { ratio: 2.0, variance: 0.1 },
    ] {
        let losses = sampled(density).loss_curve(&density.schedule().unwrap(), 20);
        for (step, loss) in (0..).zip(losses) {
            close(curve(density).at(step), 2.0 * loss, 1e-6);
        }
    }
}

#[test]
fn the_special_cases_join_their_neighbours() {
    let random = |ratio| curve(Density::MarchenkoPastur { ratio, variance: 1.0 });
    for ratio in [1f64.next_down(), 1.0, 1f64.next_up()] {
        close(random(ratio).at(999), 1e-3, 1e-12);
    }
    for low in [0.0, 1e-30] {
        close(curve(Density::Uniform { low, high: 1.0 }).at(999_999), 1e-12, 1e-10);
    }
    let point = curve(Density::Uniform { low: 2.0, high: 2.0 });
    assert_eq!([point.at(0), point.at(1)], [Some(Exact(1.0)), Some(Exact(0.0))]);
}

#[test]
fn late_steps_reach_a_floor_or_underflow_or_have_no_value() {
    let wide = curve(Density::MarchenkoPastur { ratio: 0.75, variance: 1.0 });
    close(wide.at(1 << 50), 0.25, 1e-15);
    assert_eq!(wide.steps_for(0.2), None);
    let uniform = |low| curve(Density::Uniform { low, high: 1.0 }).at(1 << 50);
    assert_eq!([uniform(0.01), uniform(1e-20)], [Some(Exact(0.0)), None]);
    assert!(expected_error(Density::Uniform { low: 2.0, high: 1.0 }).is_err());
}
