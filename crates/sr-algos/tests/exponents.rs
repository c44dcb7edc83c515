//! Power-law fits from a probe of 100 products.

mod common;

use sr_algos::{Prober, Problem};
use sr_measure::{Discrete, Fit, NoFit, Survey};
use sr_operator::Diagonal;

fn fit(atoms: impl Iterator<Item = (f64, f64)>) -> Fit {
    let (eigenvalues, target) = atoms.map(|(x, mass)| (x, mass.sqrt())).unzip();
    let problem = Problem::gram(Diagonal::new(eigenvalues).unwrap(), target).unwrap();
    Prober::new(&problem, 0).unwrap().survey(100).unwrap().fit()
}

fn within(got: f64, want: f64, share: f64) -> bool {
    (got / want - 1.0).abs() <= share
}

#[test]
fn smooth_power_laws_are_fitted_within_five_percent() {
    for size in [1000, 20_000] {
        for zeta in [0.25, 0.5, 1.0, 2.0] {
            for nu in [1.0, 1.5, 2.0] {
                for measure in [
                    Discrete::diagonal_problem(zeta, nu, size),
                    Discrete::staircase(zeta, nu, size),
                ] {
                    let measure = measure.unwrap();
                    for fit in [fit(measure.atoms()), Survey::exact(&measure).unwrap().fit()] {
                        let (target, decay) = (fit.target.unwrap(), fit.decay.unwrap());
                        assert!(
                            within(target.zeta, zeta, 0.05) && within(decay.nu, nu, 0.05),
                            "{size} {zeta} {nu}: {fit:?}"
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn constants_follow_the_scale_and_the_form() {
    // Under J → cJ and f → df, Q becomes Q c^−2ζ d² and Λ becomes Λc².
    let measure = Discrete::diagonal_problem(0.5, 1.5, 3000).unwrap();
    let (eigenvalues, target): (Vec<f64>, Vec<f64>) =
        measure.atoms().map(|(x, m)| (400.0 * x, 3.0 * m.sqrt())).unzip();
    let roots: Vec<f64> = eigenvalues.iter().map(|x| x.sqrt()).collect();
    let rhs = roots.iter().zip(&target).map(|(s, y)| s * y).collect();
    let problems = [
        Problem::gram(Diagonal::new(eigenvalues.clone()).unwrap(), target.clone()),
        Problem::design(Diagonal::new(roots).unwrap(), target),
        Problem::hessian(Diagonal::new(eigenvalues).unwrap(), rhs),
    ];
    for problem in problems {
        let fit = Prober::new(&problem.unwrap(), 0).unwrap().survey(100).unwrap().fit();
        let (target, decay) = (fit.target.unwrap(), fit.decay.unwrap());
        assert!(
            within(target.zeta, 0.5, 0.01) && within(target.q, 9.0 / 20.0 / 0.75, 0.02),
            "{target:?}"
        );
        assert!(within(decay.nu, 1.5, 1e-6) && within(decay.lambda, 400.0, 1e-6), "{decay:?}");
    }
}

#[test]
fn intervals_cover_gaussian_coefficients_without_waste() {
    const SEEDS: usize = 200;
    for (zeta, nu, size) in
        [(0.25, 1.0, 1500), (0.25, 2.0, 1000), (1.0, 1.5, 1500), (2.0, 1.0, 1000), (0.5, 1.2, 5000)]
    {
        let measure = Discrete::diagonal_problem(zeta, nu, size).unwrap();
        let (mut errors, mut margins) = (Vec::new(), Vec::new());
        for seed in 0..SEEDS {
            let rng = &mut common::rng(seed as u64);
            if let Ok(fit) =
                fit(measure.atoms().map(|(x, mass)| (x, mass * common::gaussian(rng).powi(2))))
                    .target
            {
                errors.push((fit.zeta - zeta).abs());
                margins.push(fit.zeta_interval[1] - fit.zeta);
            }
        }
        // A seed with no fit counts as a miss.
        let covered = errors.iter().zip(&margins).filter(|(error, margin)| error <= margin).count();
        errors.sort_by(f64::total_cmp);
        margins.sort_by(f64::total_cmp);
        let (needed, typical) = (errors[errors.len() * 9 / 10], margins[margins.len() / 2]);
        println!(
            "zeta {zeta}, nu {nu}, size {size}: {} fitted, {covered} covered, margin {typical:.3}, needed {needed:.3}",
            errors.len()
        );
        assert!(covered >= SEEDS * 9 / 10 && typical <= 1.5 * needed);
    }
}

#[test]
fn a_short_spectrum_and_an_outlier_do_not_bias_the_fit() {
    for top in [1.0, 1000.0] {
        let fit = fit((1..=100)
            .map(f64::from)
            .map(|k| (if k == 1.0 { top } else { k.powi(-2) }, k.powf(-1.5))));
        assert!(
            within(fit.target.unwrap().zeta, 0.25, 0.02)
                && within(fit.decay.unwrap().nu, 2.0, 0.001),
            "{fit:?}"
        );
    }
}

#[test]
fn no_power_law_means_no_exponent() {
    let narrow = fit([1.0, 1.01, 1.02].into_iter().map(|x| (x, 1.0)));
    assert_eq!((narrow.target, narrow.decay.is_err()), (Err(NoFit::ShortRange), true));

    let exponential = fit((0..200).map(|k| ((-0.1 * f64::from(k)).exp(), 1.0)));
    assert!(
        exponential.target.is_err() && exponential.decay == Err(NoFit::Curved),
        "{exponential:?}"
    );

    for seed in 0..40 {
        let rng = &mut common::rng(seed);
        let uniform = Discrete::new((0..150).map(|_| (rand::RngExt::random(rng), 1.0))).unwrap();
        assert!(Survey::exact(&uniform).unwrap().fit().decay.is_err(), "seed {seed}");
    }

    let white = fit((1..=1000).map(|k| (f64::from(k).powi(-2), 1.0)));
    assert_eq!((white.target, white.decay.is_ok()), (Err(NoFit::NotFalling), true));
}
