//! Divides a piece's product between the blocked loop for several vectors and the strip loop for one or two.

use super::piece::{Piece, Product};
use super::strip::Narrow;
use super::wide::{COLUMN_STEP, ROW_STEP, Wide};
use crate::parallel::Outputs;
use crate::simd::Element;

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

impl<T: Element, const DIRECT: bool, const TRANSPOSED: bool>
    Product<'_, '_, T, DIRECT, TRANSPOSED>
{
    pub fn run(mut self) {
        if self.run_if_thin() {
            return;
        }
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
}
