//! Samples whose coordinates are small whole numbers, up to a shift and a common scale: the pixels of
//! images, or counts.
//!
//! Their dot products are exact in single precision, which multiplies twice as fast.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::vector::{dot, fused, largest};
use crate::{Dense, Operator};

/// Whole numbers up to this are exact in `f32`. By Cauchy–Schwarz, every partial sum of a dot product is exact too, if
/// no point's squared norm exceeds this.
const EXACT: f64 = (1 << f32::MANTISSA_DIGITS) as f64;

/// Point `i` is `weights[i] · (origin + step · whole[i])`.
pub(super) struct Lattice {
    origin: Vec<f64>,
    step: f64,
    whole: Vec<f32>,
    /// `origin·origin/2 + step · origin·whole[i]`.
    shifts: Vec<f64>,
    pub weights: Vec<f64>,
}

/// The nearest whole number, in a form that vectorises everywhere.
#[inline(always)]
fn nearest(x: f64) -> f64 {
    const ROUNDER: f64 = 6755399441055744.0;
    (x + ROUNDER) - ROUNDER
}

impl Lattice {
    /// The first `cols` columns of `points`, if they are such a lattice and it is worth using.
    pub fn find(points: &Dense, cols: usize) -> Option<Self> {
        let rows = points.shape().0;
        if rows < 256 || cols < 32 {
            return None;
        }
        let (point, sampled) =
            (|row: usize| &points.row(row)[..cols], (0..64).map(|i| i * rows / 64));
        let gaps = || {
            sampled
                .clone()
                .flat_map(|row| point(row).iter().zip(point(0)).map(|(x, first)| (x - first).abs()))
        };
        let widest = gaps().fold(0.0, f64::max);
        let count = (widest
            / gaps().filter(|&gap| gap > 1e-9 * widest).fold(f64::INFINITY, f64::min))
        .round();
        let step = Some(widest / count)
            .filter(|step| (1e-100..1e100).contains(step) && count * count < EXACT)?;

        // The origin is near the mean, which keeps the whole numbers small.
        let centre = |col: usize| {
            sampled.clone().map(|row| (point(row)[col] - point(0)[col]) / step).sum::<f64>() / 64.0
        };
        let origin: Vec<f64> =
            (0..cols).map(|col| point(0)[col] + step * centre(col).round()).collect();
        let (origin_square, inverse, tolerance) = (
            dot(&origin, &origin),
            step.recip(),
            16.0 * f64::EPSILON * (widest + largest(&origin)),
        );
        let (mut whole, mut shifts) = (vec![0.0_f32; rows * cols], vec![0.0; rows]);
        let convert =
            |numbers: &mut Vec<f64>, (row, (whole, shift)): (usize, (&mut [f32], &mut f64))| {
                let [misses, square, along, own] =
                    fused([numbers], [point(row), &origin], |_, [x, origin]| {
                        let q = nearest((x - origin) * inverse);
                        (
                            [q],
                            [
                                f64::from((origin + step * q - x).abs() > tolerance),
                                q * q,
                                origin * q,
                                x * x,
                            ],
                        )
                    });
                whole.iter_mut().zip(&*numbers).for_each(|(whole, &q)| *whole = q as f32);
                *shift = 0.5 * origin_square + step * along;
                // A point that is much shorter than the origin would lose digits.
                (misses == 0.0 && square <= EXACT && 16.0 * own >= origin_square).then_some(())
            };
        whole
            .par_chunks_mut(cols)
            .zip(&mut shifts)
            .enumerate()
            .try_for_each_init(|| vec![0.0; cols], convert)?;
        Some(Self { origin, step, whole, shifts, weights: vec![1.0; rows] })
    }

    fn row(&self, row: usize) -> &[f32] {
        &self.whole[row * self.origin.len()..][..self.origin.len()]
    }

    /// Writes the dot product of each of `rows` with each of `cols`, `stride` numbers to a row.
    pub fn dots(&self, rows: &[usize], cols: Range<usize>, out: &mut [f64], stride: usize) {
        let width = self.origin.len();
        let picked: Vec<f32>;
        let left = if rows.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
            &self.whole[rows[0] * width..][..rows.len() * width]
        } else {
            picked = rows.iter().flat_map(|&row| self.row(row)).copied().collect();
            &picked
        };
        let right = MatRef::from_row_major_slice(
            &self.whole[cols.start * width..cols.end * width],
            cols.len(),
            width,
        );
        let mut exact = vec![0.0_f32; rows.len() * cols.len()];
        let product = MatMut::from_row_major_slice_mut(&mut exact, rows.len(), cols.len());
        matmul(
            product,
            Accum::Replace,
            MatRef::from_row_major_slice(left, rows.len(), width),
            right.transpose(),
            1.0,
            Par::Seq,
        );
        for ((&row, exact), out) in
            rows.iter().zip(exact.chunks(cols.len())).zip(out.chunks_mut(stride))
        {
            pulp::Arch::new().dispatch(Restore {
                lattice: self,
                row,
                left: cols.start,
                exact,
                out,
            });
        }
    }

    /// `‖x − sign·y‖²` for two of the points.
    pub fn squared_distance(&self, row: usize, col: usize, sign: f64) -> f64 {
        let (own, other) = (self.weights[row], sign * self.weights[col]);
        let term = |((&p, &q), origin): ((&f32, &f32), &f64)| {
            (own - other) * origin + self.step * (own * f64::from(p) - other * f64::from(q))
        };
        self.row(row)
            .iter()
            .zip(self.row(col))
            .zip(&self.origin)
            .map(|coordinates| term(coordinates).powi(2))
            .sum()
    }
}

/// Turns a row of exact products of whole numbers into dot products of points.
struct Restore<'a> {
    lattice: &'a Lattice,
    row: usize,
    left: usize,
    exact: &'a [f32],
    out: &'a mut [f64],
}

impl pulp::WithSimd for Restore<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let Self { lattice: Lattice { step, shifts, weights, .. }, row, left, exact, out } = self;
        let (square, shift, weight) = (step * step, shifts[row], weights[row]);
        for ((out, &exact), (other_shift, other_weight)) in
            out.iter_mut().zip(exact).zip(shifts[left..].iter().zip(&weights[left..]))
        {
            *out = (square * f64::from(exact) + (shift + other_shift)) * (weight * other_weight);
        }
    }
}
