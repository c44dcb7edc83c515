//! A kernel matrix that is stored only in part.

use std::ops::Range;

use rayon::prelude::*;

use super::Layout;
use super::tile::Features;
use crate::dense::band::{Band, Format, TILE, Tile, equal_area};
use crate::dense::piece::Piece;
use crate::operator::block_width;
use crate::parallel::{Scratch, parts, stretches};
use crate::{ApplyError, Error, Operator, Precision, vector};

/// A layout's share of a kernel matrix. The products of all the shares add up to the matrix's, but
/// `diagonal` and `columns` are those of the whole.
pub(super) struct Tiled {
    features: Features,
    stored: Band,
    recomputed: Range<usize>,
    scratch: Scratch,
}

impl Tiled {
    pub fn new(features: Features, format: Format, layout: &Layout) -> Result<Self, Error> {
        let stored = Band::new(layout.stored.clone(), format, |tile| features.fill(tile))?;
        Ok(Self {
            features,
            stored,
            recomputed: layout.recomputed.clone(),
            scratch: Scratch::default(),
        })
    }

    fn add_recomputed(&self, rows: Range<usize>, x: &[f64], y: &mut [f64]) {
        const STRIDE: usize = TILE + 8;
        let (size, mut data) = (self.features.len(), vec![0.0; TILE.min(rows.len()) * STRIDE]);
        for rows in stretches(
            rows.clone(),
            rows.len().div_ceil(rows.len().div_ceil(TILE).max(1)).next_multiple_of(8).max(8),
        ) {
            for cols in stretches(0..rows.end, TILE) {
                let mut tile = Tile {
                    data: &mut data[..rows.len() * STRIDE],
                    stride: STRIDE,
                    rows: rows.clone(),
                    cols: cols.clone(),
                };
                self.features.compute(&mut tile);
                tile.fold(self.stored.format);
                let piece = Piece {
                    data: &data[..],
                    stride: STRIDE,
                    top: rows.start,
                    left: cols.start,
                    rows: rows.len(),
                    cols: cols.len(),
                };
                piece.add_product::<true, true>(size, x, y);
            }
        }
    }

    /// Turns kernel values into the entries that products use.
    fn round(&self, values: &mut [f64]) {
        self.stored.format.round(values);
        vector::scale(values, self.stored.format.unit);
    }
}

impl Operator for Tiled {
    fn shape(&self) -> (usize, usize) {
        (self.features.len(), self.features.len())
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let parts = parts(self.cost() * block_width(self.shape(), x, y)?);
        self.scratch.sum_parts(parts, y, |part, y| {
            self.stored.add_product(
                equal_area(&self.stored.rows, parts, part),
                self.features.len(),
                x,
                y,
            );
            self.add_recomputed(equal_area(&self.recomputed, parts, part), x, y);
        });
        vector::scale(y, self.stored.format.unit);
        Ok(())
    }

    /// The cost of the fully stored matrix, so that no choice that depends on the cost changes with the layout.
    fn cost(&self) -> usize {
        self.features.len() * (self.features.len() + 1) / 2
    }

    fn precision(&self) -> Precision {
        self.stored.format.float.precision()
    }

    fn diagonal(&self) -> Option<Vec<f64>> {
        let mut diagonal = self.features.diagonal();
        self.round(&mut diagonal);
        Some(diagonal)
    }

    fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
        let group = indices.len().div_ceil(rayon::current_num_threads()).max(1);
        out.par_chunks_mut(group * self.features.len())
            .zip(indices.par_chunks(group))
            .for_each(|(out, rows)| self.features.whole_rows(rows, out));
        self.round(out);
        Ok(())
    }
}
