//! Dense matrices for Cholesky's factorisation, and their factors.

use faer::MatMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use rayon::prelude::*;

use super::cholesky::{Matrix, Solver};
use super::triangular::{self, Panel};
use crate::dense::gemm::parallelism;
use crate::parallel::parts;
use crate::stored::Entries;
use crate::vector::fused;
use crate::{ApplyError, Dense, Operator, Stored, System, Transposed};

/// Columns that an operator is asked for at a time.
const BLOCK: usize = 64;

/// An operator's entries, with its shorter side as the rows.
pub(super) fn read(system: System) -> Result<Dense, ApplyError> {
    match system {
        System::Design(design) if design.shape().0 < design.shape().1 => {
            columns(&Transposed(design))
        }
        _ => columns(system.operator()),
    }
}

/// Each of an operator's columns as a row.
fn columns(matrix: &dyn Operator) -> Result<Dense, ApplyError> {
    let (rows, cols) = matrix.shape();
    let (mut copy, indices) = (Dense::zeros(cols, rows)?, (0..cols).collect::<Vec<_>>());
    for (out, indices) in copy.entries_mut().chunks_mut(BLOCK * rows).zip(indices.chunks(BLOCK)) {
        matrix.columns(indices, out)?;
    }
    Ok(copy)
}

/// `K`, `H`, `JᵀJ`, or `JJᵀ` if the design is `wide`.
pub(super) fn matrix(system: System, stored: Stored, wide: bool) -> Result<Dense, ApplyError> {
    match (system, stored.entries) {
        (System::Design(_), Entries::Dense(design)) => {
            Ok(Dense::gram(if wide { design.transpose() } else { design }, stored.ridge)?)
        }
        // The operator stores nothing, so these entries have been read from it.
        (System::Symmetric(matrix), Entries::Dense(copy)) if matrix.stored().is_none() => {
            let mean = |row, col| copy[(row, col)].midpoint(copy[(col, row)]);
            Ok(Dense::from_fn(copy.nrows(), copy.ncols(), mean)?)
        }
        _ => columns(system.operator()),
    }
}

impl Matrix for Dense {
    fn diagonal(&self) -> Vec<f64> {
        Operator::diagonal(self).expect("it is square")
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        Operator::apply(self, x, y)
    }

    fn scale(&mut self, factors: &[f64]) -> (f64, f64) {
        let size = factors.len();
        let scale_row = |(index, row): (usize, &mut [f64])| {
            let own = factors[index];
            let [sum, square] = fused([&mut *row], [factors], move |[entry], [other]| {
                let entry = entry * own * other;
                ([entry], [entry.abs(), entry * entry])
            });
            row[index] += f64::from(own == 0.0);
            (sum, square.sqrt())
        };
        let larger = |x: (f64, f64), y: (f64, f64)| (x.0.max(y.0), x.1.max(y.1));
        let rows = self.entries_mut().par_chunks_mut(size).enumerate();
        rows.with_min_len(size.div_ceil(parts(size * size)))
            .map(scale_row)
            .reduce(|| (1.0, 1.0), larger)
    }

    fn factorise(mut self: Box<Self>, shift: f64) -> Result<Option<Box<dyn Solver>>, ApplyError> {
        let size = self.shape().0;
        self.entries_mut().iter_mut().step_by(size + 1).for_each(|entry| *entry += shift);
        let par = parallelism(size.pow(3) / 3);
        let mut memory =
            MemBuffer::new(cholesky_in_place_scratch::<f64>(size, par, Default::default()));
        let (matrix, stack) = (self.view_mut().transpose_mut(), MemStack::new(&mut memory));
        let outcome = cholesky_in_place(matrix, Default::default(), par, stack, Default::default());
        Ok(outcome.ok().map(|_| Box::new(Lower(*self)) as Box<dyn Solver>))
    }
}

/// A Cholesky factor, with a column in each row.
struct Lower(Dense);

impl Solver for Lower {
    fn solve(&self, block: &mut [f64]) {
        let (factor, size) = (self.0.view().transpose(), self.0.shape().0);
        let width = block.len() / size;
        if width == 1 {
            let whole = |_| Panel { start: 0, width: size, below: &[], entries: self.0.entries() };
            return triangular::solve(1, whole, block);
        }
        let (mut block, par) = (
            MatMut::from_column_major_slice_mut(block, size, width),
            parallelism(8 * width * size * size),
        );
        solve_lower_triangular_in_place(factor, block.as_mut(), par);
        solve_upper_triangular_in_place(factor.transpose(), block, par);
    }

    fn cost(&self) -> usize {
        self.0.cost()
    }
}
