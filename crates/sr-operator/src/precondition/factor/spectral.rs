//! The pseudoinverse from the eigenvalues of a scaled matrix, or from the singular values of a scaled design.

use std::ops::Range;

use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{Mat, MatMut, MatRef, Side};

use super::cholesky::{INVERSE_STEPS, Matrix, NULL_SINGULAR_VALUE, POWER_STEPS, rounding};
use super::null_space::{self, FEW, NullSpace, has_dropped_entries};
use super::qr::{orthonormalise, triangular_factor};
use super::{
    Decomposition, Factor, Findings, Uncertainty, column_scales, dense, largest_eigenvalue,
};
use crate::dense::gemm::parallelism;
use crate::parallel::stretches;
use crate::stored::Entries;
use crate::vector::{fused, irregular};
use crate::{ApplyError, Dense, Error, Normal, Operator, Outer, Scales, Stored, System};

/// The relative rounding of an entry of the factors.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// The scaled matrix `V Σ² Vᵀ`, over the unknowns whose scale is not 0.
struct Spectrum {
    /// `Σ` without what counts as 0, descending.
    values: Vec<f64>,
    /// `V`: a column for each value, then the null vectors, unless the design is wide.
    vectors: Mat<f64>,
    /// How far rounding may have rotated those vectors.
    noise: f64,
}

/// The unknowns whose scale is not 0, with that scale.
fn kept(scales: &Scales) -> (Vec<usize>, Vec<f64>) {
    scales.norms().iter().copied().enumerate().filter(|&(_, norm)| norm > 0.0).unzip()
}

pub(super) fn factorise<'a>(
    system: System<'a>,
    stored: Stored,
) -> Result<Option<Factor<'a>>, ApplyError> {
    let found = match system {
        System::Symmetric(_) => eigenvalues(system, stored)?,
        System::Design(_) => singular_values(system, stored)?,
    };
    let Some((scales, Spectrum { values, vectors, noise })) = found else { return Ok(None) };
    let ((unknowns, norms), rank) = (kept(&scales), values.len());
    let (size, count) = (scales.norms().len(), unknowns.len());
    // The matrix is `root·rootᵀ`, and its pseudoinverse `inverse·inverseᵀ`.
    let mut root = vectors.get(.., ..rank).to_owned();
    for (col, &value) in values.iter().enumerate() {
        fused([root.col_as_slice_mut(col)], [&norms], move |[entry], [norm]| {
            ([norm * entry * value], [])
        });
    }
    let all_factors = scales.inverses();
    let factors: Vec<f64> = unknowns.iter().map(|&unknown| all_factors[unknown]).collect();
    // From here on, vectors have an entry for every unknown.
    let spread = |matrix: MatRef<f64>| {
        let mut whole = Mat::zeros(size, matrix.ncols());
        for col in 0..matrix.ncols() {
            unknowns
                .iter()
                .enumerate()
                .for_each(|(row, &to)| whole[(to, col)] = matrix[(row, col)]);
        }
        whole
    };
    let spread_rows = |matrix: Mat<f64>| {
        let mut rows = Dense::zeros(matrix.ncols(), size)?;
        for (col, row) in rows.entries_mut().chunks_mut(size).enumerate() {
            unknowns.iter().zip(matrix.col_as_slice(col)).for_each(|(&to, &entry)| row[to] = entry);
        }
        Ok::<_, Error>(rows)
    };
    let (inverse, mut uncertainty) = if vectors.ncols() == count {
        let whitened = Mat::from_fn(count, rank, |row, col| vectors[(row, col)] / values[col]);
        let mut inverse = spread_rows(whitened)?;
        let null = null_space(
            (system, stored),
            &inverse,
            spread(vectors.get(.., rank..)),
            &all_factors,
            noise,
        )?;
        for row in inverse.entries_mut().chunks_mut(size) {
            fused([row], [&all_factors], |[entry], [factor]| ([entry * factor], []));
        }
        null.remove(inverse.entries_mut());
        (inverse, null.uncertainty)
    } else {
        drop(vectors);
        let (basis, triangle) = orthonormalise(root.as_ref());
        let mut inverse = basis.clone();
        // With `root = Q T`, the transpose of `inverse` is `T⁻¹ Qᵀ`.
        solve_upper_triangular_in_place(
            triangle.as_ref(),
            inverse.as_mut().transpose_mut(),
            parallelism(count * rank * rank),
        );
        // The solution is Jᵀu, so rounding perturbs it in proportion to the columns' norms and to u. Refinement cannot
        // remove the part of that perturbation which lies in the null space.
        let (signs, size) = (irregular(count), ROUNDING * inverse.norm_l2());
        let moved = Mat::from_fn(count, 1, |row, _| size * signs[row] / factors[row]);
        let stays = spread((&moved - &basis * (basis.transpose() * &moved)).as_ref());
        let mut uncertainty = Uncertainty::default();
        uncertainty.add(vec![1.0; all_factors.len()], stays.col_as_slice(0), &all_factors);
        drop(basis);
        (spread_rows(inverse)?, uncertainty)
    };
    uncertainty.gap = if rank < count { noise } else { 0.0 };
    let inverse = Normal::new(inverse);
    let matrix = Outer::new(root);
    let findings = Findings {
        decomposition: Decomposition::Spectral,
        rank,
        lambda_min: largest_eigenvalue(size, INVERSE_STEPS, |x, y| inverse.apply(x, y))?.recip(),
        lambda_max: largest_eigenvalue(count, POWER_STEPS, |x, y| matrix.apply(x, y))?,
        scaled_lambda_min: values[rank - 1].powi(2),
        scaled_condition: (values[0] / values[rank - 1]).powi(2),
        uncertainty,
        scales,
        read: None,
    };
    Ok(Some(Factor { inverse: Box::new(inverse), findings }))
}

/// The null space that the orthonormal `vectors` span. With `W` for `whitened`, the scaled pseudoinverse is `WᵀW`.
fn null_space(
    (system, stored): (System, Stored),
    whitened: &Dense,
    vectors: Mat<f64>,
    inverse_scales: &[f64],
    noise: f64,
) -> Result<NullSpace, ApplyError> {
    let solve = &|vector: &mut [f64]| {
        let (rank, mut between) = (whitened.shape().0, vec![0.0; whitened.shape().0]);
        whitened.product::<true, false>(rank, vector, &mut between);
        whitened.product::<false, true>(rank, &between, vector);
    };
    let scaled = null_space::Scaled { system, stored: Some(stored), inverse_scales, solve };
    let refined = match vectors.ncols() {
        0 => return Ok(NullSpace::default()),
        1..=FEW => scaled.refine(vectors.as_ref(), &|_| true)?,
        _ => None,
    };
    let (vectors, noise) = refined.unwrap_or((vectors, noise));
    NullSpace::new(vectors.as_ref(), inverse_scales, noise)
}

/// `None` if the matrix is not positive semidefinite.
fn eigenvalues(system: System, stored: Stored) -> Result<Option<(Scales, Spectrum)>, ApplyError> {
    let mut matrix = dense::matrix(system, stored, false)?;
    let Some(scales) = Scales::new(Matrix::diagonal(&matrix), system) else { return Ok(None) };
    if has_dropped_entries(&scales, |x, y| Operator::apply(&matrix, x, y))? {
        return Ok(None);
    }
    let ((_, row_norm), (unknowns, _)) = (matrix.scale(&scales.inverses()), kept(&scales));
    let count = unknowns.len();
    let scaled = Mat::from_fn(count, count, |row, col| matrix.row(unknowns[col])[unknowns[row]]);
    drop(matrix);
    let eigen = scaled.self_adjoint_eigen(Side::Lower).map_err(|_| Error::NoEigenvalues)?;
    let (lowest, highest) = (eigen.S()[0], eigen.S()[count - 1]);
    if lowest < -system.operator().precision().indefinite() * highest {
        return Ok(None);
    }
    // A negative eigenvalue shows how large the rounding is.
    let level = rounding(system, count, (8.0 * highest, row_norm)).max(-2.0 * lowest);
    let descending = (0..count).rev().map(|index| eigen.S()[index]);
    let values: Vec<f64> = descending.take_while(|&value| value > level).map(f64::sqrt).collect();
    let Some(least) = values.last() else { return Ok(None) };
    let (noise, vectors) = (level / (least * least), eigen.U().reverse_cols().to_owned());
    Ok(Some((scales, Spectrum { values, vectors, noise })))
}

/// A design with its ridge written out, its columns scaled, and those that have no scale left out.
struct Scaled<'a> {
    stored: Stored<'a>,
    /// For each column, its place and its factor.
    places: Vec<Option<(usize, f64)>>,
}

impl Scaled<'_> {
    fn fill(&self, rows: Range<usize>, mut zeros: MatMut<f64>) {
        let (own, first) = (self.stored.shape().0, rows.start);
        let mut set = |row: usize, col: usize, value: f64| {
            if let Some((place, factor)) = self.places[col] {
                zeros[(row - first, place)] = factor * value;
            }
        };
        let stored_rows = first.min(own)..rows.end.min(own);
        match self.stored.entries {
            Entries::Dense(matrix) => {
                for rows in stretches(stored_rows, 16) {
                    for col in 0..matrix.ncols() {
                        rows.clone().for_each(|row| set(row, col, matrix[(row, col)]));
                    }
                }
            }
            Entries::Sparse(matrix) => stored_rows
                .for_each(|row| matrix.row(row).for_each(|(col, value)| set(row, col, value))),
            Entries::Triangle(_) => unreachable!("a design is not stored as a triangle"),
        }
        (first.max(own)..rows.end).for_each(|row| set(row, row - own, self.stored.ridge.sqrt()));
    }
}

fn singular_values(
    system: System,
    stored: Stored,
) -> Result<Option<(Scales, Spectrum)>, ApplyError> {
    let Some(scales) = column_scales(system, stored) else { return Ok(None) };
    let ((unknowns, norms), matrix) = (kept(&scales), system.operator());
    let (rows, count, mut places) =
        (matrix.shape().0, unknowns.len(), vec![None; matrix.shape().1]);
    for (place, (&col, norm)) in unknowns.iter().zip(norms).enumerate() {
        places[col] = Some((place, norm.recip()));
    }
    let (scaled, precision) = (Scaled { stored, places }, matrix.precision().products);
    let decompose = |triangle: Mat<f64>| {
        let svd = triangle.svd().map_err(|_| Error::NoEigenvalues)?;
        let level = NULL_SINGULAR_VALUE.max(4.0 * precision) * svd.S()[0];
        let all = svd.S().column_vector().iter().copied();
        Ok::<_, Error>((
            all.take_while(|&value| value > level).collect::<Vec<_>>(),
            svd.V().to_owned(),
        ))
    };
    let (values, vectors) = if rows >= count {
        decompose(triangular_factor((rows, count), |rows, zeros| scaled.fill(rows, zeros)))?
    } else {
        let mut whole = Mat::zeros(rows, count);
        scaled.fill(0..rows, whole.as_mut());
        let tall: MatRef<f64> = whole.transpose();
        let (values, left) = decompose(triangular_factor((count, rows), |rows, mut zeros| {
            zeros.copy_from(tall.get(rows, ..))
        }))?;
        let mix = Mat::from_fn(rows, values.len(), |row, col| left[(row, col)] / values[col]);
        (values, tall * mix)
    };
    let Some(least) = values.last() else { return Ok(None) };
    let noise = 16.0 * precision * values[0] / least;
    Ok(Some((scales, Spectrum { values, vectors, noise })))
}
