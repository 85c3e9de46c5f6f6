//! What the command leaves behind when it ends by itself.

use crate::support::*;

#[test]
fn leftovers_are_stopped_and_awaited_and_the_code_is_the_commands() {
    for (options, signal) in [("", TERM), ("--stop-signal USR1 --stop-scope child", USR1)] {
        let options = format!("{options} --leftover-timeout 1h --drain-delay 1h");
        let mut container = drainit(&options, "actor job & actor daemon & exec actor app").start();
        let [job, mut daemon, app] = ["job", "daemon", "app"].map(|name| container.actor(name));
        daemon.ask("setsid");
        app.exit(4);
        job.finish(signal, 1);
        daemon.finish(signal, 2);
        assert_eq!((container.wait(), container.output()), (4, String::new()));
    }
}

#[test]
fn a_leftover_that_stays_is_killed_at_the_timeout() {
    let mut container = drainit("--leftover-timeout 200ms", "actor job & exec actor app").start();
    let (_job, app) = (container.actor("job"), container.actor("app"));
    app.exit(0);
    assert_eq!(container.wait(), 0);
    assert_contains(
        &container.output(),
        "(--leftover-timeout 0.2s): actor (pid 3) [",
    );
}

#[test]
fn a_stop_request_replaces_the_timeout_with_the_grace() {
    let mut container = drainit(
        "--leftover-timeout 1h --grace 200ms",
        "actor job & exec actor app",
    )
    .start();
    let (mut job, app) = (container.actor("job"), container.actor("app"));
    app.exit(0);
    job.expect(TERM);
    container.signal(TERM);
    assert_eq!(container.wait(), 137);
}

#[test]
fn two_thousand_leftovers_are_all_stopped() {
    let mut container = launch("drainit --leftover-timeout 1h actor app").start();
    let mut app = container.actor("app");
    app.ask("daemons 2000");
    app.exit(0);
    assert_eq!(container.wait(), 0);
    assert_eq!(container.read("stopped").len(), 2000);
}
