//! Substitution with a Cholesky factor, for one vector.
//!
//! faer's routines are made for blocks. On one vector and small supernodes, their dispatch takes most of the time.

use pulp::{Arch, Simd, WithSimd};

/// Some consecutive columns of a lower triangular factor, stored by columns from their diagonal block down.
pub(super) struct Panel<'a> {
    /// The first column.
    pub start: usize,
    pub width: usize,
    /// The rows below the diagonal block.
    pub below: &'a [u32],
    pub entries: &'a [f64],
}

/// Replaces `x` by `(L Lᵀ)⁻¹ x`, where `L` has `count` panels.
pub(super) fn solve<'a>(count: usize, panel: impl Fn(usize) -> Panel<'a>, x: &mut [f64]) {
    Arch::new().dispatch(Substitution { count, panel, x })
}

struct Substitution<'x, F> {
    count: usize,
    panel: F,
    x: &'x mut [f64],
}

impl<'a, F: Fn(usize) -> Panel<'a>> WithSimd for Substitution<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { count, panel, x }, mut local) = (self, Vec::new());
        for (index, is_forward) in
            (0..count).map(|i| (i, true)).chain((0..count).rev().map(|i| (i, false)))
        {
            let Panel { start, width, below, entries } = panel(index);
            local.clear();
            local.extend(&x[start..start + width]);
            local.extend(below.iter().map(|&row| x[row as usize]));
            let columns = entries.chunks_exact(local.len()).enumerate();
            if is_forward {
                for (j, column) in columns {
                    local[j] /= column[j];
                    let known = local[j];
                    subtract(simd, &mut local[j + 1..], known, &column[j + 1..]);
                }
                below
                    .iter()
                    .zip(&local[width..])
                    .for_each(|(&row, &entry)| x[row as usize] = entry);
            } else {
                for (j, column) in columns.rev() {
                    local[j] =
                        (local[j] - dot(simd, &local[j + 1..], &column[j + 1..])) / column[j];
                }
            }
            x[start..start + width].copy_from_slice(&local[..width]);
        }
    }
}

// Both helpers align their SIMD vectors to the end of the slice, so that each column loads them just as the previous
// one stored them.

#[inline(always)]
fn subtract<S: Simd>(simd: S, y: &mut [f64], factor: f64, x: &[f64]) {
    let ((y_head, y), (x_head, x)) = (S::as_mut_rsimd_f64s(y), S::as_rsimd_f64s(x));
    y_head.iter_mut().zip(x_head).for_each(|(y, x)| *y -= factor * x);
    let factor = simd.splat_f64s(-factor);
    for (y, &x) in y.iter_mut().zip(x) {
        *y = simd.mul_add_e_f64s(factor, x, *y);
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, x: &[f64], y: &[f64]) -> f64 {
    let ((x_head, x), (y_head, y)) = (S::as_rsimd_f64s(x), S::as_rsimd_f64s(y));
    let mut sums = [simd.splat_f64s(0.0); 2];
    for (&x, &y) in x.iter().zip(y).rev() {
        sums = [sums[1], simd.mul_add_e_f64s(x, y, sums[0])];
    }
    let body = simd.reduce_sum_f64s(simd.add_f64s(sums[0], sums[1]));
    x_head.iter().zip(y_head).rev().fold(body, |sum, (x, y)| sum + x * y)
}
