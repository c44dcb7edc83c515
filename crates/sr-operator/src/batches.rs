//! Products with a few rows of a matrix, for mini-batch steps.

use faer::MatRef;
use rayon::prelude::*;

use crate::parallel::parts;
use crate::sparse::Compressed;
use crate::stored::Entries;
use crate::vector::add_scaled;
use crate::{ApplyError, Dense, Error, Operator, System, Transpose};

/// How the rows are reached.
#[derive(Debug)]
enum Access<'a> {
    /// A row-major dense design.
    Rows(MatRef<'a, f64>),
    /// A row-major copy of a column-major dense design.
    Copy(Dense),
    Sparse(&'a Compressed),
    /// A symmetric matrix that knows its entries, whose rows are read as its columns.
    Columns,
    /// An operator that gives only whole products.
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
    /// For a dense matrix, a copy of the last batch's rows.
    gathered: Option<Dense>,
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
        Ok(Self { system, ridge, access, scratch: Vec::new(), gathered: None })
    }

    /// The negative gradient of the loss on `rows` alone, at each vector of the block `x`. On entry, `misfit` holds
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
        if matches!(self.access, Access::Rows(_) | Access::Copy(_) | Access::Columns)
            && self.gathered.as_ref().is_none_or(|rows| rows.shape().0 != count)
        {
            self.gathered = Some(Dense::zeros(count, cols)?);
        }
        self.scratch.resize(misfit.len(), 0.0);
        match (&self.access, &mut self.gathered) {
            (Access::Rows(matrix), Some(gathered)) => {
                gather(*matrix, rows, gathered);
                return gathered.descend(x, &mut self.scratch, misfit, descent);
            }
            (Access::Copy(copy), Some(gathered)) => {
                gather(copy.view(), rows, gathered);
                return gathered.descend(x, &mut self.scratch, misfit, descent);
            }
            (Access::Sparse(matrix), _) => {
                for (x, misfit) in x.chunks(cols).zip(misfit.chunks_mut(count)) {
                    for (misfit, &row) in misfit.iter_mut().zip(rows) {
                        *misfit -= matrix.row(row).map(|(col, entry)| entry * x[col]).sum::<f64>();
                    }
                }
            }
            (Access::Columns, Some(gathered)) => {
                let entries = gathered.entries_mut();
                operator.columns(rows, entries)?;
                rows.iter().enumerate().for_each(|(i, row)| entries[i * cols + row] -= self.ridge);
                gathered.apply(x, &mut self.scratch)?;
                add_scaled(misfit, -1.0, &self.scratch);
            }
            _ => {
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

/// Copies some `rows` of a row-major matrix.
fn gather(matrix: MatRef<f64>, rows: &[usize], gathered: &mut Dense) {
    let cols = matrix.ncols();
    let each = rows.len().div_ceil(parts(2 * rows.len() * cols));
    let copy = |(block, rows): (&mut [f64], &[usize])| {
        for (to, &row) in block.chunks_mut(cols).zip(rows) {
            to.copy_from_slice(
                matrix.row(row).try_as_row_major().expect("it lies by rows").as_slice(),
            );
        }
    };
    if each < rows.len() {
        gathered
            .entries_mut()
            .par_chunks_mut(each * cols)
            .zip(rows.par_chunks(each))
            .for_each(copy);
    } else {
        copy((gathered.entries_mut(), rows));
    }
}
