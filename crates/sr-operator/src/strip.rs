//! The inner loop of every dense product: a few rows against a few vectors.
//!
//! Reading several rows at once gives the memory system several streams to prefetch, and each entry
//! is loaded once for the product with the matrix, the product with its transpose, or both.

use bytemuck::Pod;
use pulp::{Simd, WithSimd};

use crate::parallel::Outputs;
use crate::wide::{COLUMN_STEP, ROW_STEP, Wide};

/// How many entries ahead of a stream its cache lines are asked for.
const AHEAD: usize = 256;

/// The most that a strip's rows lie apart. In a triangle, all are read as far as the longest.
const SPREAD: usize = 12;

/// A type of entry. All arithmetic is in `f64`.
pub(crate) trait Element: Pod + Into<f64> {}
impl Element for f64 {}
impl Element for f32 {}
impl Element for u8 {}

/// A vector of the first entries, and zeros after them if they are too few.
#[inline(always)]
pub(crate) fn load<S: Simd, T: Element>(simd: S, entries: &[T]) -> S::f64s {
    let mut vector = simd.splat_f64s(0.0);
    let lanes: &mut [f64] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut vector));
    for (lane, &entry) in lanes.iter_mut().zip(entries) {
        *lane = entry.into();
    }
    vector
}

/// Starts to bring a cache line from memory, into the nearest cache or the next. It may lie anywhere.
#[inline(always)]
pub(crate) fn prefetch<T, const NEAREST: bool>(_place: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it reads nothing that the program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if NEAREST {
            _mm_prefetch::<_MM_HINT_T0>(_place.cast())
        } else {
            _mm_prefetch::<_MM_HINT_T1>(_place.cast())
        }
    }
}

/// A row-major piece of a matrix, whose first entry is `(top, left)` of the whole.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a, T> {
    pub data: &'a [T],
    pub stride: usize,
    pub top: usize,
    pub left: usize,
    pub rows: usize,
    pub cols: usize,
}

impl<T: Element> Piece<'_, T> {
    /// Runs a [`Product`] on whole vectors of a square matrix.
    pub fn add_product<const DIRECT: bool, const TRANSPOSED: bool>(
        self,
        size: usize,
        x: &[f64],
        y: &mut [f64],
    ) {
        Product::<T, DIRECT, TRANSPOSED> {
            piece: self,
            x,
            x_len: size,
            y: Outputs::new(y, size),
            y_start: 0,
        }
        .run();
    }
}

/// Adds to `y` the piece's share of `A x` if `DIRECT`, and of `Aᵀ x` if `TRANSPOSED`.
///
/// With both, the piece belongs to a lower triangle, and the zeros right of the diagonal are skipped.
pub(crate) struct Product<'a, 'y, T, const DIRECT: bool, const TRANSPOSED: bool> {
    pub piece: Piece<'a, T>,
    /// Whole input vectors of `x_len` numbers each.
    pub x: &'a [f64],
    pub x_len: usize,
    /// The output vectors from index `y_start` on.
    pub y: Outputs<'y>,
    pub y_start: usize,
}

/// A product by strips.
struct Narrow<'p, 'a, 'y, T, const DIRECT: bool, const TRANSPOSED: bool>(
    &'p mut Product<'a, 'y, T, DIRECT, TRANSPOSED>,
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
    pub fn run(mut self) {
        let (arch, whole) = (pulp::Arch::new(), self.piece);
        let (rows, cols) =
            (whole.rows - whole.rows % ROW_STEP, whole.cols - whole.cols % COLUMN_STEP);
        if self.y.width() > 2 && rows > 0 && cols > 0 {
            self.piece = Piece { rows, cols, ..whole };
            arch.dispatch(Wide(&mut self));
            // What is left: a few columns on the right, and a few rows below.
            self.piece = Piece {
                data: &whole.data[cols..],
                left: whole.left + cols,
                rows,
                cols: whole.cols - cols,
                ..whole
            };
            arch.dispatch(Narrow(&mut self));
            let data = whole.data.get(rows * whole.stride..).unwrap_or_default();
            self.piece = Piece { data, top: whole.top + rows, rows: whole.rows - rows, ..whole };
        }
        arch.dispatch(Narrow(&mut self));
    }

    #[inline(always)]
    fn strips<S: Simd, const R: usize>(&mut self, simd: S) {
        let (rows, count) = (self.piece.rows, self.piece.rows / R);
        // With a strip's rows spread apart, each stream runs on into its next row, and so does
        // its prefetching.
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
                // The processor's own prefetching keeps up with doubles, but not with half lines.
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
                // A whole vector is much the faster load. Its spare lanes meet zeros, or are not stored.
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
