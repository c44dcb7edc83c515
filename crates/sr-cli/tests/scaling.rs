//! Single precision, a memory budget and, with the feature, MPI.

mod common;

use common::{Folder, close, number};
use serde_json::Value;

const PROBLEM: &str = "--data x.txt --target-column 4 --kernel laplace";
const FORECAST: &str = "--method gd --method stable-cg --at 10,30 --products 60";

fn samples(rows: usize) -> Folder {
    let row = |i: usize| {
        let [x, y, z] = [1, 2, 3].map(|k| ((3 * i + k) as f64).powi(2).sin());
        format!("{x} {y} {z} {}\n", x * y + z.abs())
    };
    let folder = Folder::with(&[]);
    folder.write("x.txt", (0..rows).map(row).collect::<String>());
    folder
}

fn agree(got: &Value, want: &Value, tolerance: f64) {
    for (method, point) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let loss = |report: &Value| report["forecasts"][method]["points"][point]["loss"].clone();
        close(&loss(got), number(&loss(want)), tolerance);
    }
}

#[test]
fn a_budget_changes_no_forecast() {
    let folder = samples(3000);
    for precision in ["double", "single"] {
        let command = format!("analyze {PROBLEM} {FORECAST} --precision {precision}");
        let (stored, tight) =
            (folder.json(&command, 0), folder.json(&format!("{command} --memory 45MB"), 0));
        assert!(
            tight["problem"]["notes"].to_string().contains("the rest is recomputed"),
            "{}",
            tight["problem"]
        );
        assert!(tight["recommendation"]["command"].as_str().unwrap().contains("--memory 45MB"));
        agree(&tight, &stored, 1e-9);
    }
    folder.json(&format!("solve {PROBLEM} --ridge 1 --memory 45MB"), 0);
    folder.refuses(&format!("solve {PROBLEM} --memory 1MB"), "memory");
    folder.refuses(&format!("solve {PROBLEM} --memory 16"), "write it like 500MB");
}

#[test]
fn single_precision_reports_its_effect() {
    let folder = samples(1000);
    let [double, single] = ["double", "single"].map(|precision| {
        folder.json(&format!("analyze {PROBLEM} {FORECAST} --precision {precision}"), 0)
    });
    let effect = number(&single["rounding"]["loss"]);
    assert!(
        double["rounding"].is_null() && effect < 1e-3 && single["forecasts"] != double["forecasts"]
    );
    agree(&single, &double, effect);

    // The residual on the exact matrix, through predictions at the training samples, which are never rounded.
    let run = folder
        .json(&format!("solve {PROBLEM} --precision single --rtol 1e-11 --test-data x.txt"), 0);
    let residual = (number(&run["held_out"]["loss"]) / number(&double["initial_loss"])).sqrt();
    close(&run["rounding"]["residual"], residual, 0.5);
}

#[test]
fn nystrom_copes_with_a_singular_kernel_in_single_precision() {
    let folder = samples(1000);
    let report = folder.json("analyze --data x.txt --target-column 4 --precision single --precondition nystrom --method stable-cg", 0);
    assert!(report["forecasts"][0]["steps_to_goal"]["lower"].is_u64());
}

#[test]
fn definiteness_is_judged_by_the_precision() {
    let folder =
        Folder::with(&[("k.mtx", &[&[1.0, 1.0], &[1.0, 1.0 - 1e-7]]), ("y.mtx", &[&[1.0, 1.0]])]);
    folder.refuses("analyze --gram k.mtx --target y.mtx --method gd", "not positive semidefinite");
    folder.json("analyze --gram k.mtx --target y.mtx --method gd --precision single", 0);
}

#[cfg(feature = "mpi")]
mod mpi {
    use std::process::{Command, Output};

    use super::*;

    /// The launcher ends a run that hangs.
    fn launch(folder: &Folder, ranks: usize, arguments: &str) -> Output {
        let mut command = Command::new("mpirun");
        command.args([
            "--oversubscribe",
            "--timeout",
            "120",
            "-n",
            &ranks.to_string(),
            env!("CARGO_BIN_EXE_sr"),
        ]);
        command.envs([
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            ("RAYON_NUM_THREADS", "1"),
        ]);
        command.args(arguments.split(' ')).current_dir(folder.0.path()).output().unwrap()
    }

    fn json(output: Output) -> Value {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    #[test]
    fn any_number_of_ranks_gives_the_same_results() {
        let folder = samples(2000);
        let (analyze, solve) = (
            format!("analyze {PROBLEM} {FORECAST}"),
            format!("solve {PROBLEM} --ridge 0.1 --rtol 1e-12 --out c.csv"),
        );
        let (alone, solution) =
            (folder.json(&analyze, 0), (folder.json(&solve, 0), folder.column("c.csv")).1);
        for ranks in 1..=3 {
            let report = json(launch(&folder, ranks, &format!("{analyze} --json")));
            agree(&report, &alone, 1e-9);
            if let Some((_, rest)) =
                report["problem"]["notes"].to_string().split_once("storing at most ")
            {
                let megabytes: f64 = rest.split(' ').next().unwrap().parse().unwrap();
                assert!(megabytes < 1.1 * 16.0 / ranks as f64, "{megabytes}");
            } else {
                assert_eq!(ranks, 1);
            }
            json(launch(&folder, ranks, &format!("{solve} --json")));
            assert!(
                folder.column("c.csv").iter().zip(&solution).all(|(x, y)| (x - y).abs() < 1e-9)
            );
        }
        let single = format!("{analyze} --precision single");
        agree(
            &json(launch(&folder, 2, &format!("{single} --memory 40MB --json"))),
            &folder.json(&single, 0),
            1e-9,
        );
    }

    #[test]
    fn an_error_ends_every_rank_with_one_message() {
        let folder = samples(50);
        for arguments in [
            "analyze --data absent.txt --target-column 1",
            "analyze --nonsense",
            &format!("solve {PROBLEM} --lengthscale -1"),
        ] {
            let output = launch(&folder, 3, arguments);
            let stderr = String::from_utf8_lossy(&output.stderr);
            assert!(
                output.status.code() == Some(2) && stderr.matches("error: ").count() == 1,
                "{arguments}: {stderr}"
            );
        }
    }
}
