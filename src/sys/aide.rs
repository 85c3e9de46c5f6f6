//! Starting a copy of drainit that works beside the application, and telling it things.

use std::ffi::CStr;
use std::os::fd::RawFd;
use std::ptr;
use std::sync::atomic::AtomicBool;

use nix::errno::Errno;
use nix::unistd::{self, getpid, getppid, setpgid};

use super::fork::{self, Side};
use super::signals;
use crate::process::Pid;
use crate::signal::Signal;

/// Without `close_range`, descriptors from here up stay open.
const MOST_CLOSED_SINGLY: RawFd = 1024;

/// Runs `work` in a copy of this process that leads its own group and dies with this one. It has
/// this `name`, so that no probe takes it for the init, and no descriptor but `kept`.
pub fn start(name: &CStr, kept: &[RawFd], work: &mut dyn FnMut() -> u8) -> nix::Result<Pid> {
    let pid = start_in_group(kept, &mut || {
        let itself = unistd::Pid::from_raw(0);
        let _ = setpgid(itself, itself);
        let _ = nix::sys::prctl::set_name(name);
        work()
    })?;
    // Both sides ask, so that the group exists whichever runs first.
    let group = unistd::Pid::from_raw(pid.raw());
    let _ = setpgid(group, group);
    Ok(pid)
}

/// Like [`start`], but the copy keeps this process's group and name.
pub fn start_in_group(kept: &[RawFd], work: &mut dyn FnMut() -> u8) -> nix::Result<Pid> {
    let parent = getpid();
    match fork::split()? {
        Side::Original(pid) => Ok(pid),
        Side::Copy => {
            let _ = signals::set_parent_death_signal(Signal::KILL);
            close_all_but(kept);
            fork::exit(if getppid() == parent { work() } else { 1 })
        }
    }
}

/// Kills an aide that has not been reaped, with its group, and reaps them.
pub fn dismiss(aide: Pid) {
    if signals::send_to_group(aide, Signal::KILL).is_ok() {
        // Its children are ours by the time that it can be reaped, if we are their reaper.
        // SAFETY: the status may be null.
        while unsafe { libc::waitpid(aide.raw().wrapping_neg(), ptr::null_mut(), 0) } > 0 {}
    }
}

fn close_all_but(kept: &[RawFd]) {
    let rest = kept.iter().max().map_or(0, |last| last.saturating_add(1));
    // SAFETY: the copy ends without returning to the values that own these descriptors.
    let has_closed_rest = unsafe { libc::syscall(libc::SYS_close_range, rest, u32::MAX, 0) } == 0;
    let end = if has_closed_rest {
        0
    } else {
        MOST_CLOSED_SINGLY
    };
    for fd in (0..rest.max(end)).filter(|fd| !kept.contains(fd)) {
        // SAFETY: as above.
        unsafe { libc::close(fd) };
    }
}

/// A flag, at first false, that this process shares with its later copies. It takes no descriptor.
pub fn shared_flag() -> nix::Result<&'static AtomicBool> {
    let (access, kind) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_SHARED | libc::MAP_ANONYMOUS,
    );
    // SAFETY: the kernel chooses the address, so nothing is overwritten.
    let page = unsafe { libc::mmap(ptr::null_mut(), 1, access, kind, -1, 0) };
    if page == libc::MAP_FAILED {
        return Err(Errno::last());
    }
    // SAFETY: the page is zeroed, is never unmapped, and is used through this value alone.
    Ok(unsafe { AtomicBool::from_ptr(page.cast()) })
}
