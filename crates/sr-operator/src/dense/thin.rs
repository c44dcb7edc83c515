//! Products with a matrix of so few columns that a row would not fill a vector register.

use super::piece::Product;
use crate::simd::Element;

impl<T: Element, const DIRECT: bool, const TRANSPOSED: bool>
    Product<'_, '_, T, DIRECT, TRANSPOSED>
{
    /// Does the product and returns true, if the piece is that thin and its rows lie end to end.
    pub(super) fn run_if_thin(&mut self) -> bool {
        match self.piece.cols {
            cols if cols != self.piece.stride || DIRECT == TRANSPOSED => return false,
            1 => self.thin::<1>(),
            2 => self.thin::<2>(),
            3 => self.thin::<3>(),
            4 => self.thin::<4>(),
            5 => self.thin::<5>(),
            6 => self.thin::<6>(),
            7 => self.thin::<7>(),
            _ => return false,
        }
        true
    }

    fn thin<const N: usize>(&mut self) {
        // Sums over short stretches keep the rounding error of a long sum small.
        const STRETCH: usize = 256;
        let (piece, rows) = (self.piece, &self.piece.data.as_chunks::<N>().0[..self.piece.rows]);
        for (k, x) in self.x.chunks(self.x_len).enumerate().take(self.y.width()) {
            let [y] = self.y.vectors::<1>(k);
            if DIRECT {
                let x: [f64; N] = std::array::from_fn(|col| x[piece.left + col]);
                for (y, row) in y[piece.top - self.y_start..].iter_mut().zip(rows) {
                    *y += (0..N).map(|col| row[col].into() * x[col]).sum::<f64>();
                }
                continue;
            }
            for (rows, x) in rows.chunks(STRETCH).zip(x[piece.top..].chunks(STRETCH)) {
                let add = |sums: [f64; N], (row, x): (&[T; N], &f64)| {
                    std::array::from_fn(|col| sums[col] + row[col].into() * x)
                };
                let sums = rows.iter().zip(x).fold([0.0; N], add);
                y[piece.left - self.y_start..].iter_mut().zip(sums).for_each(|(y, sum)| *y += sum);
            }
        }
    }
}
