//! Schedules of one's own, loss scales and mini-batches, through the command.

mod common;

use common::{Folder, close, number};

const PROBLEM: &str = "--design j.mtx --target y.mtx";

fn four_rows() -> Folder {
    Folder::with(&[
        ("j.mtx", &[&[1.0, 0.0], &[1.0, 1.0], &[0.0, 2.0], &[1.0, -1.0]]),
        ("y.mtx", &[&[1.0], &[2.0], &[0.0], &[1.0]]),
    ])
}

/// 300 rows of 20 features with a noisy target.
fn table() -> Folder {
    let wave = |row: usize, col: usize| {
        ((row * row + 7 * row * col + col) as f64).sin() / (1.0 + col as f64).sqrt()
    };
    let line = |row: usize| {
        let cells: Vec<f64> = (0..20).map(|col| wave(row, col)).collect();
        let target = cells.iter().sum::<f64>() + wave(row, 31);
        cells.iter().chain([&target]).map(|cell| format!("{cell:.6}")).collect::<Vec<_>>().join(",")
            + "\n"
    };
    let folder = Folder::with(&[]);
    folder.write("train.csv", (0..300).map(line).collect::<String>());
    folder.write("test.csv", (300..400).map(line).collect::<String>());
    folder
}

#[test]
fn expected_losses_are_called_estimates() {
    let report = four_rows().json(&format!("analyze {PROBLEM} --method hb:lr=0.05,beta=0.5 --batch 2,4 --sampling independent --at 4"), 0);
    for (forecast, (batch, loss)) in
        report["forecasts"].as_array().unwrap().iter().zip([(2, 0.615938279630), (4, 0.46376028)])
    {
        close(&forecast["points"][0]["loss"], loss, 1e-8);
        assert!(
            forecast["batch"] == batch
                && forecast["points"][0]["basis"] == "estimated"
                && forecast["points"][0]["upper"].is_null()
        );
    }
    // The eigenvalues are 3 and 6.
    close(&report["forecasts"][1]["largest_stable_lr"], 0.5, 1e-9);
}

#[test]
fn every_update_survives_its_file() {
    let folder = four_rows();
    for method in [
        "jacobi",
        "nag:beta=0.6",
        "sgd:lr=0.2,momentum=0.7,decay=cosine",
        "sgd:lr=0.1,momentum=0.7,nesterov=1,warmup=4",
    ] {
        let problem = format!("{PROBLEM} --loss-scale mse");
        folder.write(
            "rates.csv",
            folder.run(&format!("schedule {problem} --method {method} --steps 9 --csv")).stdout,
        );
        let run = folder.json(&format!("solve {problem} --method {method} --steps 9 --rtol 0"), 0);
        let (again, report) = (
            folder.json(&format!("solve {problem} --schedule rates.csv"), 0),
            folder.json(&format!("analyze {problem} --schedule rates.csv"), 0),
        );
        let last = report["forecasts"][0]["points"].as_array().unwrap().last().unwrap().clone();
        assert!(
            again["steps"] == 9 && last["step"] == 9 && last["basis"] == "measured",
            "{method}"
        );
        close(&again["loss"], number(&run["loss"]), 1e-12);
        close(&last["loss"], number(&run["loss"]), 1e-12);
    }
}

#[test]
fn a_loss_scale_multiplies_the_losses_and_divides_the_rates() {
    let (folder, problem) =
        (table(), "--design train.csv --target-column last --test-data test.csv --ridge 2");
    for batch in ["", "--batch 30"] {
        let ask = |scaled: &str| {
            let report = folder.json(&format!("analyze {problem} {batch} {scaled} --at 20"), 0);
            let (forecast, run) = (
                &report["forecasts"][0],
                folder.json(&format!("solve {problem} {batch} {scaled} --steps 20 --rtol 0"), 0),
            );
            let held_out = &forecast["held_out"]["points"][0];
            [
                &forecast["points"][0]["loss"],
                &run["loss"],
                &held_out["loss"],
                &run["held_out"]["loss"],
                &forecast["largest_stable_lr"],
            ]
            .map(Clone::clone)
        };
        let (plain, scaled) = (
            ask("--method hb:lr=0.002,beta=0.5"),
            ask("--method hb:lr=0.3,beta=0.5 --loss-scale mse"),
        );
        for (i, factor) in
            [2.0 / 300.0, 2.0 / 300.0, 2.0 / 100.0, 2.0 / 100.0, 150.0].into_iter().enumerate()
        {
            close(&scaled[i], factor * number(&plain[i]), 1e-8);
        }
    }
}

#[test]
fn a_diverging_method_is_never_recommended_and_the_command_does_what_was_forecast() {
    let (folder, problem) = (table(), "--design train.csv --target-column last --loss-scale mse");
    let methods = "--method jacobi --method sgd:lr=2,momentum=0.9";
    let report = folder.json(&format!("analyze {problem} --batch 5 --steps 600 {methods}"), 0);
    assert!(
        report["forecasts"]
            .as_array()
            .unwrap()
            .iter()
            .all(|forecast| forecast["steps_to_goal"]["outlook"] == "diverges")
    );
    assert!(report["recommendation"].is_null());
    assert!(
        folder.json(&format!("solve {problem} --batch 5 --steps 600 --method jacobi"), 1)["stop"]
            == "diverged"
    );

    let report = folder.json(
        &format!("analyze {problem} --batch 5 --at 600 {methods} --method tuned --plots plots"),
        0,
    );
    let command =
        report["recommendation"]["command"].as_str().unwrap().strip_prefix("sr ").unwrap();
    let floor = number(&report["batching"]["least_loss"]);
    let excess =
        |seed| number(&folder.json(&format!("{command} --seed {seed}"), 0)["loss"]) - floor;
    let (real, forecast) = (
        (0..8).map(excess).sum::<f64>() / 8.0,
        number(&report["forecasts"][2]["points"][0]["loss"]) - floor,
    );
    assert!(
        command.contains("tuned") && (real / forecast - 1.0).abs() < 0.4,
        "{real} against {forecast}"
    );
    assert_eq!(excess(1), excess(1));
    for plot in ["forecast", "batch-cost", "batch-rates", "batch-floor", "learning-rate"] {
        assert!(folder.read(&format!("plots/{plot}.csv")).lines().count() > 5, "{plot}");
    }
}

#[test]
fn what_batches_cannot_do_is_refused() {
    let folder = four_rows();
    folder.write("short.csv", "learning_rate\n0.1\n0.05\n");
    folder.write("gap.csv", "step,learning_rate\n0,0.1\n2,0.05\n");
    folder.write("negative.csv", "lr,momentum\n0.1,0\n-0.1,0\n");
    folder.write("other.csv", "lr,beta\n0.1,0\n0.1,0\n");
    let cases = [
        ("analyze --batch 5", "give a size from 1 to 4"),
        ("analyze --batch 2 --method cg", "cannot take batches"),
        ("analyze --batch 2 --rtol 1e-3", "give it as --goal"),
        ("analyze --batch 2 --precondition diagonal", "no preconditioner"),
        ("analyze --batch 2 --ridge 1,2", "one ridge"),
        ("solve --batch 2 --method sgd:lr=0.1", "give --steps or --goal"),
        ("analyze --method sgd:decay=cosine", "a decay needs its length"),
        ("analyze --method sgd:decay=cos", "none, cosine or linear"),
        ("analyze --method sgd:warmup=9,steps=5", "no less than warmup"),
        ("analyze --schedule short.csv --at 3", "it ends at step 2"),
        ("analyze --schedule gap.csv", "gap.csv: step 2 follows step 0"),
        ("analyze --schedule negative.csv", "the learning rate of step 1"),
        ("analyze --schedule other.csv", "\"beta\" is unknown"),
        ("solve --schedule short.csv --out short.csv", "short.csv"),
        ("analyze --loss-scale 0", "from 1e-30"),
    ];
    for (command, message) in cases {
        folder.refuses(&format!("{command} {PROBLEM}"), message);
    }
    folder.refuses("bound sgd --zeta 1 --nu 1", "SGD diverges at every rate");
    close(&folder.json("bound sgd --zeta 3 --nu 2", 0)["constants"]["exponent"], 1.5, 0.0);
}

#[test]
fn the_ridge_of_a_known_spectrum_is_not_sampled() {
    let folder = Folder::with(&[]);
    folder.write("two.txt", "1 1\n0.5 1\n");
    let settings = "--spectrum two.txt --ridge 0.5 --batch 2 --method sgd:lr=0.2";
    let forecast = &folder.json(&format!("analyze {settings} --at 100"), 0)["forecasts"][0];
    assert_eq!(folder.run(&format!("solve {settings} --steps 1e5 --history h.csv")).status, 0);
    let history = folder.read("h.csv");
    let losses = history
        .lines()
        .skip(100)
        .map(|line| line.split(',').nth(1).unwrap().parse::<f64>().unwrap());
    let mean = losses.clone().sum::<f64>() / losses.count() as f64;
    close(&forecast["noise_floor"], mean, 0.05);
    close(&forecast["points"][0]["loss"], mean, 0.05);
}
