//! What the process has used, where the system says so in `/proc`.

use std::fs;

use crate::engine::ProcessUsage;

/// Linux counts times for programs in these, whatever its own timer does.
const TICKS_PER_SECOND: f64 = 100.0;

pub(super) fn usage() -> Option<ProcessUsage> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    // The program's name stands in parentheses, and may have spaces.
    let mut times = stat.rsplit_once(") ")?.1.split(' ').skip(11);
    let mut seconds = || Some(times.next()?.parse::<f64>().ok()? / TICKS_PER_SECOND);
    Some(ProcessUsage {
        user_seconds: seconds()?,
        system_seconds: seconds()?,
        resident_bytes: size("/proc/self/status", "VmRSS:")?,
        machine_bytes: size("/proc/meminfo", "MemTotal:")?,
    })
}

fn size(path: &str, label: &str) -> Option<usize> {
    let text = fs::read_to_string(path).ok()?;
    let kibibytes = text.split_once(label)?.1.split_ascii_whitespace().next()?;
    kibibytes.parse::<usize>().ok()?.checked_mul(1024)
}
