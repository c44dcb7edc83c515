//! Residuals in doubled precision.
//!
//! Near a solution, a residual in working precision is all rounding, and says little of the error. These routines carry
//! each product's and each sum's rounding error in a second number, as Ogita, Rump and Oishi's `Dot2` does, so they are
//! right to their last digits.

use std::ops::Range;

use faer::MatRef;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::parallel::{parts, stretch};
use crate::sparse::Compressed;
use crate::stored::Entries;
use crate::{ApplyError, Operator, Stored};

/// Sums that run side by side in vector registers.
const LANES: usize = 16;

/// Adds `a·(x + tail)` to the sum of `high` and `low`.
#[inline(always)]
fn add_product(high: &mut f64, low: &mut f64, a: f64, x: f64, tail: f64) {
    let product = a * x;
    let sum = *high + product;
    let taken = sum - *high;
    let lost = (*high - (sum - taken)) + (product - taken);
    *low += a.mul_add(tail, a.mul_add(x, -product) + lost);
    *high = sum;
}

/// A vector whose entries are each the sum of a high and a low part.
struct Doubled {
    high: Vec<f64>,
    low: Vec<f64>,
}

impl Doubled {
    fn new(high: Vec<f64>) -> Self {
        Self { low: vec![0.0; high.len()], high }
    }

    /// Adds `factor·other`.
    fn add(&mut self, factor: f64, other: &Self) {
        let terms = other.high.iter().zip(&other.low);
        Arch::new().dispatch(
            #[inline(always)]
            || {
                for ((high, low), (&x, &tail)) in self.high.iter_mut().zip(&mut self.low).zip(terms)
                {
                    add_product(high, low, factor, x, tail);
                }
            },
        );
    }

    fn round_into(&self, out: &mut [f64]) {
        let sums = self.high.iter().zip(&self.low).map(|(high, low)| high + low);
        out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum);
    }

    /// Renormalises each entry, so that its high part is the rounded sum and its low part the remainder.
    fn normalise(&mut self) {
        for (high, low) in self.high.iter_mut().zip(&mut self.low) {
            let tail = std::mem::take(low);
            add_product(high, low, 1.0, tail, 0.0);
        }
    }
}

/// A matrix that is read by rows.
#[derive(Clone, Copy)]
enum Rows<'a> {
    Dense(MatRef<'a, f64>),
    Sparse(&'a Compressed),
}

/// Adds to `high` and `low` the contribution of some rows to the product of the matrix, or its transpose, with `x`.
struct Pass<'a> {
    matrix: Rows<'a>,
    rows: Range<usize>,
    transposed: bool,
    x: &'a Doubled,
    high: &'a mut [f64],
    low: &'a mut [f64],
}

impl WithSimd for Pass<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { matrix, rows, transposed, x, high, low } = self;
        for (place, row) in rows.enumerate() {
            match matrix {
                Rows::Dense(matrix) => {
                    let entries = matrix.row(row).try_as_row_major().expect("it lies by rows");
                    if transposed {
                        add_row(high, low, entries.as_slice(), x.high[row], x.low[row]);
                    } else {
                        add_dot(&mut high[place], &mut low[place], entries.as_slice(), x);
                    }
                }
                Rows::Sparse(matrix) => {
                    for (col, a) in matrix.row(row) {
                        let (to, from) = if transposed { (col, row) } else { (place, col) };
                        add_product(&mut high[to], &mut low[to], a, x.high[from], x.low[from]);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn add_row(high: &mut [f64], low: &mut [f64], row: &[f64], x: f64, tail: f64) {
    for ((high, low), &a) in high.iter_mut().zip(low).zip(row) {
        add_product(high, low, a, x, tail);
    }
}

#[inline(always)]
fn add_dot(high: &mut f64, low: &mut f64, row: &[f64], x: &Doubled) {
    let (body, whole) = (row.as_chunks::<LANES>().0, row.len() - row.len() % LANES);
    if whole > 0 {
        let (mut highs, mut lows) = ([0.0; LANES], [0.0; LANES]);
        let vectors = x.high.as_chunks::<LANES>().0.iter().zip(x.low.as_chunks::<LANES>().0);
        for (a, (x, tail)) in body.iter().zip(vectors) {
            for lane in 0..LANES {
                add_product(&mut highs[lane], &mut lows[lane], a[lane], x[lane], tail[lane]);
            }
        }
        for lane in 0..LANES {
            add_product(high, low, 1.0, highs[lane], lows[lane]);
        }
    }
    for (col, &a) in row.iter().enumerate().skip(whole) {
        add_product(high, low, a, x.high[col], x.low[col]);
    }
}

impl Rows<'_> {
    fn product(self, transposed: bool, x: &Doubled) -> Doubled {
        let ((rows, cols), count) = match self {
            Self::Dense(matrix) => (matrix.shape(), matrix.nrows() * matrix.ncols()),
            Self::Sparse(matrix) => ((matrix.rows(), matrix.cols), 4 * matrix.values.len()),
        };
        let (parts, mut image) =
            (parts(count), Doubled::new(vec![0.0; if transposed { cols } else { rows }]));
        let run = |rows, high: &mut [f64], low: &mut [f64]| {
            Arch::new().dispatch(Pass { matrix: self, rows, transposed, x, high, low })
        };
        if parts == 1 {
            run(0..rows, &mut image.high, &mut image.low);
        } else if transposed {
            let part = |part| {
                let mut sum = Doubled::new(vec![0.0; cols]);
                run(stretch(rows, parts, part), &mut sum.high, &mut sum.low);
                sum
            };
            let sums: Vec<Doubled> = (0..parts).into_par_iter().map(part).collect();
            sums.iter().for_each(|sum| image.add(1.0, sum));
        } else {
            let height = rows.div_ceil(parts);
            let shares = image.high.par_chunks_mut(height).zip(image.low.par_chunks_mut(height));
            shares.enumerate().for_each(|(part, (high, low))| {
                run(part * height..part * height + high.len(), high, low)
            });
        }
        image
    }
}

impl Stored<'_> {
    /// The product of the entries alone, or of their transpose.
    fn doubled_product(&self, transposed: bool, x: &Doubled) -> Result<Doubled, ApplyError> {
        Ok(match self.entries {
            Entries::Dense(matrix) if matrix.col_stride() == 1 => {
                Rows::Dense(matrix).product(transposed, x)
            }
            Entries::Dense(matrix) => Rows::Dense(matrix.transpose()).product(!transposed, x),
            Entries::Sparse(matrix) => Rows::Sparse(matrix).product(transposed, x),
            Entries::Triangle(matrix) => {
                let (size, mut image) = (x.high.len(), Doubled::new(Vec::new()));
                let mut block = vec![0.0; size.min(128) * size];
                for indices in (0..size).collect::<Vec<_>>().chunks(128) {
                    let block = &mut block[..indices.len() * size];
                    matrix.columns(indices, block)?;
                    let rows = MatRef::from_row_major_slice(block, indices.len(), size);
                    let part = Rows::Dense(rows).product(false, x);
                    image.high.extend(part.high);
                    image.low.extend(part.low);
                }
                image
            }
        })
    }

    /// Writes `target − A x`, for a symmetric matrix.
    pub fn residual(&self, x: &[f64], target: &[f64], out: &mut [f64]) -> Result<(), ApplyError> {
        let (x, mut residual) = (Doubled::new(x.to_vec()), Doubled::new(target.to_vec()));
        residual.add(-self.sign, &self.doubled_product(false, &x)?);
        residual.add(-self.ridge, &x);
        residual.round_into(out);
        Ok(())
    }

    /// Writes `misfit = target − J x` and `descent = Jᵀ misfit`, for a design.
    pub fn least_squares_residual(
        &self,
        x: &[f64],
        target: &[f64],
        misfit: &mut [f64],
        descent: &mut [f64],
    ) -> Result<(), ApplyError> {
        let (rows, x) = (self.shape().0, Doubled::new(x.to_vec()));
        let mut residual = Doubled::new(target[..rows].to_vec());
        residual.add(-1.0, &self.doubled_product(false, &x)?);
        residual.normalise();
        residual.round_into(&mut misfit[..rows]);
        let mut gradient = self.doubled_product(true, &residual)?;
        gradient.add(-self.ridge, &x);
        gradient.round_into(descent);
        // The rows that a ridge adds.
        let root = self.ridge.sqrt();
        for (col, (misfit, target)) in misfit[rows..].iter_mut().zip(&target[rows..]).enumerate() {
            *misfit = target - root * x.high[col];
            descent[col] += root * target;
        }
        Ok(())
    }
}
