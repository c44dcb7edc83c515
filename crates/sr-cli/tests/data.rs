//! Tables, several targets, held-out data, ridges, preconditioners and saved probes.

mod common;

use std::io::Write;
use std::process::{Command, Stdio};

use common::{Folder, close, number};
use serde_json::Value;

/// Two features, two numeric targets, and a class whose name a spreadsheet would run.
fn table(first: usize, rows: usize) -> String {
    let row = |i: usize| {
        let [x, y, noise] = [1, 2, 3].map(|k| (((3 * i + k) as f64).powi(2)).sin());
        let class = ["=low", "\"mid, <b>\"", "high"][(1.5 + x + 0.4 * noise) as usize];
        format!("{x},{y},{},{},{class}\n", 5.0 + x * y + 0.3 * noise, 100.0 * (x - y))
    };
    "x,y,u,v,class\n".to_owned() + &(first..first + rows).map(row).collect::<String>()
}

fn tables() -> Folder {
    let folder = Folder::with(&[]);
    folder.write("train.csv", table(0, 300));
    folder.write("test.csv", table(300, 100));
    folder
}

const NUMBERS: &str = "--data train.csv --kernel laplace --ignore-column class";

#[test]
fn held_out_forecasts_match_real_runs() {
    let folder = tables();
    let problems = [
        format!("{NUMBERS} --target-column u --target-column v"),
        "--data train.csv --kernel ntk --target-column class --ridge 0.01".into(),
        "--design train.csv --target-column u --ridge 0.5 --precondition diagonal".into(),
    ];
    for problem in problems.map(|problem| problem + " --test-data test.csv") {
        for method in ["gd", "jacobi:a=1", "stable-cg"] {
            let at = if method == "stable-cg" { "4,1" } else { "400,0,7" };
            let report = folder.json(&format!("analyze {problem} --method {method} --at {at}"), 0);
            let held_out = &report["forecasts"][0]["held_out"];
            for point in held_out["points"].as_array().unwrap().iter().chain([&held_out["best"]]) {
                let run = folder.json(
                    &format!(
                        "solve {problem} --method {method} --rtol 0 --steps {}",
                        point["step"]
                    ),
                    0,
                );
                close(&point["loss"], number(&run["held_out"]["loss"]), 1e-8);
                assert!(
                    point["basis"] == "measured"
                        && point["accuracy"] == run["held_out"]["accuracy"],
                    "{problem} {method} {point}"
                );
            }
        }
    }
}

#[test]
fn the_best_step_is_the_least_of_all() {
    let folder = tables();
    let every: Vec<String> = (0..=1500).map(|step| step.to_string()).collect();
    let command = format!(
        "analyze {NUMBERS} --ignore-column v --target-column u --test-data test.csv --method gd --at {}",
        every.join(",")
    );
    let held_out = &folder.json(&command, 0)["forecasts"][0]["held_out"];
    let least = held_out["points"]
        .as_array()
        .unwrap()
        .iter()
        .min_by(|x, y| number(&x["loss"]).total_cmp(&number(&y["loss"])))
        .unwrap();
    assert_eq!(held_out["best"]["step"], least["step"]);
    assert!((100.0..1400.0).contains(&number(&least["step"])), "{least}");
}

#[test]
fn several_targets_are_each_solved_and_class_names_stay_text() {
    let folder = tables();
    folder.json(
        &format!("solve {NUMBERS} --target-column u --target-column v --rtol 1e-10 --out both.csv"),
        0,
    );
    for (col, [own, other]) in [["u", "v"], ["v", "u"]].into_iter().enumerate() {
        folder.json(&format!("solve {NUMBERS} --target-column {own} --ignore-column {other} --rtol 1e-10 --out one.csv"), 0);
        for (both, one) in folder.read("both.csv").lines().zip(folder.column("one.csv")) {
            assert!(
                (both.split(',').nth(col).unwrap().parse::<f64>().unwrap() - one).abs()
                    < 1e-6 * one.abs().max(1.0)
            );
        }
    }
    let run = folder.json("solve --data train.csv --target-column class --ridge 0.1 --test-data test.csv --predictions p.csv --report r.html", 0);
    assert!(run["problem"]["targets"] == 3 && number(&run["held_out"]["accuracy"]) > 0.7);
    assert!(
        folder.read("p.csv").starts_with("'=low,high,\"mid, <b>\"\n")
            && folder.read("p.csv").lines().count() == 101
    );
    assert!(!folder.read("r.html").contains("<b>"));
}

fn losses(report: &Value) -> Vec<f64> {
    report["forecasts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|forecast| number(&forecast["points"][0]["loss"]))
        .collect()
}

#[test]
fn a_list_of_ridges_and_a_saved_probe_agree_with_separate_analyses() {
    let folder = tables();
    let methods = "--method gd --method hb --method marchenko-pastur --method tuned --at 30";
    for problem in [
        &format!("{NUMBERS} --target-column u --target-column v"),
        "--design train.csv --target-column u",
    ] {
        let list = folder.json(
            &format!(
                "analyze {problem} {methods} --ridge 3,0,0.1 --save-probe p.json --report r.html"
            ),
            0,
        );
        assert!(list["ridge"] == 3.0 && folder.read("r.html").contains("id=\"ridges\""));
        for (ridge, listed) in [3.0, 0.0, 0.1].into_iter().zip(list["ridges"].as_array().unwrap()) {
            let saved =
                folder.json(&format!("analyze --probe p.json {methods} --ridge {ridge}"), 0);
            assert_eq!(losses(&saved), losses(listed), "{problem}, ridge {ridge}");
            let alone =
                folder.json(&format!("analyze {problem} --method gd --at 30 --ridge {ridge}"), 0);
            close(&listed["forecasts"][0]["points"][0]["loss"], losses(&alone)[0], 1e-7);
            assert!(
                listed["recommendation"]["command"]
                    .as_str()
                    .unwrap()
                    .contains(&format!("--ridge {ridge:?} "))
            );
        }
    }
}

/// Version 1, as it was released: the probe of diag(1, ½) from (1, 1).
const PROBE: &str = r#"{
  "format": "spectral-rates probe", "version": 1,
  "problem": {"form": "gram", "summary": "two eigenvalues", "notes": [], "targets": 1, "preconditioner": null, "preconditioned_norm": false},
  "ridge": 0.0, "costs": {"step": 19, "sides": 4, "unknowns": 2}, "mean_eigenvalue": 0.75,
  "trace": {"form": "gram", "lambda_max": 1.00000000001, "precision": 2.220446049250313e-16, "entry_precision": 2.220446049250313e-16,
    "runs": [{"norm": 1.4142135623730951, "alpha": [0.75, 0.75], "beta": [0.25, 0.0]}]}
}"#;

#[test]
fn a_probe_of_version_1_opens_and_a_damaged_one_is_refused() {
    let folder = Folder::with(&[]);
    folder.write("p.json", format!("\u{feff}{}", PROBE.replace('\n', "\r\n")));
    close(
        &folder.json("analyze --probe p.json --method gd:lr=0.5 --at 2", 0)["forecasts"][0]["points"]
            [0]["loss"],
        0.189453125,
        1e-13,
    );
    folder.refuses("solve --probe p.json", "needs the matrix");
    folder.refuses("analyze --probe p.json --save-probe p.json", "uses this file already");
    let edits = [
        ("\"version\": 1", "\"version\": 2", "upgrade"),
        ("spectral-rates", "another", "no intact saved probe"),
        ("[0.25, 0.0]", "[0.25]", "length of a run"),
        ("[0.25, 0.0]", "[0.0, 0.25]", "beta"),
        ("1.00000000001", "0.9", "lambda_max"),
        ("\"step\": 19", "\"step\": 0", "impossible"),
        ("]}]}", "", "line 7"),
    ];
    for (from, to, expected) in edits {
        folder.write("bad.json", PROBE.replace(from, to));
        folder.refuses("analyze --probe bad.json", expected);
    }
}

#[test]
fn the_default_preconditioner_never_changes_what_is_asked_for() {
    let folder = Folder::with(&[]);
    folder.write("h.csv", "1000,1,0\n1,1,0\n0,0,0\n");
    folder.write("b.txt", "1\n1\n0\n");
    folder.write("beyond.txt", "1\n1\n1\n");
    let used = |flags: &str| {
        !folder.json(&format!("solve --gram h.csv --target b.txt {flags}"), 0)["problem"]["preconditioner"].is_null()
    };
    assert!(used("") && used("--method gd --precondition diagonal"));
    assert!(
        ["--method cg", "--steps 5", "--goal 0.1", "--noise 0.1", "--precondition none"]
            .iter()
            .all(|flags| !used(flags))
    );
    // With no solution, the nearest one is in the plain norm.
    let run = folder.json("solve --gram h.csv --target beyond.txt", 1);
    close(&run["loss_floor"], 0.5, 1e-9);
}

#[test]
fn text_comes_on_standard_input() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sr"));
    let mut child = command
        .args("solve --design - --target-column y --json".split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"x;y\n1;2,5\n1;3,5\n").unwrap();
    close(
        &serde_json::from_slice::<Value>(&child.wait_with_output().unwrap().stdout).unwrap()["loss"],
        0.25,
        1e-12,
    );
}

#[test]
fn flags_that_do_not_go_together_are_refused() {
    let folder = tables();
    folder.write("features.csv", "x,y\n0.5,0.5\n");
    let problem = format!("{NUMBERS} --ignore-column v --target-column u");
    for (command, expected) in [
        ("solve --ridge 1,2", "only analyze takes a list"),
        ("analyze --ridge 1,2 --precondition nystrom", "only with no preconditioner"),
        ("analyze --ridge 1,-2", "ridge = -2"),
        ("analyze --noise 0.1 --ridge 1", "regularises by itself"),
        ("solve --noise 0", "noise = 0"),
        ("analyze --test-data features.csv", "needs the held-out targets"),
        ("solve --test-data features.csv --predictions features.csv", "uses this file already"),
        ("solve --precondition ilu", "choose from none, diagonal"),
    ] {
        folder.refuses(&format!("{command} {problem}"), expected);
    }
    folder.refuses("analyze --demo --one-hot", "--one-hot cannot be used with --demo");
    folder.refuses(
        "solve --design train.csv --target-column u --precondition nystrom",
        "use diagonal",
    );
    folder.refuses("solve --demo --precondition nystrom --noise 0.1", "regularises by itself");
}

#[test]
fn a_kernel_that_cannot_fit_is_refused_with_its_size() {
    let folder = Folder::with(&[]);
    folder.write("long.txt", "1 2\n3 5\n".repeat(1_000_000));
    folder.refuses("analyze --data long.txt --target-column 2", "needs 16003 GB");
    folder.refuses("analyze --data long.txt --target-column 2", "use fewer rows with --rows");
}

#[test]
fn completions_know_the_flags() {
    let script = Folder::with(&[]).run("completions bash");
    assert!(script.status == 0 && script.stdout.contains("--target-column"));
}

#[test]
fn several_targets_reach_a_loss_together() {
    let folder = Folder::with(&[]);
    // The second target alone keeps half of its loss, but the two together keep 1/104 of theirs.
    folder.write("j.txt", "1 0\n0 0.1\n0 0\n");
    folder.write("y.txt", "10 1\n1.4142135623730951 0\n0 1\n");
    let problem = "--design j.txt --target y.txt --method stable-cg";
    for (goal, steps) in [("--goal 0.1", 1), ("--noise 0.1", 2)] {
        assert_eq!(folder.json(&format!("solve {problem} {goal}"), 0)["steps"], steps);
        assert_eq!(
            folder.json(&format!("analyze {problem} {goal}"), 0)["forecasts"][0]["steps_to_goal"]["step"],
            steps
        );
    }
    close(&folder.json(&format!("solve {problem} --goal 1e-3"), 1)["loss_floor"], 0.5, 1e-12);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_on_standard_input_is_not_overwritten() {
    let folder = tables();
    let input = std::fs::File::open(folder.0.path().join("train.csv")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_sr"));
    command
        .args("solve --design - --target-column u --out train.csv".split(' '))
        .current_dir(folder.0.path());
    assert_eq!(command.stdin(input).output().unwrap().status.code(), Some(2));
    assert_eq!(folder.read("train.csv"), table(0, 300));
}

#[test]
fn each_held_out_row_has_its_row_of_predictions() {
    let folder = Folder::with(&[]);
    folder.write("train.csv", "a,b,y\n1,0,2\n0,1,3\n");
    let command =
        "solve --design train.csv --target-column y --test-data t.csv --predictions p.csv";
    for (test, flags, want, loss) in [
        ("a,b,y\n,1,7\n1,0,4\n0,1,NA\n1,1,5\n2,,1\n", "--drop-missing", "NaN 2 3 5 NaN", Some(2.0)),
        ("a,b\n1,\n1,0\n1,\n1,1\n", "--drop-missing --test-rows 1", "NaN 2", None),
        ("a,b\n1,0\n,\n\n1,1\n,\n", "", "2 NaN 5", None),
        ("a,b,y\n1,0,2\n,,\n1,1,4\n", "", "2 NaN 5", Some(0.5)),
        ("a,b,y\n1,0,\n0,1,\n", "", "2 3", None),
    ] {
        folder.write("t.csv", test);
        let run = folder.json(&format!("{command} {flags}"), 0);
        let found = Vec::from_iter(folder.column("p.csv").iter().map(|x| format!("{x:.0}")));
        assert_eq!(found.join(" "), want, "{test:?}");
        match loss {
            Some(loss) => close(&run["held_out"]["loss"], loss, 1e-12),
            None => assert!(run["held_out"].is_null()),
        }
    }
}

#[test]
fn the_table_flags_reach_the_recommended_command_and_the_model() {
    let folder = Folder::with(&[]);
    folder.write("x.csv", "7\n400:410\n1:2\n-9:5\n3:6\n");
    let flags = "--design x.csv --target-column 410 --drop-missing --header --delimiter : --skip-rows 1 --missing -9";
    let report = folder.json(&format!("analyze {flags}"), 0);
    let command = report["recommendation"]["command"].as_str().unwrap();
    folder.json(&format!("{} --model m --out w.csv", &command["sr ".len()..]), 0);
    assert!((folder.column("w.csv")[0] - 2.0).abs() < 1e-9);

    folder.write("new.csv", "400\n4\n-9\n");
    let predictions = folder.run("predict --model m --data new.csv --header").stdout;
    let lines: Vec<&str> = predictions.lines().collect();
    assert_eq!((lines[0], lines[2]), ("target 410", "NaN"));
    assert!((lines[1].parse::<f64>().unwrap() - 8.0).abs() < 1e-8);
}
