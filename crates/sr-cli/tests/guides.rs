//! Runs the commands in the README, the guides and the reference pages, and checks what their text claims.
#![cfg(unix)]

mod common;

use std::path::Path;
use std::process::Command;

use common::Folder;

/// The code blocks in this language, on a page whose path is given from the project's root.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(page);
    let text = std::fs::read_to_string(path).unwrap();
    let block = |rest: &str| rest.split("```").next().unwrap().to_owned();
    text.split(&format!("```{language}\n")).skip(1).map(block).collect()
}

/// The output of a script, which must succeed.
fn shell(folder: &Folder, script: &str) -> String {
    let programs = Path::new(env!("CARGO_BIN_EXE_sr")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let output = Command::new("sh")
        .args(["-ec", script])
        .env("PATH", path)
        .env("LC_ALL", "C")
        .current_dir(folder.0.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The output of each `sh` block of a guide, run in a new folder.
fn follow(guide: &str) -> (Folder, Vec<String>) {
    let folder = Folder::with(&[]);
    let scripts = blocks(&format!("docs/guides/{guide}"), "sh");
    let outputs = scripts.iter().map(|script| shell(&folder, script)).collect();
    (folder, outputs)
}

/// Small files with the names that the examples use.
fn stand_ins() -> Folder {
    let rows: &[&[f64]] = &[&[4.0, 1.0, 0.0], &[1.0, 3.0, 1.0], &[0.0, 1.0, 2.0]];
    let column: &[&[f64]] = &[&[5.0], &[5.0], &[3.0]];
    let matrices = ["A.mtx", "illc1033.mtx"].map(|name| (name, rows));
    let vectors = ["b.txt", "ones.txt", "illc1033_rhs1.mtx"].map(|name| (name, column));
    let folder = Folder::with(&[&matrices[..], &vectors].concat());
    let sparse = "3 3 5\n1 1 4\n2 1 1\n2 2 3\n3 2 1\n3 3 2\n";
    folder.write(
        "bcsstk13.mtx",
        format!("%%MatrixMarket matrix coordinate real symmetric\n{sparse}"),
    );
    shell(&folder, &blocks("docs/guides/kernel-regression.md", "sh")[0]);
    folder.write("wine.csv", folder.read("test.csv").replace("yield", "quality"));
    folder.write("new.csv", "soil,depth,width\nclay,0.5,0.25\n");
    folder
}

#[test]
fn readme() {
    let (folder, scripts) = (stand_ins(), blocks("README.md", "sh"));
    // The first block installs and tests the project. The one in Rust is a doctest of sr-bounds.
    assert!(scripts[0].starts_with("cargo install") && scripts.len() == 2);
    shell(&folder, &scripts[1]);
    assert!(folder.column("x.csv").iter().map(|x| (x - 1.0).abs() < 1e-12).eq([true; 3]));
    assert!((folder.column("predictions.csv")[0] - (0.5 * 1.5_f64.sin() + 0.5)).abs() < 0.1);

    for transcript in blocks("README.md", "console") {
        let (command, shown) = transcript.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
        // The widths of the columns depend on the rows that the README leaves out.
        let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
        let output = words(&shell(&folder, command));
        assert!(shown.lines().all(|line| output.contains(&words(line))), "{output}");
    }
}

#[test]
fn reference_pages() {
    let folder = stand_ins();
    for page in ["command", "forecasts", "methods", "models", "theory"] {
        let scripts = blocks(&format!("docs/{page}.md"), "sh");
        assert!(!scripts.is_empty(), "{page}");
        scripts.iter().for_each(|script| _ = shell(&folder, script));
    }
}

#[test]
fn kernel_regression() {
    let (folder, outputs) = follow("kernel-regression.md");
    assert!(outputs[1].contains("RMSE 0.1") && outputs[3].contains("accuracy"));
    assert_eq!(
        folder.read("soils.csv").lines().filter(|line| ["clay", "sand"].contains(line)).count(),
        400
    );

    // The noise alone leaves 400 · 0.03/2.
    let truth = folder.read("test.csv");
    let truth =
        truth.lines().skip(1).map(|line| line.rsplit(',').next().unwrap().parse::<f64>().unwrap());
    let error: f64 =
        truth.zip(folder.column("predictions.csv")).map(|(y, p)| 0.5 * (y - p).powi(2)).sum();
    assert!(
        error < 1.15 * 6.0 && outputs[1].contains(&format!("held-out loss {error:.5}")[..18]),
        "{error}"
    );
}

#[test]
fn sparse_system() {
    let (_, outputs) = follow("sparse-system.md");
    assert!(
        outputs[1].contains("preconditioner M: cholesky") && outputs[1].contains("converged: ")
    );
    let steps = |table: &str| {
        let line = table.lines().find(|line| line.starts_with("  conjugate gradients")).unwrap();
        line.split_whitespace().find_map(|word| word.replace(',', "").parse::<u32>().ok()).unwrap()
    };
    let tables: Vec<&str> = outputs[3].split("Steps to reach").collect();
    assert!(5 * steps(tables[2]) < steps(tables[1]) && tables[1].contains("in the norm of M^-1"));
    assert!(outputs[2].contains("converged: ") && outputs[4].contains("with ridge 100"));
}

#[test]
fn inverse_problem() {
    let (folder, outputs) = follow("inverse-problem.md");
    let error = |file: &str| {
        folder
            .column(file)
            .iter()
            .zip(folder.column("truth.txt"))
            .map(|(x, y)| (x - y).powi(2))
            .sum::<f64>()
            .sqrt()
    };
    let at = |steps: u32| {
        folder.json(&format!("solve --design blur.txt --target measured.txt --steps {steps} --rtol 0 --out step.csv"), 0);
        error("step.csv")
    };
    let best = (1..=60).map(at).fold(f64::INFINITY, f64::min);
    assert!(
        error("restored.csv").max(error("tikhonov.csv")) < 1.5 * best,
        "{} against {best}",
        error("restored.csv")
    );
    assert!(
        error("overfitted.csv") > 10.0 * best
            && outputs[1].contains("--noise")
            && !outputs[2].contains("Warning")
    );

    let with_ridge = |power: i32| {
        let ridge = 10_f64.powf(f64::from(power) / 4.0);
        folder.json(
            &format!(
                "solve --design blur.txt --target measured.txt --ridge {ridge} --out ridge.csv"
            ),
            0,
        );
        error("ridge.csv")
    };
    let best_ridge = (-12..4).map(with_ridge).fold(f64::INFINITY, f64::min);
    assert!(error("blind.csv").max(error("tikhonov.csv")) < 1.1 * best_ridge);

    // The blur is symmetric, and classical CG on it would pass the noise level by.
    folder.json("solve --hessian blur.txt --target measured.txt --noise 0.01 --out system.csv", 0);
    assert!(error("system.csv") < 1.5 * best);

    for method in ["gd", "nu-method", "stable-cg"] {
        let problem =
            format!("--design blur.txt --target measured.txt --noise 0.01 --method {method}");
        let (forecast, run) = (
            folder.json(&format!("analyze {problem}"), 0),
            folder.json(&format!("solve {problem}"), 0),
        );
        assert_eq!(forecast["forecasts"][0]["steps_to_goal"]["step"], run["steps"], "{method}");
    }
}
