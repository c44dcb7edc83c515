//! The spectrum of matrices whose eigenvalues are known.

use std::f64::consts::PI;
use std::ops::ControlFlow;

use sr_algos::operator::{ApplyError, Dense, Operator};
use sr_algos::{Certainty, Error, Problem, Spectrum, spectrum};

/// A diagonal matrix between two reflections, which shows only its products.
struct Reflected(Vec<f64>);

impl Operator for Reflected {
    fn shape(&self) -> (usize, usize) {
        (self.0.len(), self.0.len())
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let reflect = |v: &mut [f64]| {
            let twice_mean = 2.0 * v.iter().sum::<f64>() / v.len() as f64;
            v.iter_mut().for_each(|entry| *entry -= twice_mean);
        };
        y.copy_from_slice(x);
        for vector in y.chunks_mut(self.0.len()) {
            reflect(vector);
            vector.iter_mut().zip(&self.0).for_each(|(entry, value)| *entry *= value);
            reflect(vector);
        }
        Ok(())
    }
}

fn of(matrix: impl Operator, products: Option<usize>, seed: u64) -> Result<Spectrum, Error> {
    let target = vec![0.0; matrix.shape().0];
    spectrum(&Problem::hessian(matrix, target)?, products, seed, &mut |_, _| {
        ControlFlow::Continue(())
    })
}

/// Finds the spectrum with these eigenvalues, and checks all that it claims for certain.
fn checked(values: impl Iterator<Item = f64>, products: usize) -> Spectrum {
    let mut values: Vec<f64> = values.collect();
    let found = of(Reflected(values.clone()), Some(products), 1).unwrap();
    values.sort_by(f64::total_cmp);
    let (size, slack) = (values.len(), |value: f64| 1e-8 * value.abs() + found.rounding);
    assert!(found.products <= products && found.indices.is_sorted_by(|a, b| a < b));
    for (&index, &value) in found.indices.iter().zip(&found.eigenvalues) {
        assert!((value - values[index]).abs() <= slack(value), "{index}: {value}");
    }
    let ends = [
        (found.lambda_min - values[0], found.lambda_min, found.lambda_min_basis),
        (values[size - 1] - found.lambda_max, found.lambda_max, found.lambda_max_basis),
    ];
    for (inward, value, basis) in ends {
        assert!(inward >= -slack(value), "{value} is outside the spectrum");
        assert!(basis == Certainty::Estimated || inward <= slack(value), "{value} is no end");
    }
    let mass: f64 = found.density.weights.iter().sum();
    assert!((mass / size as f64 - 1.0).abs() < 1e-12 && found.density.nodes.is_sorted());
    found
}

fn ranks(size: i32) -> impl Iterator<Item = f64> {
    (1..=size).map(f64::from)
}

#[test]
fn a_small_matrix_is_diagonalised() {
    let path = Dense::from_fn(70, 70, |row, col| f64::from(row.abs_diff(col) == 1)).unwrap();
    let found = of(path, None, 0).unwrap();
    assert_eq!((found.eigenvalues.len(), found.density_basis), (70, Certainty::Exact));
    for (value, k) in found.eigenvalues.iter().zip(ranks(70)) {
        assert!((value + 2.0 * (PI * k / 71.0).cos()).abs() < found.rounding);
    }
    assert_eq!((found.trace, found.trace_error), (0.0, None));
}

#[test]
fn both_ends_of_an_indefinite_matrix_converge_at_any_scale() {
    for scale in [1e-150, 1.0, 1e150] {
        let found = checked(ranks(1000).map(|k| scale * (PI * k).cos() / k), 400);
        assert!(found.ends().iter().all(|end| end.len() >= 10));
    }
}

#[test]
fn repeated_eigenvalues_are_listed_as_often_as_they_occur() {
    let outliers = [3.0, 3.0, 3.0, 2.0, 2.0, -2.0, -2.0];
    let found = checked(ranks(1000).map(|k| k / 1000.0).chain(outliers), 300);
    assert_eq!(found.ends().map(|end| end.len()), [2, 5]);
    for copies in [2.0, 5.0, 40.0] {
        let found = checked(ranks(1000).map(|k| (k / copies).ceil().recip()), 400);
        assert_eq!(found.lambda_max_basis, Certainty::Converged);
    }
}

#[test]
fn projected_out_eigenvectors_leave_no_eigenvalue_at_zero() {
    let found = checked(ranks(1000).map(|k| 1.0 + k.recip()), 900);
    assert_eq!(found.lambda_min_basis, Certainty::Estimated);
}

#[test]
fn a_matrix_with_few_distinct_eigenvalues_is_resolved() {
    let shapes: [fn(f64) -> f64; 4] =
        [|_| 0.0, |_| -1.0, |k| (6.0 - k).max(0.0), |k| (PI * k).cos().round()];
    for shape in shapes {
        let found = checked(ranks(500).map(shape), 100);
        assert_eq!([found.lambda_min_basis, found.lambda_max_basis], [Certainty::Converged; 2]);
    }
}

#[test]
fn the_trace_and_the_density_are_estimated_within_their_errors() {
    let values: Vec<f64> = ranks(600).map(|k| k.sin() + 20.0 / (k * k)).collect();
    let bump = |x: f64| (-8.0 * (x - 0.5).powi(2)).exp();
    let (trace, near) = (values.iter().sum::<f64>(), values.iter().copied().map(bump).sum::<f64>());
    // Signs would give the trace of a nearly diagonal matrix with hardly any error.
    let vectors = Dense::from_fn(600, 600, |row, col| {
        (2.0 / 601.0_f64).sqrt() * (PI * ((row + 1) * (col + 1)) as f64 / 601.0).sin()
    });
    let matrix = Rotated(vectors.unwrap(), values);
    let mut squares = 0.0;
    for seed in 0..12 {
        let found = of(&matrix, Some(400), seed).unwrap();
        squares += ((found.trace - trace) / found.trace_error.unwrap()).powi(2) / 12.0;
        let atoms = found.density.nodes.iter().zip(&found.density.weights);
        let estimate: f64 = atoms.map(|(&node, weight)| weight * bump(node)).sum();
        assert!((estimate / near - 1.0).abs() < 0.12, "{estimate} for {near}");
    }
    assert!((0.3..4.0).contains(&squares), "the mean squared score is {squares}");
}

/// A diagonal matrix in the basis of a symmetric orthogonal one.
struct Rotated(Dense, Vec<f64>);

impl Operator for Rotated {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let mut inner = vec![0.0; x.len()];
        self.0.apply(x, &mut inner)?;
        inner.iter_mut().zip(self.1.iter().cycle()).for_each(|(entry, value)| *entry *= value);
        self.0.apply(&inner, y)
    }
}

#[test]
fn bad_input_is_refused() {
    assert!(matches!(of(Reflected(vec![1.0; 100]), Some(29), 0), Err(Error::Parameter(_))));
    for products in [50, 100] {
        let broken = Reflected(vec![f64::NAN; 100]);
        assert!(matches!(of(broken, Some(products), 0), Err(Error::NotFinite)));
    }
}
