//! The file whose text `kubectl describe pod` shows as the reason why a container ended.

use std::ffi::CStr;
use std::fmt::Display;

use nix::fcntl::{OFlag, open};
use nix::sys::stat::{Mode, stat};

pub const DEFAULT_PATH: &CStr = c"/dev/termination-log";

/// Writes `reason` if the file exists and is empty: the application's own words come first.
pub fn write(path: Option<&CStr>, reason: &dyn Display) {
    let is_empty_file = |path: &&CStr| {
        stat(*path)
            .is_ok_and(|file| file.st_mode & libc::S_IFMT == libc::S_IFREG && file.st_size == 0)
    };
    let flags = OFlag::O_WRONLY | OFlag::O_APPEND | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    if let Some(Ok(file)) = path
        .filter(is_empty_file)
        .map(|path| open(path, flags, Mode::empty()))
    {
        // The same reason goes to stderr, so a failure here loses nothing.
        let _ = nix::unistd::write(file, format!("drainit: {reason}\n").as_bytes());
    }
}
