//! Which rows of a kernel's triangle a process stores, and which it computes again on each pass.

use std::ops::Range;

use crate::dense::band::{Band, Float, equal_area};

// One thread's speeds per second, for the time estimates: bytes read, floating-point operations in a matrix
// multiplication, and evaluations of the kernel function.
const BYTES: f64 = 27e9;
const OPERATIONS: f64 = 105e9;
const ENTRIES: f64 = 0.7e9;
/// More threads than this read memory no faster.
const READERS: usize = 6;

/// One process's share of a kernel matrix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// How entries are rounded, whether they are stored or not.
    pub float: Float,
    /// The rows of the lower triangle that it stores.
    pub stored: Range<usize>,
    /// Those that it computes again for each product.
    pub recomputed: Range<usize>,
}

impl Layout {
    /// Cuts the triangle of `size` rows into equal areas, one for each entry of `room`. Each stores as
    /// much as fits in that many bytes.
    pub fn share(size: usize, float: Float, room: &[f64]) -> Vec<Self> {
        let layout = |(part, &bytes): (usize, &f64)| {
            let Range { start, end } = equal_area(&(0..size), room.len(), part);
            let (mut fits, mut too_many) = (start, end + 1);
            while too_many - fits > 1 {
                // Try all the rows first, since they most likely fit.
                let middle = if too_many > end { end } else { fits.midpoint(too_many) };
                if Band::bytes(start..middle, float) <= bytes {
                    fits = middle
                } else {
                    too_many = middle
                }
            }
            // Round down to a multiple of 128 rows, so that a little more or less room changes nothing.
            let fits = if fits == end { end } else { fits - (fits - start) % 128 };
            Self { float, stored: start..fits, recomputed: fits..end }
        };
        room.iter().enumerate().map(layout).collect()
    }

    /// The memory that the stored rows take.
    pub fn bytes(&self) -> f64 {
        Band::bytes(self.stored.clone(), self.float)
    }

    /// The memory that the whole share would take.
    pub fn whole_bytes(&self) -> f64 {
        Band::bytes(self.stored.start..self.recomputed.end, self.float)
    }

    /// A model of the seconds that building the stored rows takes, and of those that a product takes,
    /// for samples with this many features. Pixels count as half, since they are multiplied in single precision.
    pub fn seconds(&self, features: usize) -> [f64; 2] {
        let threads = rayon::current_num_threads();
        let compute = |rows: &Range<usize>| {
            let entries = 0.5 * ((rows.end as f64).powi(2) - (rows.start as f64).powi(2));
            entries * (2.0 * features as f64 / OPERATIONS + 1.0 / ENTRIES) / threads as f64
        };
        [
            compute(&self.stored),
            self.bytes() / (BYTES * threads.min(READERS) as f64) + compute(&self.recomputed),
        ]
    }
}
