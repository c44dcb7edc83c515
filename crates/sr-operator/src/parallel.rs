//! The two ways to share a product among threads. Neither allocates once warm, and both give the
//! same result on every run with the same number of threads.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use faer::MatMut;
use rayon::prelude::*;

use crate::memory::Buffer;

/// How many parts to cut a job into, given the numbers that it reads. Small jobs get one.
pub(crate) fn parts(cost: usize) -> usize {
    const PART_COST: usize = 1 << 16;
    if cost < 2 * PART_COST {
        return 1;
    }
    // Two parts to a thread, so that a thread that is held up does not hold up the rest.
    match rayon::current_num_threads() {
        1 => 1,
        threads if cost < 16 * threads * PART_COST => threads.min(cost / PART_COST),
        threads => 2 * threads,
    }
}

/// The threads that are worth using on a job that reads this many numbers.
pub(crate) fn threads(cost: usize) -> usize {
    match parts(cost) {
        1 => 1,
        parts => parts.min(rayon::current_num_threads()),
    }
}

/// The number of parts for a product with `width` vectors, where each part has its own copy of the output to add up.
pub(crate) fn summed_parts(cost: usize, width: usize) -> usize {
    if width > 2 { threads(cost * width) } else { parts(cost * width) }
}

/// The `part`-th of `parts` nearly equal stretches of `0..len`.
pub(crate) fn stretch(len: usize, parts: usize, part: usize) -> Range<usize> {
    len * part / parts..len * (part + 1) / parts
}

/// Consecutive stretches of `range`, none longer than `length`.
pub(crate) fn stretches(
    range: Range<usize>,
    length: usize,
) -> impl DoubleEndedIterator<Item = Range<usize>> {
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length))
}

/// A block of output vectors, or the same stretch of each.
pub(crate) struct Outputs<'a>(MatMut<'a, f64>);

impl<'a> Outputs<'a> {
    pub fn new(block: &'a mut [f64], len: usize) -> Self {
        let width = block.len() / len;
        Self(MatMut::from_column_major_slice_mut(block, len, width))
    }

    pub fn width(&self) -> usize {
        self.0.ncols()
    }

    /// The vectors, as columns.
    pub fn matrix(&mut self) -> MatMut<'_, f64> {
        self.0.as_mut()
    }

    /// `K` consecutive vectors.
    #[inline(always)]
    pub fn vectors<const K: usize>(&mut self, first: usize) -> [&mut [f64]; K] {
        let mut columns = self.0.as_mut().subcols_mut(first, K).col_iter_mut();
        std::array::from_fn(|_| {
            let column = columns.next().and_then(|column| column.try_as_col_major_mut());
            column.expect("K contiguous columns were selected").as_slice_mut()
        })
    }

    /// The stretches above and below `row`.
    pub fn split_at(self, row: usize) -> (Self, Self) {
        let (top, bottom) = self.0.split_at_row_mut(row);
        (Self(top), Self(bottom))
    }

    /// Runs `job` on each part's own stretch of the outputs. `start(part)` is where it begins.
    pub fn split(
        self,
        parts: Range<usize>,
        start: &(impl Fn(usize) -> usize + Sync),
        job: &(impl Fn(Range<usize>, Outputs) + Sync),
    ) {
        if parts.len() == 1 {
            return job(start(parts.start)..start(parts.end), self);
        }
        let middle = parts.start.midpoint(parts.end);
        let (top, bottom) = self.split_at(start(middle) - start(parts.start));
        rayon::join(
            || top.split(parts.start..middle, start, job),
            || bottom.split(middle..parts.end, start, job),
        );
    }
}

/// Working memory that an operator keeps between products.
#[derive(Debug, Default)]
pub(crate) struct Scratch(Mutex<Option<Buffer>>);

impl Scratch {
    /// Lends `len` numbers. The lock is not held meanwhile, so concurrent products cannot deadlock.
    pub fn with<T>(&self, len: usize, job: impl FnOnce(&mut [f64]) -> T) -> T {
        let slot = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = slot().take().filter(|numbers| numbers.len() >= len);
        let mut numbers =
            kept.or_else(|| Buffer::reserved(len, 1).ok()).unwrap_or_else(|| vec![0.0; len].into());
        let result = job(&mut numbers[..len]);
        *slot() = Some(numbers);
        result
    }

    /// Sets `total` to the sum of what `job(part, zeros)` leaves in `zeros` for each part.
    pub fn sum_parts(
        &self,
        parts: usize,
        total: &mut [f64],
        job: impl Fn(usize, &mut [f64]) + Sync,
    ) {
        total.fill(0.0);
        if parts == 1 || total.is_empty() {
            return job(0, total);
        }
        self.with(parts * total.len(), |partial| {
            partial.par_chunks_mut(total.len()).with_max_len(1).enumerate().for_each(
                |(part, zeros)| {
                    zeros.fill(0.0);
                    job(part, zeros);
                },
            );
            for summand in partial.chunks(total.len()) {
                crate::vector::add_scaled(total, 1.0, summand);
            }
        });
    }
}
