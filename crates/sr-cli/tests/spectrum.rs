//! `sr spectrum`, and the measure that `sr analyze` returns.

mod common;

use common::{Folder, close, number};

fn folder() -> Folder {
    Folder::with(&[
        ("H.mtx", &[&[1.0, 2.0], &[2.0, 1.0]]),
        ("J.mtx", &[&[3.0, 0.0], &[0.0, 1.0], &[4.0, 0.0]]),
        ("b.mtx", &[&[1.0], &[0.0]]),
        ("y.mtx", &[&[3.0], &[2.0], &[4.0]]),
    ])
}

#[test]
fn an_indefinite_matrix_needs_no_target() {
    let folder = folder();
    folder.refuses("analyze --hessian H.mtx --rhs b.mtx", "`sr spectrum` shows its eigenvalues");
    let found = folder.json("spectrum --hessian H.mtx", 0);
    for (key, want) in [("lambda_min", -1.0), ("lambda_max", 3.0), ("trace", 2.0)] {
        close(&found[key], want, 1e-14);
        assert_eq!(found[format!("{key}_basis")], "exact");
    }
    assert_eq!(found["density"]["nodes"], found["eigenvalues"]);
    assert_eq!(found["density"]["weights"], serde_json::json!([1.0, 1.0]));

    let text = folder.run("spectrum --gram H.mtx --report page.html --plots plots").stdout;
    assert!(text.contains("indefinite: 1 positive, 1 negative and 0 zero"), "{text}");
    assert!(folder.read("page.html").contains("Least eigenvalue"));
    assert!(folder.read("plots/extremes.csv").contains("least, negative"));
    assert!(folder.read("plots/density.svg").contains("Density of the eigenvalues"));
}

#[test]
fn a_design_and_samples_give_their_square_matrices() {
    let folder = folder();
    let found = folder.json("spectrum --design J.mtx --ridge 0.5", 0);
    close(&found["lambda_min"], 1.5, 1e-14);
    close(&found["trace"], 27.0, 1e-14);
    folder.write("t.csv", "a,b,y\n3,0,7\n0,1,8\n4,0,9\n");
    for column in ["--ignore-column", "--target-column"] {
        let line = format!("spectrum --data t.csv {column} y --kernel linear --scale none");
        let found = folder.json(&line, 0);
        close(&found["lambda_max"], 25.0, 1e-14);
        assert_eq!(found["size"], 3);
    }
}

#[test]
fn what_has_no_spectrum_is_refused() {
    let folder = folder();
    folder.refuses("spectrum", "name a matrix with --hessian");
    folder.refuses("spectrum --hessian J.mtx", "pass it as --design");
    folder.refuses("spectrum --hessian H.mtx --ridge 1,2", "give one ridge");
    folder.refuses("spectrum --hessian H.mtx --loss-scale 2", "do not depend on");
    folder.refuses("spectrum --hessian H.mtx --products 0", "from 30 to 20000");
}

#[test]
fn the_measure_has_the_mass_of_the_target_under_any_loss_scale() {
    let line = "analyze --design J.mtx --target y.mtx --method gd --loss-scale mse";
    for batch in ["", "--batch 2 --steps 5"] {
        let measure = &folder().json(&format!("{line} {batch}"), 0)["measure"];
        let moment = |power: i32| {
            let [nodes, weights] = ["nodes", "weights"].map(|key| measure[key].as_array().unwrap());
            nodes.iter().zip(weights).map(|(x, w)| number(x).powi(power) * number(w)).sum::<f64>()
        };
        assert!((moment(0) - 29.0).abs() < 1e-12 && (moment(1) - 629.0).abs() < 1e-10);
    }
}
