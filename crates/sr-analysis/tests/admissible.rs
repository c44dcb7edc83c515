//! No real run on an admissible measure exceeds an upper bound.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sr_analysis::{BoundRequest, Request, SolveRequest, Subject, analyze, bound, solve};
use sr_measure::{Discrete, Goal, Measure};

fn run(measure: &Discrete, method: &str, steps: u64) -> f64 {
    let request = SolveRequest {
        method: Some(method.parse().unwrap()),
        steps: Some(steps),
        goal: Some(Goal::Residual(0.0)),
        ..SolveRequest::default()
    };
    solve(&Subject::spectrum(measure.clone()), &request, &mut |_| {
        std::ops::ControlFlow::Continue(())
    })
    .unwrap()
    .last
    .loss
}

/// Random eigenvalues, of which some hold all the mass that the envelope allows up to there.
fn greedy_measure(rng: &mut ChaCha8Rng, zeta: f64, nu: f64) -> Discrete {
    let (top, mut below, greed) = (rng.random_range(0.5..20.0), 0.0, rng.random_range(0.02..1.0));
    let mut eigenvalues: Vec<f64> =
        (1..400).map(|k| top * (f64::from(k) + rng.random::<f64>()).powf(-nu)).collect();
    eigenvalues.reverse();
    let atom = |(i, x): (usize, f64)| {
        let mass = if i == 0 || rng.random_bool(greed) { x.powf(zeta) - below } else { 0.0 };
        below += mass;
        (x, mass)
    };
    Discrete::new(eigenvalues.into_iter().enumerate().map(atom).collect::<Vec<_>>()).unwrap()
}

#[test]
fn upper_bounds_hold() {
    let mut closest: f64 = 0.0;
    for seed in 0..60 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (zeta, nu) = (rng.random_range(0.2..2.5), rng.random_range(0.5..2.5));
        let measure = greedy_measure(rng, zeta, nu);
        let (step, block_end) = (rng.random_range(1..60), (1 << rng.random_range(1..8)) - 1);
        let jacobi =
            format!("a={},b=0,r={}", zeta + rng.random::<f64>(), rng.random_range(0.3..1.0));
        let heavy_ball =
            format!("hb:alpha={},beta={}", rng.random_range(0.1..2.0), rng.random_range(0.0..0.95));
        let cases = [
            ("1", "gd:alpha=0.8".to_owned(), step),
            ("2", "stable-cg".into(), step),
            ("4.1", "nag:alpha=1,beta=0.8".into(), step),
            ("4.1", "jacobi:a=0,b=1,r=2".into(), step),
            ("4.2", heavy_ball.clone(), step),
            ("4.8", format!("jacobi:{jacobi}"), step),
            ("4.9", format!("scheduled-gd:{jacobi}"), block_end),
            ("4.10", "stable-cg".into(), step),
            ("86", "sd".into(), step),
            ("93", heavy_ball, step),
        ];
        for (theorem, method, step) in cases {
            let request = BoundRequest {
                theorem: theorem.into(),
                zeta: Some(zeta),
                q: Some(if theorem == "93" { measure.source_constant(zeta) } else { 1.0 }),
                nu: Some(nu),
                lambda: Some(measure.decay_constant(nu)),
                lambda_max: measure.eigenvalues().last().copied(),
                lambda_min: Some(measure.eigenvalues()[0]),
                solution_norm: measure.solution_square().map(f64::sqrt),
                method: Some(method.parse().unwrap()),
                steps: vec![step],
                loss: None,
            };
            let share =
                run(&measure, &method, step) / bound(&request).unwrap().points[0].upper.unwrap().0;
            assert!(
                share <= 1.0 + 1e-9,
                "seed {seed}: {method} breaks {theorem} at step {step} by {share}"
            );
            closest = closest.max(share);
        }

        let request = Request {
            methods: vec!["hb:beta=0.8".parse().unwrap()],
            steps: vec![step],
            ..Request::default()
        };
        let report = analyze(&Subject::spectrum(measure.clone()), &request, &mut |_| {
            std::ops::ControlFlow::Continue(())
        })
        .unwrap();
        let schedule =
            sr_poly::Schedule::constant(sr_poly::Update::HeavyBall, 1.0 / report.lambda_max, 0.8)
                .unwrap();
        let direct = sr_bounds::best_bounds(&measure, &schedule, step, report.lambda_max).unwrap();
        let (reported, loss) =
            (report.forecasts[0].points[0].bounds.unwrap(), run(&measure, "hb:beta=0.8", step));
        assert!(
            loss <= direct.target_expansion.upper.0 * (1.0 + 1e-9)
                && loss <= direct.source.upper.0 * (1.0 + 1e-9)
        );
        assert!((reported.source.upper.0 / direct.source.upper.0 - 1.0).abs() < 1e-6);
    }
    // The measures do press against the bounds.
    assert!(closest > 0.95);
}
