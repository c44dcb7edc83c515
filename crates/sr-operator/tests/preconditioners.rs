//! Factorisations, incomplete factors and residuals in doubled precision, against what defines them.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sr_operator::{
    Decomposition, Dense, Factoriser, IncompleteCholesky, Negated, Normal, Operator,
    Preconditioner, Shifted, Sparse, Stacked, Symmetric, System, Transpose, Transposed, vector,
};

fn random(len: usize, seed: u64) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..len).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn image(matrix: &dyn Operator, x: &[f64]) -> Vec<f64> {
    let (rows, cols) = matrix.shape();
    let mut y = vec![0.0; x.len() / cols * rows];
    matrix.apply(x, &mut y).unwrap();
    y
}

fn inverse(preconditioner: &dyn Preconditioner, x: &[f64]) -> Vec<f64> {
    let mut y = vec![0.0; x.len()];
    preconditioner.apply_inverse(x, &mut y).unwrap();
    y
}

fn assert_near(got: &[f64], want: &[f64], tolerance: f64, place: &str) {
    let gap: Vec<f64> = got.iter().zip(want).map(|(x, y)| x - y).collect();
    let share = vector::norm(&gap) / vector::norm(want);
    assert!(share <= tolerance, "{place}: {share:e}");
}

fn sparse(matrix: &Dense) -> Sparse {
    let (rows, cols) = matrix.shape();
    let entry = |(at, &value): (usize, &f64)| ((at / cols) as u32, (at % cols) as u32, value);
    Sparse::new(
        rows,
        cols,
        matrix.entries().iter().enumerate().map(entry).filter(|e| e.2 != 0.0).collect(),
    )
    .unwrap()
}

/// A product of two random matrices of small whole numbers, so that it has exactly this rank.
fn of_rank(rows: usize, cols: usize, rank: usize) -> Dense {
    let [left, right] = [(rows, 1), (cols, 2)].map(|(side, seed)| random(side * rank, seed));
    let term = |i: usize, j: usize, k: usize| {
        (9.0 * left[i * rank + k]).round() * (9.0 * right[j * rank + k]).round()
    };
    Dense::from_fn(rows, cols, |i, j| (0..rank).map(|k| term(i, j, k)).sum()).unwrap()
}

/// On its range, a matrix's pseudoinverse undoes it. Off its range, the pseudoinverse gives nothing.
fn check_pseudoinverse(system: System, matrix: &dyn Operator, rank: usize, place: &str) {
    let size = matrix.shape().0;
    for decomposition in [Decomposition::Cholesky, Decomposition::Spectral] {
        let (place, shorter) =
            (format!("{place}, {decomposition:?}"), system.operator().shape().0.min(size));
        let Some(factor) = Factoriser::new(system).factorise(decomposition).unwrap() else {
            assert!(decomposition == Decomposition::Cholesky && shorter > rank + 64, "{place}");
            continue;
        };
        assert_eq!(factor.findings().rank, rank, "{place}");
        for width in [1, 7] {
            let any = random(size * width, 3);
            let in_range = image(matrix, &any);
            assert_near(&inverse(&factor, &image(matrix, &in_range)), &in_range, 1e-6, &place);
            let projected = inverse(&factor, &in_range);
            assert_near(&image(matrix, &inverse(&factor, &any)), &projected, 1e-6, &place);
        }
    }
}

#[test]
fn each_factorisation_of_each_kind_of_matrix_is_its_pseudoinverse() {
    // Some cross the width of a QR panel, and one the height of its blocks.
    for (rows, cols, rank) in
        [(40, 9, 9), (4500, 70, 67), (200, 150, 30), (30, 100, 30), (80, 200, 75)]
    {
        let (dense, place) = (of_rank(rows, cols, rank), format!("{rows} x {cols} of rank {rank}"));
        let by_columns = Transposed(Dense::from_fn(cols, rows, |i, j| dense.row(j)[i]).unwrap());
        let (compressed, normal) = (sparse(&dense), Normal::new(&dense));
        let unstored = Transposed(Transposed(&compressed));
        for design in [&dense as &dyn Transpose, &by_columns, &compressed, &unstored] {
            check_pseudoinverse(System::Design(design), &normal, rank, &place);
        }
        let ridged = Stacked::new(&dense, 1e4).unwrap();
        check_pseudoinverse(System::Design(&ridged), &Normal::new(&ridged), cols, &place);

        let identity = Dense::from_fn(cols, cols, |i, j| f64::from(i == j)).unwrap();
        let square = Dense::new(cols, cols, image(&normal, identity.entries())).unwrap();
        let (triangle, negative) =
            (Symmetric::from_dense(&square).unwrap(), Negated(sparse(&square)));
        for matrix in [&square as &dyn Operator, &triangle, &Negated(&negative), &normal] {
            check_pseudoinverse(System::Symmetric(matrix), &normal, rank, &place);
        }
    }
}

#[test]
fn a_ragged_band_is_factorised_with_no_ordering() {
    // The differences of each unknown from one of the five before it, and every seventh unknown itself.
    let size = 3000_u32;
    let differences =
        (1..size).flat_map(|i| [(i - 1, i, 1.0), (i - 1, i.saturating_sub(1 + i * i % 5), -1.0)]);
    let pinned = (0..size).step_by(7).map(|i| (size - 1 + i / 7, i, 1.0));
    let design = Sparse::new(3428, size as usize, differences.chain(pinned).collect()).unwrap();
    let mut factoriser = Factoriser::new(System::Design(&design));
    factoriser.appraise().unwrap();
    assert!(factoriser.price(Decomposition::Cholesky).is_known);

    let factor = factoriser.factorise(Decomposition::Cholesky).unwrap().unwrap();
    for width in [1, 70] {
        let x = random(size as usize * width, 3);
        assert_near(&inverse(&factor, &image(&Normal::new(&design), &x)), &x, 1e-10, "the band");
    }
}

#[test]
fn the_graph_of_a_sparse_matrix_shows_whether_ordering_will_be_slow() {
    let size = 20_000_u32;
    let growth = |neighbour: &dyn Fn(u32, u32) -> u32| {
        let links = (0..size).flat_map(|i| [1, 2].map(|k| (i, neighbour(i, k) % size)));
        let entries =
            links.flat_map(|(i, j)| [(i, j, -1.0), (j, i, -1.0), (i, i, 2.0), (j, j, 2.0)]);
        let matrix = Sparse::new(size as usize, size as usize, entries.collect()).unwrap();
        let mut factoriser = Factoriser::new(System::Symmetric(&matrix));
        let guess = factoriser.price(Decomposition::Cholesky).work;
        factoriser.appraise().unwrap();
        let price = factoriser.price(Decomposition::Cholesky);
        assert!(!price.is_known);
        price.work / guess
    };
    assert!(growth(&|i, k| i + 140_u32.pow(k - 1)) < 1.01);
    assert!(growth(&|i, k| i * 7919 + k * (i * i % 10_007)) > 2.0);
}

#[test]
fn an_indefinite_matrix_has_no_factor() {
    for entries in [[1.0, 2.0, 2.0, 1.0], [1.0, 1.0, 1.0, 0.0], [-1.0, 0.0, 0.0, 1.0]] {
        let matrix = Dense::new(2, 2, entries.into()).unwrap();
        for decomposition in [Decomposition::Cholesky, Decomposition::Spectral] {
            assert!(
                Factoriser::new(System::Symmetric(&matrix))
                    .factorise(decomposition)
                    .unwrap()
                    .is_none()
            );
        }
    }
}

#[test]
fn an_incomplete_factor_agrees_with_its_matrix_wherever_that_has_entries() {
    let entry = |i: usize, j: usize| match i.abs_diff(j) {
        0 => 4.0 + (i % 3) as f64,
        1 | 6 => -1.0,
        _ => 0.0,
    };
    let matrix = sparse(&Dense::from_fn(36, 36, entry).unwrap());
    let factor = IncompleteCholesky::new(System::Symmetric(&matrix)).unwrap();
    let identity = Dense::from_fn(36, 36, |i, j| f64::from(i == j)).unwrap();
    let (values, vectors) = Dense::new(36, 36, inverse(&factor, identity.entries()))
        .unwrap()
        .symmetric_eigen()
        .unwrap();
    let product = |i: usize, j: usize| {
        (0..36).map(|k| vectors.row(k)[i] * vectors.row(k)[j] / values[k]).sum::<f64>()
    };
    for (i, j) in (0..36 * 36).map(|at| (at / 36, at % 36)).filter(|&(i, j)| entry(i, j) != 0.0) {
        assert!((product(i, j) - entry(i, j)).abs() < 1e-12, "({i}, {j})");
    }
    assert!(product(6, 1) > 0.1, "the fill is dropped");

    // Kershaw's matrix is positive definite, but has no incomplete factor until its diagonal is raised.
    let rows = [[3, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3]];
    let matrix = sparse(&Dense::from_fn(4, 4, |i, j| f64::from(rows[i][j])).unwrap());
    let (factor, x) = (IncompleteCholesky::new(System::Symmetric(&matrix)).unwrap(), random(4, 0));
    assert!(vector::dot(&x, &inverse(&factor, &x)) > 0.0);
}

#[test]
fn a_residual_in_doubled_precision_is_that_of_whole_numbers() {
    let whole =
        |len, seed| random(len, seed).iter().map(|x| (x * 1e12) as i128).collect::<Vec<_>>();
    let real = |numbers: &[i128]| numbers.iter().map(|&x| x as f64).collect::<Vec<_>>();
    for size in [5, 401] {
        let (entries, x) = (whole(size * size, 1), whole(size, 2));
        let entry = |i: usize, j: usize| entries[i.max(j) * size + i.min(j)];
        let product = |x: &[i128]| {
            (0..size).map(|i| (0..size).map(|j| entry(i, j) * x[j]).sum()).collect::<Vec<i128>>()
        };
        // The target is the product, rounded, so in working precision the residual is all rounding.
        let target = real(&product(&x));
        let misfit: Vec<i128> =
            target.iter().zip(product(&x)).map(|(&y, image)| y as i128 - image).collect();
        let shifted: Vec<i128> = misfit.iter().zip(&x).map(|(r, x)| r - 3 * x).collect();

        let dense = Dense::from_fn(size, size, |i, j| entry(i, j) as f64).unwrap();
        let (triangle, compressed, by_columns) =
            (Symmetric::from_dense(&dense).unwrap(), sparse(&dense), Transposed(&dense));
        let [mut got, mut descent] = [(); 2].map(|()| vec![0.0; size]);
        for matrix in [&dense as &dyn Operator, &triangle, &compressed, &by_columns] {
            Shifted::new(matrix, 3.0)
                .unwrap()
                .stored()
                .unwrap()
                .residual(&real(&x), &target, &mut got)
                .unwrap();
            assert_near(&got, &real(&shifted), 1e-13, "symmetric");
            matrix
                .stored()
                .unwrap()
                .least_squares_residual(&real(&x), &target, &mut got, &mut descent)
                .unwrap();
            assert_near(&descent, &real(&product(&misfit)), 1e-13, "design");
        }
    }
}

#[test]
fn fused_passes_give_what_separate_ones_do() {
    for (rows, cols, width) in [(3001, 53, 1), (1203, 301, 3), (70_001, 2, 2), (9, 4, 1)] {
        let design =
            Stacked::new(Dense::new(rows, cols, random(rows * cols, 0)).unwrap(), 2.0).unwrap();
        let (x, target) = (random(cols * width, 1), random((rows + cols) * width, 2));
        let (mut misfit, mut descent) = (target.clone(), vec![0.0; x.len()]);
        design.descend(&x, &mut target.clone(), &mut misfit, &mut descent).unwrap();
        let want: Vec<f64> =
            target.iter().zip(image(&design, &x)).map(|(y, image)| y - image).collect();
        assert_near(&misfit, &want, 1e-14, "misfit");
        assert_near(&descent, &image(&Transposed(&design), &want), 1e-13, "descent");
    }

    // Diagonals with one value, with values in single precision, and with any.
    let (size, noise) = (30_011_u32, random(30_011, 3));
    let row = |i: u32| {
        [
            (i, i, noise[i as usize]),
            (i, i + 1, 0.1 * f64::from(!i.is_multiple_of(50))),
            (i, i + 70, f64::from(i % 9)),
        ]
    };
    let entries: Vec<_> = (0..size).flat_map(row).filter(|entry| entry.1 < size).collect();
    let (x, mut want) = (random(2 * noise.len(), 4), vec![0.0; 2 * noise.len()]);
    for (x, y) in x.chunks(noise.len()).zip(want.chunks_mut(noise.len())) {
        entries.iter().for_each(|&(i, j, value)| y[i as usize] += value * x[j as usize]);
    }
    let (mut got, mut sums) = (want.clone(), [[1.0; 3]; 2]);
    Sparse::new(noise.len(), noise.len(), entries)
        .unwrap()
        .apply_and_measure(&x, &mut got, &mut sums)
        .unwrap();
    assert_near(&got, &want, 1e-15, "image");
    for (sums, (x, y)) in sums.iter().zip(x.chunks(noise.len()).zip(want.chunks(noise.len()))) {
        assert_near(
            sums,
            &[vector::dot(x, x), vector::dot(x, y), vector::dot(y, y)],
            1e-13,
            "sums",
        );
    }
}
