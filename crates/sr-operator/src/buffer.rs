//! Storage for large matrices.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use crate::{Error, memory};

/// Numbers on the heap, or in pages of their own.
#[derive(Debug)]
pub enum Buffer {
    Heap(Vec<f64>),
    Pages(MmapMut),
}

impl Buffer {
    /// `rows × cols` zeros, if they fit in memory.
    pub(crate) fn zeros(rows: usize, cols: usize) -> Result<Self, Error> {
        memory::check("the matrix", 8.0 * rows as f64 * cols as f64)?;
        Self::reserved(rows, cols)
    }

    /// The same, for a buffer that may never be filled. Large buffers take memory only as they are
    /// written, and ask for huge pages, which cuts the cost of that first write severalfold.
    pub(crate) fn reserved(rows: usize, cols: usize) -> Result<Self, Error> {
        let bytes = rows.saturating_mul(cols).saturating_mul(size_of::<f64>());
        if bytes < 1 << 18 {
            return Ok(Self::Heap(vec![0.0; rows * cols]));
        }
        let pages = MmapMut::map_anon(bytes).map_err(|_| Error::Memory {
            what: "the matrix",
            gigabytes: 1e-9 * bytes as f64,
            free: 1e-9 * memory::available(),
        })?;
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
