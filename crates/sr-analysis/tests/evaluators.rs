//! Every evaluator's values, and its refusals.

use std::fmt::Write;

use sr_analysis::{BoundRequest, Catalogue, bound};

fn request(theorem: &str) -> BoundRequest {
    BoundRequest {
        theorem: theorem.into(),
        zeta: Some(1.25),
        q: Some(3.0),
        nu: Some(1.5),
        lambda: Some(5.0),
        lambda_max: Some(4.0),
        lambda_min: Some(0.01),
        steps: vec![0, 7, 63],
        ..BoundRequest::default()
    }
}

#[test]
fn values() {
    let mut text = String::new();
    for theorem in Catalogue::default().theorems {
        let result = bound(&request(theorem.name)).unwrap();
        let show = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.5e}"));
        let constants: Vec<String> =
            result.constants.iter().map(|(name, value)| format!("{name} = {value:.4e}")).collect();
        writeln!(text, "{} {constants:?}", theorem.number).unwrap();
        for p in result.points {
            let [exact, lower, upper, asymptote] = [
                p.exact.map(|x| x.0),
                p.lower.map(|x| x.0),
                p.upper.map(|x| x.0),
                p.asymptote.map(|x| x.0),
            ]
            .map(show);
            writeln!(
                text,
                "  {:2}: exact {exact}, lower {lower}, upper {upper}, asymptote {asymptote}",
                p.step
            )
            .unwrap();
        }
    }
    insta::assert_snapshot!(text);
}

#[test]
fn each_curve_can_be_inverted() {
    for theorem in ["1", "2", "4.2", "4.3", "4.4", "4.5", "4.8", "4.10", "4.12", "4.16", "86", "95"]
    {
        let loss = 0.01;
        let steps = bound(&BoundRequest { loss: Some(loss), ..request(theorem) })
            .unwrap()
            .steps_for_loss
            .unwrap();
        let step = steps.upper.or(steps.exact).unwrap();
        let points = bound(&BoundRequest { steps: vec![step - 1, step], ..request(theorem) })
            .unwrap()
            .points;
        let [before, at] =
            [0, 1].map(|i| points[i].upper.map(|x| x.0).or(points[i].exact.map(|x| x.0)).unwrap());
        assert!(before > loss && loss >= at, "{theorem}");
    }
    let blocks = bound(&BoundRequest { loss: Some(1e-3), ..request("4.9") })
        .unwrap()
        .steps_for_loss
        .unwrap();
    assert!((blocks.upper.unwrap() + 1).is_power_of_two());
}

#[test]
fn a_broken_hypothesis_is_named() {
    let cases = [
        ("1", "gd:alpha=1.5", "needs 0 < alpha <= 1"),
        ("4.2", "jacobi", "needs constant rates"),
        ("4.2", "nag:alpha=1.5,beta=0.9", "needs stable rates"),
        ("4.4", "gd", "needs the method cg"),
        ("4.5", "jacobi:r=2", "needs r < 2"),
        ("4.5", "jacobi:b=-0.5", "b > -1/2"),
        ("4.6", "jacobi:a=1,b=0,r=1.6", "needs r <= (2a + 1)/(a + b + 1) = 1.5"),
        ("4.8", "jacobi:a=0.75", "needs a > zeta - 1/2"),
        ("4.1", "cg", "has no schedule"),
    ];
    let message = |request| bound(&request).err().unwrap().to_string();
    for (theorem, method, expected) in cases {
        let message =
            message(BoundRequest { method: Some(method.parse().unwrap()), ..request(theorem) });
        assert!(message.contains(expected), "{message}");
    }
    assert!(
        message(BoundRequest { zeta: Some(2.0), ..request("4.14") }).contains("not a whole number")
    );
    assert!(message(BoundRequest { zeta: Some(1.0), ..request("2") }).contains("attainable"));
    assert!(message(BoundRequest { zeta: Some(0.0), ..request("4.4") }).contains("zeta = 0"));
    assert!(message(BoundRequest { nu: None, ..request("4.10") }).contains("needs nu"));
}
