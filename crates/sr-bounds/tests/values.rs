//! Snapshots of every evaluator's values. `theorems.rs` and `average.rs` check that they are right.

use std::fmt::Write;

use sr_bounds::*;
use sr_measure::{Density, EigenvalueDecay, Measure, PowerLaw, Source};
use sr_poly::{Jacobi, Rates, Schedule, Update};

const NU: f64 = 1.5;

/// No parameter is 1, so that a lost factor shows.
fn law() -> PowerLaw {
    PowerLaw::new(1.25, 3.0, 4.0).unwrap()
}

/// Six digits, of a value so far from a tie that every processor rounds it the same way.
fn rounded(value: f64) -> String {
    let [below, above] = [1.0 - 1e-9, 1.0 + 1e-9].map(|factor| format!("{:.5e}", value * factor));
    assert_eq!(below, above, "{value:e} is too near a tie for a snapshot; change the inputs");
    above
}

fn constant(name: &'static str, value: f64) -> Prediction {
    Prediction { constants: vec![(name, value)], ..Prediction::default() }
}

/// Each result's constants, and its curves at steps 0, 7 and 63.
fn listing(results: &[(&str, Prediction)]) -> String {
    fn row<K: From<f64>>(curve: &Option<Curve<K>>, value: fn(K) -> f64) -> Option<String> {
        let curve = curve.as_ref()?;
        let cell = |step| curve.at(step).map(value).map_or("-".into(), rounded);
        Some([0, 7, 63].map(|step| format!("{:>12}", cell(step))).concat())
    }
    let mut text = String::new();
    for (title, result) in results {
        writeln!(text, "{title}").unwrap();
        for &(name, value) in &result.constants {
            writeln!(text, "  {name} = {}", rounded(value)).unwrap();
        }
        let rows = [
            ("exact", row(&result.exact, |x| x.0)),
            ("lower", row(&result.lower, |x| x.0)),
            ("upper", row(&result.upper, |x| x.0)),
            ("asymptote", row(&result.asymptote, |x| x.0)),
        ];
        for (kind, row) in rows.into_iter().filter_map(|(kind, row)| Some((kind, row?))) {
            writeln!(text, "  {kind:9}{row}").unwrap();
        }
    }
    text
}

#[test]
fn power_law_spectra() -> Result<(), Error> {
    let (law, alpha) = (law(), 0.25);
    let (top, square) = (law.lambda_max(), law.solution_square().unwrap());
    let descent = Schedule::gradient_descent(alpha)?;
    let heavy_ball = Schedule::constant(Update::HeavyBall, alpha, 0.5)?;
    let rates = JacobiRates { family: Jacobi::new(law.zeta(), 0.0)?, r: 1.0 };
    let (decay, source) = (EigenvalueDecay::new(NU, 5.0)?, Source::new(law.zeta(), law.q())?);
    let operator = Bidiagonal::new(law, NU)?;
    let last = last_power_law_step(law, 0.01, Regime::Constant(Rates { alpha, beta: 0.0 }))?;
    let results = [
        ("Equation (1)", classical_descent(square, alpha, top)?),
        ("Equation (2)", classical_conjugate(square, top)?),
        ("Theorem 4.1, Jacobi schedule", worst_case_loss(law, &rates.schedule(law)?)),
        ("Theorem 4.2, gradient descent", constant_rates(law, &descent)?),
        ("Theorem 4.2, heavy ball", constant_rates(law, &heavy_ball)?),
        ("Theorem 4.3", discrete_power_law(law, NU, &descent, 100_000)?.0),
        ("Theorem 4.4", conjugate_gradients(law)),
        ("Proposition 4.5", rates.on_power_law(law)?),
        ("Theorem 4.6", rates.flattened(law)?),
        ("Proposition 4.7", constant("C_zeta", flattening_constant(law.zeta()))),
        ("Corollary 4.8", rates.heavy_ball(law)?),
        ("Theorem 4.9", rates.scheduled_descent(law)?),
        ("Theorem 4.10", conjugate_gradients_with_decay(law, decay, rates)?),
        ("Theorem 4.11", predefined_lower_bound(law, NU, &rates.schedule(law)?, 0.1)?),
        ("Theorem 4.12", operator.conjugate_gradients()),
        ("Lemma 4.13", operator.eigenvalues()),
        ("Proposition 4.14", operator.resolvent_curve()?),
        ("Theorem 4.15", steepest_descent_cycle(law)?),
        ("Equation (86)", steepest_descent_linear(0.5 * law.mass(), 0.01, top)?),
        ("Theorem 4.16", steepest_descent(law)?),
        ("Equations (93) to (95)", source_condition(source, &descent, top)?),
        ("Equation (96)", best_bound_on_power_law(law, &descent, |both| both.target_expansion)),
        ("Equation (97)", best_bound_on_power_law(law, &descent, |both| both.source)),
        ("Theorem 5.1", comparison(law, alpha)?),
        ("Equation (102)", constant("step", last)),
    ];
    insta::assert_snapshot!(listing(&results));
    Ok(())
}

#[test]
fn the_average_case() {
    let random = |ratio| Density::MarchenkoPastur { ratio, variance: 2.0 };
    let results = [
        ("Uniform from 0", Density::Uniform { low: 0.0, high: 4.0 }),
        ("Uniform from 0.01", Density::Uniform { low: 0.01, high: 4.0 }),
        ("Exponential", Density::Exponential { mean: 2.0 }),
        ("Marchenko-Pastur, wide", random(0.8)),
        ("Marchenko-Pastur, square", random(1.0)),
        ("Marchenko-Pastur, tall", random(1.2)),
    ]
    .map(|(title, density)| (title, expected_error(density).unwrap()));
    insta::assert_snapshot!(listing(&results));
}
