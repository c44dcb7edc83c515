//! Storage for large matrices.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use crate::Error;

/// Numbers on the heap, or in pages of their own.
#[derive(Debug)]
pub(crate) enum Buffer {
    Heap(Vec<f64>),
    Pages(MmapMut),
}

impl Buffer {
    /// `rows × cols` zeros. Large buffers take memory only as they are written, and ask for huge
    /// pages, which cuts the cost of that first write severalfold.
    pub fn zeros(rows: usize, cols: usize) -> Result<Self, Error> {
        let bytes = rows.saturating_mul(cols).saturating_mul(size_of::<f64>());
        if bytes < 1 << 18 {
            return Ok(Self::Heap(vec![0.0; rows * cols]));
        }
        let gigabytes = rows as f64 * cols as f64 * 8e-9;
        let pages = MmapMut::map_anon(bytes).map_err(|_| Error::Memory { gigabytes })?;
        // Only a hint: a kernel without huge pages refuses it, and all is well.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self::Pages(pages))
    }
}

impl Deref for Buffer {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match self {
            Self::Heap(numbers) => numbers,
            Self::Pages(pages) => bytemuck::cast_slice(pages),
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Heap(numbers) => numbers,
            Self::Pages(pages) => bytemuck::cast_slice_mut(pages),
        }
    }
}
