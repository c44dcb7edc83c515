//! `--report` and `--plots`.

mod common;

use common::{Folder, number};

/// The rows of a plot's CSV that belong to one series: x, y, lower and upper, then the basis.
fn rows(folder: &Folder, file: &str, series: &str) -> Vec<([f64; 4], String)> {
    let row = |line: &str| {
        let cells: Vec<&str> = line.strip_prefix(series)?.strip_prefix(',')?.split(',').collect();
        Some((std::array::from_fn(|i| cells[i].parse().unwrap_or(f64::NAN)), cells[4].to_owned()))
    };
    folder.read(file).lines().filter_map(row).collect()
}

#[test]
fn the_page_leads_with_the_answer_and_needs_no_other_file() {
    let folder = Folder::with(&[]);
    let report = folder.json("analyze --power-law zeta=0.5,nu=1.5,size=2000 --method gd --method jacobi --report r.html --plots p", 0);
    let page = folder.read("r.html");
    let answer =
        format!("Jacobi schedule: {} steps", report["forecasts"][1]["steps_to_goal"]["step"]);
    let order = [
        &answer,
        "id=\"forecast\"",
        "id=\"measure\"",
        "id=\"eigenvalues\"",
        "id=\"tail\"",
        "id=\"bounds\"",
        "id=\"momentum\"",
    ];
    assert!(order.map(|part| page.find(part).expect(part)).is_sorted());
    assert!(
        ["<script", "src=", "href=\"http", "url(", "NaN"].iter().all(|part| !page.contains(part))
    );
    assert!(folder.read("p/measure.svg").contains("fit, zeta = 0.5"));

    let [forecast, ours, classical] =
        ["forecast", "bound from the target's expansion", "bound from the source condition"]
            .map(|series| rows(&folder, "p/bounds.csv", series));
    assert!(forecast.len() > 10);
    for (i, ([step, loss, ..], _)) in forecast.into_iter().enumerate() {
        let term = |k: f64| 0.5 * k.powf(-1.75) * (1.0 - k.powf(-1.5)).powf(2.0 * step);
        let direct: f64 = (1..=2000).map(f64::from).map(term).sum();
        assert!(
            (loss / direct - 1.0).abs() < 1e-9 && ours[i].0[1].min(classical[i].0[1]) >= loss,
            "step {step}"
        );
    }
}

#[test]
fn a_real_run_lies_in_its_plotted_brackets() {
    let size = 150;
    let entry = |i: usize, j: usize| [2.01, -1.0, 0.0][i.abs_diff(j).min(2)];
    let matrix: Vec<Vec<f64>> =
        (0..size).map(|i| (0..size).map(|j| entry(i, j)).collect()).collect();
    let target: Vec<f64> = (0..size).map(|i| ((i * i) as f64).sin()).collect();
    let folder = Folder::with(&[
        ("a.mtx", &matrix.iter().map(Vec::as_slice).collect::<Vec<_>>()),
        ("b.mtx", &[&target]),
    ]);
    for form in ["design", "gram", "hessian"] {
        for method in ["gd", "hb:beta=0.9", "jacobi", "sd", "cg", "stable-cg"] {
            let command = format!(
                "solve --{form} a.mtx --target b.mtx --method {method} --steps 60 --rtol 0 --products 30 --plots p"
            );
            folder.json(&command, 0);
            let (run, forecast) =
                (rows(&folder, "p/run.csv", "real run"), rows(&folder, "p/run.csv", "forecast"));
            assert!(run.len() == 61 && forecast.len() > 15, "{command}");
            for ([step, value, lower, upper], basis) in forecast {
                let real = run[step as usize].0[1];
                assert!(
                    real >= lower * (1.0 - 1e-9)
                        && (upper.is_nan() || real <= upper * (1.0 + 1e-9)),
                    "{command}: step {step}"
                );
                assert!(
                    basis == "extrapolated" || (value / real - 1.0).abs() < 1e-6,
                    "{command}: step {step}"
                );
            }
        }
    }
    // What a short probe only suggests is drawn with hollow markers.
    let hollow = |products: u32| {
        folder.json(&format!("analyze --gram a.mtx --target b.mtx --method gd --steps 500 --products {products} --plots p"), 0);
        folder.read("p/forecast.svg").matches("<polygon opacity=\"1\" fill=\"#FFFFFF\"").count()
    };
    assert!(hollow(3) > 0 && hollow(150) == 0);
}

#[test]
fn tiny_losses_are_drawn_and_a_zero_target_is_no_fault() {
    let folder = Folder::with(&[
        ("k.mtx", &[&[1.0, 0.0], &[0.0, 0.5]]),
        ("y.mtx", &[&[1.0, 1.0]]),
        ("0.mtx", &[&[0.0, 0.0]]),
    ]);
    let report =
        folder.json("analyze --gram k.mtx --target y.mtx --method gd:lr=0.5 --at 125 --plots p", 0);
    let last = rows(&folder, "p/forecast.csv", "gradient descent").pop().unwrap().0;
    assert_eq!(last[1], number(&report["forecasts"][0]["points"][0]["loss"]));
    assert!(last[1] < 1e-31 && folder.read("p/forecast.svg").contains("1e-30"));
    for command in ["analyze", "solve", "analyze --method gd:alpha=3", "analyze --steps 0"] {
        for target in ["0", "y"] {
            folder
                .json(&format!("{command} --gram k.mtx --target {target}.mtx --report r.html"), 0);
            assert!(!folder.read("r.html").contains("NaN"), "{command}");
        }
    }
}

#[test]
fn names_stay_text_and_paths_are_checked_first() {
    let folder = Folder::with(&[("<b>&.html", &[&[2.0]]), ("y.mtx", &[&[1.0]])]);
    let problem = "--gram <b>&.html --target y.mtx";
    folder.json(&format!("analyze {problem} --report r.html"), 0);
    assert!(
        folder.read("r.html").contains("&#60;b&#62;&#38;.html")
            && !folder.read("r.html").contains("<b>")
    );
    folder.refuses(&format!("analyze {problem} --report <b>&.html"), "uses this file already");
    folder.refuses("analyze --gram absent --target absent --report r.pdf", "use .html or .htm");
    folder.refuses(
        "solve --gram absent --target absent --report nowhere/r.html",
        "cannot write in its folder",
    );
}

#[test]
#[cfg(unix)]
fn outputs_go_into_the_new_folder_and_through_links() {
    let folder = Folder::with(&[("k.mtx", &[&[2.0]]), ("y.mtx", &[&[1.0]])]);
    let (solve, path) = ("solve --gram k.mtx --target y.mtx", |name| folder.0.path().join(name));
    folder.json(&format!("{solve} --plots p --out p/x.csv"), 0);
    assert_eq!(folder.column("p/x.csv"), [0.5]);

    folder.write("old.csv", "7\n");
    let links = [
        ("a.csv", "old.csv"),
        ("p/b.csv", "../new.csv"),
        ("input.csv", "y.mtx"),
        ("loop.csv", "loop.csv"),
    ];
    for (link, file) in links {
        std::os::unix::fs::symlink(file, path(link)).unwrap();
    }
    for (link, file) in [("a.csv", "old.csv"), ("p/b.csv", "new.csv")] {
        folder.json(&format!("{solve} --out {link}"), 0);
        assert!(path(link).is_symlink() && folder.column(file) == [0.5]);
    }
    folder.refuses(&format!("{solve} --out input.csv"), "uses this file already");
    folder.refuses(&format!("{solve} --out loop.csv"), "no plain file");
}
