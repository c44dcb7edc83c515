//! Fifty steps of each kind of method on the 2-D Poisson matrix. Throughput is in steps.
#![allow(missing_docs, reason = "criterion generates undocumented items")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use sr_algos::{Method, Problem, Settings, solve};
use sr_benches::{poisson, random};
use sr_measure::Goal;
use sr_poly::Schedule;

fn steps(c: &mut Criterion) {
    let settings = Settings { goal: Goal::Residual(0.0), steps: 50, history: false };
    let methods = [("cg", Method::Cg), ("schedule", Schedule::uniform(0.0, 64.0).unwrap().into())];
    let mut group = c.benchmark_group("steps");
    group.sample_size(10).throughput(Throughput::Elements(settings.steps));
    for side in [31, 1000] {
        let (matrix, target) = (poisson(side), random((side * side) as usize));
        let problems = [
            ("hessian", Problem::hessian(&matrix, target.clone())),
            ("design", Problem::design(&matrix, target)),
        ];
        for ((form, problem), (name, method)) in
            problems.iter().flat_map(|problem| methods.iter().map(move |method| (problem, method)))
        {
            let run = || solve(problem.as_ref().unwrap(), method, settings).unwrap();
            group.bench_function(format!("{name}, {form}, side {side}"), |b| b.iter(run));
        }
    }
}

criterion_group!(benches, steps);
criterion_main!(benches);
