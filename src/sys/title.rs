//! The command line that other processes see.

use std::ffi::{CStr, CString};
use std::ptr;

use super::start::Start;

/// It matches no `pgrep -f` pattern that the init's own command line does not match too.
const TITLE: &[u8] = b"drainit";

/// Leaves only [`TITLE`] in `/proc/PID/cmdline`, and points `start` at copies of the arguments.
///
/// Otherwise `probe -- pgrep -f worker` would find the probe itself, and `ps` would show passwords.
/// Call it before anything has borrowed an argument from `start`.
pub fn hide_arguments(start: &mut Start) {
    let mut title = TITLE;
    for argument in &mut start.args {
        let (address, length) = (argument.as_ptr().addr(), argument.count_bytes());
        *argument = Box::<CStr>::leak(CString::from(*argument).into());
        // SAFETY: the kernel put the string on the stack, which is writable and which Rust did not
        // allocate. The one reference to it was replaced above.
        let original = unsafe {
            std::slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(address), length)
        };
        let mut letters = std::mem::take(&mut title).iter();
        original.fill_with(|| letters.next().copied().unwrap_or(0));
    }
}
