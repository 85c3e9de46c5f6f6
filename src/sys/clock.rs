//! A clock that std lacks.

use std::time::Duration;

/// How long this thread has run. Unlike the clock, it is not spent by a busy machine.
pub fn cpu_time() -> Duration {
    // SAFETY: `timespec` is plain data, for which zeros are valid.
    let mut time: libc::timespec = unsafe { std::mem::zeroed() };
    // SAFETY: the call writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    Duration::from_secs(time.tv_sec as u64)
        .saturating_add(Duration::from_nanos(time.tv_nsec as u64))
}
