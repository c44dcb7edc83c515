//! The inner loop of every dense product: a few rows against a few vectors.
//!
//! Reading several rows at once gives the memory system several streams to prefetch, and each entry
//! is loaded once for the product with the matrix, the product with its transpose, or both.

use pulp::{Simd, WithSimd};

use super::piece::{Piece, Product};
use crate::simd::{Element, load, prefetch};

/// How many entries ahead each row is prefetched.
const AHEAD: usize = 256;

/// The largest gap between the rows of a strip. It is limited because in a triangle every row of a strip is read as far
/// as the longest.
const SPREAD: usize = 12;

/// A product by strips.
pub(super) struct Narrow<'p, 'a, 'y, T, const DIRECT: bool, const TRANSPOSED: bool>(
    pub &'p mut Product<'a, 'y, T, DIRECT, TRANSPOSED>,
);

impl<T: Element, const DIRECT: bool, const TRANSPOSED: bool> WithSimd
    for Narrow<'_, '_, '_, T, DIRECT, TRANSPOSED>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if S::REGISTER_COUNT >= 32 {
            self.0.strips::<S, 8>(simd)
        } else {
            self.0.strips::<S, 4>(simd)
        }
    }
}

impl<T: Element, const DIRECT: bool, const TRANSPOSED: bool>
    Product<'_, '_, T, DIRECT, TRANSPOSED>
{
    #[inline(always)]
    fn strips<S: Simd, const R: usize>(&mut self, simd: S) {
        let (rows, count) = (self.piece.rows, self.piece.rows / R);
        // With a strip's rows spread apart, each row is followed in memory by one of the next strip, so prefetching
        // carries over.
        for first in (0..count).step_by(SPREAD) {
            let gap = SPREAD.min(count - first);
            for strip in 0..gap {
                self.groups::<S, R>(simd, first * R + strip, gap);
            }
        }
        for row in count * R..rows {
            self.groups::<S, 1>(simd, row, 1);
        }
    }

    #[inline(always)]
    fn groups<S: Simd, const R: usize>(&mut self, simd: S, row: usize, gap: usize) {
        let Piece { top, left, cols, .. } = self.piece;
        let len = if DIRECT && TRANSPOSED {
            cols.min((top + row + (R - 1) * gap + 1).saturating_sub(left))
        } else {
            cols
        };
        let width = if len == 0 { 0 } else { self.y.width() };
        for first in (0..width - width % 2).step_by(2) {
            self.strip::<S, R, 2>(simd, row, gap, len, first);
        }
        if width % 2 == 1 {
            self.strip::<S, R, 1>(simd, row, gap, len, width - 1);
        }
    }

    /// `R` rows that are `gap` apart, over their first `len` columns, against `K` vectors from `first`.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "the indices unroll into registers")]
    fn strip<S: Simd, const R: usize, const K: usize>(
        &mut self,
        simd: S,
        row: usize,
        gap: usize,
        len: usize,
        first: usize,
    ) {
        let Piece { data, stride, top, left, .. } = self.piece;
        let count = len / S::F64_LANES;
        let zero = simd.splat_f64s(0.0);
        let mut y = self.y.vectors::<K>(first);

        let mut a: [(&[T], &[T]); R] = [(&[], &[]); R];
        for r in 0..R {
            a[r] = data[(row + r * gap) * stride..][..len].split_at(count * S::F64_LANES);
        }
        let mut along: [(&[S::f64s], &[f64]); K] = [(&[], &[]); K];
        let mut out: [(&mut [S::f64s], &mut [f64]); K] =
            std::array::from_fn(|_| Default::default());
        let mut across = [[zero; R]; K];
        for (k, y) in y.iter_mut().enumerate() {
            let x = &self.x[(first + k) * self.x_len..][..self.x_len];
            if DIRECT {
                let (body, tail) = S::as_simd_f64s(&x[left..][..len]);
                along[k] = (&body[..count], tail);
            }
            if TRANSPOSED {
                let (body, tail) = S::as_mut_simd_f64s(&mut y[left - self.y_start..][..len]);
                out[k] = (&mut body[..count], tail);
                for r in 0..R {
                    across[k][r] = simd.splat_f64s(x[top + row + r * gap]);
                }
            }
        }

        let mut dots = [[zero; R]; K];
        let (mut entries, mut xs, mut ys) = ([zero; R], [zero; K], [zero; K]);
        for j in 0..count {
            for r in 0..R {
                // The processor's own prefetching keeps up with `f64` entries, but not with `f32`, whose loads take
                // half a cache line.
                if size_of::<T>() == 4 {
                    prefetch::<_, true>(a[r].0.as_ptr().wrapping_add(j * S::F64_LANES + AHEAD));
                }
                // SAFETY: each body holds `count` whole vectors.
                entries[r] = load(simd, unsafe {
                    a[r].0.get_unchecked(j * S::F64_LANES..(j + 1) * S::F64_LANES)
                });
            }
            for k in 0..K {
                xs[k] = if DIRECT { along[k].0[j] } else { zero };
                ys[k] = if TRANSPOSED { out[k].0[j] } else { zero };
            }
            Self::multiply(simd, &entries, &xs, &across, &mut dots, &mut ys);
            for k in 0..if TRANSPOSED { K } else { 0 } {
                out[k].0[j] = ys[k];
            }
        }
        if count * S::F64_LANES < len {
            for r in 0..R {
                // Loading a whole SIMD vector is much faster than a partial one. Its spare lanes are multiplied by
                // zeros, or are not stored.
                let whole =
                    data[(row + r * gap) * stride + count * S::F64_LANES..].get(..S::F64_LANES);
                entries[r] = match whole {
                    Some(whole) => load(simd, whole),
                    None => load(simd, a[r].1),
                };
            }
            for k in 0..K {
                (xs[k], ys[k]) =
                    (simd.partial_load_f64s(along[k].1), simd.partial_load_f64s(out[k].1));
            }
            Self::multiply(simd, &entries, &xs, &across, &mut dots, &mut ys);
            for k in 0..K {
                simd.partial_store_f64s(out[k].1, ys[k]);
            }
        }
        for k in 0..if DIRECT { K } else { 0 } {
            for r in 0..R {
                y[k][top + row + r * gap - self.y_start] += simd.reduce_sum_f64s(dots[k][r]);
            }
        }
    }

    #[inline(always)]
    fn multiply<S: Simd, const R: usize, const K: usize>(
        simd: S,
        entries: &[S::f64s; R],
        along: &[S::f64s; K],
        across: &[[S::f64s; R]; K],
        dots: &mut [[S::f64s; R]; K],
        out: &mut [S::f64s; K],
    ) {
        for r in 0..R {
            for k in 0..K {
                if DIRECT {
                    dots[k][r] = simd.mul_add_e_f64s(entries[r], along[k], dots[k][r]);
                }
                if TRANSPOSED {
                    out[k] = simd.mul_add_e_f64s(entries[r], across[k][r], out[k]);
                }
            }
        }
    }
}
