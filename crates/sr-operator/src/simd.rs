//! Loads and prefetches for the vectorised products.

use bytemuck::Pod;
use pulp::Simd;

/// A type of entry. All arithmetic is in `f64`.
pub(crate) trait Element: Pod + Into<f64> {}
impl Element for f64 {}
impl Element for f32 {}
impl Element for u8 {}

/// A vector of the first entries, and zeros after them if they are too few.
#[inline(always)]
pub(crate) fn load<S: Simd, T: Element>(simd: S, entries: &[T]) -> S::f64s {
    let mut vector = simd.splat_f64s(0.0);
    let lanes: &mut [f64] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut vector));
    for (lane, &entry) in lanes.iter_mut().zip(entries) {
        *lane = entry.into();
    }
    vector
}

/// Starts to bring a cache line from memory, into the nearest cache or the next. It may lie anywhere.
#[inline(always)]
pub(crate) fn prefetch<T, const NEAREST: bool>(_place: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it reads nothing that the program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if NEAREST {
            _mm_prefetch::<_MM_HINT_T0>(_place.cast())
        } else {
            _mm_prefetch::<_MM_HINT_T1>(_place.cast())
        }
    }
}
