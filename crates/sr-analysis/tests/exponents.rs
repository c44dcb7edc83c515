//! The paper's exponents, against lines that are fitted to every eigenvalue of a diagonal problem.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use sr_analysis::algos::Problem;
use sr_analysis::measure::{Discrete, Goal};
use sr_analysis::operator::Sparse;
use sr_analysis::{Preconditioning, Report, Request, SavedProbe, Subject};

const SIZE: usize = 3000;

/// `(λₖ, cₖ²)`, descending, with scattered masses that follow ζ.
fn atoms(eigenvalue: impl Fn(f64) -> f64, zeta: f64) -> Vec<(f64, f64)> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let atom = |k: f64| (eigenvalue(k), eigenvalue(k).powf(zeta) / k * rng.random_range(0.2..1.8));
    (1..=SIZE).map(|k| k as f64).map(atom).collect()
}

/// The problem with that measure. Each eigenvector mixes two coordinates, so that random signs scatter over them.
fn subject(form: &str, atoms: &[(f64, f64)]) -> Subject<'static> {
    let (mut entries, mut target) = (Vec::new(), vec![0.0; SIZE]);
    let (sin, cos) = 0.6_f64.sin_cos();
    for (k, &(x, mass)) in atoms.iter().enumerate() {
        let places = [k.min(SIZE - 1 - k), k.max(SIZE - 1 - k)];
        let vector = if 2 * k < SIZE { [cos, sin] } else { [-sin, cos] };
        let value = if form == "design" { x.sqrt() } else { x };
        for (row, left) in places.into_iter().zip(vector) {
            target[row] += left * if form == "hessian" { mass * x } else { mass }.sqrt();
            entries
                .extend([0, 1].map(|i| (row as u32, places[i] as u32, value * (left * vector[i]))));
        }
    }
    let matrix = Sparse::new(SIZE, SIZE, entries).unwrap();
    let problem = match form {
        "design" => Problem::design(matrix, target),
        "gram" => Problem::gram(matrix, target),
        _ => Problem::hessian(matrix, target),
    };
    Subject::new(problem.unwrap())
}

/// One that the first products answer.
fn request() -> Request {
    let methods = vec!["gd".parse().unwrap()];
    Request { methods, steps: vec![10], goal: Some(Goal::Residual(0.5)), ..Request::default() }
}

fn json(report: &Report) -> Value {
    serde_json::to_value(report).unwrap()
}

/// Checks ν, κ and ζ against the normal equations, and that the intervals hold those.
fn check(report: &Report, atoms: &[(f64, f64)], tolerance: f64) {
    let found = &json(report)["exponents"];
    let [first, last] = [0, 1].map(|end| found["ranks"][end].as_f64().expect("a window"));
    let mut ranks: Vec<usize> = (0..=120)
        .map(|i| (first * (last / first).powf(i as f64 / 120.0)).round() as usize)
        .collect();
    ranks.dedup();
    let logs = |&k: &usize| {
        let tail = atoms.iter().filter(|atom| atom.0 <= atoms[k - 1].0).map(|atom| atom.1).sum();
        [k as f64, atoms[k - 1].0, tail, std::f64::consts::E].map(f64::ln)
    };
    let rows: Vec<[f64; 4]> = ranks.iter().map(logs).collect();
    let dot = |i: usize, j: usize| rows.iter().map(|row| row[i] * row[j]).sum::<f64>();
    let spread = |i, j| dot(i, j) * dot(3, 3) - dot(i, 3) * dot(j, 3);
    for (key, x, y) in [("nu", 0, 1), ("kappa", 0, 2), ("zeta", 1, 2)] {
        let (got, want) = (found[key].as_f64().expect(key), (spread(x, y) / spread(x, x)).abs());
        let margin = found[format!("{key}_interval")][1].as_f64().unwrap() - got;
        assert!((got - want).abs() <= tolerance.min(margin + 1e-9), "{key} is {want}: {found}");
    }
}

#[test]
fn a_known_spectrum_is_exact() {
    let atoms = atoms(|k| (k / 2.0).ceil().powf(-1.3), 0.4);
    let subject = Subject::spectrum(Discrete::new(atoms.clone()).unwrap());
    for (fit_ranks, window) in [(None, [10, 300]), (Some([1, SIZE]), [1, SIZE])] {
        let report = subject.analyze(&Request { fit_ranks, ..request() }).unwrap();
        assert_eq!(report.exponents.fit.as_ref().unwrap().window, window);
        check(&report, &atoms, 1e-9);
    }
}

#[test]
fn every_form_gives_them_from_the_first_products() {
    let atoms = atoms(|k| k.powf(-1.2), 1.0);
    for form in ["design", "gram", "hessian"] {
        let report = subject(form, &atoms).analyze(&request()).unwrap();
        let fit = report.exponents.fit.as_ref().unwrap();
        assert!(report.products == 100 && fit.window == [10, 300] && fit.resolved < 100, "{form}");
        check(&report, &atoms, 0.1);
    }
}

#[test]
fn repeated_eigenvalues_count_each_time() {
    let atoms = atoms(|k| (k / 3.0).ceil().powf(-1.2), 0.5);
    let report = subject("gram", &atoms).analyze(&request()).unwrap();
    let fit = report.exponents.fit.as_ref().unwrap();
    // Counted once each, rank 300 would have an eigenvalue 3.7 times too small.
    assert!((fit.eigenvalues[1] / atoms[299].0).ln().abs() < 0.25, "{:?}", fit.eigenvalues);
    check(&report, &atoms, 0.2);
}

#[test]
fn more_products_count_more_ranks_and_change_no_forecast() {
    let atoms = atoms(|k| k.powf(-1.2), 0.5);
    let (subject, fit_ranks) = (subject("gram", &atoms), Some([5, 70]));
    let [few, many] = [None, Some(1000)]
        .map(|products| subject.analyze(&Request { products, fit_ranks, ..request() }).unwrap());
    let resolved = |report: &Report| report.exponents.fit.as_ref().unwrap().resolved;
    assert!(resolved(&few) < 70 && resolved(&many) >= 70 && many.products < 300);
    assert_eq!(json(&few)["forecasts"], json(&many)["forecasts"]);
    check(&many, &atoms, 1e-5);
}

#[test]
fn a_saved_probe_gives_the_same_under_any_ridge_and_opens_without_its_census() {
    let (atoms, ridge) = (atoms(|k| k.powf(-1.2), 0.5), 2e-4);
    let report =
        subject("gram", &atoms).analyze(&Request { save_probe: true, ..request() }).unwrap();
    let mut file: Value = serde_json::from_str(&report.probe.as_ref().unwrap().to_json()).unwrap();
    let open = |file: &Value| Subject::from(SavedProbe::from_json(&file.to_string()).unwrap());
    assert_eq!(open(&file).analyze(&request()).unwrap().exponents.fit, report.exponents.fit);
    let shifted: Vec<_> = atoms.iter().map(|&(x, mass)| (x + ridge, mass)).collect();
    check(&open(&file).with_ridge(ridge).unwrap().analyze(&request()).unwrap(), &shifted, 0.1);

    file.as_object_mut().unwrap().remove("census").unwrap();
    let old = json(&open(&file).analyze(&request()).unwrap());
    assert!(old["exponents"].is_null() && old["forecasts"] == json(&report)["forecasts"]);
    assert!(old["no_exponents_reason"].as_str().unwrap().contains("save it again"));
}

#[test]
fn what_has_no_power_law_gets_a_reason() {
    let law = atoms(|k| k.powf(-1.2), 0.1);
    let short = Request { products: Some(30), fit_ranks: Some([10, 2000]), ..request() };
    let scaled = Request { precondition: Some(Preconditioning::Diagonal), ..request() };
    let cases = [
        ("gram", atoms(|k| 1.001 - k / SIZE as f64, 1.0), request(), "fall too little"),
        ("gram", atoms(|k| (-k / 40.0).exp(), 1.0), request(), "do not follow"),
        ("hessian", atoms(|k| k.powi(-2), 0.1), request(), "least value"),
        ("gram", law.clone(), short, "ranks only"),
        ("gram", law, scaled, "preconditioner"),
    ];
    for (form, atoms, request, reason) in cases {
        let report = subject(form, &atoms).analyze(&request).unwrap();
        assert!(json(&report)["exponents"]["zeta"].is_null(), "{reason}");
        assert!(report.to_string().contains(reason), "{reason}: {report}");
    }
}
