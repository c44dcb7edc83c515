//! What the system says of memory.
//!
//! On Linux the process's own figures come straight from `/proc`. sysinfo raises the limit on open files when it looks at a
//! process, and its releases that follow a process's own cgroup need a newer Rust than this project does.

use std::fs::read_to_string;
use std::path::Path;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The number after `key` at the start of a line. There is none for `max` or `unlimited`.
fn field(file: impl AsRef<Path>, key: &str) -> Option<f64> {
    let text = read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

/// The bytes that are free in the machine, and within the limit of each cgroup that holds the process.
pub(super) fn physical() -> f64 {
    let mut system = System::new();
    system.refresh_memory();
    // A system that does not say has a total of 0.
    let machine =
        if system.total_memory() > 0 { system.available_memory() as f64 } else { f64::INFINITY };
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    machine.min(within_cgroups(&groups, Path::new("/sys/fs/cgroup")))
}

/// The least room in the cgroups that `groups` lists, and in their ancestors. Cached files do not count as used. Inside a
/// container, only the last few ancestors may exist.
fn within_cgroups(groups: &str, mount: &Path) -> f64 {
    let rooms = groups.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let (mount, limit, used) = match controllers {
            "" => (mount.to_owned(), "memory.max", ["anon ", "shmem "]),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), "memory.limit_in_bytes", ["total_rss ", "total_shmem "])
            }
            _ => return None,
        };
        let room = |group: &Path| {
            let folder = mount.join(group);
            let used: f64 =
                used.iter().filter_map(|key| field(folder.join("memory.stat"), key)).sum();
            Some(field(folder.join(limit), "")? - used)
        };
        Path::new(path.trim_start_matches('/')).ancestors().filter_map(room).reduce(f64::min)
    });
    rooms.fold(f64::INFINITY, f64::min).max(0.0)
}

/// The bytes that are left under the process's limits on its address space and its data, as from `ulimit -v` and `-d`.
pub(super) fn addressable() -> f64 {
    let room = |(limit, used): &(&str, &str)| {
        Some(field("/proc/self/limits", limit)? - 1024.0 * field("/proc/self/status", used)?)
    };
    let limits = [("Max address space", "VmSize:"), ("Max data size", "VmData:")];
    limits.iter().filter_map(room).fold(f64::INFINITY, f64::min).max(0.0)
}

/// The bytes that this process holds now.
pub fn in_use() -> f64 {
    if let Some(kibibytes) = field("/proc/self/status", "VmRSS:") {
        return 1024.0 * kibibytes;
    }
    let (mut system, Ok(own)) = (System::new(), sysinfo::get_current_pid()) else { return 0.0 };
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing().with_memory(),
    );
    system.process(own).map_or(0.0, |process| process.memory() as f64)
}

#[cfg(test)]
mod tests {
    use super::within_cgroups;

    #[test]
    fn the_tightest_ancestor_counts_in_either_version() {
        let mount = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("slurm/memory.max", "max\n"),
            ("slurm/job/memory.max", "1000\n"),
            ("slurm/job/memory.stat", "anon_thp 7\nanon 300\nfile 600\nshmem 50\n"),
            ("slurm/job/step/memory.max", "900\n"),
            ("memory/memory.limit_in_bytes", "500\n"),
            ("memory/memory.stat", "rss 1\ntotal_rss_huge 9\ntotal_rss 100\n"),
        ] {
            let path = mount.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let room = |groups| within_cgroups(groups, mount.path());
        assert_eq!(room("0::/slurm/job/step\n"), 650.0);
        assert_eq!(room("0::/slurm\n3:cpu:/slurm/job\n"), f64::INFINITY);
        // A container sees its own group at the top, under the name that the host has for it.
        assert_eq!(room("4:cpu,memory:/docker/abc\n0::/\n"), 400.0);
    }
}
