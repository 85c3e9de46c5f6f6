//! Descriptors that drainit inherited.

use std::os::fd::{BorrowedFd, RawFd};

pub const STDIN: BorrowedFd<'static> = standard(libc::STDIN_FILENO);
pub const STDOUT: BorrowedFd<'static> = standard(libc::STDOUT_FILENO);
pub const STDERR: BorrowedFd<'static> = standard(libc::STDERR_FILENO);

const fn standard(fd: RawFd) -> BorrowedFd<'static> {
    // SAFETY: no value owns 0 to 2. If one is closed, calls on it fail with EBADF: the init keeps
    // no descriptor of its own open that could take the number.
    unsafe { BorrowedFd::borrow_raw(fd) }
}

/// Closes the `count` sockets of socket activation, which start at 3.
pub fn close_activation_sockets(count: u16) {
    for fd in (3..).take(count.into()) {
        // SAFETY: they were inherited, so no value in this program owns them.
        unsafe { libc::close(fd) };
    }
}

/// Closes stdout and stderr, so that whoever reads them sees an end of file.
pub fn close_outputs() {
    for fd in [libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        // SAFETY: no value owns them, and later calls on them fail with EBADF.
        unsafe { libc::close(fd) };
    }
}
