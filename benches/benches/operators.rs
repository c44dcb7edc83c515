//! Building and applying operators. Throughput is in bytes of matrix read.
#![allow(missing_docs, reason = "criterion generates undocumented items")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use sr_benches::{poisson, random};
use sr_operator::{Dense, Kernel, Operator, Symmetric, Transposed};

fn products(c: &mut Criterion) {
    let mut group = c.benchmark_group("product");
    let mut time = |name: String, operator: &dyn Operator, bytes: usize, widths: &[usize]| {
        let (rows, cols) = operator.shape();
        group.throughput(Throughput::BytesDecimal(bytes as u64));
        for width in widths {
            let (x, mut y) = (random(cols * width), vec![0.0; rows * width]);
            group.bench_function(format!("{name}/{width} vectors"), |b| {
                b.iter(|| operator.apply(&x, &mut y).unwrap())
            });
        }
    };
    for n in [203, 1501, 10_000] {
        let matrix = Symmetric::from_fn(n, |i, j| 1.0 / (1 + i + j) as f64).unwrap();
        time(format!("symmetric {n}"), &matrix, 4 * n * n, &[1, 2, 10]);
    }
    for (rows, cols) in [(7001, 7001), (2_000_003, 13), (13, 2_000_003)] {
        let matrix = Dense::new(rows, cols, random(rows * cols)).unwrap();
        time(format!("dense {rows} x {cols}"), &matrix, 8 * rows * cols, &[1, 2]);
        time(
            format!("dense {rows} x {cols} transposed"),
            &Transposed(&matrix),
            8 * rows * cols,
            &[1, 2],
        );
    }
    time("poisson 1e6".into(), &poisson(1000), 68_000_000, &[1, 2]);
}

fn kernels(c: &mut Criterion) {
    let mut group = c.benchmark_group("kernel");
    group.sample_size(10);
    for cols in [3, 784] {
        let samples = random(10_000 * cols);
        for (name, kernel) in
            [("ntk", Kernel::Ntk), ("matern52", Kernel::Matern52 { lengthscale: 9.0 })]
        {
            let build = || kernel.gram(Dense::new(10_000, cols, samples.clone()).unwrap()).unwrap();
            group.bench_function(format!("{name} 10000 x {cols}"), |b| b.iter(build));
        }
    }
}

criterion_group!(benches, products, kernels);
criterion_main!(benches);
