//! Which pipes other processes have on their standard descriptors.

use std::ffi::OsString;
use std::os::fd::{AsFd, AsRawFd};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open, readlink};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::{FileStat, Mode, fstat, stat};
use nix::unistd::{Gid, Uid, geteuid, setfsgid, setfsuid};

use super::descriptors::{STDERR, STDIN, STDOUT};
use super::signals;
use crate::process::{Input, Pid, PipeId, Process};
use crate::signal::Signal;

/// A pipe that a descendant reads.
struct Pipe {
    input: Input,
    /// What a descriptor's link in `/proc` says. Outputs are recognised by it, since `stat` on a
    /// log file could hang with its file server.
    link: OsString,
    /// It has a writer that no descendant's stdout or stderr has accounted for yet.
    has_writer: bool,
}

/// Sets `input` and, if anybody has one, `outputs`.
pub fn fill_in(processes: &mut [Process]) {
    let own_stdin = fstat(STDIN).ok().and_then(pipe_id);
    let mut pipes: Vec<Pipe> = Vec::new();
    for process in processes.iter_mut() {
        let pipe = inspect(process.pid, 0, &|path| examine(path, own_stdin))
            .ok()
            .flatten();
        process.input = pipe.as_ref().map(|pipe| pipe.input);
        pipes.extend(pipe.filter(|new| pipes.iter().all(|known| known.link != new.link)));
    }
    if pipes.is_empty() {
        return;
    }

    let mut unreadable = Vec::new();
    for process in processes {
        let links = [1, 2].map(|fd| inspect(process.pid, fd, &|path| readlink(path)));
        for pipe in pipes
            .iter_mut()
            .filter(|pipe| links.iter().flatten().any(|link| *link == pipe.link))
        {
            process.outputs.push(pipe.input.pipe);

            pipe.has_writer = false;
        }
        if links.contains(&Err(Errno::EACCES)) {
            unreadable.push(process);
        }
    }
    // A server that drops root by itself hides its descriptors from anybody without CAP_SYS_PTRACE.
    // It is taken for the writer of each pipe that has one and shows none.
    for process in unreadable {
        process.outputs.extend(
            pipes
                .iter()
                .filter(|pipe| pipe.has_writer)
                .map(|pipe| pipe.input.pipe),
        );
    }
}

/// Closes our own stdout or stderr if a descendant reads it and none writes to it, as after
/// `exec > >(tee log); exec drainit app`. That reader is waiting for its end of file.
pub fn release_own_outputs(processes: &[Process]) {
    for fd in [STDOUT, STDERR] {
        if let Some(pipe) = fstat(fd).ok().and_then(pipe_id)
            && processes
                .iter()
                .any(|process| process.input.is_some_and(|input| input.pipe == pipe))
            && processes
                .iter()
                .all(|process| !process.outputs.contains(&pipe))
        {
            let _ = nix::unistd::close(fd.as_raw_fd());
        }
    }
}

/// Calls `look` with the path of descriptor `fd` of `pid`, if need be as that process's user.
fn inspect<T>(pid: Pid, fd: u8, look: &dyn Fn(&str) -> nix::Result<T>) -> nix::Result<T> {
    let path = format!("/proc/{pid}/fd/{fd}");
    match look(&path) {
        Err(Errno::EACCES) if geteuid().is_root() => {
            let _disguise = Disguise::as_owner_of(pid)?;
            look(&path)
        }
        result => result,
    }
}

fn examine(path: &str, except: Option<PipeId>) -> nix::Result<Option<Pipe>> {
    let Some(pipe) = pipe_id(stat(path)?).filter(|&pipe| Some(pipe) != except) else {
        return Ok(None);
    };
    let (mut unread, mut has_writer): (libc::c_int, bool) = (0, true);
    let flags = OFlag::O_RDONLY | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    if let Ok(reader) = open(path, flags, Mode::empty()) {
        // SAFETY: FIONREAD writes one int.
        unsafe { libc::ioctl(reader.as_raw_fd(), libc::FIONREAD, &raw mut unread) };
        // Asked for no event, poll reports only a hang-up.
        has_writer = poll(
            &mut [PollFd::new(reader.as_fd(), PollFlags::empty())],
            PollTimeout::ZERO,
        ) != Ok(1);
    }
    let input = Input {
        pipe,
        unread_bytes: usize::try_from(unread).unwrap_or(0),
    };
    Ok(Some(Pipe {
        input,
        link: readlink(path)?,
        has_writer,
    }))
}

fn pipe_id(file: FileStat) -> Option<PipeId> {
    (file.st_mode & libc::S_IFMT == libc::S_IFIFO).then_some((file.st_dev, file.st_ino))
}

/// While it lives, drainit reaches files as another user.
///
/// A container's root lacks CAP_SYS_PTRACE, so it may not see the descriptors of `gosu app`.
struct Disguise {
    user: Uid,
    group: Gid,
    /// The kernel clears this at every change of user.
    parent_death: Option<Signal>,
}

impl Disguise {
    fn as_owner_of(pid: Pid) -> nix::Result<Self> {
        let owner = stat(format!("/proc/{pid}").as_str())?;
        let parent_death = signals::parent_death_signal();
        Ok(Self {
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
