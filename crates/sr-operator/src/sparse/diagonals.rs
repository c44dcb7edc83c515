//! A sparse matrix whose entries fill a few diagonals, as on a regular grid.
//!
//! Its product reads no indices and vectorises, and equal diagonals, such as the two halves of a
//! symmetric matrix, are read from the same memory.

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::Compressed;
use crate::operator::dot_products;
use crate::parallel::{Outputs, parts, stretches};
use crate::simd::{Element, load};

/// Storage by diagonals is used for at most this many diagonals, and at most `WASTE` stored places for each entry.
/// Otherwise compressed rows are better.
const MOST: usize = 64;
const WASTE: f64 = 1.5;
/// The rows handled at a time, whose sums stay in the nearest cache. `SUMS` is the SIMD vectors of sums that stay in
/// registers.
const ROWS: usize = 2048;
const SUMS: usize = 4;
/// The most vectors whose dot products a product can take.
pub(super) const MEASURED: usize = 16;

#[derive(Debug)]
pub(super) struct Diagonals {
    shape: (usize, usize),
    /// The row and the column at which each starts, and its index in `values`.
    starts: Vec<(usize, usize, usize)>,
    values: Vec<Values>,
}

/// A diagonal, in the fewest bytes that hold it exactly.
#[derive(Debug, PartialEq)]
enum Values {
    /// One value, and for each place 1 if it has that or 0 if it is empty, as for a stencil with constant coefficients.
    Constant(f64, Vec<u8>),
    Single(Vec<f32>),
    Double(Vec<f64>),
}

impl Values {
    #[inline]
    fn set(&mut self, place: usize, value: f64) {
        match self {
            _ if value == 0.0 => {}
            Self::Constant(constant, mask) if *constant == value || *constant == 0.0 => {
                (*constant, mask[place]) = (value, 1)
            }
            Self::Single(values) if f64::from(value as f32) == value => {
                values[place] = value as f32
            }
            Self::Double(values) => values[place] = value,
            _ => self.widen(place, value),
        }
    }

    #[cold]
    fn widen(&mut self, place: usize, value: f64) {
        *self = match &*self {
            &Self::Constant(constant, ref mask) if f64::from(constant as f32) == constant => {
                Self::Single(
                    mask.iter().map(|&present| f32::from(present) * constant as f32).collect(),
                )
            }
            Self::Constant(constant, mask) => {
                Self::Double(mask.iter().map(|&present| f64::from(present) * constant).collect())
            }
            Self::Single(values) => {
                Self::Double(values.iter().map(|&value| value.into()).collect())
            }
            Self::Double(_) => unreachable!("it holds any value"),
        };
        self.set(place, value);
    }
}

/// The ascending offsets of the diagonals that hold entries, unless there are more than `most`.
fn offsets(matrix: &Compressed, most: usize) -> Option<Vec<i64>> {
    let (mut offsets, mut last): (Vec<i64>, &[u32]) = (Vec::new(), &[]);
    let indices = &matrix.indices[..];
    for (row, span) in matrix.starts.windows(2).enumerate() {
        let cols = &indices[span[0]..span[1]];
        // On a grid, most rows have the previous row's columns shifted by one, and so add no new diagonal.
        if cols.len() != last.len() || cols.iter().zip(last).any(|(&col, &above)| col != above + 1)
        {
            for offset in cols.iter().map(|&col| i64::from(col) - row as i64) {
                if let Err(place) = offsets.binary_search(&offset) {
                    offsets.insert(place, offset);
                }
                if offsets.len() > most {
                    return None;
                }
            }
        }
        last = cols;
    }
    Some(offsets)
}

impl Diagonals {
    /// `None` unless the matrix suits this form.
    pub fn new(matrix: &Compressed) -> Option<Self> {
        let (rows, cols, count) = (matrix.rows(), matrix.cols, matrix.values.len());
        let offsets =
            offsets(matrix, MOST.min((WASTE * count as f64 / rows.min(cols) as f64) as usize))?;
        let start = |offset: i64| ((-offset).max(0) as usize, offset.max(0) as usize);
        // Each part reads the matrix once, for its own diagonals.
        let read = |offsets: &[i64]| {
            let zeros = |&offset: &i64| {
                Values::Constant(0.0, vec![0; (rows - start(offset).0).min(cols - start(offset).1)])
            };
            let mut diagonals: Vec<Values> = offsets.iter().map(zeros).collect();
            for row in 0..rows {
                let mut next = 0;
                for (col, value) in matrix.row(row) {
                    let offset = col as i64 - row as i64;
                    while offsets.get(next).is_some_and(|&other| other < offset) {
                        next += 1;
                    }
                    if offsets.get(next) == Some(&offset) {
                        diagonals[next].set(row.min(col), value);
                    }
                }
            }
            diagonals
        };
        let group = offsets.len().div_ceil(parts(count).min(rayon::current_num_threads())).max(1);
        let diagonals: Vec<Values> = offsets.par_chunks(group).flat_map_iter(read).collect();
        let mut result = Self { shape: (rows, cols), starts: Vec::new(), values: Vec::new() };
        for (offset, diagonal) in offsets.into_iter().zip(diagonals) {
            let index =
                result.values.iter().position(|other| *other == diagonal).unwrap_or_else(|| {
                    result.values.push(diagonal);
                    result.values.len() - 1
                });
            result.starts.push((start(offset).0, start(offset).1, index));
        }
        Some(result)
    }

    /// The numbers that a product reads, apart from its vectors.
    pub fn cost(&self) -> usize {
        self.starts.len().div_ceil(2) * self.shape.0.min(self.shape.1)
    }

    /// The product with a block whose lengths have been checked. For each vector that has an entry in `sums`, it adds
    /// `x·x`, `x·y` and `y·y` to that entry, while the vectors are in the cache.
    pub fn apply(&self, transposed: bool, x: &[f64], y: &mut [f64], sums: &mut [[f64; 3]]) {
        let rows = if transposed { self.shape.1 } else { self.shape.0 };
        let parts = parts(y.len() * (self.starts.len() + 2));
        self.apply_rows(transposed, (0..rows, parts), x, Outputs::new(y, rows), sums);
    }

    fn apply_rows(
        &self,
        transposed: bool,
        (own, parts): (Range<usize>, usize),
        x: &[f64],
        mut y: Outputs,
        sums: &mut [[f64; 3]],
    ) {
        if parts > 1 {
            let (middle, mut others) =
                (own.start + own.len() * (parts / 2) / parts, [[0.0; 3]; MEASURED]);
            let ((upper, lower), others) =
                (y.split_at(middle - own.start), &mut others[..sums.len()]);
            rayon::join(
                || self.apply_rows(transposed, (own.start..middle, parts / 2), x, upper, sums),
                || {
                    self.apply_rows(
                        transposed,
                        (middle..own.end, parts - parts / 2),
                        x,
                        lower,
                        others,
                    )
                },
            );
            let pairs = sums.as_flattened_mut().iter_mut().zip(others.as_flattened());
            return pairs.for_each(|(sum, other)| *sum += other);
        }
        for rows in stretches(own.clone(), ROWS) {
            for (vector, x) in
                x.chunks(if transposed { self.shape.0 } else { self.shape.1 }).enumerate()
            {
                let [y] = y.vectors::<1>(vector);
                let y = &mut y[rows.start - own.start..][..rows.len()];
                pulp::Arch::new().dispatch(Rows {
                    matrix: self,
                    transposed,
                    rows: rows.clone(),
                    x,
                    y,
                });
                if let Some(sums) = sums.get_mut(vector) {
                    sums.iter_mut()
                        .zip(dot_products(&x[rows.clone()], y))
                        .for_each(|(sum, part)| *sum += part);
                }
            }
        }
    }
}

/// Some rows of one product.
struct Rows<'a> {
    matrix: &'a Diagonals,
    transposed: bool,
    rows: Range<usize>,
    x: &'a [f64],
    y: &'a mut [f64],
}

impl pulp::WithSimd for Rows<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { matrix, transposed, rows, x, y } = self;
        let start = |top, left| if transposed { (left, top) } else { (top, left) };
        let whole = y.len() - y.len() % (SUMS * S::F64_LANES);
        let (body, tail) = y.split_at_mut(whole);
        // The diagonals that cross all of the body's rows are summed in registers.
        let (mut masks, mut singles, mut doubles) =
            (Terms::<u8>::new(), Terms::<f32>::new(), Terms::<f64>::new());
        let mut rest = 0_u64;
        for (place, &(top, left, index)) in matrix.starts.iter().enumerate() {
            let (start, body) = (start(top, left), rows.start..rows.start + whole);
            let crosses = match &matrix.values[index] {
                Values::Constant(value, mask) => masks.push(start, (*value, mask), body, x),
                Values::Single(values) => singles.push(start, (1.0, values), body, x),
                Values::Double(values) => doubles.push(start, (1.0, values), body, x),
            };
            rest |= u64::from(!crosses) << place;
        }
        for (i, y) in S::as_mut_simd_f64s(body).0.as_chunks_mut::<SUMS>().0.iter_mut().enumerate() {
            let (at, sums) = (i * SUMS * S::F64_LANES, [simd.splat_f64s(0.0); SUMS]);
            *y = doubles.add(simd, at, singles.add(simd, at, masks.add(simd, at, sums)));
        }
        tail.fill(0.0);
        for (place, &(top, left, index)) in matrix.starts.iter().enumerate() {
            let first = if rest >> place & 1 == 1 { 0 } else { whole };
            let (rows, y) = (rows.start + first..rows.end, &mut y[first..]);
            match &matrix.values[index] {
                Values::Constant(value, mask) => add(start(top, left), (*value, mask), &rows, x, y),
                Values::Single(values) => add(start(top, left), (1.0, values), &rows, x, y),
                Values::Double(values) => add(start(top, left), (1.0, values), &rows, x, y),
            }
        }
    }
}

/// Stretches of diagonals, each with its factor and the stretch of the vector that it multiplies.
struct Terms<'a, T> {
    terms: [(f64, &'a [T], &'a [f64]); MOST],
    len: usize,
}

impl<'a, T: Element> Terms<'a, T> {
    #[inline(always)]
    fn new() -> Self {
        Self { terms: [(0.0, &[], &[]); MOST], len: 0 }
    }

    /// Takes a diagonal if it crosses all these `rows`, and says whether it does.
    #[inline(always)]
    fn push(
        &mut self,
        (top, left): (usize, usize),
        (factor, values): (f64, &'a [T]),
        rows: Range<usize>,
        x: &'a [f64],
    ) -> bool {
        let crosses = top <= rows.start && rows.end <= top + values.len();
        if crosses {
            self.terms[self.len] =
                (factor, &values[rows.start - top..], &x[rows.start - top + left..]);
            self.len += 1;
        }
        crosses
    }

    /// Adds their terms for the rows from `at` on.
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, at: usize, mut sums: [S::f64s; SUMS]) -> [S::f64s; SUMS] {
        let (lanes, span) = (S::F64_LANES, at..at + SUMS * S::F64_LANES);
        for &(factor, values, x) in &self.terms[..self.len] {
            let (values, x) = (&values[span.clone()], S::as_simd_f64s(&x[span.clone()]).0);
            // Most of a mask is ones, and converting those would take longer than the arithmetic.
            let bytes: &[u8] = bytemuck::cast_slice(values);
            if size_of::<T>() == 1 && *bytes == [1; 64 * SUMS][..bytes.len()] {
                for (sum, &x) in sums.iter_mut().zip(x) {
                    *sum = simd.mul_add_e_f64s(simd.splat_f64s(factor), x, *sum);
                }
                continue;
            }
            for (i, sum) in sums.iter_mut().enumerate() {
                let entries = simd
                    .mul_f64s(simd.splat_f64s(factor), load(simd, &values[i * lanes..][..lanes]));
                *sum = simd.mul_add_e_f64s(entries, x[i], *sum);
            }
        }
        sums
    }
}

/// Adds a diagonal's terms to `y`, which holds these `rows`.
#[inline(always)]
fn add<T: Copy + Into<f64>>(
    (top, left): (usize, usize),
    (factor, values): (f64, &[T]),
    rows: &Range<usize>,
    x: &[f64],
    y: &mut [f64],
) {
    let (first, end) = (rows.start.max(top), rows.end.min(top + values.len()));
    if first < end {
        let terms = values[first - top..].iter().zip(&x[first - top + left..]);
        for (y, (&value, x)) in y[first - rows.start..end - rows.start].iter_mut().zip(terms) {
            *y += factor * value.into() * x;
        }
    }
}
