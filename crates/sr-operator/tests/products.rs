//! Every operator against a plain double loop, across the sizes where its code changes regime.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sr_operator::faer::sparse::{SparseColMat, SparseRowMat, SymbolicSparseColMat, Triplet};
use sr_operator::faer::{Mat, MatRef};
use sr_operator::{
    ApplyError, Decomposition, Dense, Diagonal, Error, Factoriser, FnOperator, Inverse, Operator,
    Outer, Preconditioner, Shifted, Sparse, Stacked, Subspace, Symmetric, System, Transpose,
    vector,
};

fn random(len: usize, seed: u64) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..len).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn check_map(
    (rows, cols): (usize, usize),
    apply: impl Fn(&[f64], &mut [f64]),
    entry: impl Fn(usize, usize) -> f64,
) {
    for width in [0, 1, 2, 5, 17] {
        let x = random(width * cols, 7);
        let mut y = vec![f64::NAN; width * rows];
        apply(&x, &mut y);
        for (at, got) in y.iter().enumerate() {
            let want: f64 = (0..cols).map(|j| entry(at % rows, j) * x[at / rows * cols + j]).sum();
            assert!(
                (got - want).abs() < 1e-13 * cols as f64,
                "{rows} x {cols}, {width} vectors, at {at}"
            );
        }
    }
}

fn check(operator: &impl Operator, entry: impl Fn(usize, usize) -> f64) {
    check_map(operator.shape(), |x, y| operator.apply(x, y).unwrap(), &entry);
    let (rows, cols) = operator.shape();
    let (picked, mut columns) = ([cols - 1, 0, cols / 2], vec![f64::NAN; 3 * rows]);
    operator.columns(&picked, &mut columns).unwrap();
    assert!(
        columns
            .iter()
            .enumerate()
            .all(|(at, got)| (got - entry(at % rows, picked[at / rows])).abs() < 1e-13)
    );
    assert!(
        operator
            .diagonal()
            .iter()
            .flatten()
            .enumerate()
            .all(|(i, got)| (got - entry(i, i)).abs() < 1e-13)
    );
}

fn check_both(operator: &impl Transpose, entry: impl Fn(usize, usize) -> f64) {
    let (rows, cols) = operator.shape();
    check(operator, &entry);
    let square = |col: usize| (0..rows).map(|row| entry(row, col).powi(2)).sum::<f64>();
    assert!(
        operator
            .column_squares()
            .iter()
            .flatten()
            .enumerate()
            .all(|(col, got)| (got - square(col)).abs() < 1e-13 * rows as f64)
    );
    check_map((cols, rows), |x, y| operator.apply_transpose(x, y).unwrap(), |i, j| entry(j, i));
}

const SHAPES: [(usize, usize); 10] = [
    (1, 1),
    (3, 9),
    (300, 7),
    (2, 30),
    (8, 8),
    (37, 19),
    (701, 523),
    (50_001, 3),
    (5, 60_003),
    (600, 4100),
];

#[test]
fn dense() {
    for (rows, cols) in SHAPES {
        let a = random(rows * cols, 1);
        check_both(&Dense::new(rows, cols, a.clone()).unwrap(), |i, j| a[i * cols + j]);
    }
}

#[test]
fn symmetric() {
    for n in [1, 2, 7, 8, 9, 64, 131, 700, 2213] {
        let a = random(n * n, 2);
        let entry = |i: usize, j: usize| a[i.max(j) * n + i.min(j)];
        check(&Symmetric::from_fn(n, entry).unwrap(), entry);
        let mut whole: Vec<f64> = (0..n * n).map(|at| entry(at / n, at % n)).collect();
        check(&Dense::borrowed(n, n, &whole).unwrap().into_symmetric().unwrap(), entry);
        whole[n - 1] += 0.5;
        assert_eq!(Dense::borrowed(n, n, &whole).unwrap().into_symmetric().is_err(), n > 1);
        check(&Symmetric::from_dense(&Dense::from_fn(n, n, entry).unwrap()).unwrap(), entry);
    }
}

#[test]
fn sparse_with_repeats_and_empty_rows() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for (rows, cols) in SHAPES {
        let mut a = vec![0.0; rows * cols];
        let mut entries = Vec::new();
        for value in random(rows * cols / 3, 4) {
            let (i, j) = (rng.random_range(0..rows) & !2, rng.random_range(0..cols));
            a[i * cols + j] += value;
            entries.push((i as u32, j as u32, value));
        }
        check_both(&Sparse::new(rows, cols, entries).unwrap(), |i, j| a[i * cols + j]);
    }
}

#[test]
fn diagonal_and_compositions() {
    let (a, d) = (random(7 * 4, 5), random(7, 6));
    let dense = Dense::new(7, 4, a.clone()).unwrap();
    let diagonal = Diagonal::new(d.clone()).unwrap();
    check_both(&diagonal, |i, j| if i == j { d[i] } else { 0.0 });
    check(&Shifted::new(&diagonal, 0.5).unwrap(), |i, j| if i == j { d[i] + 0.5 } else { 0.0 });
    check(&Outer::new(&dense), |i, j| (0..4).map(|k| a[4 * i + k] * a[4 * j + k]).sum());
    let stacked =
        |i: usize, j: usize| if i < 7 { a[4 * i + j] } else { f64::from(i - 7 == j) * 1.5 };
    check_both(&Stacked::new(&dense, 2.25).unwrap(), stacked);
}

#[test]
fn asymmetry_is_named_unless_it_is_in_the_last_digits() {
    let matrices = |upper: f64, lower: f64| {
        let entries = vec![(0, 0, 1.0), (0, 1, upper), (1, 0, lower), (1, 1, 1.0)];
        let dense = Dense::new(2, 2, entries.iter().map(|entry| entry.2).collect()).unwrap();
        let entries = entries.into_iter().filter(|entry| entry.2 != 0.0).collect();
        (Symmetric::from_dense(&dense), Sparse::new(2, 2, entries).unwrap().symmetrized())
    };
    let (dense, sparse) = matrices(1.0, 0.0);
    let want = Error::NotSymmetric { row: 1, col: 2, value: 1.0, mirror: 0.0 };
    assert_eq!((dense.unwrap_err(), sparse.unwrap_err()), (want.clone(), want));
    for (upper, lower) in [(0.5, 0.5 + 1e-8), (1e-8, 0.0)] {
        let (dense, sparse) = matrices(upper, lower);
        let mean = |i, j| if i == j { 1.0 } else { 0.5 * (upper + lower) };
        check(&dense.unwrap(), mean);
        check(&sparse.unwrap(), mean);
    }
}

#[test]
fn bad_input_is_an_error() {
    assert!(matches!(
        Dense::new(2, 2, vec![0.0, 0.0, f64::NAN, 0.0]),
        Err(Error::NotFinite { row: 2, col: 1, .. })
    ));
    assert!(matches!(Dense::new(2, 2, vec![0.0]), Err(Error::Length { .. })));
    assert!(matches!(Dense::zeros(1 << 30, 1 << 30), Err(Error::Memory { .. })));
    assert!(matches!(Sparse::new(2, 2, vec![(2, 0, 1.0)]), Err(Error::Outside { row: 3, .. })));
    assert!(Dense::zeros(2, 3).unwrap().apply(&[0.0; 3], &mut [0.0; 3]).is_err());
}

#[test]
fn norms_survive_extreme_scales() {
    let x = random(100_003, 8);
    let plain = x.iter().map(|x| x * x).sum::<f64>().sqrt();
    for scale in [1e-200, 1.0, 1e200] {
        let scaled: Vec<f64> = x.iter().map(|x| x * scale).collect();
        assert!((vector::norm(&scaled) / (plain * scale) - 1.0).abs() < 1e-13);
    }
}

#[test]
fn a_basis_stays_orthonormal_on_nearly_dependent_vectors() {
    let (mut basis, mut kept) = (Subspace::new(50, 20).unwrap(), Vec::<Vec<f64>>::new());
    for seed in 0..20 {
        let mut x = random(50, 100);
        vector::add_scaled(&mut x, 1e-12, &random(50, seed));
        let norm = basis.orthogonalize(&mut x);
        vector::scale(&mut x, norm.recip());
        assert!(kept.iter().all(|other| vector::dot(other, &x).abs() < 1e-15));
        assert!(basis.push(&x));
        kept.push(x);
    }
    assert!(!basis.push(&kept[0]));
}

#[test]
fn sparse_on_a_few_diagonals() {
    for (rows, cols) in [(1, 1), (40, 40), (1500, 1500), (700, 1300), (1300, 700)] {
        // Two of the diagonals mirror each other, and one has gaps.
        let entry = |i: usize, j: usize| match j as i64 - i as i64 {
            -1 | 1 => (i.min(j) as f64).sin(),
            0 if i % 9 != 4 => (j as f64).cos(),
            30 => (j % 5) as f64,
            _ => 0.0,
        };
        let places =
            (0..rows).flat_map(|i| (0..cols).map(move |j| (i as u32, j as u32, entry(i, j))));
        check_both(
            &Sparse::new(rows, cols, places.filter(|place| place.2 != 0.0).collect()).unwrap(),
            entry,
        );
    }
}

#[test]
fn compressed_rows_are_checked_and_put_in_order() {
    let rows =
        |starts: &[usize], indices: &[u32]| Sparse::from_rows(3, starts, indices, &[1.0, 2.0, 4.0]);
    check_both(&rows(&[0, 2, 3], &[0, 2, 1]).unwrap(), |i, j| {
        [[1.0, 0.0, 2.0], [0.0, 4.0, 0.0]][i][j]
    });
    check_both(&rows(&[0, 3], &[2, 0, 2]).unwrap(), |_, j| [2.0, 0.0, 5.0][j]);
    assert!(
        rows(&[0, 3], &[0, 1, 3]).is_err()
            && rows(&[0, 4, 3], &[0, 1, 2]).is_err()
            && rows(&[], &[]).is_err()
    );
}

#[test]
fn faer_dense_with_any_strides() {
    for (rows, cols) in SHAPES {
        let a = random(rows * cols, 9);
        let entry = |i: usize, j: usize| a[i * cols + j];
        let owned = Mat::from_fn(rows, cols, entry);
        check_both(&owned, entry);
        check_both(&MatRef::from_row_major_slice(&a, rows, cols), entry);
        let reversed = owned.reverse_rows().reverse_cols();
        check_both(&reversed, |i, j| entry(rows - 1 - i, cols - 1 - j));
    }
    assert!(Mat::<f64>::zeros(2, 3).apply(&[0.0; 3], &mut [0.0; 3]).is_err());
    assert!(Mat::<f64>::zeros(2, 0).apply(&[], &mut [0.0; 2]).is_err());
}

#[test]
fn faer_sparse_by_rows_and_by_columns() {
    for (rows, cols) in [(1, 1), (3, 9), (37, 19), (200, 200)] {
        let a = random(rows * cols, 10);
        let entry = |i: usize, j: usize| a[i * cols + j] * f64::from(a[i * cols + j] > 0.4);
        let places = (0..rows).flat_map(|i| (0..cols).map(move |j| (i, j)));
        let triplets: Vec<_> = places
            .filter(|&(i, j)| entry(i, j) != 0.0)
            .map(|(i, j)| Triplet::new(i as u32, j as u32, entry(i, j)))
            .collect();
        let by_columns = SparseColMat::try_new_from_triplets(rows, cols, &triplets).unwrap();
        let by_rows = SparseRowMat::try_new_from_triplets(rows, cols, &triplets).unwrap();
        check_both(&by_columns, entry);
        check_both(&by_columns.as_ref(), entry);
        check_both(&Sparse::try_from(&by_columns).unwrap(), entry);
        check_both(&by_rows, entry);
        check_both(&by_rows.as_ref(), entry);
        check_both(&Sparse::try_from(&by_rows.as_ref()).unwrap(), entry);
    }
}

#[test]
fn faer_sparse_with_repeated_and_unsorted_entries() {
    let pattern = SymbolicSparseColMat::new_unsorted_checked(
        2,
        2,
        vec![0_usize, 3, 4],
        None,
        vec![0, 1, 0, 1],
    );
    let matrix = SparseColMat::new(pattern, vec![1.0, 2.0, 4.0, 8.0]);
    let entry = |i: usize, j: usize| [[5.0, 0.0], [2.0, 8.0]][i][j];
    check_both(&matrix, entry);
    check_both(&matrix.transpose(), |i, j| entry(j, i));
    check_both(&Sparse::try_from(&matrix).unwrap(), entry);
}

#[test]
fn faer_matrices_are_factorised_and_give_residuals() {
    let (a, x) = (random(9 * 4, 11), random(4, 12));
    let padded = Mat::from_fn(12, 4, |i, j| if i < 9 { a[4 * i + j] } else { f64::NAN });
    let by_columns = padded.subrows(0, 9);
    for design in [by_columns, MatRef::from_row_major_slice(&a, 9, 4), by_columns.reverse_rows()] {
        let (mut image, mut normal, mut solution) = ([0.0; 9], [0.0; 4], [0.0; 4]);
        design.apply(&x, &mut image).unwrap();
        design.apply_transpose(&image, &mut normal).unwrap();
        for decomposition in [Decomposition::Cholesky, Decomposition::Spectral] {
            let factor = Factoriser::new(System::Design(&design)).factorise(decomposition);
            factor.unwrap().unwrap().apply_inverse(&normal, &mut solution).unwrap();
            assert!(solution.iter().zip(&x).all(|(got, want)| (got - want).abs() < 1e-10));
        }
        assert_eq!(design.stored().is_some(), design.row_stride() > 0);
        if let Some(stored) = design.stored() {
            let mut misfit = [f64::NAN; 9];
            stored.least_squares_residual(&x, &image, &mut misfit, &mut normal).unwrap();
            assert!(misfit.iter().chain(&normal).all(|entry| entry.abs() < 1e-14));
        }
    }
}

#[test]
fn closures_on_one_vector() {
    let a = random(7 * 4, 13);
    let places = || (0..7).flat_map(|i| (0..4).map(move |j| (i, j)));
    let operator =
        FnOperator::new(7, 4, |x, y| places().for_each(|(i, j)| y[i] += a[4 * i + j] * x[j]))
            .with_transpose(|x, y| places().for_each(|(i, j)| y[j] += a[4 * i + j] * x[i]));
    check_both(&operator, |i, j| a[4 * i + j]);
    assert!(operator.apply(&[0.0; 4], &mut [0.0; 6]).is_err());
    assert_eq!(operator.with_cost(5).cost(), 5);
}

/// The identity of size 3, for the first vector of a block only.
struct FirstOnly;

impl Operator for FirstOnly {
    fn shape(&self) -> (usize, usize) {
        (3, 3)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        y[..3].copy_from_slice(&x[..3]);
        Ok(())
    }
}

impl Transpose for FirstOnly {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.apply(x, y)
    }
}

#[test]
fn an_operator_that_ignores_blocks_is_told_so() {
    let (boxed, x, y): (Box<dyn Transpose>, _, _) = (Box::new(FirstOnly), [1.0; 6], &mut [0.0; 6]);
    boxed.apply(&x[..3], &mut y[..3]).unwrap();
    let preconditioner: Box<dyn Preconditioner> = Box::new(Inverse(FirstOnly));
    for outcome in [
        boxed.apply(&x, y),
        boxed.apply_transpose(&x, y),
        boxed.apply_and_measure(&x, y, &mut [[0.0; 3]; 2]),
        boxed.descend(&x, &mut [0.0; 6], &mut [0.0; 6], y),
        boxed.columns(&[0, 1], y),
        Shifted::new(&boxed, 1.0).unwrap().apply(&x, y),
        preconditioner.apply_inverse(&x, y),
    ] {
        let want = Error::BlockIgnored { vectors: 2, len: 3 };
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&want));
    }
}

#[test]
fn zeroing_the_rest_of_a_block_is_told_from_a_null_vector() {
    struct ZeroesTheRest;
    impl Operator for ZeroesTheRest {
        fn shape(&self) -> (usize, usize) {
            (3, 3)
        }

        fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
            y.fill(0.0);
            FirstOnly.apply(x, y)
        }
    }
    let (lazy, y): (Box<dyn Operator>, _) = (Box::new(ZeroesTheRest), &mut [0.0; 6]);
    let want = Error::BlockIgnored { vectors: 2, len: 3 };
    assert_eq!(lazy.apply(&[1.0; 6], y).unwrap_err().downcast_ref(), Some(&want));

    let singular: Box<dyn Operator> = Box::new(Diagonal::new(vec![2.0, 0.0, 0.0]).unwrap());
    singular.apply(&[1.0, 1.0, 1.0, 0.0, 1.0, 1.0], y).unwrap();
    assert_eq!(*y, [2.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn matrices_and_preconditioners_can_move_to_another_thread() {
    use sr_operator::{Between, Checked, Findings, IncompleteCholesky, Jacobi, Nystrom};
    fn movable<T: Send + std::fmt::Debug>() {}
    movable::<(Dense, Symmetric, Sparse, Diagonal, Between, Subspace, Outer<Dense>, Error)>();
    movable::<(Checked<Jacobi>, IncompleteCholesky, Nystrom, Findings)>();
    movable::<Box<dyn Operator + Send + Sync>>();
}
