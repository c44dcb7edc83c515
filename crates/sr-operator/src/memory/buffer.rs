//! Storage for large matrices.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;
use rayon::prelude::*;

use crate::{Error, memory};

/// The bytes of a huge page, and of a cache line.
const PAGE: usize = 1 << 21;
const LINE: usize = 64;

/// An array of numbers, held in huge pages if it is large. That speeds up their first use, and random access.
#[derive(Debug)]
pub struct Buffer<T = f64>(Place<T>);

#[derive(Debug)]
enum Place<T> {
    /// The numbers, and how many of them only pad the start.
    Heap(Vec<T>, usize),
    Pages(MmapMut),
}

impl<T: Pod + Send + Sync> Buffer<T> {
    /// `rows × cols` zeros, if they fit in memory.
    pub fn zeros(rows: usize, cols: usize) -> Result<Self, Error> {
        memory::check("the matrix", size_of::<T>() as f64 * rows as f64 * cols as f64)?;
        Self::new(rows, cols, PAGE)
    }

    /// A copy, if it fits in memory.
    pub(crate) fn copy_of(numbers: &[T]) -> Result<Self, Error> {
        let (mut copy, page) = (Self::zeros(numbers.len(), 1)?, PAGE / size_of::<T>());
        copy.par_chunks_mut(page)
            .zip(numbers.par_chunks(page))
            .for_each(|(to, from)| to.copy_from_slice(from));
        Ok(copy)
    }

    /// Zeros for a buffer that may never be filled. Large buffers take memory only as they are
    /// written, and ask for huge pages, which cuts the cost of that first write severalfold.
    pub(crate) fn reserved(rows: usize, cols: usize) -> Result<Self, Error> {
        Self::new(rows, cols, 1 << 18)
    }

    /// A buffer of fewer than `mapped` bytes goes on the heap, which reuses its pages. Either kind starts on a cache
    /// line.
    fn new(rows: usize, cols: usize, mapped: usize) -> Result<Self, Error> {
        let bytes = rows.saturating_mul(cols).saturating_mul(size_of::<T>());
        if bytes < mapped {
            let mut numbers = vec![T::zeroed(); rows * cols + LINE / size_of::<T>()];
            let padding = numbers.as_ptr().addr().wrapping_neg() % LINE / size_of::<T>();
            numbers.truncate(padding + rows * cols);
            return Ok(Self(Place::Heap(numbers, padding)));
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

impl<T> From<Vec<T>> for Buffer<T> {
    fn from(numbers: Vec<T>) -> Self {
        Self(Place::Heap(numbers, 0))
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Place::Heap(numbers, padding) => &numbers[*padding..],
            Place::Pages(pages) => bytemuck::cast_slice(pages),
        }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Place::Heap(numbers, padding) => &mut numbers[*padding..],
            Place::Pages(pages) => bytemuck::cast_slice_mut(pages),
        }
    }
}
