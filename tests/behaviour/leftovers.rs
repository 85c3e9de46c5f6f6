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

fn waiting(options: &str, script: &str) -> Container {
    let container = drainit(
        &format!("-v --leftovers wait --leftover-timeout 0 {options}"),
        script,
    )
    .start();
    container.wait_for_output("exited with code 0");
    container
}

#[test]
fn with_wait_a_jobs_background_work_finishes_and_counts() {
    for code in [0, 5] {
        let mut container = waiting("", "actor upload & true");
        let mut upload = container.actor("upload");
        container.signal(HUP);
        upload.expect(HUP);
        assert_eq!(container.name(), "drainit:run");
        upload.exit(code);
        assert_eq!(container.wait(), code);
    }
}

#[test]
fn with_wait_the_first_failure_stops_the_rest() {
    let mut container = waiting("--leftover-timeout 1h", "actor one & actor other & true");
    let (one, other) = (container.actor("one"), container.actor("other"));
    one.exit(5);
    other.finish(TERM, 9);
    assert_eq!(container.wait(), 5);
    assert_contains(
        &container.output(),
        "exited with code 5, which sets the exit code",
    );
}

#[test]
fn with_wait_work_that_a_stop_cuts_is_no_success() {
    for scope in EVERY_SCOPE {
        let mut container = waiting(scope, "sleep 600 & true");
        container.signal(TERM);
        assert_eq!(container.wait(), 143, "{scope}");
    }
}

#[test]
fn with_wait_a_server_that_detaches_and_restarts_is_drained_and_stopped() {
    for scope in EVERY_SCOPE {
        let mut container = waiting(&format!("{scope} --drain-delay 10ms"), "actor old & true");
        let mut old = container.actor("old");
        old.ask("setsid");
        old.ask("spawn new");
        let new = container.actor("new");
        old.exit(0);
        container.signal(TERM);
        new.finish(TERM, 0);
        assert_eq!(container.wait(), 0);
        assert_contains(&container.output(), "drain ended");
    }
}
