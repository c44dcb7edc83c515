//! Dense products with several vectors, where arithmetic is the limit and memory is not.
//!
//! A block of the matrix is multiplied from the cache, by tiles of sums that fill the registers,
//! while the next block is fetched from memory.

use pulp::{Simd, WithSimd};

use super::piece::Product;
use crate::simd::{Element, load, prefetch};

/// A block's rows and columns.
const HEIGHT: usize = 32;
const WIDTH: usize = 256;
/// The rows and the columns that a piece must have whole multiples of.
pub(super) const ROW_STEP: usize = 4;
pub(super) const COLUMN_STEP: usize = 32;
/// The most vectors in a tile of sums.
const GROUP: usize = 5;

/// A product whose piece has whole steps of rows and columns.
pub(super) struct Wide<'p, 'a, 'y, T, const DIRECT: bool, const TRANSPOSED: bool>(
    pub &'p mut Product<'a, 'y, T, DIRECT, TRANSPOSED>,
);

/// A block, by its place in the piece.
#[derive(Clone, Copy)]
struct Block {
    row: usize,
    rows: usize,
    col: usize,
    cols: usize,
}

#[repr(align(64))]
struct Packed([f64; WIDTH * GROUP]);

/// Hands out the addresses of the next block's entries, so that prefetching them is spread over this block's work.
struct Fetcher<T> {
    start: *const T,
    stride: usize,
    dealt: usize,
    /// Whether one group of vectors must fetch the whole block, where two would each fetch half.
    is_alone: bool,
}

impl<T> Fetcher<T> {
    /// Where the next `count` entries start, and as many again if there is only one group.
    #[inline(always)]
    fn take(&mut self, count: usize) -> Ahead<T> {
        let dealt = self.dealt % (HEIGHT * WIDTH);
        self.dealt = dealt + count;
        let first = self.start.wrapping_add(dealt / WIDTH * self.stride + dealt % WIDTH);
        Ahead(first, self.is_alone.then(|| first.wrapping_add(HEIGHT / 2 * self.stride)))
    }
}

/// One or two stretches of the next block.
struct Ahead<T>(*const T, Option<*const T>);

impl<T> Ahead<T> {
    #[inline(always)]
    fn fetch(&self, offset: usize) {
        prefetch::<_, false>(self.0.wrapping_add(offset));
        if let Some(second) = self.1 {
            prefetch::<_, false>(second.wrapping_add(offset));
        }
    }
}

impl<T: Element, const DIRECT: bool, const TRANSPOSED: bool> WithSimd
    for Wide<'_, '_, '_, T, DIRECT, TRANSPOSED>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        if S::REGISTER_COUNT >= 32 { self.blocks::<S, 4>(simd) } else { self.blocks::<S, 2>(simd) }
    }
}

#[allow(clippy::needless_range_loop, reason = "the indices unroll into registers")]
impl<T: Element, const DIRECT: bool, const TRANSPOSED: bool>
    Wide<'_, '_, '_, T, DIRECT, TRANSPOSED>
{
    #[inline(always)]
    fn blocks<S: Simd, const R: usize>(&mut self, simd: S) {
        let (piece, width) = (self.0.piece, self.0.y.width());
        let (groups, packed) = (width.div_ceil(GROUP), &mut Packed([0.0; WIDTH * GROUP]));
        for col in (0..piece.cols).step_by(WIDTH) {
            for row in (0..piece.rows).step_by(HEIGHT) {
                let (next, rows) = (
                    if row + HEIGHT < piece.rows {
                        (row + HEIGHT) * piece.stride + col
                    } else {
                        col + WIDTH
                    },
                    HEIGHT.min(piece.rows - row),
                );
                let end = if DIRECT && TRANSPOSED {
                    (piece.top + row + rows)
                        .saturating_sub(piece.left)
                        .next_multiple_of(COLUMN_STEP)
                } else {
                    usize::MAX
                };
                let block = Block {
                    row,
                    rows,
                    col,
                    cols: WIDTH.min(end.min(piece.cols).saturating_sub(col)),
                };
                let fetcher = &mut Fetcher {
                    start: piece.data.as_ptr().wrapping_add(next),
                    stride: piece.stride,
                    dealt: 0,
                    is_alone: groups == 1 && DIRECT && TRANSPOSED,
                };
                for group in (0..groups).filter(|_| block.cols > 0) {
                    let first = width * group / groups;
                    match width * (group + 1) / groups - first {
                        3 => self.both::<S, R, 3>(simd, block, first, fetcher, packed),
                        4 => self.both::<S, R, 4>(simd, block, first, fetcher, packed),
                        _ => self.both::<S, R, 5>(simd, block, first, fetcher, packed),
                    }
                }
            }
        }
    }

    /// The block against `K` vectors from `first`.
    #[inline(always)]
    fn both<S: Simd, const R: usize, const K: usize>(
        &mut self,
        simd: S,
        block: Block,
        first: usize,
        fetcher: &mut Fetcher<T>,
        packed: &mut Packed,
    ) {
        let Product { piece, x, x_len, ref mut y, y_start } = *self.0;
        let (lanes, zero, y) = (S::F64_LANES, simd.splat_f64s(0.0), y.vectors::<K>(first));
        let (top, left, count) =
            (piece.top + block.row, piece.left + block.col, block.cols / lanes);
        let data = &piece.data[block.row * piece.stride + block.col..]
            [..(block.rows - 1) * piece.stride + block.cols];
        let vector = |row: usize, j: usize| {
            row * piece.stride + j * lanes..row * piece.stride + (j + 1) * lanes
        };

        // A copy that starts on a cache line.
        let along: &mut [[S::f64s; K]] =
            S::as_mut_simd_f64s(&mut packed.0[..block.cols * K]).0.as_chunks_mut().0;
        for k in 0..if DIRECT { K } else { 0 } {
            for (along, &vector) in
                along.iter_mut().zip(S::as_simd_f64s(&x[(first + k) * x_len + left..]).0)
            {
                along[k] = vector;
            }
        }
        for row in (0..if DIRECT { block.rows } else { 0 }).step_by(R) {
            let mut sums = [[zero; K]; R];
            let ahead = fetcher.take(block.cols);
            for (j, along) in along.iter().enumerate() {
                ahead.fetch(j * lanes);
                for r in 0..R {
                    // SAFETY: R divides the block's rows, and `data` holds `count` vectors of each.
                    let entry = load(simd, unsafe { data.get_unchecked(vector(row + r, j)) });
                    for k in 0..K {
                        sums[r][k] = simd.mul_add_e_f64s(entry, along[k], sums[r][k]);
                    }
                }
            }
            for k in 0..K {
                for r in 0..R {
                    y[k][top + row + r - y_start] += simd.reduce_sum_f64s(sums[r][k]);
                }
            }
        }

        let mut across = [[0.0; K]; HEIGHT];
        for k in 0..if TRANSPOSED { K } else { 0 } {
            for row in 0..block.rows {
                across[row][k] = x[(first + k) * x_len + top + row];
            }
        }
        for j in (0..if TRANSPOSED { count } else { 0 }).step_by(R) {
            let mut sums = [[zero; R]; K];
            let ahead = fetcher.take(block.rows * lanes);
            for (row, across) in across[..block.rows].iter().enumerate() {
                ahead.fetch(row * lanes);
                for r in 0..R {
                    // SAFETY: R divides `count`, and `data` holds that many vectors of each row.
                    let entry = load(simd, unsafe { data.get_unchecked(vector(row, j + r)) });
                    for k in 0..K {
                        sums[k][r] =
                            simd.mul_add_e_f64s(entry, simd.splat_f64s(across[k]), sums[k][r]);
                    }
                }
            }
            for k in 0..K {
                let out =
                    S::as_mut_simd_f64s(&mut y[k][left + j * lanes - y_start..][..R * lanes]).0;
                for r in 0..R {
                    out[r] = simd.add_f64s(out[r], sums[k][r]);
                }
            }
        }
    }
}
