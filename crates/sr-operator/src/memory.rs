//! How much memory there is, so that a job can be refused before it starts.

mod buffer;
mod system;

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use self::buffer::Buffer;
pub use self::system::in_use;
use crate::Error;

/// Of the address space, this much is left to the allocator's arenas and to the requests that are not checked.
const RESERVE: f64 = 100e6;

/// What was available when the system was last asked, or 0 before that.
static LAST_SEEN: AtomicU64 = AtomicU64::new(0);

/// The size in bytes below which a request is granted without asking the system.
fn negligible() -> f64 {
    let room = LIMIT.get().unwrap_or_else(|| LAST_SEEN.load(Relaxed) as f64);
    (0.01 * room).clamp(1e4, 32e6)
}

/// The bytes that this process may still take. A [`Budget`] replaces what the system says is free, which may be wrong.
pub fn available() -> f64 {
    LIMIT.get().map_or_else(free, |limit| (limit - in_use()).clamp(0.0, addressable()))
}

/// The bytes that the system can still give: the least of what is free in the machine, in the process's cgroups, and in
/// its address space.
pub fn free() -> f64 {
    let bytes = system::physical().min(addressable());
    LAST_SEEN.store(bytes as u64, Relaxed);
    bytes
}

fn addressable() -> f64 {
    let bytes = system::addressable();
    bytes - RESERVE.min(0.5 * bytes)
}

/// How many of `count` optional items of `bytes` each to keep: as many as leave a fifth of the available memory free.
pub fn affordable(count: usize, bytes: usize) -> usize {
    if (count as f64) * (bytes as f64) < negligible() {
        count
    } else {
        count.min((0.8 * available() / bytes as f64) as usize)
    }
}

/// Refuses `what`, such as "the kernel", if it needs more `bytes` than are [`available`].
pub fn check(what: &'static str, bytes: f64) -> Result<(), Error> {
    let free = if bytes < negligible() { f64::INFINITY } else { available() };
    if bytes <= free {
        Ok(())
    } else {
        Err(Error::Memory { what, bytes, free, budget: Budget::is_set() })
    }
}

thread_local! {
    static LIMIT: Cell<Option<f64>> = const { Cell::new(None) };
}

/// A memory limit for the whole process. While this guard lives, work that this thread starts counts as free only the
/// memory that is left under the limit.
#[derive(Debug)]
#[must_use]
pub struct Budget(Option<f64>, PhantomData<*const ()>);

impl Budget {
    /// A limit of `bytes` for the whole process.
    pub fn new(bytes: f64) -> Self {
        Self(LIMIT.replace(Some(bytes)), PhantomData)
    }

    /// A limit that leaves `bytes` of what is available now for something else.
    pub fn leaving(bytes: f64) -> Self {
        Self::new(in_use() + available() - bytes)
    }

    /// Whether this thread has a budget.
    pub fn is_set() -> bool {
        LIMIT.get().is_some()
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        LIMIT.set(self.0);
    }
}

/// A size to about three digits, such as `1.63 GB`.
pub fn in_words(bytes: f64) -> String {
    let (size, unit) = if bytes < 1e9 { (1e-6 * bytes, "MB") } else { (1e-9 * bytes, "GB") };
    format!("{size:.*} {unit}", usize::from(size < 100.0) + usize::from(size < 10.0))
}

/// The bytes in a size such as `500MB`, `1.5 GiB` or `2e9`. A `G` alone is `GB`.
pub fn parse_size(text: &str) -> Result<f64, Error> {
    let size = text
        .parse::<bytesize::ByteSize>()
        .map(|size| size.as_u64() as f64)
        .or_else(|_| text.parse());
    size.ok()
        .filter(|bytes| (1e6..1e18).contains(bytes))
        .ok_or_else(|| Error::Size(text.to_owned()))
}
