//! CPU time, and which core runs what.

use std::sync::OnceLock;
use std::time::Duration;

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::time::ClockId;
use nix::unistd::Pid;

const THIS_THREAD: Pid = Pid::from_raw(0);

/// The user and system time that the calling thread has used.
pub fn thread_cpu_time() -> Duration {
    read(ClockId::CLOCK_THREAD_CPUTIME_ID)
}

/// The user and system time that all threads of this process have used.
pub fn process_cpu_time() -> Duration {
    read(ClockId::CLOCK_PROCESS_CPUTIME_ID)
}

/// The user and system time that all threads of a running process have used.
pub fn cpu_time_of(pid: u32) -> Duration {
    read(ClockId::pid_cpu_clock_id(Pid::from_raw(pid.cast_signed())).expect("no such process"))
}

fn read(clock: ClockId) -> Duration {
    clock.now().expect("cannot read a CPU clock").into()
}

/// A choice among the cores that this process was allowed when it first made one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Core {
    /// The first, which runs the load.
    Client,
    /// The last, which runs the server.
    Server,
    /// The first two, for a load on two threads. If there are no more, one is the server's.
    TwoWorkers,
}

impl Core {
    /// Keeps the calling thread on this core, with the threads and processes that it starts later.
    pub fn pin(self) {
        static ALLOWED: OnceLock<Vec<usize>> = OnceLock::new();
        let allowed = ALLOWED.get_or_init(|| {
            let set = affinity();
            (0..CpuSet::count()).filter(|&core| set.is_set(core) == Ok(true)).collect()
        });
        let last = allowed.len() - 1;
        let cores = match self {
            Self::Client => &allowed[..1],
            Self::Server => &allowed[last..],
            Self::TwoWorkers => &allowed[..allowed.len().min(2)],
        };
        let mut set = CpuSet::new();
        cores.iter().for_each(|&core| set.set(core).expect("the core came from a set"));
        set_affinity(&set);
    }

    /// Runs `start` on this core, where the threads and processes that it starts then stay.
    pub fn run<T>(self, start: impl FnOnce() -> T) -> T {
        let before = affinity();
        self.pin();
        let started = start();
        set_affinity(&before);
        started
    }
}

fn affinity() -> CpuSet {
    sched_getaffinity(THIS_THREAD).expect("cannot read the CPU affinity")
}

fn set_affinity(set: &CpuSet) {
    sched_setaffinity(THIS_THREAD, set).expect("cannot set the CPU affinity");
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_thread_started_on_a_core_stays_there_and_its_starter_does_not() {
        let before = affinity();
        let started = Core::Server.run(|| thread::spawn(affinity)).join().unwrap();
        let cores = (0..CpuSet::count()).filter(|&core| started.is_set(core).unwrap());
        assert_eq!(cores.count(), 1);
        assert_eq!(affinity(), before);
    }

    #[test]
    fn a_process_has_used_at_least_the_time_of_its_thread() {
        let thread = thread_cpu_time();
        let process = process_cpu_time();
        assert!(Duration::ZERO < thread && thread <= process);
        assert!(process <= cpu_time_of(std::process::id()));
    }
}
