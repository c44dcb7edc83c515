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
        "Theorem 4.8 needs a > zeta - 1/2 = 1.5, but a = 1",
    );
    folder.refuses("bound 4.4 --zeta -1", "zeta = -1");
    folder.refuses("bound 9.9 --zeta 1", "there is no result");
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
