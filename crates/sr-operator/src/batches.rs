//! Products with a few rows of a matrix, for mini-batch steps.

use faer::{Accum, MatMut, MatRef};

use crate::dense::gemm::multiply;
use crate::sparse::Compressed;
use crate::stored::Entries;
use crate::{ApplyError, Dense, Error, System};

/// How the rows are reached.
#[derive(Debug)]
enum Access<'a> {
    /// A dense design that lies by rows.
    Rows(MatRef<'a, f64>),
    /// A copy of one that lies by columns.
    Copy(Dense),
    Sparse(&'a Compressed),
    /// A symmetric matrix that knows its entries.
    Columns,
    /// Only whole products are to be had.
    Products,
}

/// The rows of a design or a Gram matrix, without its ridge. A step costs in proportion to its batch, unless the
/// matrix is only an operator.
#[derive(Debug)]
pub struct RowBatches<'a> {
    system: System<'a>,
    ridge: f64,
    access: Access<'a>,
    scratch: Vec<f64>,
}

impl<'a> RowBatches<'a> {
    /// For a matrix that includes this `ridge`.
    pub fn new(system: System<'a>, ridge: f64) -> Result<Self, Error> {
        let access = match (system, system.operator().stored().map(|stored| stored.entries)) {
            (_, Some(Entries::Sparse(matrix))) => Access::Sparse(matrix),
            (System::Design(_), Some(Entries::Dense(matrix))) if matrix.col_stride() == 1 => {
                Access::Rows(matrix)
            }
            (System::Design(_), Some(Entries::Dense(matrix))) => {
                let mut copy = Dense::zeros(matrix.nrows(), matrix.ncols())?;
                copy.view_mut().copy_from(matrix);
                Access::Copy(copy)
            }
            (System::Symmetric(matrix), _) if matrix.diagonal().is_some() => Access::Columns,
            _ => Access::Products,
        };
        Ok(Self { system, ridge, access, scratch: Vec::new() })
    }

    /// The negative gradient of the loss on `rows` alone, at each vector of the block `x`. `misfit` comes with
    /// each vector's targets in those rows. For a Gram matrix, the gradient is in the samples' coefficients.
    pub fn descent(
        &mut self,
        rows: &[usize],
        x: &[f64],
        misfit: &mut [f64],
        descent: &mut [f64],
    ) -> Result<(), ApplyError> {
        let (operator, count) = (self.system.operator(), rows.len());
        let ((all, cols), width) = (operator.shape(), misfit.len() / count);
        let block = MatRef::from_column_major_slice(x, cols, width);
        match &self.access {
            Access::Rows(matrix) => {
                return Ok(dense(*matrix, rows, block, misfit, descent, &mut self.scratch));
            }
            Access::Copy(copy) => {
                return Ok(dense(copy.view(), rows, block, misfit, descent, &mut self.scratch));
            }
            Access::Sparse(matrix) => {
                for (x, misfit) in x.chunks(cols).zip(misfit.chunks_mut(count)) {
                    for (misfit, &row) in misfit.iter_mut().zip(rows) {
                        *misfit -= matrix.row(row).map(|(col, entry)| entry * x[col]).sum::<f64>();
                    }
                }
            }
            Access::Columns => {
                self.scratch.resize(count * cols, 0.0);
                operator.columns(rows, &mut self.scratch)?;
                rows.iter()
                    .enumerate()
                    .for_each(|(i, row)| self.scratch[i * cols + row] -= self.ridge);
                let gathered = MatRef::from_row_major_slice(&self.scratch, count, cols);
                multiply(
                    MatMut::from_column_major_slice_mut(misfit, count, width),
                    Accum::Add,
                    gathered,
                    block,
                    -1.0,
                );
            }
            Access::Products => {
                self.scratch.resize(all * width, 0.0);
                operator.apply(x, &mut self.scratch)?;
                for ((x, image), misfit) in
                    x.chunks(cols).zip(self.scratch.chunks(all)).zip(misfit.chunks_mut(count))
                {
                    for (misfit, &row) in misfit.iter_mut().zip(rows) {
                        *misfit -= match self.system {
                            System::Design(_) => image[row],
                            System::Symmetric(_) => image[row] - self.ridge * x[row],
                        };
                    }
                }
            }
        }
        let scatter = |out: &mut [f64]| {
            out.fill(0.0);
            for (out, misfit) in out.chunks_mut(all).zip(misfit.chunks(count)) {
                rows.iter().zip(misfit).for_each(|(&row, &misfit)| out[row] = misfit);
            }
        };
        match (self.system, &self.access) {
            (System::Symmetric(_), _) => scatter(descent),
            (System::Design(_), Access::Sparse(matrix)) => {
                descent.fill(0.0);
                for (descent, misfit) in descent.chunks_mut(cols).zip(misfit.chunks(count)) {
                    for (misfit, &row) in misfit.iter().zip(rows) {
                        matrix.row(row).for_each(|(col, entry)| descent[col] += entry * misfit);
                    }
                }
            }
            (System::Design(design), _) => {
                scatter(&mut self.scratch);
                design.apply_transpose(&self.scratch, descent)?;
            }
        }
        Ok(())
    }
}

fn dense(
    matrix: MatRef<f64>,
    rows: &[usize],
    x: MatRef<f64>,
    misfit: &mut [f64],
    descent: &mut [f64],
    scratch: &mut Vec<f64>,
) {
    let (cols, width) = x.shape();
    scratch.clear();
    for &row in rows {
        scratch.extend_from_slice(
            matrix.row(row).try_as_row_major().expect("it lies by rows").as_slice(),
        );
    }
    let gathered = MatRef::from_row_major_slice(scratch, rows.len(), cols);
    let mut misfit = MatMut::from_column_major_slice_mut(misfit, rows.len(), width);
    multiply(misfit.as_mut(), Accum::Add, gathered, x, -1.0);
    multiply(
        MatMut::from_column_major_slice_mut(descent, cols, width),
        Accum::Replace,
        gathered.transpose(),
        misfit.as_ref(),
        1.0,
    );
}
