//! The one thing that init and probe share: the init's phase, published as its process name.
//!
//! A name needs no socket and no writable file, and any user can read it.

use std::ffi::CStr;

use crate::sys::procfs;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Run,
    Drain,
    Stop,
}

impl Phase {
    fn process_name(self) -> &'static CStr {
        match self {
            Self::Run => c"drainit:run",
            Self::Drain => c"drainit:drain",
            Self::Stop => c"drainit:stop",
        }
    }
}

pub fn publish(phase: Phase) {
    // Only a seccomp filter can refuse this. The probe then reports that it finds no init.
    let _ = nix::sys::prctl::set_name(phase.process_name());
}

/// The latest phase among the live inits of this container: those in the same cgroups as we are.
pub fn current() -> Option<Phase> {
    let own_cgroups = procfs::read(&"self", "cgroup");
    let phase_of = |pid: i32| {
        let stat = procfs::Stat::read(pid).filter(|stat| !stat.ended)?;
        let phase = [Phase::Run, Phase::Drain, Phase::Stop]
            .into_iter()
            .find(|phase| phase.process_name().to_bytes() == stat.name)?;
        (procfs::read(&pid, "cgroup") == own_cgroups).then_some(phase)
    };
    procfs::pids()?.into_iter().filter_map(phase_of).max()
}
