//! Problems on which a small residual, or a probe's null space, says less than it seems to.

mod common;

use common::{Folder, close, number};

fn wave(i: usize, j: usize) -> f64 {
    (((7919 * i + 104_729 * j + 1).pow(2) % 1_000_003) as f64).sin()
}

/// Writes the table `name`, and returns the folder.
fn with_table(folder: Folder, name: &str, rows: usize, row: impl Fn(usize) -> Vec<f64>) -> Folder {
    let line = |i| row(i).iter().map(|x| format!("{x:e}")).collect::<Vec<_>>().join(",") + "\n";
    folder.write(name, (0..rows).map(line).collect::<String>());
    folder
}

/// A first column of about `large`, and a target that has 3 times each of the others.
fn uneven(rows: usize, cols: usize, large: f64) -> Folder {
    with_table(Folder::with(&[]), "t.csv", rows, |i| {
        let small: Vec<f64> = (1..cols).map(|j| wave(i, j)).collect();
        let (first, target) = (1.0 + 0.1 * wave(i, 0), 3.0 * small.iter().sum::<f64>());
        [large * first].into_iter().chain(small).chain([5.0 * first + target]).collect()
    })
}

#[test]
fn a_column_of_timestamps_does_not_hide_the_others() {
    let (folder, problem) = (uneven(300, 12, 1.7e9), "--design t.csv --target-column last");
    for flag in ["", "--steps 1000"] {
        folder.json(&format!("solve {problem} --out w.csv {flag}"), 0);
        let solution = folder.column("w.csv");
        assert!(
            solution.len() == 12 && solution[1..].iter().all(|w| (w - 3.0).abs() < 1e-4),
            "{solution:?}"
        );
    }
    let short = folder.json(&format!("solve {problem} --steps 1"), 1);
    assert!(short["stop"] == "step_limit" && number(&short["error"]) > 0.5, "{short}");
    for command in ["solve", "analyze"] {
        let text = folder.run(&format!("{command} {problem} --method cg")).stdout;
        assert!(text.contains("the columns' norms differ"), "{text}");
    }
}

#[test]
fn a_column_of_rounding_is_not_scaled_up() {
    for first in [1.0, 1e5] {
        let row =
            |i| vec![first * wave(i, 0), wave(i, 1), wave(i, 2), 1e-15 * wave(i, 3), wave(i, 4)];
        let folder = with_table(Folder::with(&[]), "t.csv", 100, row);
        let text = folder.run("solve --design t.csv --target-column last --out w.csv").stdout;
        assert!(text.contains("(1 of them)") && folder.column("w.csv")[3].abs() < 1e-9, "{text}");
    }
}

#[test]
fn a_wide_design_is_fitted_whatever_its_scales() {
    for large in [1e6, 1e14] {
        let run = uneven(20, 60, large).json("solve --design t.csv --target-column last", 0);
        assert!(run["rank"] == 20 && number(&run["loss"]) < 1e-6, "{run}");
    }
}

#[test]
fn a_floor_is_firm_only_below_a_gap() {
    let row = |i| vec![wave(i, 0), wave(i, 1), wave(i, 2), wave(i, 3)];
    let folder = with_table(Folder::with(&[]), "t.csv", 500, row);
    let ask = |command: &str, kernel: &str, status| {
        let problem = format!("--data t.csv --target-column last --kernel {kernel}");
        folder.json(&format!("{command} {problem} --method stable-cg --goal 1e-9"), status)
    };
    let report = ask("analyze", "linear", 0);
    assert_eq!(report["loss_floor_is_firm"], true);
    close(&ask("solve", "linear", 1)["loss"], number(&report["loss_floor"]), 1e-9);

    // These eigenvalues run down into the rounding, and the run gets below the probe's floor.
    let report = ask("analyze", "rbf", 0);
    assert!(number(&ask("solve", "rbf", 1)["loss"]) < number(&report["loss_floor"]));
    assert_eq!(report["loss_floor_is_firm"], false);
    assert_eq!(report["forecasts"][0]["steps_to_goal"]["outlook"], "rounding");
}

#[test]
fn the_rounding_of_a_singular_matrix_is_not_fitted() {
    for shift in (0..60).step_by(5) {
        let entry = |i, j| (shift..shift + 5).map(|k| wave(i, k) * wave(j, k)).sum();
        let folder = with_table(Folder::with(&[]), "k.csv", 200, |i| {
            (0..200).map(|j| entry(i, j)).collect()
        });
        let folder = with_table(folder, "y.csv", 200, |i| vec![wave(i, shift) + wave(i, 99)]);
        let solve = "solve --gram k.csv --target y.csv --out c.csv";
        let floor = number(&folder.json(solve, 1)["loss_floor"]);
        close(&folder.json(&format!("{solve} --precision single"), 1)["loss_floor"], floor, 1e-5);
        assert!(folder.column("c.csv").iter().all(|c| c.abs() < 1.0), "{shift}");
    }
}

#[test]
fn a_noise_level_that_is_too_low_is_named() {
    let folder =
        with_table(Folder::with(&[]), "t.csv", 50, |i| (0..4).map(|j| wave(i, j)).collect());
    let run = folder.json("solve --design t.csv --target-column last --noise 0.01", 1);
    assert!(run["message"].as_str().unwrap().ends_with("raise the noise level"), "{run}");
}

#[test]
fn a_saved_probe_keeps_its_rounding_and_its_verdict() {
    let folder =
        with_table(Folder::with(&[]), "t.csv", 400, |i| (0..9).map(|j| wave(i, j)).collect());
    let problem = "--data t.csv --target-column last --ridge 0.1 --precision single";
    let live = folder.json(&format!("analyze {problem} --save-probe p.json"), 0);
    let saved = folder.json("analyze --probe p.json", 0);
    assert_eq!((&live["probe_end"], &saved["probe_end"]), (&"measured".into(), &"measured".into()));
    close(&saved["rounding"]["loss"], number(&live["rounding"]["loss"]), 1e-9);
}

#[test]
fn a_start_saves_steps_and_an_error_is_a_goal() {
    let (size, mut matrix) =
        (400, String::from("%%MatrixMarket matrix coordinate real symmetric\n"));
    matrix += &format!("{size} {size} {}\n", 2 * size - 1);
    matrix.extend((1..=size).map(|i| format!("{i} {i} 2.01\n")));
    matrix.extend((2..=size).map(|i| format!("{i} {} -1\n", i - 1)));
    let truth = |i: usize| if (1..=size).contains(&i) { wave(i, 0) } else { 0.0 };
    let rhs = |i| vec![2.01 * truth(i + 1) - truth(i) - truth(i + 2)];
    let folder = with_table(Folder::with(&[]), "b.csv", size, rhs);
    folder.write("h.mtx", matrix);
    let solve = |options: &str| {
        let run =
            folder.json(&format!("solve --hessian h.mtx --rhs b.csv --out x.csv {options}"), 0);
        let solution = folder.column("x.csv");
        let square = |x: &dyn Fn(usize) -> f64| (1..=size).map(|i| x(i).powi(2)).sum::<f64>();
        let error = (square(&|i| solution[i - 1] - truth(i)) / square(&truth)).sqrt();
        (number(&run["steps"]), error)
    };
    let cold = solve("--method cg --error 1e-9");
    let rough = solve("--method cg --error 1e-3");
    folder.write("start.csv", folder.read("x.csv"));
    let warm = solve("--method cg --error 1e-9 --start start.csv");
    assert!(rough.1 < 1e-3 && rough.1 > 1e-9 && cold.1 < 1e-9 && warm.1 < 1e-9);
    assert!(warm.0 < 0.9 * cold.0, "{warm:?} against {cold:?}");
    // A tridiagonal matrix's factor has no fill, so the incomplete one is complete.
    for name in ["cholesky", "incomplete-cholesky"] {
        let (steps, error) = solve(&format!("--error 1e-9 --precondition {name}"));
        assert!(steps <= 3.0 && error < 1e-9, "{name}: {steps} steps, {error}");
    }
}
