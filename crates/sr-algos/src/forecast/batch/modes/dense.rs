//! The modes from an eigendecomposition of the matrix's short side.

use sr_operator::faer::{Mat, MatRef};
use sr_operator::{Dense, Operator, System, vector};

use super::{Basis, Modes, NULL, by_columns, kernel_product, predictions, targets};
use crate::{Error, Population, Problem};

/// The entries of a stored dense design.
pub(super) fn entries<'a>(problem: &'a Problem) -> Option<MatRef<'a, f64>> {
    match problem.system() {
        System::Design(design) => design.stored()?.dense(),
        System::Symmetric(_) => None,
    }
}

pub(super) fn modes<'a>(
    problem: &'a Problem<'a>,
    population: Population,
    held_out: Option<&dyn Operator>,
) -> Result<Modes<'a>, Error> {
    let (rows, cols) = problem.shape();
    let (eigenvalues, basis, rotation, images) = if rows > cols {
        let basis = match entries(problem) {
            Some(entries) => Basis::Borrowed(entries),
            None => Basis::Owned(columns(problem)?),
        };
        let (values, vectors) = eigen(problem, &Dense::gram(basis.view(), 0.0)?)?;
        let (null, vectors) = (values.partition_point(|&value| value == 0.0), by_columns(&vectors));
        let (values, rank) = (values[null..].to_vec(), cols - null);
        // With JᵀJ u = λu, the mode is Ju/√λ, and as coefficients it gives the solution u√λ.
        let scaled = |power: f64| {
            let factors: Vec<f64> = values.iter().map(|value| value.powf(power)).collect();
            move |row, mode: usize| vectors[(row, null + mode)] * factors[mode]
        };
        let images = held_out.map(|map| {
            let (solution, tests) = (scaled(0.5), map.shape().0);
            let block = Dense::from_fn(rank, cols, |mode, row| solution(row, mode))?;
            let mut images = Dense::zeros(rank, tests)?;
            map.apply(block.entries(), images.entries_mut()).map_err(Error::Apply)?;
            Ok::<_, Error>(by_columns(&images).to_owned())
        });
        let rotation = Mat::from_fn(cols, rank, scaled(-0.5));
        (values, basis, Some(rotation), images.transpose()?)
    } else {
        let (values, vectors) = eigen(problem, &kernel(problem)?)?;
        let images =
            held_out.map(|map| predictions(problem, map, vectors.entries())).transpose()?;
        (values, Basis::Owned(vectors), None, images)
    };
    let overlaps = basis.view().transpose() * targets(problem);
    Ok(Modes {
        problem,
        population,
        counts: vec![1.0; eigenvalues.len()],
        eigenvalues,
        coefficients: rotation.as_ref().map_or_else(
            || overlaps.clone(),
            |rotation: &Mat<f64>| rotation.transpose() * &overlaps,
        ),
        images,
        basis,
        rotation,
        are_eigenvectors: true,
    })
}

/// A design's columns, one to a row, without the rows of a ridge.
fn columns(problem: &Problem) -> Result<Dense, Error> {
    let ((rows, cols), stacked) = (problem.shape(), problem.operator().shape().0);
    let (mut copy, indices) = (Dense::zeros(cols, rows)?, (0..cols).collect::<Vec<_>>());
    for (out, indices) in copy.entries_mut().chunks_mut(16 * rows).zip(indices.chunks(16)) {
        let mut block = vec![0.0; indices.len() * stacked];
        problem.operator().columns(indices, &mut block).map_err(Error::Apply)?;
        out.chunks_mut(rows)
            .zip(block.chunks(stacked))
            .for_each(|(to, from)| to.copy_from_slice(&from[..rows]));
    }
    Ok(copy)
}

/// `K`, without the ridge.
fn kernel(problem: &Problem) -> Result<Dense, Error> {
    if let Some(design) = entries(problem) {
        return Ok(Dense::gram(design.transpose(), 0.0)?);
    }
    let size = problem.shape().0;
    let identity = Dense::from_fn(size, size, |row, col| f64::from(row == col))?;
    let mut kernel = Dense::zeros(size, size)?;
    kernel_product(problem, identity.entries(), kernel.entries_mut())?;
    Ok(kernel)
}

/// The eigenvalues, ascending and with those at the rounding level set to 0, and the eigenvectors, one to a row.
fn eigen(problem: &Problem, matrix: &Dense) -> Result<(Vec<f64>, Dense), Error> {
    if !vector::largest(matrix.entries()).is_finite() {
        return Err(Error::NotFinite);
    }
    let (mut values, vectors) = matrix.symmetric_eigen()?;
    let (lowest, highest, ridge) = (values[0], values[values.len() - 1], problem.ridge());
    if lowest + ridge < -problem.operator().precision().indefinite() * (highest + ridge) {
        return Err(Error::Indefinite { lowest, highest });
    } else if highest <= 0.0 {
        return Err(sr_measure::Error::ZeroOperator.into());
    }
    sr_measure::Error::check_range("the largest eigenvalue", highest)?;
    // Rounding perturbs zero eigenvalues about equally in both directions, so the most negative one shows how far.
    let null = (NULL * highest).max(-2.0 * lowest).min(0.5 * highest);
    values.iter_mut().filter(|value| **value <= null).for_each(|value| *value = 0.0);
    Ok((values, vectors))
}
