//! Orphans, and life at rest.

use crate::support::*;

#[test]
fn twenty_thousand_orphans_leave_no_zombie() {
    let mut container = launch("drainit actor app").start();
    let mut app = container.actor("app");
    for _ in 0..10 {
        app.ask("orphans 2000");
    }
    wait_until("only drainit and the command are left", || {
        app.ask("processes") == "2"
    });
    app.exit(0);
    assert_eq!((container.wait(), container.output()), (0, String::new()));
}

#[test]
fn a_zombie_from_before_the_exec_is_reaped() {
    let mut container = launch("drainit actor app")
        .before(|| {
            // SAFETY: the child exits at once, and the parent only looks at it.
            unsafe {
                let child = libc::fork();
                if child == 0 {
                    libc::_exit(0);
                }
                libc::waitid(
                    libc::P_PID,
                    child as u32,
                    &mut std::mem::zeroed(),
                    libc::WEXITED | libc::WNOWAIT,
                );
            }
        })
        .start();
    let mut app = container.actor("app");
    wait_until("the zombie is gone", || app.ask("processes") == "2");
}

#[test]
fn at_rest_it_waits_without_a_timeout_and_holds_no_descriptor() {
    let mut container = launch("drainit --drain-delay 5s --grace 10s actor app").start();
    let _app = container.actor("app");
    wait_until("it waits for a signal and nothing else", || {
        let call = std::fs::read_to_string(format!("/proc/{}/syscall", container.pid)).unwrap();
        let call: Vec<_> = call.split(' ').collect();
        call[0] == libc::SYS_rt_sigtimedwait.to_string() && call[3] == "0x0"
    });
    assert_eq!(status_field(container.pid, "Threads"), "1");
    assert_eq!(
        std::fs::read_dir(format!("/proc/{}/fd", container.pid))
            .unwrap()
            .count(),
        3
    );
}

#[test]
fn pause_reaps_and_exits_0_on_term_or_int_under_every_name() {
    for (line, signal) in [
        ("drainit --pause", TERM),
        ("drainit -P", INT),
        ("podman-init -P", TERM),
    ] {
        let mut container = launch(line).start();
        wait_until("it listens", || {
            status_field(container.pid, "State").starts_with('S')
        });
        let mut visitor = container.visitor();
        visitor.ask("orphans 500");
        container.signal(HUP);
        wait_until("only the init and the visitor are left", || {
            count_processes(&format!("/proc/{}/root/proc", container.pid)) == 2
        });
        container.signal(signal);
        assert_eq!(container.wait(), 0);
    }
}
