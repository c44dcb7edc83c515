//! `sr bound` and `sr conditions`.

mod common;

use common::{Folder, close};

#[test]
fn bound_lists_evaluates_and_refuses() {
    let folder = Folder::with(&[]);
    assert!(folder.run("bound").stdout.contains("4.10"));
    let result = folder.json("bound cg --zeta 1 --at 0,1e12", 0);
    close(&result["points"][1]["exact"], 4.99999999999e-25, 1e-12);
    assert!(
        result["schema"] == 1
            && result["points"][0]["asymptote"].is_null()
            && result["points"][0]["upper"].is_null()
    );
    insta::assert_snapshot!(
        folder.run("bound 4.2 --zeta 0.5 --method hb:beta=0.5 --at 3,1e6 --loss 0.01").stdout
    );
    folder.refuses(
        "bound 4.8 --zeta 2 --method jacobi:a=1",
        "Corollary 4.8 needs a > zeta - 1/2 = 1.5, but a = 1",
    );
    folder.refuses("bound 4.4 --zeta -1", "zeta = -1");
    folder.refuses("bound 9.9 --zeta 1", "there is no result");
}

#[test]
fn results_carry_the_papers_titles() {
    let folder = Folder::with(&[]);
    for spelling in ["4.7", "(4.7)", "Flattening-Constant", "proposition4.7", "Theorem4.7"] {
        let result = folder.json(&format!("bound {spelling} --zeta 2"), 0);
        assert!(result["theorem"]["title"] == "Proposition 4.7" && result["zeta"] == 2.0);
        close(&result["constants"]["C_zeta"], 9.0, 0.0);
    }
    assert!(folder.run("bound 4.8 --zeta 1").stdout.starts_with("Result    Corollary 4.8:"));
    let list = folder.json("bound", 0);
    for result in ["theorems", "average_case"].iter().flat_map(|key| list[key].as_array().unwrap())
    {
        let [number, title] = ["number", "title"].map(|key| result[key].as_str().unwrap());
        assert!(title.contains(number) || result["name"] == number, "{result}");
    }
    folder.refuses("bound 2.1", "`sr conditions --zeta 1 --source-zeta 0.5`");
    assert!(folder.run("conditions --zeta 1 --source-zeta 0.5").stdout.contains("Lemma 2.1"));
}

#[test]
fn expected_errors_are_the_least_that_the_moments_allow() {
    let folder = Folder::with(&[]);
    // The least integral of p² with p(0) = 1 and degree 12, from the Hankel matrix of each density's
    // moments, in rational arithmetic. The two Marchenko–Pastur laws have the ratios 9/4 and 4/9.
    let cases = [
        ("uniform", 1.0 / 169.0),
        ("uniform --lambda-min 0.1 --lambda-max 3", 5.638355496439532e-05),
        ("uniform --method uniform:lambda_min=1,lambda_max=30", 5.638355496439532e-05),
        ("exponential", 1.0 / 13.0),
        ("exponential --method exponential:mean=7", 1.0 / 13.0),
        ("marchenko-pastur --method marchenko-pastur:mean=0.36", 3.300264468527878e-05),
        ("marchenko-pastur --method marchenko-pastur:mean=4 --lambda-max 25", 0.555570223397638),
    ];
    for (arguments, want) in cases {
        let result = folder.json(&format!("bound {arguments} --at 0,12"), 0);
        close(&result["points"][0]["exact"], 1.0, 0.0);
        close(&result["points"][1]["exact"], want, 1e-13);
        assert!(result.get("zeta").is_none());
    }
    let square = "marchenko-pastur --method marchenko-pastur:mean=0.5,lambda_max=2 --at 1e15";
    close(&folder.json(&format!("bound {square}"), 0)["points"][0]["exact"], 1e-15, 1e-14);
    assert!(folder.json("bound uniform --loss 2e-4", 0)["steps_for_loss"]["exact"] == 70);
    let wide = "marchenko-pastur --method marchenko-pastur:mean=0.16 --at 1,10 --loss 0.1";
    insta::assert_snapshot!(folder.run(&format!("bound {wide}")).stdout);
}

#[test]
fn an_expected_error_refuses_what_its_density_does_not_take() {
    let folder = Folder::with(&[]);
    for (arguments, expected) in [
        ("marchenko-pastur", "needs mean"),
        ("marchenko-pastur --method marchenko-pastur:mean=2", "mean = 2.0 is out of range"),
        ("exponential --lambda-max 3", "does not depend on lambda_max"),
        ("uniform --zeta 1", "does not depend on zeta"),
        ("uniform --method gd", "needs the method uniform"),
        ("uniform --lambda-min 2", "lambda_min = 2.0 is out of range"),
        ("uniform --lambda-max 2 --method uniform:lambda_max=3", "lambda_max twice"),
    ] {
        folder.refuses(&format!("bound {arguments}"), expected);
    }
}

#[test]
fn conditions_of_a_problem_in_each_form() {
    let folder = Folder::with(&[
        ("k.mtx", &[&[1.0, 0.0], &[0.0, 0.25]]),
        ("y.mtx", &[&[2.0, 1.0]]),
        ("b.mtx", &[&[2.0, 0.5]]),
    ]);
    for problem in ["--gram k.mtx --target y.mtx", "--hessian k.mtx --rhs b.mtx"] {
        let result = folder.json(&format!("conditions {problem} --zeta 1 --q 4 --nu 3"), 0);
        close(&result["target_expansion"]["smallest_constant"], 5.0, 1e-13);
        close(&result["source"]["smallest_constant"], 8.0, 1e-13);
        close(&result["eigenvalue_decay"]["smallest_constant"], 2.0, 1e-13);
        assert!(result["complete"] == true && result["target_expansion"]["holds"] == false);
    }
    let lemma = folder.json("conditions --zeta 1 --source-zeta 0.5 --source-q 2", 0);
    assert!(
        lemma["expansion_implies_source"]["holds"] == true
            && lemma["source_implies_expansion"]["witness"]["mass"] == 2.0
    );
    folder.refuses("conditions --zeta 1", "name a problem");
}
