//! Loss curves, Gauss rules, flattening and the worst case.
#![allow(missing_docs, reason = "criterion generates undocumented items")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use sr_bounds::WorstCase;
use sr_poly::{Family, Jacobi, Schedule, Sweep, Update};

fn polynomials(c: &mut Criterion) {
    let family = Jacobi::new(1.0, 0.0).unwrap();
    let schedule = Schedule::jacobi(family, 2.0, 1.0).unwrap();
    let mut group = c.benchmark_group("polynomials");
    group.sample_size(10);
    group.bench_function("gauss-jacobi 1e4", |b| b.iter(|| Family::Jacobi(family).gauss(10_000)));
    group.bench_function("golub-welsch 1e3", |b| {
        b.iter(|| Family::Jacobi(family).recurrence(1000).gauss())
    });
    group.bench_function("flatten 1e4", |b| {
        b.iter(|| schedule.residual(10_000).flattened(1.0).plateaus())
    });
    let heavy_ball = Schedule::constant(Update::HeavyBall, 1.0, 0.999).unwrap();
    for (name, schedule) in [("jacobi", &schedule), ("heavy ball", &heavy_ball)] {
        let worst = || WorstCase::new(schedule, 10_000, 1.0).unwrap().loss(f64::sqrt);
        group.bench_function(format!("worst case 1e4, {name}"), |b| b.iter(worst));
    }
    for atoms in [200, 1_000_000] {
        let points: Vec<(f64, f64)> =
            (1..=atoms).map(|k| (f64::from(k).powf(-1.5), f64::from(k).powf(-2.5))).collect();
        let mut sums = vec![0.0; 10_000];
        group.throughput(Throughput::Elements(atoms as u64 * 10_000));
        let curve = format!("loss curve, {atoms} atoms, 1e4 steps");
        group.bench_function(curve, |b| {
            b.iter(|| Sweep::real(&schedule, points.iter().copied()).advance(&mut sums))
        });
    }
}

criterion_group!(benches, polynomials);
criterion_main!(benches);
