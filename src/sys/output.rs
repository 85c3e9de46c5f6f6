//! Writing to stdout and stderr. Failures are ignored: there is nowhere left to report them.

use std::ffi::{c_int, c_void};
use std::os::fd::BorrowedFd;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal::SIGALRM, kill, sigaction};
use nix::unistd::{getpid, write};

use super::descriptors::{STDERR, STDOUT};
use super::signals;
use crate::signal::Signal;

/// Writes all of `text`, however long that takes.
pub fn stdout(text: &str) {
    write_all(STDOUT, text.as_bytes());
}

/// Writes all of `text`, however long that takes.
pub fn stderr(text: &str) {
    write_all(STDERR, text.as_bytes());
}

fn write_all(fd: BorrowedFd<'_>, mut bytes: &[u8]) {
    while !bytes.is_empty() {
        match write(fd, bytes) {
            Ok(written @ 1..) => bytes = bytes.get(written..).unwrap_or_default(),
            Err(Errno::EINTR) => {}
            Ok(0) | Err(_) => return,
        }
    }
}

/// Writes a line to stderr, or drops it if stderr has no room. For the init, which has one thread.
///
/// O_NONBLOCK is no option, because the command shares the descriptor. And after the poll another
/// writer may take the room, or a terminal may have too little, so a timer bounds the write.
pub fn stderr_if_room(line: &[u8]) {
    if poll(
        &mut [PollFd::new(STDERR, PollFlags::POLLOUT)],
        PollTimeout::ZERO,
    ) == Ok(1)
    {
        with_interruptions(|| {
            let _ = write(STDERR, line);
        });
    }
}

/// Somebody sent us SIGALRM while the timer had borrowed it.
static FOREIGN_ALARM: AtomicBool = AtomicBool::new(false);

extern "C" fn on_alarm(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t` to an SA_SIGINFO handler.
    if unsafe { (*info).si_code } != libc::SI_KERNEL {
        FOREIGN_ALARM.store(true, Ordering::Relaxed);
    }
}

/// Runs `work` while a timer interrupts any blocking call every 5 ms.
fn with_interruptions(work: impl FnOnce()) {
    let action = SigAction::new(
        SigHandler::SigAction(on_alarm),
        SaFlags::empty(),
        SigSet::empty(),
    );
    // SAFETY: the handler only stores to an atomic.
    let Ok(old_action) = (unsafe { sigaction(SIGALRM, &action) }) else {
        return;
    };
    let period = libc::timeval {
        tv_sec: 0,
        tv_usec: 5_000,
    };
    let timer = libc::itimerval {
        it_interval: period,
        it_value: period,
    };
    let old_timer = signals::unblocked(Signal::ALRM, || {
        let old_timer = set_timer(timer);
        work();
        let off = libc::timeval {
            tv_sec: 0,
            tv_usec: 0,
        };
        set_timer(libc::itimerval {
            it_interval: off,
            it_value: off,
        });
        old_timer
    });
    // SAFETY: this is the action that we inherited, so it is no handler at all.
    let _ = unsafe { sigaction(SIGALRM, &old_action) };
    set_timer(old_timer);
    if FOREIGN_ALARM.swap(false, Ordering::Relaxed) {
        let _ = kill(getpid(), SIGALRM);
    }
}

fn set_timer(timer: libc::itimerval) -> libc::itimerval {
    let mut old = timer;
    // SAFETY: both pointers lead to an `itimerval`.
    unsafe {
        libc::syscall(
            libc::SYS_setitimer,
            libc::ITIMER_REAL,
            ptr::from_ref(&timer),
            &raw mut old,
        )
    };
    old
}
