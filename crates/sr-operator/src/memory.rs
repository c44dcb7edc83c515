//! How much memory there is, so that a job can be refused before it starts.

mod buffer;

use std::cell::Cell;
use std::marker::PhantomData;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

pub use self::buffer::Buffer;
use crate::Error;

/// Smaller requests are granted without asking the system.
fn negligible() -> f64 {
    LIMIT.get().map_or(32e6, |limit| (0.01 * limit).min(32e6))
}

/// The bytes that this process may still take: those that are [`free`], within any [`Budget`].
pub fn available() -> f64 {
    LIMIT.get().map_or(f64::INFINITY, |limit| (limit - in_use()).max(0.0)).min(free())
}

/// The bytes that the system can still give, within its container's limit.
pub fn free() -> f64 {
    let mut system = System::new();
    system.refresh_memory();
    if system.total_memory() == 0 {
        // The system does not say.
        return f64::INFINITY;
    }
    let container =
        system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(container.unwrap_or(u64::MAX)) as f64
}

/// How many of `count` optional things of `bytes` each to keep: all, if they leave a fifth of the
/// memory free.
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

/// The bytes that this process holds now.
pub fn in_use() -> f64 {
    let (mut system, Ok(own)) = (System::new(), sysinfo::get_current_pid()) else { return 0.0 };
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing().with_memory(),
    );
    system.process(own).map_or(0.0, |process| process.memory() as f64)
}

/// While it lives, work that this thread starts counts as free only what keeps the process within a limit.
#[derive(Debug)]
#[must_use]
pub struct Budget(Option<f64>, PhantomData<*const ()>);

impl Budget {
    /// A limit of `bytes` for the whole process.
    pub fn new(bytes: f64) -> Self {
        Self(LIMIT.replace(Some(bytes)), PhantomData)
    }

    /// Whether this thread has one.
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
