//! How much memory there is, so that a job can be refused before it starts.

use sysinfo::System;

use crate::Error;

/// Smaller requests are granted without asking the system.
const NEGLIGIBLE: f64 = 32e6;

/// The bytes that this process can still take, within its container's limit.
pub fn available() -> f64 {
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
    if (count as f64) * (bytes as f64) < NEGLIGIBLE {
        count
    } else {
        count.min((0.8 * available() / bytes as f64) as usize)
    }
}

/// Refuses `what`, such as "the kernel", if it needs more `bytes` than are [`available`].
pub fn check(what: &'static str, bytes: f64) -> Result<(), Error> {
    let free = if bytes < NEGLIGIBLE { f64::INFINITY } else { available() };
    if bytes <= free {
        Ok(())
    } else {
        Err(Error::Memory { what, gigabytes: 1e-9 * bytes, free: 1e-9 * free })
    }
}
