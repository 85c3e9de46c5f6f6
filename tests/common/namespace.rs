//! Becoming PID 1, for the tests and the benchmarks.

// Each program that includes this file uses a part of it.
#![allow(dead_code)]

use std::io;
use std::path::Path;

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal::SIGKILL;
use nix::sys::wait::{WaitStatus, wait, waitpid};
use nix::unistd::{ForkResult, fork, getegid, geteuid};

pub const NEEDED: &str = "cannot start a PID namespace: these tests need root, or unprivileged user namespaces \
                          (on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0)";

/// The namespaces of a container.
pub const KINDS: CloneFlags = CloneFlags::CLONE_NEWPID.union(CloneFlags::CLONE_NEWNS);

/// The first act of a new PID 1. It allocates nothing, so it may share its parent's memory.
pub fn mount_own_proc() -> nix::Result<()> {
    let none = None::<&str>;
    // Otherwise the new mount would spread to the machine's own mount table.
    let private = MsFlags::MS_REC | MsFlags::MS_PRIVATE;
    mount(none, "/", none, private, none)?;
    let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    mount(Some("proc"), "/proc", Some("proc"), flags, none)
}

/// Moves the rest of this program into a PID namespace, where no signal can reach a stranger and no
/// process can outlive it. Call it while there is one thread.
pub fn isolate() {
    enter("/dev/null".as_ref()).expect(NEEDED);
    // SAFETY: the caller has one thread.
    let ForkResult::Parent { child: program } = unsafe { fork() }.unwrap() else {
        return;
    };
    // PID 1 only reaps.
    loop {
        match wait().unwrap() {
            WaitStatus::Exited(pid, code) if pid == program => std::process::exit(code),
            status if status.pid() == Some(program) => std::process::exit(1),
            _ => {}
        }
    }
}

/// Returns in a new process that is PID 1 of new PID and mount namespaces, with its own `/proc`.
/// The caller stays outside, writes that process's id to `pid_file`, and exits as it does.
pub fn enter(pid_file: &Path) -> io::Result<()> {
    let (user, group) = (geteuid(), getegid());
    if !user.is_root() {
        unshare(CloneFlags::CLONE_NEWUSER)?;
        std::fs::write("/proc/self/setgroups", "deny")?;
        std::fs::write("/proc/self/uid_map", format!("0 {user} 1"))?;
        std::fs::write("/proc/self/gid_map", format!("0 {group} 1"))?;
    }
    unshare(KINDS)?;
    set_pdeathsig(SIGKILL)?;

    // SAFETY: the caller has one thread.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        std::fs::write(pid_file, child.to_string())?;
        for fd in (0..1024).rev() {
            // SAFETY: this process only waits and exits from here on.
            unsafe { libc::close(fd) };
        }
        let code = match waitpid(child, None) {
            Ok(WaitStatus::Exited(_, code)) => code,
            _ => 255,
        };
        // SAFETY: it skips the exit handlers, which belong to the process that we were forked from.
        unsafe { libc::_exit(code) };
    }
    set_pdeathsig(SIGKILL)?;
    for fd in 3..1024 {
        // Whatever started the tests may have leaked some.
        // SAFETY: it only sets a flag.
        unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
    Ok(mount_own_proc()?)
}
