//! When `/proc` is absent, or another namespace's.

use nix::mount::{MntFlags, umount2};

use crate::support::*;

const UNUSABLE: [fn(); 2] = [
    || mount_tmpfs("/proc"),
    || umount2("/proc", MntFlags::MNT_DETACH).unwrap(),
];

#[test]
fn the_group_is_signalled_and_awaited_in_both_scopes() {
    for (setup, scope) in UNUSABLE
        .into_iter()
        .flat_map(|setup| [(setup, "group"), (setup, "child")])
    {
        let options = format!("--stop-scope {scope} --leftover-timeout 0");
        let mut container = drainit(&options, "actor app; true").before(setup).start();
        let app = container.actor("app");
        container.signal(TERM);
        app.wait_for_adoption();
        app.finish(TERM, 3);
        assert_eq!(container.wait(), 3);
    }
}

#[test]
fn what_cannot_be_addressed_gets_the_leftover_timeout() {
    for setup in UNUSABLE {
        let mut container = drainit("--leftover-timeout 100ms", "actor daemon & exec actor app")
            .before(setup)
            .start();
        let (mut daemon, app) = (container.actor("daemon"), container.actor("app"));
        daemon.ask("setsid");
        container.signal(TERM);
        app.finish(TERM, 0);
        assert_eq!(container.wait(), 137);
        assert_contains(&container.output(), "processes that /proc does not show");
    }
}

#[test]
fn the_stop_needs_no_new_descriptor() {
    let mut container = drainit("", "actor app; true").start();
    let app = container.actor("app");
    let none = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointer leads to an `rlimit`.
    let result = unsafe {
        libc::prlimit(
            container.pid,
            libc::RLIMIT_NOFILE,
            &raw const none,
            std::ptr::null_mut(),
        )
    };
    assert_eq!(result, 0);
    container.signal(TERM);
    app.wait_for_adoption();
    app.finish(TERM, 3);
    assert_eq!(container.wait(), 3);
}

#[test]
fn readiness_says_that_proc_is_missing() {
    let (code, output) = launch("drainit drainit probe --ready")
        .before(UNUSABLE[0])
        .run();
    assert_eq!(code, 1);
    assert_contains(&output, "/proc is not mounted");
}
