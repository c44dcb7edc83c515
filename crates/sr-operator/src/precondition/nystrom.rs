//! Nyström's preconditioner: a low-rank approximation by randomly pivoted Cholesky factorisation, a block of pivots at a time.
//!
//! Each pivot is drawn in proportion to what the approximation so far leaves of the diagonal.

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, Mat, MatMut, MatRef, Side};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::index::sample_weighted;

use crate::dense::gemm::{multiply, parallelism};
use crate::operator::block_width;
use crate::parallel::Scratch;
use crate::vector::{fused, scale};
use crate::{ApplyError, Dense, Error, Operator, Preconditioner};

const BLOCK: usize = 96;
/// The multiple of `I` is at least this share of the trace. With a smaller one, the preconditioned matrix would be
/// mostly rounding.
const LEAST_SHIFT: f64 = 1e-11;

/// `M` is a multiple of `I` plus a matrix of low rank.
#[derive(Debug)]
pub struct Nystrom {
    /// `shift·M⁻¹` is `I − rowsᵀ rows`, by Woodbury's identity.
    rows: Dense,
    rank: usize,
    magnification: f64,
    shift: f64,
    scratch: Scratch,
}

impl Nystrom {
    /// Approximates `matrix − ridge·I` from at most `rank` of its columns, which `seed` picks. The matrix
    /// must know its [`Operator::diagonal`].
    pub fn new(
        matrix: &dyn Operator,
        ridge: f64,
        rank: usize,
        seed: u64,
    ) -> Result<Self, ApplyError> {
        let Approximation { factor: mut rows, rank, shift, unit } =
            approximate(matrix, ridge, rank, seed)?;
        let count = rank.max(1);
        let mut inner = Mat::zeros(count, count);
        let factor = rows.view().subrows(0, count);
        multiply(inner.as_mut(), Accum::Replace, factor, factor.transpose(), 1.0);
        let magnification = (inner.norm_l2() / shift).max(2.0);
        (0..count).for_each(|row| inner[(row, row)] += shift);
        let lower = inner.llt(Side::Lower).map_err(|_| Error::NotFactorisable)?;
        let par = parallelism(count * count * rows.shape().1);
        solve_lower_triangular_in_place(lower.L(), rows.view_mut().subrows_mut(0, count), par);
        Ok(Self {
            rows,
            rank: count,
            magnification,
            shift: shift / unit,
            scratch: Scratch::default(),
        })
    }

    /// The rank of the approximation.
    pub fn rank(&self) -> usize {
        self.rank
    }
}

impl Preconditioner for Nystrom {
    fn size(&self) -> usize {
        self.rows.shape().1
    }

    fn apply_inverse(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let (width, unit) = (block_width((self.size(), self.size()), x, y)?, self.shift.recip());
        self.scratch.with(width * self.rank(), |overlaps| {
            self.rows.product::<true, false>(self.rank(), x, overlaps);
            self.rows.product::<false, true>(self.rank(), overlaps, y);
        });
        fused([y], [x], move |[y], [x]| ([unit * (x - y)], []));
        Ok(())
    }

    fn cost(&self) -> usize {
        2 * self.size() * self.rank()
    }

    fn magnification(&self) -> Option<f64> {
        Some(self.magnification)
    }
}

/// `unit·M = shift·I + FᵀF`, where `F` is the first `rank` rows of `factor`.
struct Approximation {
    factor: Dense,
    rank: usize,
    shift: f64,
    unit: f64,
}

fn approximate(
    matrix: &dyn Operator,
    ridge: f64,
    rank: usize,
    seed: u64,
) -> Result<Approximation, ApplyError> {
    let size = Error::check_square(matrix.shape())?;
    let mut left = matrix.diagonal().ok_or(Error::NoDiagonal)?;
    // In units of the largest diagonal entry.
    let unit =
        Some(crate::vector::largest(&left)).filter(|top| top.is_normal()).unwrap_or(1.0).recip();
    left.iter_mut().for_each(|entry| *entry = ((*entry - ridge) * unit).max(0.0));
    // Rounded entries move the eigenvalues by about their error times the root of the size.
    let rounding = matrix.precision().entries;
    let least = (LEAST_SHIFT * left.iter().sum::<f64>())
        .max(ridge * unit)
        .max(LEAST_SHIFT.max(200.0 * rounding * (size as f64).sqrt()));

    let rank = rank.clamp(1, size);
    let (mut factor, mut used, mut rng) =
        (Dense::zeros(rank, size)?, 0, ChaCha8Rng::seed_from_u64(seed));
    while used < rank && left.iter().sum::<f64>() > least {
        let count = BLOCK.min(rank - used).min(left.iter().filter(|&&entry| entry > 0.0).count());
        let pivots = sample_weighted(&mut rng, size, |i| left[i], count)?.into_vec();
        let mut columns = Dense::zeros(pivots.len(), size)?;
        matrix.columns(&pivots, columns.entries_mut())?;
        pivots
            .iter()
            .enumerate()
            .for_each(|(i, pivot)| columns.entries_mut()[i * size + pivot] -= ridge);
        scale(columns.entries_mut(), unit);
        if used > 0 {
            let known = Dense::from_fn(pivots.len(), used, |i, row| factor.row(row)[pivots[i]])?;
            multiply(
                columns.view_mut(),
                Accum::Add,
                known.view(),
                factor.view().subrows(0, used),
                -1.0,
            );
        }
        let corner = Dense::from_fn(pivots.len(), pivots.len(), |i, j| columns.row(i)[pivots[j]])?;
        let added = whiten(
            &corner,
            rounding.max(1e-13) * BLOCK as f64,
            columns.view(),
            factor.view_mut().subrows_mut(used, pivots.len()),
        )?;
        for row in used..used + added {
            fused([&mut left], [factor.row(row)], |[left], [entry]| {
                ([(left - entry * entry).max(0.0)], [])
            });
        }
        pivots.iter().for_each(|&pivot| left[pivot] = 0.0);
        used += added;
        if added == 0 {
            break;
        }
    }

    // The remaining eigenvalues are approximated by their mean.
    let shift = (ridge * unit + left.iter().sum::<f64>() / (size - used).max(1) as f64).max(least);
    Ok(Approximation { factor, rank: used, shift, unit })
}

/// For each eigenpair `(λ, v)` of `inner` with λ above `floor`, from the top, writes `vᵀ rows/√λ` as
/// a row of `out`. Returns their number.
fn whiten(inner: &Dense, floor: f64, rows: MatRef<f64>, out: MatMut<f64>) -> Result<usize, Error> {
    let (values, vectors) = inner.symmetric_eigen()?;
    let kept: Vec<f64> = values.iter().rev().copied().take_while(|&value| value > floor).collect();
    if !kept.is_empty() {
        let mix = Dense::from_fn(kept.len(), values.len(), |i, j| {
            vectors.row(values.len() - 1 - i)[j] / kept[i].sqrt()
        })?;
        multiply(out.subrows_mut(0, kept.len()), Accum::Replace, mix.view(), rows, 1.0);
    }
    Ok(kept.len())
}
