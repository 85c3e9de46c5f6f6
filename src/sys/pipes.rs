//! Which pipes other processes have on their standard descriptors.

use std::os::fd::AsRawFd;

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::stat::{FileStat, Mode, fstat, stat};
use nix::unistd::{Gid, Uid, geteuid, setfsgid, setfsuid};

use super::descriptors::STDIN;
use super::signals;
use crate::process::{Input, Pid, PipeId, Process};

/// Sets `input` and, if anybody has one, `outputs`.
pub fn fill_in(processes: &mut [Process]) {
    let own_stdin = fstat(STDIN).ok().and_then(pipe_id);
    for process in processes.iter_mut() {
        process.input = inspect(process.pid, 0, &|path, pipe| {
            let unread_bytes = (Some(pipe) != own_stdin).then(|| unread_bytes(path))?;
            Some(Input { pipe, unread_bytes })
        });
    }
    if processes.iter().any(|process| process.input.is_some()) {
        for process in processes {
            process.outputs = [1, 2].map(|fd| inspect(process.pid, fd, &|_, pipe| Some(pipe)));
        }
    }
}

/// Calls `look` with the path and identity of descriptor `fd` of `pid`, if that is a pipe.
fn inspect<T>(pid: Pid, fd: u8, look: &dyn Fn(&str, PipeId) -> Option<T>) -> Option<T> {
    let path = format!("/proc/{pid}/fd/{fd}");
    let attempt = || stat(path.as_str()).map(|file| look(&path, pipe_id(file)?));
    match attempt() {
        Err(Errno::EACCES) if geteuid().is_root() => {
            let _disguise = Disguise::as_owner_of(pid)?;
            attempt().ok()?
        }
        result => result.ok()?,
    }
}

fn pipe_id(file: FileStat) -> Option<PipeId> {
    (file.st_mode & libc::S_IFMT == libc::S_IFIFO).then_some((file.st_dev, file.st_ino))
}

fn unread_bytes(path: &str) -> usize {
    let mut count: libc::c_int = 0;
    let flags = OFlag::O_RDONLY | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    if let Ok(pipe) = open(path, flags, Mode::empty()) {
        // SAFETY: FIONREAD writes one int.
        unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &raw mut count) };
    }
    usize::try_from(count).unwrap_or(0)
}

/// While it lives, drainit reaches files as another user.
///
/// A container's root lacks CAP_SYS_PTRACE, so it may not see the descriptors of `gosu app`.
struct Disguise {
    user: Uid,
    group: Gid,
    /// The kernel clears this at every change of user.
    parent_death: Option<crate::signal::Signal>,
}

impl Disguise {
    fn as_owner_of(pid: Pid) -> Option<Self> {
        let owner = stat(format!("/proc/{pid}").as_str()).ok()?;
        let parent_death = signals::parent_death_signal();
        Some(Self {
            group: setfsgid(owner.st_gid.into()),
            user: setfsuid(owner.st_uid.into()),
            parent_death,
        })
    }
}

impl Drop for Disguise {
    fn drop(&mut self) {
        setfsuid(self.user);
        setfsgid(self.group);
        let _ = self.parent_death.map(signals::set_parent_death_signal);
    }
}
