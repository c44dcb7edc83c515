//! Each theorem by a route other than its evaluator's.

use sr_bounds::*;
use sr_measure::{Discrete, Measure, PowerLaw, Source, TargetExpansion};
use sr_poly::{Jacobi, Rates, Recurrence, Schedule, Update};
use statrs::function::beta::{beta, beta_reg};

fn law(zeta: f64) -> PowerLaw {
    PowerLaw::new(zeta, 3.0, 4.0).unwrap()
}

fn rates(a: f64, b: f64, r: f64) -> JacobiRates {
    JacobiRates { family: Jacobi::new(a, b).unwrap(), r }
}

fn close(got: f64, want: f64, tolerance: f64) {
    assert!((got / want - 1.0).abs() <= tolerance, "got {got:e}, want {want:e}");
}

/// The exact value over its asymptote.
fn ratio(prediction: &Prediction, step: u64) -> f64 {
    prediction.exact.as_ref().unwrap().at(step).unwrap().0
        / prediction.asymptote.as_ref().unwrap().at(step).unwrap().0
}

#[test]
fn special_functions() {
    close(ln_gamma_ratio(0.5, 4.0).exp(), 0.5 * 1.5 * 2.5 * 3.5, 1e-14);
    close(ln_gamma_ratio(1e12, 2.0).exp(), 1e12 * (1e12 + 1.0), 1e-14);
    close(ln_gamma_ratio(1.0, -0.5).exp(), std::f64::consts::PI.sqrt(), 1e-14);
    close(incomplete_beta(0.9, 0.3, 0.4), beta_reg(0.3, 0.4, 0.9) * beta(0.3, 0.4), 1e-12);
    close(incomplete_beta(0.9999, 1.0, 0.0), -(1.0 - 0.9999_f64).ln(), 1e-13);
    close(incomplete_beta(0.4, 1.0, -2.0), 0.5 * (0.6_f64.powi(-2) - 1.0), 1e-14);
}

#[test]
fn theorem_4_1_is_attained_by_its_worst_measure_under_any_envelope() {
    let envelope = |x: f64| x.sqrt() / (1.0 + x.sqrt()) + x * x;
    for schedule in [
        Schedule::constant(Update::HeavyBall, 0.4, 0.9).unwrap(),
        rates(0.0, 1.0, 2.0).schedule(law(1.0)).unwrap(),
    ] {
        let worst = WorstCase::new(&schedule, 12, 4.0).unwrap();
        let measure = worst.measure(envelope).to_discrete(envelope, 20_000).unwrap();
        close(measure.loss(&schedule, 12), worst.loss(envelope), 1e-4);
        assert!(measure.loss(&schedule, 12) <= worst.loss(envelope) * (1.0 + 1e-12));
        let mut below = 0.0;
        assert!(
            measure
                .atoms()
                .all(|(x, mass)| (below += mass, below <= envelope(x) * (1.0 + 1e-12)).1)
        );
    }
}

#[test]
fn theorem_4_2_has_its_closed_form_and_its_limit() {
    for zeta in [0.25, 2.5] {
        let prediction =
            constant_rates(law(zeta), &Schedule::gradient_descent(0.2).unwrap()).unwrap();
        for n in [3, 500] {
            let q = 2.0 * f64::from(n) + 1.0;
            let want = 0.5
                * law(zeta).mass()
                * zeta
                * 0.8_f64.powf(-zeta)
                * beta_reg(zeta, q, 0.8)
                * beta(zeta, q);
            close(prediction.exact.as_ref().unwrap().at(n as u64).unwrap().0, want, 1e-11);
        }
        for update in [Update::HeavyBall, Update::Nesterov] {
            let schedule = Schedule::constant(update, 0.3, 0.6).unwrap();
            close(
                ratio(&constant_rates(law(zeta), &schedule).unwrap(), 1_000_000_000_000),
                1.0,
                1e-9,
            );
            // The two ways to integrate, where both apply.
            close(
                power_law_loss(law(zeta), &schedule, 3000).unwrap(),
                law(zeta).loss_curve(&schedule, 3000).unwrap()[3000],
                1e-11,
            );
        }
    }
}

#[test]
fn theorem_4_3_meets_both_conditions_and_the_asymptote() {
    let (prediction, example) =
        discrete_power_law(law(0.5), 1.5, &Schedule::gradient_descent(0.25).unwrap(), 100_000)
            .unwrap();
    close(example.expansion_constant(0.5), 3.0, 1e-10);
    close(example.decay_constant(1.5), 4.0, 1e-12);
    close(
        prediction.lower.unwrap().at(50_000).unwrap().0,
        prediction.asymptote.unwrap().at(50_000).unwrap().0,
        2e-3,
    );
}

#[test]
fn theorem_4_4_is_the_christoffel_function() {
    let prediction = conjugate_gradients(law(0.7));
    let measure = law(0.7).quadrature(60).unwrap();
    for (step, least) in (0..).zip(Recurrence::of_atoms(measure.atoms(), 40).christoffel(0.0)) {
        close(
            prediction.exact.as_ref().unwrap().at(step).unwrap().0,
            0.5 * measure.mass() * least,
            1e-11,
        );
    }
    close(ratio(&prediction, 1_000_000_000), 1.0, 1e-8);
}

#[test]
fn proposition_4_5_in_each_regime() {
    for (zeta, a, b, r) in
        [(0.25, 0.25, 0.0, 1.0), (1.0, 2.0, 0.3, 1.7), (2.5, 0.25, 0.0, 1.0), (2.0, 0.5, 1.5, 1.2)]
    {
        close(ratio(&rates(a, b, r).on_power_law(law(zeta)).unwrap(), 6000), 1.0, 3e-3);
    }
    // At a = ζ − ½, n^2ζ L grows as C ln n, plus a constant that the difference removes.
    let prediction = rates(0.5, 0.0, 1.0).on_power_law(law(1.0)).unwrap();
    let scaled = |n: u64| ratio(&prediction, n) * (n as f64).ln();
    close(scaled(8000) - scaled(2000), 4f64.ln(), 5e-3);
}

#[test]
fn results_4_6_to_4_8_bound_the_worst_case() {
    for zeta in [0.3, 1.0, 2.5] {
        close(flattening_constant_of(|x| x.powf(zeta)), flattening_constant(zeta), 1e-5);
        let rates = rates(zeta, 0.0, 1.0);
        let (prediction, worst) = (
            rates.heavy_ball(law(zeta)).unwrap(),
            worst_case_loss(law(zeta), &rates.schedule(law(zeta)).unwrap()),
        );
        let upper = prediction.upper.unwrap();
        assert!(
            [1, 5, 300]
                .iter()
                .all(|&step| worst.upper.as_ref().unwrap().at(step) <= upper.at(step))
        );
        close(upper.at(6000).unwrap().0, prediction.asymptote.unwrap().at(6000).unwrap().0, 5e-3);
    }
}

#[test]
fn theorem_4_11_finds_a_slow_problem_for_a_fast_schedule() {
    let schedule = rates(1.0, 0.0, 2.0).schedule(law(1.0)).unwrap();
    let problem = stage_problem(law(1.0), 2.0, &schedule, 30, 0.01).unwrap().unwrap();
    assert!(TargetExpansion::new(1.0, 3.0).unwrap().holds(&problem));
    assert!(problem.loss(&schedule, 30) >= 0.99 * 0.5 * 12.0 / 31.0 / 31.0);
}

/// The recurrence of `JJᵀ` from the first coordinate, which is that tridiagonal matrix itself.
fn tridiagonal(operator: Bidiagonal, size: u32) -> Recurrence {
    let entries = operator.problem(size).0;
    let term = |k: usize| {
        (
            entries[2 * k].2.powi(2) + if k > 0 { entries[2 * k - 1].2.powi(2) } else { 0.0 },
            -entries[2 * k].2 * entries[2 * k + 1].2,
        )
    };
    Recurrence::new((0..size as usize).map(term)).unwrap()
}

#[test]
fn results_4_12_to_4_14_describe_their_operator() {
    for (zeta, nu) in [(0.5, 1.5), (1.5, 1.0), (2.4, 0.5)] {
        let operator = Bidiagonal::new(law(zeta), nu).unwrap();
        let (prediction, recurrence) =
            (operator.conjugate_gradients(), tridiagonal(operator, 2500));
        for (step, least) in (0..).zip(recurrence.christoffel(0.0)).step_by(499) {
            close(
                prediction.exact.as_ref().unwrap().at(step).unwrap().0,
                0.5 * law(zeta).mass() * least,
                1e-7,
            );
        }
        close(ratio(&prediction, 1_000_000_000), 1.0, 1e-7);

        let (rule, bounds) = (recurrence.gauss(), operator.eigenvalues());
        for (k, &eigenvalue) in (1..500).zip(rule.nodes.iter().rev()) {
            assert!(
                bounds.lower.as_ref().unwrap().at(k).unwrap().0 <= eigenvalue
                    && eigenvalue <= bounds.upper.as_ref().unwrap().at(k).unwrap().0
            );
        }

        let (resolvent, powers) = (
            operator.resolvent(0.1).unwrap(),
            (2.0 * (0.5 * zeta).floor(), zeta.floor() % 2.0 + 1.0),
        );
        close(
            resolvent.quantity,
            rule.integrate(|x| (x / 4.0).powf(-powers.0) * (x / 4.0 + 0.1).powf(-powers.1)),
            2e-3,
        );
        let [near, nearer] =
            [1e-8, 1e-9].map(|epsilon| operator.resolvent(epsilon).unwrap().quantity);
        close((near / nearer).log10(), resolvent.exponent, 0.02);
    }
}

#[test]
fn theorems_4_15_and_4_16_follow_steepest_descent_into_its_cycle() {
    let run = SteepestDescent::new(
        &Discrete::new([(1.0, 2.0), (2.5, 1.0), (4.0, 1.0), (9.0, 0.5)]).unwrap(),
        300,
    )
    .unwrap();
    close(run.inverse_rates[299] + run.inverse_rates[300], run.limit, 1e-12);
    let upper = steepest_descent_linear(2.25, 1.0, 9.0).unwrap().upper.unwrap();
    assert!((0..).zip(&run.losses).all(|(step, loss)| *loss <= upper.at(step).unwrap().0));

    let cycle = steepest_descent_cycle(law(1.0)).unwrap();
    close(ratio(&cycle, 1000), 1.0, 1e-3);
    close(cycle.constants[0].1.min(1.0 - cycle.constants[0].1), 0.46, 0.01);
    for zeta in [0.5, 1.0, 2.0] {
        close(ratio(&steepest_descent(law(zeta)).unwrap(), 4000), 1.0, 5e-3);
    }
}

#[test]
fn equations_93_to_95_peak_where_they_should() {
    let (source, descent) =
        (Source::new(0.7, 2.0).unwrap(), Schedule::gradient_descent(0.2).unwrap());
    let prediction = source_condition(source, &descent, 4.0).unwrap();
    let peak: f64 = 0.7 / (0.2 * 100.7);
    close(
        prediction.upper.as_ref().unwrap().at(50).unwrap().0,
        peak.powf(0.7) * (1.0 - 0.2 * peak).powi(100),
        1e-12,
    );
    close(
        prediction.upper.unwrap().at(1 << 40).unwrap().0,
        prediction.asymptote.unwrap().at(1 << 40).unwrap().0,
        1e-9,
    );

    let grid: Vec<f64> = (0..=400_000).map(|i| (f64::from(i) * 5e-6).powi(2)).collect();
    for a in [0.0, 0.2, 2.0] {
        let schedule = rates(a, 0.0, 1.5).schedule(law(1.0)).unwrap();
        let heights =
            grid.iter().zip(schedule.residual(25).values(&grid)).map(|(x, p)| x.powf(0.7) * p * p);
        close(
            WorstCase::new(&schedule, 25, 4.0).unwrap().weighted_peak(0.7).0,
            heights.fold(0.0, f64::max),
            1e-7,
        );
    }
}

#[test]
fn theorem_5_1_costs_the_classical_bound_a_logarithm() {
    let law = PowerLaw::new(0.25, 1.0, 1.0).unwrap();
    let prediction = comparison(law, 1.0).unwrap();
    for (step, excess) in [(10_000, 1.25), (100_000_000, 1.12)] {
        close(
            prediction.upper.as_ref().unwrap().at(step).unwrap().0
                / prediction.asymptote.as_ref().unwrap().at(step).unwrap().0,
            excess,
            0.01,
        );
        let ours = best_bounds(&law, &Schedule::gradient_descent(1.0).unwrap(), step, 1.0)
            .unwrap()
            .target_expansion;
        close(ours.upper.0, prediction.exact.as_ref().unwrap().at(step).unwrap().0, 1e-5);
        let limits = power_law_loss_bounds(0.25, prediction.constants[0].1, 1.0, 1.0).unwrap();
        close(limits.q_xi, 1.0, 1e-14);
        close(limits.target_expansion.asymptote.unwrap().at(step).unwrap().0, ours.upper.0, 1e-4);
    }
}

#[test]
fn equation_102_marks_where_a_cut_off_law_has_lost_most_of_its_loss() {
    let (law, descent) =
        (PowerLaw::new(1.0, 1.0, 1.0).unwrap(), Schedule::gradient_descent(1.0).unwrap());
    let step = last_power_law_step(law, 1e-4, Regime::Constant(Rates { alpha: 1.0, beta: 0.0 }))
        .unwrap() as u64;
    let cut_off = Discrete::new((1..=10_000).map(|k| (f64::from(k) * 1e-4, 1e-4))).unwrap();
    let share = |step| cut_off.loss(&descent, step) / power_law_loss(law, &descent, step).unwrap();
    assert!(share(step / 20) > 0.95 && (0.4..0.7).contains(&share(step)));
}
