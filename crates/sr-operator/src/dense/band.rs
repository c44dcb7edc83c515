//! Some rows of a symmetric matrix's lower triangle, stored in double or single precision.
//!
//! The matrix is `L + Lᵀ`, where `L` is that triangle with its diagonal halved. The rows are cut into
//! panels, each stored by rows and as wide as its last row.

use std::fmt;
use std::ops::Range;

use rayon::prelude::*;

use super::piece::Piece;
use crate::memory::Buffer;
use crate::parallel::stretches;
use crate::simd::Element;
use crate::{Error, Precision};

/// The most rows and columns of a tile.
pub(crate) const TILE: usize = 384;

/// How a matrix's entries are stored. Products are summed in `f64` either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Float {
    /// As `f64`.
    #[default]
    Double,
    /// As `f32`, which halves the memory and the time of a product.
    Single,
}

impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_single() { "single" } else { "double" })
    }
}

impl Float {
    /// Whether entries are rounded to `f32`.
    pub fn is_single(self) -> bool {
        match self {
            Self::Single => true,
            Self::Double => false,
        }
    }

    /// The precision of a matrix whose entries are stored in this type.
    pub fn precision(self) -> Precision {
        match self {
            Self::Single => Precision::SINGLE_ENTRIES,
            Self::Double => Precision::DOUBLE,
        }
    }

    fn bytes(self) -> usize {
        match self {
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    /// The stride for rows of this width. Rows start on a cache line, and an odd number of lines apart, so that they do
    /// not evict each other.
    fn stride(self, width: usize) -> usize {
        let line = 64 / self.bytes();
        line * (width.div_ceil(line) | 1)
    }
}

/// A [`Float`] for one matrix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Format {
    pub float: Float,
    /// Entries are held in this unit: a power of two that puts them well inside the range of `f32`.
    pub unit: f64,
}

impl Format {
    pub const DOUBLE: Self = Self { float: Float::Double, unit: 1.0 };

    /// For a matrix with no entry above `largest`.
    pub fn new(float: Float, largest: f64) -> Self {
        let unit = match float {
            Float::Double => 1.0,
            Float::Single => (largest.log2().round() - 100.0).clamp(-900.0, 900.0).exp2(),
        };
        Self { float, unit }
    }

    /// Converts entries to their stored values: in single precision, divided by `unit` and rounded to `f32`.
    pub fn round(self, values: &mut [f64]) {
        if self.float.is_single() {
            let inverse = self.unit.recip();
            pulp::Arch::new().dispatch(|| {
                values.iter_mut().for_each(|value| *value = f64::from((*value * inverse) as f32))
            });
        }
    }
}

/// A rectangle of a matrix, being filled.
pub(crate) struct Tile<'a> {
    pub data: &'a mut [f64],
    pub stride: usize,
    pub rows: Range<usize>,
    pub cols: Range<usize>,
}

impl Tile<'_> {
    /// Each row, with its entries up to the diagonal.
    pub fn lower_rows(&mut self) -> impl Iterator<Item = (usize, &mut [f64])> {
        let Range { start, end } = self.cols;
        self.rows
            .clone()
            .zip(self.data.chunks_mut(self.stride))
            .map(move |(row, values)| (row, &mut values[..end.min(row + 1).saturating_sub(start)]))
    }

    /// Turns the matrix's entries into the stored values of `L`: rounded, with the diagonal halved and zeros right of
    /// it.
    pub fn fold(&mut self, format: Format) {
        for (row, values) in self.rows.clone().zip(self.data.chunks_mut(self.stride)) {
            let (lower, upper) = values[..self.cols.len()]
                .split_at_mut(self.cols.end.min(row + 1).saturating_sub(self.cols.start));
            format.round(lower);
            lower
                .last_mut()
                .into_iter()
                .filter(|_| self.cols.contains(&row))
                .for_each(|diagonal| *diagonal *= 0.5);
            upper.fill(0.0);
        }
    }
}

/// The `part`-th of `parts` stretches of `rows` that have equal areas in the triangle.
pub(crate) fn equal_area(rows: &Range<usize>, parts: usize, part: usize) -> Range<usize> {
    let [first, last] = [rows.start, rows.end].map(|row| (row as f64).powi(2));
    let start = |part: usize| {
        let row = (first + (last - first) * part as f64 / parts as f64).sqrt().round() as usize;
        (rows.start + row.saturating_sub(rows.start).next_multiple_of(8)).min(rows.end)
    };
    start(part)..start(part + 1)
}

#[derive(Debug)]
pub(crate) struct Band {
    pub rows: Range<usize>,
    pub format: Format,
    height: usize,
    /// The entries before each panel.
    offsets: Vec<usize>,
    data: Buffer,
}

impl Band {
    /// The rows in a panel. Tall panels suit matrix multiplication, but waste a share of memory of about their height
    /// over their width.
    fn height(rows: &Range<usize>) -> usize {
        (rows.end / 16).clamp(8, TILE).next_multiple_of(8)
    }

    /// The memory that these rows take.
    pub fn bytes(rows: Range<usize>, float: Float) -> f64 {
        let panel =
            |panel: Range<usize>| (panel.len() * float.stride(panel.end) * float.bytes()) as f64;
        stretches(rows.clone(), Self::height(&rows)).map(panel).fold(0.0, |sum, bytes| sum + bytes)
    }

    /// Has `fill` write each tile, in parallel. What it leaves right of the diagonal is discarded.
    pub fn new(
        rows: Range<usize>,
        format: Format,
        fill: impl Fn(&mut Tile) -> Result<(), Error> + Sync,
    ) -> Result<Self, Error> {
        let (height, float) = (Self::height(&rows), format.float);
        let mut data = Buffer::zeros((Self::bytes(rows.clone(), float) / 8.0) as usize, 1)?;
        let (mut rest, mut offsets, mut panels) = (&mut data[..], vec![0], Vec::new());
        for panel in stretches(rows.clone(), height) {
            let entries = panel.len() * float.stride(panel.end);
            offsets.push(offsets[offsets.len() - 1] + entries);
            panels.push((
                panel,
                rest.split_off_mut(..entries * float.bytes() / 8).unwrap_or_default(),
            ));
        }
        let fill_panel = |(rows, data): (Range<usize>, &mut [f64])| {
            let stride = float.stride(rows.end);
            let mut wide = vec![0.0; if float.is_single() { rows.len() * TILE } else { 0 }];
            let fill_tile = |cols: Range<usize>| {
                let (place, own) = match float {
                    Float::Single => (&mut wide[..], TILE),
                    Float::Double => (&mut data[cols.start..], stride),
                };
                let mut tile =
                    Tile { data: place, stride: own, rows: rows.clone(), cols: cols.clone() };
                fill(&mut tile)?;
                tile.fold(format);
                for (from, to) in wide
                    .chunks(TILE)
                    .zip(bytemuck::cast_slice_mut::<_, f32>(data).chunks_mut(stride))
                {
                    pulp::Arch::new().dispatch(|| {
                        to[cols.clone()]
                            .iter_mut()
                            .zip(from)
                            .for_each(|(to, from)| *to = *from as f32)
                    });
                }
                Ok(())
            };
            stretches(0..rows.end, TILE)
                .try_for_each(fill_tile)
                .err()
                .map(|error| (rows.start, error))
        };
        // The widest panels go first, so that the threads finish together.
        let panels = panels.into_iter().rev();
        let failure = if rows.end < 128 {
            panels.filter_map(fill_panel).min_by_key(|failure| failure.0)
        } else {
            panels.par_bridge().filter_map(fill_panel).min_by_key(|failure| failure.0)
        };
        failure.map_or(Ok(Self { rows, format, height, offsets, data }), |(_, error)| Err(error))
    }

    /// The rows from `top` to the end of their panel, or to `end` if that comes first.
    fn piece<T: Element>(&self, top: usize, end: usize) -> Piece<'_, T> {
        let (panel, below) =
            ((top - self.rows.start) / self.height, (top - self.rows.start) % self.height);
        let width = self.rows.end.min(top - below + self.height);
        let stride = self.format.float.stride(width);
        let data = &bytemuck::cast_slice(&self.data)[self.offsets[panel] + below * stride..];
        Piece { data, stride, top, left: 0, rows: width.min(end) - top, cols: width }
    }

    /// Adds to `y` the contribution of these `rows` of the band to the product with `x`, in the format's unit.
    pub fn add_product(&self, rows: Range<usize>, size: usize, x: &[f64], y: &mut [f64]) {
        fn add<T: Element>(
            band: &Band,
            mut rows: Range<usize>,
            size: usize,
            x: &[f64],
            y: &mut [f64],
        ) {
            while !rows.is_empty() {
                let piece = band.piece::<T>(rows.start, rows.end);
                piece.add_product::<true, true>(size, x, y);
                rows.start += piece.rows;
            }
        }
        match self.format.float {
            Float::Single => add::<f32>(self, rows, size, x, y),
            Float::Double => add::<f64>(self, rows, size, x, y),
        }
    }

    /// Writes the matrix's column `index` from row `first` on, for a band that has every row.
    pub fn column(&self, index: usize, first: usize, out: &mut [f64]) {
        fn read<T: Element>(band: &Band, index: usize, first: usize, out: &mut [f64]) {
            let (own, unit) = (band.piece::<T>(index, index + 1).data, band.format.unit);
            let mut piece = band.piece::<T>(index, usize::MAX);
            for (row, out) in (first..).zip(out) {
                if row >= piece.top + piece.rows {
                    piece = band.piece(row, usize::MAX);
                }
                let held = if row <= index {
                    own[row]
                } else {
                    piece.data[(row - piece.top) * piece.stride + index]
                };
                *out = held.into() * if row == index { 2.0 * unit } else { unit };
            }
        }
        match self.format.float {
            Float::Single => read::<f32>(self, index, first, out),
            Float::Double => read::<f64>(self, index, first, out),
        }
    }
}
