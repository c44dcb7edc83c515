//! Kernel matrices against their definitions, evaluated with the standard library.

use std::f64::consts::PI;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sr_operator::{Dense, Float, Kernel, Layout, Operator};

fn definition(kernel: Kernel, x: &[f64], y: &[f64]) -> f64 {
    let length =
        |p: f64, q: f64| x.iter().zip(y).map(|(x, y)| (p * x + q * y).powi(2)).sum::<f64>().sqrt();
    let r = length(1.0, -1.0) / kernel.lengthscale().unwrap_or(1.0);
    match kernel {
        Kernel::Linear => x.iter().zip(y).map(|(x, y)| x * y).sum(),
        Kernel::Rbf { .. } => (-0.5 * r * r).exp(),
        Kernel::Laplace { .. } => (-r).exp(),
        Kernel::Matern32 { .. } => (1.0 + 3f64.sqrt() * r) * (-3f64.sqrt() * r).exp(),
        Kernel::Matern52 { .. } => {
            (1.0 + 5f64.sqrt() * r + 5.0 * r * r / 3.0) * (-5f64.sqrt() * r).exp()
        }
        Kernel::Ntk => {
            // Kahan's formula for an angle, accurate near 0 and π.
            let (p, q) = (length(1.0, 0.0), length(0.0, 1.0));
            let angle = 2.0 * length(q, -p).atan2(length(q, p));
            p * q * (angle.sin() + 2.0 * (PI - angle) * angle.cos()) / (2.0 * PI)
        }
    }
}

fn entries(kernel: Kernel, cols: usize, samples: &[f64]) -> Vec<f64> {
    let n = samples.len() / cols;
    let operator = kernel.operator(Dense::new(n, cols, samples.to_vec()).unwrap()).unwrap();
    let identity: Vec<f64> = (0..n * n).map(|at| f64::from(at / n == at % n)).collect();
    let mut matrix = vec![0.0; n * n];
    operator.apply(&identity, &mut matrix).unwrap();
    matrix
}

#[test]
fn every_kernel_matches_its_definition() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (n, cols, offset) in
        [(9, 1, 0.0), (150, 2, 0.0), (130, 3, 1e6), (60, 40, 3.0), (801, 5, 0.0)]
    {
        let mut samples: Vec<f64> =
            (0..n * cols).map(|_| offset + rng.random_range(-1.0..1.0)).collect();
        for j in 0..cols {
            // A duplicate, a near duplicate, a near opposite, and a blank column.
            samples[cols + j] = samples[j];
            samples[2 * cols + j] = samples[j] + 1e-9 * j as f64;
            samples[3 * cols + j] =
                if offset == 0.0 { 1e-9 - samples[j] } else { samples[j] + 0.01 };
        }
        samples.chunks_mut(cols).filter(|_| cols > 2).for_each(|row| row[1] = 0.0);
        let radial = |lengthscale| {
            [
                Kernel::Rbf { lengthscale },
                Kernel::Laplace { lengthscale },
                Kernel::Matern32 { lengthscale },
                Kernel::Matern52 { lengthscale },
            ]
        };
        for kernel in
            [[Kernel::Ntk, Kernel::Linear].as_slice(), &radial(0.03), &radial(1.7)].concat()
        {
            let row = |i: usize| &samples[i * cols..][..cols];
            for (at, got) in entries(kernel, cols, &samples).into_iter().enumerate() {
                let (x, y) = (row(at / n), row(at % n));
                let scale = (definition(kernel, x, x) * definition(kernel, y, y)).sqrt();
                let want = definition(kernel, x, y);
                assert!(
                    (got - want).abs() <= 1e-13 * scale,
                    "{kernel:?}, {n} x {cols}, at {at}: {got} against {want}"
                );
            }
        }
    }
}

#[test]
fn the_ntk_of_a_zero_row_and_of_duplicates() {
    let matrix = entries(Kernel::Ntk, 3, &[0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]);
    for (got, want) in matrix.iter().zip([0.0, 0.0, 0.0, 0.0, 3.0, 3.0, 0.0, 3.0, 3.0]) {
        assert!((got - want).abs() <= 1e-15 * want);
    }
}

#[test]
fn rbf_far_from_the_origin() {
    for samples in [&[1e8, 1e8 + 1.0][..], &[1e8, 1e8 + 1.0, 0.0]] {
        assert!(
            (entries(Kernel::Rbf { lengthscale: 1.0 }, 1, samples)[1] - (-0.5_f64).exp()).abs()
                < 1e-15
        );
    }
}

#[test]
fn identical_samples_give_a_constant_matrix() {
    assert_eq!(entries(Kernel::Laplace { lengthscale: 1.0 }, 2, &[4.0; 4]), [1.0; 4]);
}

#[test]
fn the_median_distance_ignores_duplicates() {
    let median = |samples: &[f64]| {
        Kernel::median_distance(&Dense::new(samples.len(), 1, samples.to_vec()).unwrap())
    };
    assert_eq!(median(&[0.0, 0.0, 0.0, 0.0, 4.0]), Some(4.0));
    assert_eq!(median(&[0.0, 1.0, 3.0, 8.0]), Some(4.0));
    assert_eq!(median(&[2.0, 2.0]), None);
}

#[test]
fn a_kernel_between_two_sets_is_a_corner_of_their_joint_matrix() {
    let point = |row: usize, col: usize| ((row % 700 * 5 + col) as f64).powi(2).sin() + 3.0;
    let samples = |first: usize, rows: usize| {
        Dense::from_fn(rows, 5, |row, col| point(first + row, col)).unwrap()
    };
    for kernel in [Kernel::Ntk, Kernel::Laplace { lengthscale: 2.0 }, Kernel::Linear] {
        // Some of the new samples repeat old ones.
        let (old, new) = (431, 509);
        let between = kernel.between(&samples(old, new), &samples(0, old)).unwrap();
        let (picked, mut corner, mut whole) =
            ([0, 200, old - 1], vec![0.0; 3 * new], vec![0.0; 3 * (old + new)]);
        between.columns(&picked, &mut corner).unwrap();
        kernel.gram(samples(0, old + new)).unwrap().columns(&picked, &mut whole).unwrap();
        for (corner, whole) in corner.chunks(new).zip(whole.chunks(old + new)) {
            assert!(
                corner
                    .iter()
                    .zip(&whole[old..])
                    .all(|(x, y)| (x - y).abs() < 1e-12 * y.abs().max(1.0)),
                "{kernel:?}"
            );
        }
    }
}

#[test]
fn a_product_depends_on_neither_the_room_nor_the_number_of_shares() {
    let size = 1003;
    let x: Vec<f64> = (0..3 * size).map(|i| (i as f64).powi(2).sin()).collect();
    // The last kernel's entries are far outside the range of `f32`.
    for (kernel, scale) in [(Kernel::Matern32 { lengthscale: 2.0 }, 1.0), (Kernel::Ntk, 1e60)] {
        let samples = || {
            Dense::from_fn(size, 40, |row, col| {
                scale * ((row % 900 * 40 + col) as f64).powi(2).sin()
            })
            .unwrap()
        };
        let mut whole = vec![0.0; size * size];
        kernel
            .gram(samples())
            .unwrap()
            .columns(&(0..size).collect::<Vec<_>>(), &mut whole)
            .unwrap();
        let unit = whole[0].log2().round().exp2();
        for float in [Float::Double, Float::Single] {
            let entry = |at: usize| {
                if float == Float::Single {
                    f64::from((whole[at] / unit) as f32) * unit
                } else {
                    whole[at]
                }
            };
            let term =
                |at: usize, col: usize| entry(at % size * size + col) * x[at / size * size + col];
            let expected: Vec<f64> =
                (0..3 * size).map(|at| (0..size).map(|col| term(at, col)).sum()).collect();
            for room in [&[1e9][..], &[0.0], &[1e6], &[1e9, 1e9], &[3e5, 1e9, 0.0]] {
                let mut total = vec![0.0; 3 * size];
                for (layout, &bytes) in Layout::share(size, float, room).iter().zip(room) {
                    let (share, mut y, mut column) = (
                        kernel.share(samples(), layout).unwrap(),
                        vec![0.0; 3 * size],
                        vec![0.0; size],
                    );
                    share.apply(&x, &mut y).unwrap();
                    total.iter_mut().zip(y).for_each(|(total, y)| *total += y);
                    share.columns(&[77], &mut column).unwrap();
                    assert!(
                        column
                            .iter()
                            .enumerate()
                            .all(|(row, got)| (got - entry(77 * size + row)).abs() < 1e-13 * unit)
                    );
                    assert!(
                        share
                            .diagonal()
                            .unwrap()
                            .iter()
                            .enumerate()
                            .all(|(i, got)| (got - entry(i * size + i)).abs() < 1e-13 * unit)
                    );
                    assert!(
                        layout.bytes() <= bytes
                            && layout.whole_bytes() < 1.3 * 4.0 * (size * size / room.len()) as f64
                    );
                    assert_eq!(layout.recomputed.is_empty(), bytes == 1e9);
                }
                assert!(
                    total
                        .iter()
                        .zip(&expected)
                        .all(|(got, want)| (got - want).abs() < 1e-11 * unit),
                    "{kernel:?}, {float:?}, {room:?}"
                );
            }
        }
    }
}

#[test]
fn pixels_give_the_same_kernel_as_any_other_numbers() {
    let (size, cols) = (300, 64);
    // Rows repeat, or differ in one pixel. A last sample off the lattice turns the exact product off.
    let pixel = |row: usize, col: usize| {
        ((row % 140 * cols + col).pow(2) % 251 + usize::from(row >= 280 && col == 0)) as f64
    };
    for (shift, step) in [(0.0, 1.0), (-125.3, 0.0137)] {
        let samples = |rows| {
            Dense::from_fn(rows, cols, |row, col| {
                step * (pixel(row, col) + shift + if row == size { 0.3 } else { 0.0 })
            })
            .unwrap()
        };
        for kernel in [Kernel::Ntk, Kernel::Laplace { lengthscale: 900.0 * step }, Kernel::Linear] {
            let picked: Vec<usize> = (0..size).collect();
            let (mut exact, mut plain) = (vec![0.0; size * size], vec![0.0; size * (size + 1)]);
            kernel.gram(samples(size)).unwrap().columns(&picked, &mut exact).unwrap();
            kernel.gram(samples(size + 1)).unwrap().columns(&picked, &mut plain).unwrap();
            for (exact, plain) in exact.chunks(size).zip(plain.chunks(size + 1)) {
                let scale = plain.iter().fold(0.0_f64, |most, x| most.max(*x));
                assert!(
                    exact.iter().zip(plain).all(|(x, y)| (x - y).abs() < 1e-13 * scale),
                    "{kernel:?}, step {step}"
                );
            }
        }
    }
}
