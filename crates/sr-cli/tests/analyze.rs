//! `sr analyze`, as a user runs it.

mod common;

use common::{Folder, close, number};

fn folder() -> Folder {
    Folder::with(&[
        ("k.mtx", &[&[1.0, 0.0], &[0.0, 0.5]]),
        ("y.mtx", &[&[1.0, 1.0]]),
        ("y3.mtx", &[&[1.0, 2.0, 6.0]]),
        ("spectrum.mtx", &[&[1.0, 1.0], &[0.5, 1.0]]),
        ("upper.mtx", &[&[1.0, 1.0], &[0.0, 1.0]]),
        ("indefinite.mtx", &[&[1.0, 0.0], &[0.0, -1.0]]),
        ("x.mtx", &[&[0.0, 7.0], &[1.0, 7.0], &[2.0, 7.0]]),
    ])
}

#[test]
fn every_way_to_name_a_problem_gives_its_loss() {
    let folder = folder();
    let cases = [
        ("--gram k.mtx --target y.mtx", [1.0, 0.40625, 0.189453125]),
        ("--spectrum spectrum.mtx", [1.0, 0.40625, 0.189453125]),
        ("--power-law zeta=1,nu=1,size=2", [0.625, 0.1953125, 0.07080078125]),
        ("--design k.mtx --target y.mtx", [1.0, 0.5078125, 0.3243408203125]),
        ("--hessian k.mtx --rhs y.mtx", [0.0, -0.8125, -1.15234375]),
        ("--gram k.mtx --target y.mtx --ridge 0.5", [1.0, 0.15625, 0.033203125]),
        // w = (1/2, 1/4), then (1/2, 11/32).
        ("--design k.mtx --target y.mtx --ridge 1", [1.0, 0.6640625, 0.6519775390625]),
    ];
    for (problem, losses) in cases {
        let report = folder.json(&format!("analyze {problem} --method gd:lr=0.5 --at 0,1,2"), 0);
        assert!(
            report["schema"] == 1
                && report["fit"].is_null()
                && report["no_zeta_reason"].is_string()
        );
        for (point, want) in report["forecasts"][0]["points"].as_array().unwrap().iter().zip(losses)
        {
            close(&point["loss"], want, 1e-13);
            assert!(
                number(&point["lower"]) <= want + 1e-15
                    && want <= number(&point["upper"]) + 1e-15
                    && point["basis"] == "measured"
            );
        }
    }
}

#[test]
fn samples_are_scaled_and_a_constant_column_adds_nothing() {
    // Standardised, the first column is (−1, 0, 1)·√1.5, and the target (−2, −1, 3).
    let report = folder().json("analyze --data x.mtx --target y3.mtx --kernel linear", 0);
    close(&report["lambda_max"], 3.0, 1e-9);
    close(&report["initial_loss"], 7.0, 1e-15);
    close(&report["loss_floor"], 0.75, 1e-13);
    assert_eq!(report["forecasts"][0]["steps_to_goal"]["outlook"], "levels_off");

    // Two rows, one median distance apart.
    let report = folder().json("analyze --data x.mtx --target y3.mtx --rows 2", 0);
    close(&report["lambda_max"], 1.0 + (-0.5_f64).exp(), 1e-9);
    assert!(
        report["problem"]["notes"][0].as_str().unwrap().contains("rbf (default), lengthscale 2 ")
    );
}

#[test]
fn the_demo_is_near_its_theory_and_repeats() {
    let report = folder().json("analyze --demo --method hb --method cg", 0);
    close(&report["fit"]["nu"], 2.0, 0.1);
    close(&report["fit"]["zeta"], 0.5, 0.2);
    for (key, theory) in [("nu_interval", 2.0), ("kappa_interval", 1.0), ("zeta_interval", 0.5)] {
        let [low, high] = [0, 1].map(|end| number(&report["exponents"][key][end]));
        assert!(low < theory && theory < high && high < 2.0 * low, "{key}: {low} to {high}");
    }
    assert_eq!(report, folder().json("analyze --demo --method hb --method cg", 0));
}

#[test]
fn a_short_budget_is_admitted() {
    let report = folder().json("analyze --demo --method gd --products 10 --at 5,1e6", 0);
    let forecast = &report["forecasts"][0];
    assert!(report["products"] == 10 && report["probe_end"] == "budget");
    assert!(
        forecast["points"][0]["basis"] == "measured"
            && forecast["points"][1]["basis"] == "extrapolated"
    );
    assert!(
        forecast["steps_to_goal"]["step"].is_null()
            && number(&forecast["steps_to_goal"]["lower"]) > 10.0
    );
}

#[test]
fn the_screen() {
    let screen = |arguments| folder().run(arguments).stdout;
    insta::assert_snapshot!("all_methods", screen("analyze --power-law zeta=1,nu=1.5,size=1e4"));
    insta::assert_snapshot!(
        "losses",
        screen(
            "analyze --gram k.mtx --target y.mtx --method gd:lr=0.3 --method gd:alpha=2.5 --at 2,1e4"
        )
    );
}

#[test]
fn bad_input_exits_2_with_its_cause() {
    let folder = folder();
    let cases = [
        ("", "try --demo"),
        ("--gram missing.mtx --target y.mtx", "missing.mtx: "),
        ("--gram k.mtx --target y3.mtx", "3 entries, but the matrix has 2 rows"),
        ("--gram k.mtx", "no target is named"),
        (
            "--hessian upper.mtx --target y.mtx",
            "entry (1, 2) is 1.0 but entry (2, 1) is 0.0; for least squares with it, pass it as --design",
        ),
        ("--hessian indefinite.mtx --target y.mtx", "not positive semidefinite"),
        ("--hessian k.mtx --target y.mtx --goal 0.1", "--goal"),
        ("--data x.mtx --target y3.mtx --rows 4", "has 3 rows"),
        ("--data x.mtx --target y3.mtx --kernel ntk --lengthscale 1", "has no lengthscale"),
        ("--data x.mtx --target y3.mtx --lengthscale -1", "lengthscale = -1.0"),
        ("--spectrum indefinite.mtx", "row 2"),
        ("--power-law zeta=0,nu=1,size=5", "zeta = 0.0"),
        ("--demo --rows 5", "only to --data"),
        ("--demo --ridge -1", "ridge = -1.0"),
        ("--demo --products 0", "products = 0"),
        ("--demo --fit-ranks 10", "give two ranks"),
        ("--demo --fit-ranks 0,50", "both from 1 to 2000"),
        ("--demo --fit-ranks 50,10", "give --fit-ranks a first rank"),
        ("--demo --fit-ranks 10,2001", "from rank 10 to 2001"),
        ("--demo --method adam", "choose from gd, hb"),
        ("--demo --method gd:beta=0.5", "it takes alpha, lr"),
        ("--demo --method hb:beta=1", "beta = 1.0"),
        ("--demo --method jacobi:a=nan", "a = NaN"),
        ("--demo --method jacobi --at 1e9", "past the limit"),
    ];
    for (arguments, expected) in cases {
        folder.refuses(&format!("analyze {arguments}"), expected);
    }
}
