//! `sr solve` and `sr schedule`, and how they agree with `sr analyze`.

mod common;

use common::{Folder, close, number};

const PREDEFINED: [&str; 12] = [
    "gd",
    "hb",
    "nag",
    "jacobi",
    "jacobi-asymptotic",
    "scheduled-gd",
    "chebyshev",
    "polyak",
    "uniform",
    "exponential",
    "marchenko-pastur",
    "tuned",
];

fn folder() -> Folder {
    let brownian: Vec<Vec<f64>> =
        (1..=150).map(|i| (1..=150).map(|j| f64::from(i.min(j))).collect()).collect();
    let steps: Vec<Vec<f64>> =
        (0..150).map(|i| (0..90).map(|j| f64::from(5 * j <= 3 * i)).collect()).collect();
    let target: Vec<f64> =
        (0..150).map(|i| f64::from(i > 40) + 0.1 * f64::from(i * i).sin()).collect();
    let [brownian, steps] =
        [&brownian, &steps].map(|matrix| matrix.iter().map(Vec::as_slice).collect::<Vec<_>>());
    Folder::with(&[
        ("k.mtx", &brownian),
        ("j.mtx", &steps),
        ("y.mtx", &[&target]),
        ("d.mtx", &[&[1.0, 0.0], &[0.0, 0.5]]),
        ("singular.mtx", &[&[1.0, 0.0], &[0.0, 0.0]]),
        ("ones.mtx", &[&[1.0, 1.0]]),
        ("twins.mtx", &[&[0.0], &[1.0], &[1.0], &[3.0]]),
        ("agree.mtx", &[&[1.0, 2.0, 2.0, 0.0]]),
        ("differ.mtx", &[&[1.0, 2.0, 4.0, 0.0]]),
    ])
}

#[test]
fn every_run_matches_its_forecast_in_every_form() {
    let folder = folder();
    let methods = || PREDEFINED.into_iter().chain(["sd", "stable-cg"]);
    let all: String = methods().map(|method| format!(" --method {method}")).collect();
    for problem in [
        "--gram k.mtx --target y.mtx",
        "--hessian k.mtx --rhs y.mtx",
        "--design j.mtx --target y.mtx",
    ] {
        let at_step = folder.json(&format!("analyze {problem}{all} --at 25"), 0);
        let to_goal = folder.json(&format!("analyze {problem}{all} --rtol 0.1"), 0);
        for (i, method) in methods().enumerate() {
            let (point, run) = (
                &at_step["forecasts"][i]["points"][0],
                folder.json(&format!("solve {problem} --method {method} --steps 25 --rtol 0"), 0),
            );
            assert!(
                point["basis"] == "measured"
                    && run["steps"] == 25
                    && run["spec"] == at_step["forecasts"][i]["spec"],
                "{problem} {method} {point}"
            );
            close(&run["loss"], number(&point["loss"]), 1e-8);

            let (steps, run) = (
                &to_goal["forecasts"][i]["steps_to_goal"],
                folder.json(&format!("solve {problem} --method {method} --rtol 0.1"), 0),
            );
            assert!(
                steps["step"] == run["steps"] && steps["basis"] == "measured" || method == "sd",
                "{problem} {method}: {steps} {}",
                run["steps"]
            );
        }
    }
}

#[test]
fn the_recommended_command_reaches_the_goal() {
    let folder = folder();
    for problem in [
        "--hessian k.mtx --rhs y.mtx --ridge 0.5",
        "--data j.mtx --target y.mtx --rows 100 --kernel laplace --ridge 0.1 --method nag --method gd",
    ] {
        let report = folder.json(&format!("analyze {problem}"), 0);
        let command = report["recommendation"]["command"].as_str().unwrap();
        assert!(folder.run(&format!("analyze {problem}")).stdout.trim_end().ends_with(command));
        let run = folder.json(command.strip_prefix("sr ").unwrap(), 0);
        assert!(
            run["stop"] == "converged"
                && (run["goal"] == report["goal"]) != (report["recommendation"]["goes_on"] == true)
                && run["residual"].as_f64() <= report["goal"]["residual"].as_f64().or(Some(1.0))
                && run["problem"] == report["problem"]
        );
    }
}

#[test]
fn the_solution_and_the_history_are_written() {
    let folder = folder();
    let read = |name| std::fs::read_to_string(folder.0.path().join(name)).unwrap();
    folder.json("solve --gram d.mtx --target ones.mtx --method gd:lr=0.5 --steps 2 --rtol 0 --out x.csv --history h.csv", 0);
    assert_eq!(read("x.csv"), "0.75\n0.875\n");
    assert!(read("h.csv").starts_with("step,loss,residual\n0,1,1\n1,0.40625,0.63"));
    for name in ["x.npy", "x.mtx"] {
        folder.json(&format!("solve --hessian d.mtx --rhs ones.mtx --out {name}"), 0);
        let solution = sr_io::read_vector(&folder.0.path().join(name)).unwrap();
        assert!((solution[0] - 1.0).abs() + (solution[1] - 2.0).abs() < 1e-14);
    }
}

#[test]
fn a_run_that_ends_short_says_why() {
    let folder = folder();
    let message = |run: &serde_json::Value| run["message"].as_str().unwrap().to_owned();

    let run = folder.json("solve --gram d.mtx --target ones.mtx --method gd:alpha=2.5", 1);
    assert!(
        run["stop"] == "diverged"
            && number(&run["steps"]) < 20.0
            && message(&run).contains("alpha below 2")
    );

    for method in ["cg", "gd --steps 50"] {
        let run = folder
            .json(&format!("solve --gram singular.mtx --target ones.mtx --method {method}"), 1);
        close(&run["loss_floor"], 0.5, 1e-14);
    }

    let short = folder.json("solve --gram k.mtx --target y.mtx --method jacobi:a=4 --steps 100", 1);
    let full = folder.json("solve --gram k.mtx --target y.mtx --method jacobi:a=4", 0);
    assert!(
        short["stop"] == "step_limit"
            && number(&short["steps_needed"]) + 100.0 == number(&full["steps"])
    );

    let run = folder.json("solve --hessian k.mtx --target y.mtx --rtol 1e-18", 1);
    assert!(run["stop"] == "stalled" && message(&run).contains("rounding"));
}

#[test]
fn duplicate_samples_make_a_singular_kernel_like_any_other() {
    let folder = folder();
    assert_eq!(
        folder.json("solve --data twins.mtx --target agree.mtx --ridge 0", 0)["stop"],
        "converged"
    );
    // The twins' targets each miss their mean by 1.
    close(
        &folder.json("solve --data twins.mtx --target differ.mtx --ridge 0", 1)["loss_floor"],
        1.0,
        1e-12,
    );
    close(
        &folder.json("analyze --data twins.mtx --target differ.mtx", 0)["loss_floor"],
        1.0,
        1e-12,
    );
}

#[test]
fn schedules_are_absolute_and_are_the_ones_that_run() {
    let folder = folder();
    let table = folder.json("schedule --method jacobi:a=1,b=1,r=1 --steps 4 --lambda-max 4", 0);
    // Equation (41).
    close(&table["learning_rate"][3], 9.0 / 6.0 / 4.0, 1e-15);
    close(&table["momentum"][3], 0.5, 1e-15);
    assert_eq!(folder.json("schedule --method nag:lr=0.1 --steps 1", 0)["update"], "nesterov");
    assert_eq!(
        folder.run("schedule --method uniform --steps 1 --lambda-max 1 --csv").stdout,
        "step,learning_rate,momentum\n0,1.5,0\n"
    );

    let table = folder.json("schedule --method tuned --steps 3 --gram d.mtx --target ones.mtx", 0);
    let loss = |lambda: f64| {
        let step = |(p, d): (f64, f64), n: usize| {
            let d =
                number(&table["momentum"][n]) * d - number(&table["learning_rate"][n]) * lambda * p;
            (p + d, d)
        };
        0.5 * (0..3).fold((1.0, 0.0), step).0.powi(2)
    };
    let run =
        folder.json("solve --method tuned --steps 3 --rtol 0 --gram d.mtx --target ones.mtx", 0);
    close(&run["loss"], loss(1.0) + loss(0.5), 1e-9);
}

#[test]
fn bad_input_exits_2_and_loses_nothing() {
    let folder = folder();
    let cases = [
        ("solve --gram d.mtx --target ones.mtx --out ./ones.mtx", "uses this file already"),
        ("solve --demo --out a.csv --history a.csv", "uses this file already"),
        ("solve --demo --out nowhere/x.npy", "cannot write in its folder"),
        ("solve --demo --out x.txt", "use .npy, .csv or .mtx"),
        ("solve --demo --rtol 0", "give the number of steps"),
        ("schedule --method cg --steps 5 --lambda-max 1", "has no schedule"),
        ("schedule --method tuned --steps 5 --lambda-max 1", "designed for a problem"),
        ("schedule --method polyak --steps 5 --lambda-max 1", "lambda_min is unknown"),
        ("schedule --method gd --steps 5", "relative to the largest eigenvalue"),
        ("schedule --method chebyshev:lambda_min=2 --steps 5 --lambda-max 1", "lambda_min = 2.0"),
        ("schedule --method jacobi-asymptotic:r=2 --steps 5 --lambda-max 1", "r = 2.0"),
    ];
    for (arguments, expected) in cases {
        folder.refuses(arguments, expected);
    }
    assert_eq!(sr_io::read_vector(&folder.0.path().join("ones.mtx")).unwrap(), [1.0, 1.0]);
}

#[test]
fn extreme_problems_get_no_false_promise() {
    let hilbert: Vec<Vec<f64>> =
        (1..=12).map(|i| (0..12).map(|j| 1.0 / f64::from(i + j)).collect()).collect();
    let folder = Folder::with(&[
        ("hilbert.mtx", &hilbert.iter().map(Vec::as_slice).collect::<Vec<_>>()),
        ("ones12.mtx", &[&[1.0; 12]]),
        ("thin.mtx", &[&[1.0, 0.0], &[0.0, 1e-8]]),
        ("small.mtx", &[&[1e-100, 0.0], &[0.0, 2e-100]]),
        ("tiny.mtx", &[&[1e-200, 0.0], &[0.0, 2e-200]]),
        ("ones.mtx", &[&[1.0, 1.0]]),
        ("faint.mtx", &[&[1e-140, 1e-140]]),
    ]);
    let cases = [
        "--design thin.mtx --target ones.mtx --goal 1e-3 --method stable-cg",
        "--design thin.mtx --target ones.mtx --goal 1e-3 --method sd",
        "--hessian hilbert.mtx --rhs ones12.mtx --method stable-cg",
        "--gram hilbert.mtx --target ones12.mtx --rtol 1e-6 --method stable-cg",
        "--design small.mtx --target faint.mtx --method gd",
    ];
    for arguments in cases {
        let report = folder.json(&format!("analyze {arguments} --at 2,10"), 0);
        let (forecast, run) =
            (&report["forecasts"][0], folder.json(&format!("solve {arguments}"), 0));
        let within = |bounds: &serde_json::Value, truth: f64| {
            number(&bounds["lower"]) <= truth
                && bounds["upper"].as_f64().is_none_or(|upper| truth <= upper)
        };
        assert!(
            within(&forecast["steps_to_goal"], number(&run["steps"])),
            "{arguments}: {forecast}"
        );
        let fixed = arguments.replace("--goal 1e-3", "").replace("--rtol 1e-6", "");
        for point in
            forecast["points"].as_array().unwrap().iter().filter(|point| !point["lower"].is_null())
        {
            let run = folder.json(&format!("solve {fixed} --rtol 0 --steps {}", point["step"]), 0);
            assert!(within(point, number(&run["loss"])), "{arguments}: {point} {}", run["loss"]);
        }
    }
    folder.json("solve --gram tiny.mtx --target ones.mtx --out c.csv", 0);
    close(&folder.column("c.csv")[1].into(), 5e199, 1e-14);
    for form in ["--method cg --gram", "--design"] {
        folder.refuses(
            &format!("solve {form} tiny.mtx --target ones.mtx"),
            "left the range of double precision",
        );
    }
}
