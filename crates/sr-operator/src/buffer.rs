//! Storage for large matrices.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use crate::{Error, memory};

/// Numbers that, if they are many, lie in huge pages. That speeds up their first use, and random access.
#[derive(Debug)]
pub struct Buffer(Place);

#[derive(Debug)]
enum Place {
    Heap(Vec<f64>),
    Pages(MmapMut),
}

impl Buffer {
    /// `rows × cols` zeros, if they fit in memory.
    pub fn zeros(rows: usize, cols: usize) -> Result<Self, Error> {
        memory::check("the matrix", 8.0 * rows as f64 * cols as f64)?;
        Self::reserved(rows, cols)
    }

    /// The same, for a buffer that may never be filled. Large buffers take memory only as they are
    /// written, and ask for huge pages, which cuts the cost of that first write severalfold.
    pub(crate) fn reserved(rows: usize, cols: usize) -> Result<Self, Error> {
        let bytes = rows.saturating_mul(cols).saturating_mul(size_of::<f64>());
        if bytes < 1 << 18 {
            return Ok(vec![0.0; rows * cols].into());
        }
        let pages = MmapMut::map_anon(bytes).map_err(|_| Error::Memory {
            what: "the matrix",
            bytes: bytes as f64,
            free: memory::free(),
            budget: false,
        })?;
        // Only a hint: a kernel without huge pages refuses it, and all is well.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self(Place::Pages(pages)))
    }
}

impl From<Vec<f64>> for Buffer {
    fn from(numbers: Vec<f64>) -> Self {
        Self(Place::Heap(numbers))
    }
}

impl Deref for Buffer {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match &self.0 {
            Place::Heap(numbers) => numbers,
            Place::Pages(pages) => bytemuck::cast_slice(pages),
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        match &mut self.0 {
            Place::Heap(numbers) => numbers,
            Place::Pages(pages) => bytemuck::cast_slice_mut(pages),
        }
    }
}
