//! Orthogonal families and quadrature, against closed forms and exact moments.

use std::f64::consts::PI;

use sr_poly::{Family, Jacobi, Laguerre, Recurrence, Rule};

fn close(got: f64, want: f64, tolerance: f64) {
    assert!((got - want).abs() <= tolerance * want.abs(), "got {got:e}, want {want:e}");
}

fn jacobi(a: f64, b: f64) -> Jacobi {
    Jacobi::new(a, b).unwrap()
}

fn binomial(x: f64, k: usize) -> f64 {
    (0..k).map(|i| (x - i as f64) / (i + 1) as f64).product()
}

/// Includes both 0/0 cases of the first step, and one ulp off each.
const PARAMETERS: [(f64, f64); 10] = [
    (0.0, 0.0),
    (0.5, -0.5),
    (0.5 + f64::EPSILON, -0.5),
    (-0.5, -0.5),
    (-0.25, -0.75 + f64::EPSILON),
    (-0.95, 0.0),
    (1.0, 0.0),
    (2.5, 7.0),
    (12.0, 0.5),
    (60.0, 3.0),
];

#[test]
fn jacobi_values_match_the_explicit_sum() {
    for (a, b) in PARAMETERS {
        for (n, x) in [(0, 0.3_f64), (1, -0.2), (2, 0.9), (7, -0.83), (8, 0.41), (5, 1.7)] {
            let term = |k: usize| {
                binomial(n as f64 + a, n - k)
                    * binomial(n as f64 + b, k)
                    * (0.5 * (x - 1.0)).powi(k as i32)
                    * (0.5 * (x + 1.0)).powi((n - k) as i32)
            };
            close(Family::Jacobi(jacobi(a, b)).value(n, x), (0..=n).map(term).sum(), 1e-11);
        }
    }
}

#[test]
fn named_families_match_their_closed_forms() {
    let angle = 0.7_f64;
    close(Family::ChebyshevFirst.value(31, angle.cos()), (31.0 * angle).cos(), 1e-13);
    close(
        Family::ChebyshevSecond.value(31, angle.cos()),
        (32.0 * angle).sin() / angle.sin(),
        1e-13,
    );
    close(Family::Legendre.value(3, -0.4), 0.5 * (5.0 * -0.064 + 1.2), 1e-14);
    let term = |k: usize| binomial(7.5, 6 - k) * (1..=k).map(|i| -2.3 / i as f64).product::<f64>();
    close(
        Family::Laguerre(Laguerre::new(1.5).unwrap()).value(6, 2.3),
        (0..=6).map(term).sum(),
        1e-12,
    );
}

#[test]
fn a_ratio_survives_where_both_values_overflow() {
    close(jacobi(200.0, 0.0).ratio(10_000, 1.0 - 2e-8), 0.99493767, 1e-8);
}

#[test]
fn gauss_jacobi_reproduces_the_beta_moments() {
    for (a, b) in PARAMETERS {
        for n in [1, 2, 3, 10, 51, 400] {
            let rule = jacobi(a, b).unit_gauss(n);
            let mut moment = 1.0;
            for k in 0..2 * n {
                close(rule.integrate(|x| x.powi(k as i32)), moment, 2e-11);
                moment *= (a + 1.0 + k as f64) / (a + b + 2.0 + k as f64);
            }
            let by_eigenvalues = Family::Jacobi(jacobi(a, b)).recurrence(n).gauss().nodes;
            for (x, y) in Family::Jacobi(jacobi(a, b)).roots(n).iter().zip(by_eigenvalues) {
                assert!((x - y).abs() < 2e-14, "a={a} b={b} n={n}: {x} against {y}");
            }
        }
    }
}

#[test]
fn ten_thousand_chebyshev_nodes_have_relative_accuracy() {
    let n = 10_000;
    let rule = jacobi(-0.5, -0.5).unit_gauss(n);
    for (k, (node, weight)) in rule.nodes.iter().zip(&rule.weights).enumerate() {
        close(*node, ((k as f64 + 0.5) * PI / (2 * n) as f64).sin().powi(2), 1e-13);
        close(*weight, 1.0 / n as f64, 1e-11);
    }
    close(Family::ChebyshevFirst.roots(2)[1], 0.5_f64.sqrt(), 1e-15);
}

#[test]
fn huge_exponents_give_a_finite_normalised_rule() {
    let rule = Family::Jacobi(jacobi(511.0, 512.0)).gauss(10);
    close(rule.integrate(|_| 1.0), 1.0, 1e-14);
    close(rule.integrate(|x| x), 1.0 / 1025.0, 1e-11);
}

#[test]
fn laguerre_rules_reproduce_factorials() {
    let recurrence = Family::Laguerre(Laguerre::new(0.0).unwrap()).recurrence(8);
    let (gauss, radau) = (recurrence.gauss(), recurrence.radau(0.0).unwrap());
    assert_eq!(radau.nodes[0], 0.0);
    for k in 0..=16 {
        let factorial: f64 = (1..=k).map(f64::from).product();
        // The square root of a weight is right to a few ulps of 1, not of itself.
        let exact = |rule: &Rule| {
            let atoms = rule.nodes.iter().zip(&rule.weights);
            let sensitivity: f64 = atoms.map(|(x, w)| w.sqrt() * x.powi(k)).sum();
            (rule.integrate(|x| x.powi(k)) - factorial).abs() < 16.0 * f64::EPSILON * sensitivity
        };
        assert!(exact(&radau), "degree {k}");
        assert_eq!(exact(&gauss), k < 16, "degree {k}");
    }
}

#[test]
fn tiny_laguerre_weights_have_relative_accuracy() {
    for (a, n) in [(0.0, 1), (0.0, 50), (0.0, 100), (-1.0 + 1e-12, 60), (7.5, 101), (1e6, 80)] {
        // Each term is wxᵏ over the k-th moment. The last moments rest on weights down to 1e-160.
        let Rule { nodes, weights: mut terms } =
            Family::Laguerre(Laguerre::new(a).unwrap()).gauss(n);
        for k in 1..=2 * n {
            close(terms.iter().sum(), 1.0, 1e-12);
            terms.iter_mut().zip(&nodes).for_each(|(term, x)| *term *= x / (a + k as f64));
        }
    }
}

#[test]
fn tiny_jacobi_weights_are_the_christoffel_numbers() {
    for (a, b, n) in [(50.0, 0.0, 100), (0.5, 300.0, 301), (500.0, 400.0, 600), (1e4, 2.0, 60)] {
        let family = Family::Jacobi(jacobi(a, b));
        let (rule, recurrence) = (family.gauss(n), family.recurrence(n - 1));
        assert!(rule.weights.iter().any(|&w| w < 1e-50));
        for (&x, &w) in rule.nodes.iter().zip(&rule.weights).filter(|atom| *atom.1 > 1e-300) {
            close(w, recurrence.christoffel(x).last().unwrap(), 1e-10);
        }
    }
}

#[test]
fn exponents_next_to_minus_one_keep_their_weights() {
    // With u = a + 1 = b + 1, the middle of three nodes has the weight 4u/(6u + 3).
    let a = -1.0 + 1e-15;
    close(jacobi(a, a).unit_gauss(3).weights[1], 4.0 * (a + 1.0) / 3.0, 1e-13);
    assert_eq!(jacobi(9.0, a).unit_gauss(1).weights, [1.0]);
}

#[test]
fn values_survive_where_their_factors_leave_the_range() {
    // From mpmath.
    close(jacobi(200.0, 0.0).value(10000, 0.0), 5.52156155513428e27, 1e-11);
    close(jacobi(500.0, 500.0).value(1000, 0.5), 1.12907100435047e143, 1e-11);
    close(jacobi(3.0, 300.0).value(2001, -0.25), 7.97746880783673e61, 1e-11);
    close(jacobi(500.0, 500.0).ratio(1000, 0.5), 1.15198968893685e-270, 1e-11);
    let laguerre = |a: f64| Family::Laguerre(Laguerre::new(a).unwrap());
    close(laguerre(1000.0).value(1000, 1000.0), 1.90040774015752e299, 1e-11);
    close(laguerre(0.0).value(1000, 1420.0), -3.97219102141257e306, 1e-11);
    assert_eq!(laguerre(0.0).value(1001, 1e5), f64::NEG_INFINITY);
    assert_eq!(Family::Legendre.value(1000, -3.0), f64::INFINITY);
}

#[test]
fn radau_takes_either_end_and_refuses_the_inside() {
    let recurrence = Family::Legendre.recurrence(4);
    let rule = recurrence.radau(1.0).unwrap();
    assert_eq!(rule.nodes[4], 1.0);
    close(rule.weights[4], 1.0 / 25.0, 1e-14);
    assert!(recurrence.radau(0.1).is_err());
}

#[test]
fn orthonormal_values_agree_with_their_logarithms() {
    let recurrence = Family::ChebyshevFirst.recurrence(30);
    let want = 2.0_f64.sqrt() * (30.0 * 1.3_f64.acosh()).cosh();
    close(recurrence.orthonormal(1.3).last().unwrap(), want, 1e-13);
    // |T₃₀(i sinh t)| = cosh 30t.
    let logs = recurrence.ln_moduli(&[(1.3, 0.0), (0.0, 0.2_f64.sinh())]);
    close(logs[0], want.ln(), 1e-14);
    close(logs[1], (2.0_f64.sqrt() * 6.0_f64.cosh()).ln(), 1e-14);
}

#[test]
fn bad_parameters_are_named() {
    assert_eq!(Jacobi::new(-1.0, 0.0).unwrap_err().name, "a");
    assert_eq!(Jacobi::new(0.0, f64::NAN).unwrap_err().name, "b");
    assert_eq!(Laguerre::new(-2.0).unwrap_err().name, "a");
    assert!(Recurrence::new([(0.0, -1.0)]).is_err());
}
