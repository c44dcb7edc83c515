//! The eigenvectors of `K = JJᵀ`, as vectors with an entry for each row.

mod dense;
mod krylov;

use std::fmt;
use std::ops::ControlFlow;

use sr_measure::Discrete;
use sr_operator::faer::linalg::matmul::matmul;
use sr_operator::faer::{Accum, Mat, MatRef, Par};
use sr_operator::{Dense, Operator, System, Transpose, memory, vector};

use crate::{Error, Population, Problem};

/// Eigenvalues below this share of the largest count as 0.
const NULL: f64 = 1e-12;
/// Up to this rank, the covariance of every pair of modes is followed, which is exact.
const FEW: usize = 16;

/// Told the number of passes over the matrix so far. It can stop the work.
type Observer<'a> = &'a mut dyn FnMut(usize) -> ControlFlow<()>;

/// Columns with an entry for each row of the problem.
enum Basis<'a> {
    Borrowed(MatRef<'a, f64>),
    /// The columns, stored as the rows of this matrix.
    Owned(Dense),
}

impl Basis<'_> {
    fn view(&self) -> MatRef<'_, f64> {
        match self {
            Self::Borrowed(matrix) => *matrix,
            Self::Owned(matrix) => by_columns(matrix),
        }
    }
}

/// Unit vectors, each with an eigenvalue, that represent both the targets and each row's share of the eigenvalue
/// density.
///
/// Where one side of the matrix is short, they are its eigenvectors. Otherwise they are Ritz vectors, from about a
/// hundred passes over it.
pub struct Modes<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) population: Population,
    /// Each vector's eigenvalue, without the ridge.
    pub(super) eigenvalues: Vec<f64>,
    /// The number of eigenvectors that each vector represents.
    pub(super) counts: Vec<f64>,
    /// Column `t` expands target `t` in the vectors. The rest of the target lies in the null space.
    pub(super) coefficients: Mat<f64>,
    /// The held-out predictions that each vector makes, as coefficients of the samples.
    pub(super) images: Option<Mat<f64>>,
    basis: Basis<'a>,
    /// The vectors are the basis times this.
    rotation: Option<Mat<f64>>,
    are_eigenvectors: bool,
}

impl fmt::Debug for Modes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Modes").field("vectors", &self.eigenvalues.len()).finish_non_exhaustive()
    }
}

impl<'a> Modes<'a> {
    /// The passes over the matrix that [`Self::matrix_free`] needs for the noise.
    pub const STEPS: usize = 100;

    /// Whether [`Self::exact`] fits in memory, and costs less than [`Self::matrix_free`].
    pub fn should_diagonalise(problem: &Problem) -> bool {
        let ((rows, cols), operator) = (problem.shape(), problem.operator());
        let (short, long) = (rows.min(cols) as f64, rows.max(cols) as f64);
        // Both costs count multiplications at the speed of a large matrix product. Lanczos's thin products are far
        // slower.
        let products = (Self::STEPS * krylov::runs(problem)) as f64;
        let by_krylov = 8.0 * products * (operator.cost() as f64 + 400.0 * rows as f64);
        let reading =
            if operator.stored().is_some() { 0.0 } else { 8.0 * short * operator.cost() as f64 };
        let copy = if dense::entries(problem).is_some() { 0.0 } else { long };
        reading + short * short * (3.0 * long + 10.0 * short) <= by_krylov
            && memory::check("the eigenvectors", 8.0 * short * (copy + 4.0 * short)).is_ok()
    }

    /// The eigenvectors themselves. A sample owns `outputs` consecutive rows, and `held_out` takes a solution to
    /// its predictions.
    pub fn exact(
        problem: &'a Problem<'a>,
        outputs: usize,
        held_out: Option<&dyn Operator>,
    ) -> Result<Self, Error> {
        dense::modes(problem, Population::of(problem, outputs)?, held_out)
    }

    /// Ritz vectors from this many passes over the matrix, or fewer if memory is short, and random vectors from
    /// this seed. It keeps a vector for each pass and each target, and nine more for each pass. `observer` is
    /// told the number of passes.
    pub fn matrix_free(
        problem: &'a Problem<'a>,
        outputs: usize,
        held_out: Option<&dyn Operator>,
        passes_and_seed: (usize, u64),
        observer: Observer,
    ) -> Result<Self, Error> {
        krylov::modes(
            problem,
            Population::of(problem, outputs)?,
            held_out,
            passes_and_seed,
            observer,
        )
    }

    /// Whether they are all the eigenvectors, and few enough for the exact recursion.
    pub fn are_few(&self) -> bool {
        self.are_eigenvectors
            && self.eigenvalues.iter().filter(|&&value| value > 0.0).count() <= FEW
    }

    /// The measure of the full-batch loss, with the least loss at eigenvalue 0.
    pub fn measure(&self) -> Result<Discrete, Error> {
        let mut rest = self.targets();
        let solution = self.rotation.as_ref().map(|rotation| rotation * &self.coefficients);
        matmul(
            &mut rest,
            Accum::Add,
            self.basis(),
            solution.as_ref().unwrap_or(&self.coefficients),
            -1.0,
            Par::rayon(0),
        );
        let (ridge, is_design) = (self.problem.ridge(), self.problem.form().is_factored());
        let mut floor = if self.rotation.is_some() { rest.squared_norm_l2() } else { 0.0 };
        let atom = |(mode, &value): (usize, &f64)| {
            let mass = self.coefficients.row(mode).squared_norm_l2();
            // With a ridge, a design's solution leaves part of each component unfitted.
            let kept = if is_design && ridge > 0.0 { mass * ridge / (value + ridge) } else { 0.0 };
            floor += kept;
            (value + ridge, (mass - kept).max(0.0))
        };
        let atoms: Vec<_> = self.eigenvalues.iter().enumerate().map(atom).collect();
        Ok(Discrete::new(atoms.into_iter().chain((floor > 0.0).then_some((0.0, floor))))?)
    }

    /// The targets, without the zeros that a ridge puts under those of a design.
    pub(super) fn targets(&self) -> Mat<f64> {
        targets(self.problem)
    }

    /// The basis, some of whose rows are passed to [`Self::vectors`].
    pub(super) fn basis(&self) -> MatRef<'_, f64> {
        let cols = self.rotation.as_ref().map_or(self.eigenvalues.len(), Mat::nrows);
        self.basis.view().subcols(0, cols)
    }

    /// The matrix that takes the basis to the vectors, if they differ.
    pub(super) fn rotation(&self) -> Option<&Mat<f64>> {
        self.rotation.as_ref()
    }

    /// The vectors' entries in some `rows` of the basis, a column for each vector.
    pub(super) fn vectors(rows: MatRef<f64>, rotation: Option<&Mat<f64>>) -> Mat<f64> {
        let Some(rotation) = rotation else { return rows.to_owned() };
        let mut vectors = Mat::zeros(rows.nrows(), rotation.ncols());
        matmul(&mut vectors, Accum::Replace, rows, rotation, 1.0, Par::Seq);
        vectors
    }
}

fn targets(problem: &Problem) -> Mat<f64> {
    Mat::from_fn(problem.shape().0, problem.targets().len(), |row, t| problem.targets()[t][row])
}

/// A view of the transpose of `matrix`.
fn by_columns(matrix: &Dense) -> MatRef<'_, f64> {
    let (rows, cols) = matrix.shape();
    MatRef::from_column_major_slice(matrix.entries(), cols, rows)
}

/// `Jᵀ` times a block of vectors, for a design whose operator may have a ridge's rows under its own `rows`.
fn pull_back(design: &dyn Transpose, rows: usize, x: &[f64]) -> Result<Vec<f64>, Error> {
    let (stacked, cols) = design.shape();
    let mut padded = vec![0.0; x.len() / rows * stacked];
    padded
        .chunks_mut(stacked)
        .zip(x.chunks(rows))
        .for_each(|(to, x)| to[..rows].copy_from_slice(x));
    let mut images = vec![0.0; x.len() / rows * cols];
    design.apply_transpose(&padded, &mut images).map_err(Error::Apply)?;
    Ok(images)
}

/// How many vectors of the solution's space to hold at once.
fn block_width(problem: &Problem) -> usize {
    memory::affordable(1024, 32 * problem.shape().1).min((1 << 25) / problem.shape().1).max(1)
}

/// `K` times a block of vectors, without the ridge.
fn kernel_product(problem: &Problem, x: &[f64], y: &mut [f64]) -> Result<(), Error> {
    let rows = problem.shape().0;
    match problem.system() {
        System::Symmetric(matrix) => {
            matrix.apply(x, y).map_err(Error::Apply)?;
            vector::add_scaled(y, -problem.ridge(), x);
        }
        System::Design(design) => {
            let (stacked, size) = (design.shape().0, rows * block_width(problem));
            for (x, y) in x.chunks(size).zip(y.chunks_mut(size)) {
                let mut images = vec![0.0; x.len() / rows * stacked];
                design.apply(&pull_back(design, rows, x)?, &mut images).map_err(Error::Apply)?;
                y.chunks_mut(rows)
                    .zip(images.chunks(stacked))
                    .for_each(|(y, image)| y.copy_from_slice(&image[..rows]));
            }
        }
    }
    if vector::largest(y).is_finite() { Ok(()) } else { Err(Error::NotFinite) }
}

/// The held-out predictions of a block of the samples' coefficients, as columns.
fn predictions(problem: &Problem, map: &dyn Operator, block: &[f64]) -> Result<Mat<f64>, Error> {
    let (rows, tests, width) = (problem.shape().0, map.shape().0, block_width(problem));
    memory::check("the held-out forecast", 16.0 * (block.len() / rows * tests) as f64)?;
    let mut images = vec![0.0; block.len() / rows * tests];
    for (x, images) in block.chunks(rows * width).zip(images.chunks_mut(tests * width)) {
        match problem.system() {
            System::Symmetric(_) => map.apply(x, images),
            System::Design(design) => map.apply(&pull_back(design, rows, x)?, images),
        }
        .map_err(Error::Apply)?;
    }
    Ok(MatRef::from_column_major_slice(&images, tests, block.len() / rows).to_owned())
}
