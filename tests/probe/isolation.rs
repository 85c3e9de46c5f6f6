//! Moves the whole suite into a PID namespace before it starts, since tests and probes send signals.

use nix::sys::wait::{WaitStatus, wait};
use nix::unistd::{ForkResult, fork};

#[path = "../common/namespace.rs"]
mod namespace;

#[used]
// SAFETY: the section holds pointers to functions that libc calls before `main`.
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = isolate;

extern "C" fn isolate() {
    namespace::enter("/dev/null".as_ref()).expect(namespace::NEEDED);
    // SAFETY: there is one thread before `main`.
    let ForkResult::Parent { child: suite } = unsafe { fork() }.unwrap() else {
        return;
    };
    // PID 1 only reaps.
    loop {
        match wait().unwrap() {
            WaitStatus::Exited(pid, code) if pid == suite => std::process::exit(code),
            status if status.pid() == Some(suite) => std::process::exit(1),
            _ => {}
        }
    }
}

#[test]
fn the_suite_is_the_first_child_in_its_namespace() {
    assert_eq!(std::process::id(), 2);
}
