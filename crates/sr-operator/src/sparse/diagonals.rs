//! A sparse matrix whose entries fill a few diagonals, as on a regular grid.
//!
//! Its product reads no indices and vectorises, and equal diagonals, such as the two halves of a
//! symmetric matrix, are read from the same memory.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Entry;
use crate::band::stretches;
use crate::parallel::{Outputs, parts, stretch};

/// More diagonals than this, or more places than this many for each entry, are better compressed.
const MOST: usize = 64;
const WASTE: f64 = 1.5;
/// Rows whose sums stay in the nearest cache.
const ROWS: usize = 512;

#[derive(Debug)]
pub(super) struct Diagonals {
    shape: (usize, usize),
    /// The row and the column at which each starts, and its index in `values`.
    starts: Vec<(usize, usize, usize)>,
    values: Vec<Values>,
}

/// A diagonal, in single precision if that is exact, as for most stencils.
#[derive(Debug, PartialEq)]
enum Values {
    Double(Vec<f64>),
    Single(Vec<f32>),
}

impl Diagonals {
    /// `None` unless the matrix suits this form.
    pub fn new(
        (rows, cols): (usize, usize),
        entries: impl Iterator<Item = Entry> + Clone,
        count: usize,
    ) -> Option<Self> {
        let offset = |(row, col, _): Entry| i64::from(col) - i64::from(row);
        let (mut offsets, most) =
            (Vec::new(), MOST.min((WASTE * count as f64 / rows.min(cols) as f64) as usize));
        for offset in entries.clone().map(offset) {
            if !offsets.contains(&offset) {
                offsets.push(offset);
                if offsets.len() > most {
                    return None;
                }
            }
        }
        let start = |offset: i64| ((-offset).max(0) as usize, offset.max(0) as usize);
        let zeros = |&offset: &i64| {
            (offset, vec![0.0; (rows - start(offset).0).min(cols - start(offset).1)])
        };
        let mut diagonals: BTreeMap<i64, Vec<f64>> = offsets.iter().map(zeros).collect();
        for entry in entries {
            diagonals.get_mut(&offset(entry))?[entry.0.min(entry.1) as usize] = entry.2;
        }
        let mut result = Self { shape: (rows, cols), starts: Vec::new(), values: Vec::new() };
        for (offset, diagonal) in diagonals {
            let exact = diagonal.iter().all(|&value| f64::from(value as f32) == value);
            let diagonal = if exact {
                Values::Single(diagonal.iter().map(|&value| value as f32).collect())
            } else {
                Values::Double(diagonal)
            };
            let index =
                result.values.iter().position(|other| *other == diagonal).unwrap_or_else(|| {
                    result.values.push(diagonal);
                    result.values.len() - 1
                });
            result.starts.push((start(offset).0, start(offset).1, index));
        }
        Some(result)
    }

    /// The product with a block whose lengths have been checked.
    pub fn apply(&self, transposed: bool, x: &[f64], y: &mut [f64]) {
        let (rows, cols) = if transposed { (self.shape.1, self.shape.0) } else { self.shape };
        let parts = parts(y.len() * (self.starts.len() + 2));
        Outputs::new(y, rows).split(
            0..parts,
            &|part| stretch(rows, parts, part).start,
            &|own, mut y| {
                for rows in stretches(own.clone(), ROWS) {
                    for (vector, x) in x.chunks(cols).enumerate() {
                        let [y] = y.vectors::<1>(vector);
                        let y = &mut y[rows.start - own.start..][..rows.len()];
                        pulp::Arch::new().dispatch(Rows {
                            matrix: self,
                            transposed,
                            rows: rows.clone(),
                            x,
                            y,
                        });
                    }
                }
            },
        );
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
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let Self { matrix, transposed, rows, x, y } = self;
        y.fill(0.0);
        for &(top, left, index) in &matrix.starts {
            let start = if transposed { (left, top) } else { (top, left) };
            match &matrix.values[index] {
                Values::Double(values) => add(start, values, &rows, x, y),
                Values::Single(values) => add(start, values, &rows, x, y),
            }
        }
    }
}

/// Adds a diagonal's terms to `y`, which holds these `rows`.
#[inline(always)]
fn add<T: Copy + Into<f64>>(
    (top, left): (usize, usize),
    values: &[T],
    rows: &Range<usize>,
    x: &[f64],
    y: &mut [f64],
) {
    let (first, end) = (rows.start.max(top), rows.end.min(top + values.len()));
    if first < end {
        let terms = values[first - top..].iter().zip(&x[first - top + left..]);
        for (y, (&value, x)) in y[first - rows.start..end - rows.start].iter_mut().zip(terms) {
            *y += value.into() * x;
        }
    }
}
