//! Replacing the child with its program.

use std::ffi::{CStr, c_char};
use std::ptr;

use nix::errno::Errno;

use super::signals;
use crate::signal::SignalSet;

/// Runs the program with the signal mask `mask`, or returns why not.
///
/// The child shares our heap, so signals stay blocked but for the call itself: one that killed the
/// child in the middle of an allocation would leave that heap broken.
pub fn exec(path: &CStr, argv: &[&CStr], env: &[&CStr], mask: SignalSet) -> Errno {
    let [argv, env] = [argv, env].map(|strings| -> Vec<*const c_char> {
        strings
            .iter()
            .map(|string| string.as_ptr())
            .chain([ptr::null()])
            .collect()
    });
    signals::set_mask(mask);
    // SAFETY: both arrays end in a null pointer, and their strings outlive the call.
    unsafe { libc::execve(path.as_ptr(), argv.as_ptr(), env.as_ptr()) };
    let errno = Errno::last();
    signals::set_mask(SignalSet::ALL);
    errno
}
