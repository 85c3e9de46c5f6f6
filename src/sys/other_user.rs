//! Reading the `/proc` files of a process that runs as another user.
//!
//! A container's root lacks CAP_SYS_PTRACE, so it may not see the descriptors of `gosu app`. That
//! user may, and root can reach files as any user.

use nix::errno::Errno;
use nix::sys::stat::stat;
use nix::unistd::{geteuid, setfsgid, setfsuid};

use super::signals;

/// Runs `work`, and if the kernel denies it, runs it again as the user of `pid`.
pub fn as_owner_if_denied(pid: i32, work: &mut dyn FnMut() -> nix::Result<()>) -> nix::Result<()> {
    match work() {
        Err(Errno::EACCES) if geteuid().is_root() => {}
        result => return result,
    }
    let owner = stat(format!("/proc/{pid}").as_str())?;
    // The kernel clears this at every change of user.
    let parent_death = signals::parent_death_signal();
    let group = setfsgid(owner.st_gid.into());
    let user = setfsuid(owner.st_uid.into());
    let result = work();
    setfsuid(user);
    setfsgid(group);
    let _ = parent_death.map(signals::set_parent_death_signal);
    result
}
