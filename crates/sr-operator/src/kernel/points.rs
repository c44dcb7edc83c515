//! Points, and their dot products a block at a time.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, Par};

use super::lattice::Lattice;
use crate::vector::{fused, scale};
use crate::{Dense, Operator};

pub(super) enum Points {
    /// With the number of leading columns that are in use.
    Real(Dense, usize),
    Lattice(Lattice),
}

impl Points {
    pub fn new(points: Dense, cols: usize) -> Self {
        Lattice::find(&points, cols).map_or(Self::Real(points, cols), Self::Lattice)
    }

    /// Multiplies one point by `factor`.
    pub fn scale(&mut self, row: usize, factor: f64) {
        match self {
            Self::Real(points, cols) => {
                let stride = points.shape().1;
                scale(&mut points.entries_mut()[row * stride..][..*cols], factor);
            }
            Self::Lattice(lattice) => lattice.weights[row] *= factor,
        }
    }

    /// Writes the dot product of each of `rows` with each of `cols`, `stride` numbers to a row.
    pub fn dots(&self, rows: &[usize], cols: Range<usize>, out: &mut [f64], stride: usize) {
        let points = match self {
            Self::Real(points, used) => points.view().subcols(0, *used),
            Self::Lattice(lattice) => return lattice.dots(rows, cols, out, stride),
        };
        let picked;
        let left = if rows.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
            points.subrows(rows[0], rows.len())
        } else {
            picked = Mat::from_fn(rows.len(), points.ncols(), |i, col| points[(rows[i], col)]);
            picked.as_ref()
        };
        let out =
            MatMut::from_column_major_slice_with_stride_mut(out, cols.len(), rows.len(), stride)
                .transpose_mut();
        matmul(
            out,
            Accum::Replace,
            left,
            points.subrows(cols.start, cols.len()).transpose(),
            1.0,
            Par::Seq,
        );
    }

    /// `‖x − sign·y‖²` for two of the points.
    #[inline(always)]
    pub fn squared_distance(&self, row: usize, col: usize, sign: f64) -> f64 {
        let (x, y) = match self {
            Self::Real(points, cols) => (&points.row(row)[..*cols], &points.row(col)[..*cols]),
            Self::Lattice(lattice) => return lattice.squared_distance(row, col, sign),
        };
        if x.len() < 32 {
            return x.iter().zip(y).map(|(x, y)| (x - sign * y).powi(2)).sum();
        }
        // Sum in chunks small enough that `fused` stays on this thread.
        let square = |(x, y)| fused([], [x, y], |[], [x, y]| ([], [(x - sign * y).powi(2)]))[0];
        x.chunks(1 << 14).zip(y.chunks(1 << 14)).map(square).sum()
    }
}
