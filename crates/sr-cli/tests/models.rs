//! Chosen ridges, the table of ridges, ordinary regression and saved models.

mod common;

use common::{Folder, close, number};

/// Rows of a noisy function of two numbers and a colour, with a weight.
fn table(rows: std::ops::Range<u32>) -> String {
    let random = |row: u32, salt: f64| {
        ((f64::from(row) * 12.9898 + salt).sin() * 43758.5453).rem_euclid(1.0)
    };
    let line = |row| {
        let (a, b, is_red) = (random(row, 1.0), random(row, 2.0), random(row, 3.0) < 0.5);
        let y = 50.0 + (5.0 * a).sin() + b * b + f64::from(is_red) + random(row, 4.0);
        format!("{a},{b},{},{y}\n", if is_red { "red" } else { "blue" })
    };
    ["a,b,colour,y\n".into()].into_iter().chain(rows.map(line)).collect()
}

fn folder() -> Folder {
    let folder = Folder::with(&[]);
    folder.write("train.csv", table(0..300));
    folder.write("test.csv", table(300..500));
    folder
}

const PROBLEM: &str = "--data train.csv --target-column y --test-data test.csv";
/// What the noise alone leaves on the held-out rows.
const NOISE: f64 = 200.0 / 24.0;

#[test]
fn only_a_plain_solve_chooses_and_its_choice_can_be_typed_again() {
    let folder = folder();
    let run = folder.json(&format!("solve {PROBLEM}"), 0);
    assert!(number(&run["held_out"]["loss"]) < 1.2 * NOISE && run["warning"].is_null(), "{run}");
    assert_eq!(run["chosen"]["ridge"], "marginal_likelihood");
    let flags = format!("--ridge {} --lengthscale {}", run["ridge"], run["lengthscale"]);
    assert_eq!(folder.json(&format!("solve {PROBLEM} {flags}"), 0)["held_out"], run["held_out"]);

    for named in
        ["--goal 0.5", "--steps 3 --rtol 0", "--ridge 0 --goal 0.5", "--method cg --goal 0.5"]
    {
        let run = folder.json(&format!("solve {PROBLEM} {named}"), 0);
        assert!(
            run["ridge"] == 0.0 && run["chosen"]["lengthscale"] == "median_distance",
            "{named}"
        );
    }
    let tuned = folder.json(&format!("solve {PROBLEM} --ridge held-out --lengthscale held-out"), 0);
    assert!(number(&tuned["held_out"]["loss"]) <= 1.001 * number(&run["held_out"]["loss"]));
    folder.refuses("solve --data train.csv --target-column y --ridge held-out", "held-out data");
    folder.refuses(&format!("solve {PROBLEM} --ridge best"), "auto");
}

#[test]
fn the_table_the_card_and_the_command_agree_on_the_best_ridge() {
    let folder = folder();
    for problem in
        [PROBLEM, "--design train.csv --target-column y --intercept --test-data test.csv"]
    {
        let analysis = format!("analyze {problem} --ridge 1e-6,300,1e-2,10 --method stable-cg");
        let report = folder.json(&format!("{analysis} --report page.html"), 0);
        let mut least = f64::INFINITY;
        for row in report["ridges"].as_array().unwrap() {
            let (run, converged) = (
                folder.json(&format!("solve {problem} --ridge {} --out x.csv", row["ridge"]), 0),
                &row["converged"],
            );
            assert_eq!(converged["basis"], "measured");
            close(&converged["held_out"]["loss"], number(&run["held_out"]["loss"]), 1e-5);
            close(&converged["misfit"], number(&run["rmse"]) * 300_f64.sqrt(), 1e-5);
            close(
                &converged["norm"],
                folder.column("x.csv").iter().map(|x| x * x).sum::<f64>().sqrt(),
                1e-5,
            );
            least = least.min(number(&run["held_out"]["loss"]));
        }
        let command = report["recommendation"]["command"].as_str().unwrap();
        let run = folder.json(command.strip_prefix("sr ").unwrap(), 0);
        assert_eq!(
            (&run["ridge"], number(&run["held_out"]["loss"])),
            (&report["best_ridge"], least)
        );
        let shown = &format!("held-out loss {least:.6}")[..18];
        assert!(
            folder.read("page.html").contains(shown)
                && folder.run(&analysis).stdout.contains(shown)
        );
    }
}

#[test]
fn a_table_as_a_design_is_told_of_its_intercept() {
    let folder = Folder::with(&[]);
    folder.write(
        "line.csv",
        (0..20).fold("x,y\n".into(), |text: String, x| text + &format!("{x},{}\n", 50 + 2 * x)),
    );
    let command = "solve --design line.csv --target-column y --out w.csv";
    assert!(folder.run(command).stdout.contains("--intercept"));
    assert!(!folder.run(&format!("{command} --intercept")).stdout.contains("passes through"));
    let run = folder.json(&format!("{command} --intercept"), 0);
    close(&run["intercept"], 50.0, 1e-12);
    assert!((folder.column("w.csv")[0] - 2.0).abs() < 1e-12 && number(&run["r2"]) > 1.0 - 1e-12);
    // No ridge shrinks it.
    close(&folder.json(&format!("{command} --intercept --ridge 1e15"), 0)["intercept"], 69.0, 1e-9);
    folder.refuses("solve --demo --intercept", "only for a design");
    // A kernel with no constant in its reach gets one by default.
    let run = folder.json("solve --data line.csv --target-column y --kernel linear --scale rms", 0);
    assert!(run["intercept"] == 69.0 && number(&run["r2"]) > 0.9999);
}

#[test]
fn a_weight_acts_as_that_many_copies_of_its_row() {
    let (folder, rows) = (folder(), table(0..60));
    let lines = || rows.lines().skip(1).zip((0..4).cycle());
    let weighted: String = lines().map(|(line, weight)| format!("{line},{weight}\n")).collect();
    let repeated: String =
        lines().map(|(line, weight)| format!("{line}\n").repeat(weight)).collect();
    folder.write("weighted.csv", format!("a,b,colour,y,w\n{weighted}"));
    folder.write("repeated.csv", format!("a,b,colour,y\n{repeated}"));
    folder.write("plain.csv", &rows);
    folder.write("w.txt", lines().map(|(_, weight)| format!("{weight}\n")).collect::<String>());
    for (kind, flags) in [("data", ""), ("design", "--intercept --ridge 0.5")] {
        let run = |file: &str| {
            folder.json(
                &format!("solve --{kind} {file} --target-column y --test-data test.csv {flags}"),
                0,
            )
        };
        let want = run("repeated.csv");
        for found in [run("weighted.csv --weight-column w"), run("plain.csv --weights w.txt")] {
            close(&found["held_out"]["loss"], number(&want["held_out"]["loss"]), 1e-5);
            close(&found["r2"], number(&want["r2"]), 1e-5);
        }
    }
    folder.write("w.txt", "1\n-2\n".repeat(30));
    folder.refuses("solve --data plain.csv --target-column y --weights w.txt", "w.txt:2");
    folder.write("w.txt", "1\n2\n");
    folder.refuses(
        "solve --data plain.csv --target-column y --weights w.txt",
        "weights has 2 entries",
    );
}

#[test]
fn a_model_that_is_worse_than_the_mean_says_so() {
    let run =
        folder().json(&format!("solve {PROBLEM} --ridge 1e-11 --lengthscale 0.8 --rtol 0.01"), 0);
    assert!(
        number(&run["held_out"]["r2"]) < 0.0 && run["warning"].as_str().unwrap().contains("mean")
    );
}

#[test]
fn a_saved_model_predicts_what_the_solve_did_from_columns_in_any_order() {
    let folder = folder();
    let reordered = |line: &str| {
        let cells: Vec<&str> = line.split(',').collect();
        format!("{},{},{},{}\n", cells[2], cells[3], cells[1], cells[0])
    };
    folder.write("new.csv", folder.read("test.csv").lines().map(reordered).collect::<String>());
    for problem in
        ["--data train.csv --target-column y", "--design train.csv --target-column y --intercept"]
    {
        folder.json(
            &format!("solve {problem} --test-data test.csv --predictions p.csv --model m"),
            0,
        );
        assert_eq!(folder.run("predict --model m --data new.csv --out q.csv").status, 0);
        assert_eq!(folder.run("predict --model m --data new.csv").stdout, folder.read("q.csv"));
        let (want, found) = (folder.column("p.csv"), folder.column("q.csv"));
        assert!(found.len() == 200 && want.iter().zip(found).all(|(p, q)| (p - q).abs() < 1e-10));
    }
    folder.write("short.csv", "a,colour\n1,red\n");
    folder.refuses("predict --model m --data short.csv", "\"b\"");
    folder.refuses("predict --model m --data new.csv --labels l.csv", "no classes");
    folder.refuses(&format!("solve {PROBLEM} --model train.csv"), "uses this file");
}

const FIXTURES: [(&str, &[u8]); 2] = [
    ("kernel", include_bytes!("fixtures/kernel-v1.model")),
    ("linear", include_bytes!("fixtures/linear-v1.model")),
];

/// The files are never written again. The Python tests check their numbers by the documented format.
#[test]
fn models_of_version_1_open() {
    let folder = Folder::with(&[]);
    FIXTURES.iter().for_each(|(name, bytes)| folder.write(name, bytes));
    folder.write("new.csv", "colour,size\nred,1\nblue,4\n,2\n");
    folder.run("predict --model kernel --data new.csv --labels l.csv --drop-missing");
    assert_eq!(folder.read("l.csv"), "class\ncat\n'=dog\n\"\"\n");
    // The price is 10, plus 2 for each unit of size, plus 5 for red.
    folder.run("predict --model linear --data new.csv --out p.csv --drop-missing");
    let found = folder.column("p.csv");
    assert!((found[0] - 17.0).abs() + (found[1] - 18.0).abs() < 1e-12 && found[2].is_nan());
}

#[test]
fn a_damaged_model_is_refused_or_unchanged() {
    use sr_analysis::{Model, operator::Dense};
    let predict = |bytes: &[u8]| {
        let model = Model::read(std::io::Cursor::new(bytes)).map_err(|error| error.to_string())?;
        Ok::<_, String>(model.predict(Dense::new(1, 3, vec![2.0, 0.0, 1.0]).unwrap()).unwrap())
    };
    for (_, whole) in FIXTURES {
        let want = predict(whole).unwrap();
        for place in 0..whole.len() {
            let mut changed = whole.to_vec();
            changed[place] ^= 1 << (place % 8);
            for found in [predict(&changed), predict(&whole[..place])] {
                match found {
                    Ok(found) => assert_eq!(found, want, "byte {place}"),
                    Err(message) => assert!(message.contains("no intact saved model"), "{message}"),
                }
            }
        }
    }
    let folder = folder();
    folder.refuses(
        "predict --model train.csv --data test.csv",
        "train.csv: this is no intact saved model",
    );
}
