//! Becoming PID 1.

use std::io;
use std::path::Path;

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal::SIGKILL;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork, getegid, geteuid};

pub const NEEDED: &str = "cannot start a PID namespace: these tests need root, or unprivileged user namespaces \
                          (on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0)";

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
    unshare(CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWNS)?;
    mount(
        None::<&str>,
        "/",
        None::<&str>,
        MsFlags::MS_REC | MsFlags::MS_PRIVATE,
        None::<&str>,
    )?;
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
    let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    Ok(mount(
        Some("proc"),
        "/proc",
        Some("proc"),
        flags,
        None::<&str>,
    )?)
}
