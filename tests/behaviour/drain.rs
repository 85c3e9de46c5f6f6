//! The application is left alone for the drain delay.

use std::time::{Duration, Instant};

use crate::support::*;

#[test]
fn the_signal_comes_after_the_delay_and_both_ends_are_logged() {
    let mut container = drainit("--drain-delay 700ms", "actor app; true").start();
    let mut app = container.actor("app");
    let requested = Instant::now();
    container.signal(TERM);
    app.expect(TERM);
    assert!(requested.elapsed() >= Duration::from_millis(700));
    app.exit(0);
    assert_eq!(container.wait(), 143);
    let output = container.output();
    let lines: Vec<_> = output.lines().collect();
    assert!(
        matches!(lines[..], ["drainit: SIGTERM received; draining for 0.7s", end] if end.starts_with("drainit: drain ended after "))
    );
}

#[test]
fn during_the_drain_repeats_change_nothing_and_a_reload_gets_through() {
    let mut container = launch("drainit --drain-delay 1h actor app").start();
    let mut app = container.actor("app");
    container.signal(TERM);
    container.wait_for_phase("drain");
    for signal in [TERM, INT, HUP, SENTINEL] {
        container.signal(signal);
    }
    app.expect(HUP);
    app.expect(SENTINEL);
    assert_eq!(container.name(), "drainit:drain");
    app.exit(6);
    assert_eq!(container.wait(), 6);
}

#[test]
fn an_images_own_stop_signal_starts_the_drain() {
    for (name, signal) in [("QUIT", QUIT), ("sigwinch", WINCH), ("RTMIN+3", 37)] {
        let mut container = launch("drainit actor app")
            .env("DRAINIT_STOP_ON", format!("USR2, {name}"))
            .env("DRAINIT_DRAIN_DELAY", "0.1")
            .start();
        let app = container.actor("app");
        container.signal(signal);
        app.finish(signal, 0);
        assert_eq!(container.wait(), 0);
        assert_contains(&container.output(), "drain ended");
    }
}

#[test]
fn two_nested_copies_drain_once() {
    let mut container = launch("drainit drainit sh -c").arg("actor app; true");
    for (name, value) in [
        ("DRAINIT_DRAIN_DELAY", "200ms"),
        ("DRAINIT_PRE_STOP", "echo hooked"),
        ("DRAINIT_GRACE", "1h"),
    ] {
        container = container.env(name, value);
    }
    let mut container = container.start();
    let app = container.actor("app");
    let variables =
        ["DRAIN_DELAY", "PRE_STOP", "GRACE"].map(|name| app.variable(&format!("DRAINIT_{name}")));
    assert_eq!(variables, [None, None, Some("1h".into())]);
    container.signal(TERM);
    app.wait_for_adoption();
    app.finish(TERM, 3);
    assert_eq!(container.wait(), 3);
    assert_eq!(
        ["draining", "hooked"].map(|word| container.output().matches(word).count()),
        [1, 1]
    );
}

#[test]
fn two_nested_copies_expand_rewrite_and_change_the_stop_signal_once() {
    let mut container = launch("docker-init drainit --drain-delay 10ms actor app ${SECRET}")
        .env("SECRET", "a$$b")
        .env("DRAINIT_EXPAND_ENV", "1")
        .env("DRAINIT_REWRITE", "HUP:USR1,USR1:HUP")
        .env("DRAINIT_STOP_SIGNAL", "QUIT")
        .start();
    let mut app = container.actor("app");
    assert_eq!(app.strings("cmdline")[2], b"a$$b");
    container.signal(HUP);
    app.expect(USR1);
    container.signal(TERM);
    app.finish(QUIT, 0);
    assert_eq!(container.wait(), 0);
    assert_contains(&container.output(), "SIGQUIT received; draining");
}

#[test]
fn readiness_fails_from_the_start_of_the_drain_even_in_the_middle_of_a_check() {
    let script = "drainit probe --ready --timeout 1m -- actor check; echo code $?; drainit probe --ready; exec actor app";
    let mut container = drainit("--drain-delay 1h", script).start();
    let check = container.actor("check");
    container.signal(TERM);
    container.wait_for_phase("drain");
    container.wait_for_output("draining for");
    check.exit(0);
    let _app = container.actor("app");
    container.wait_for_output(
        "the container is draining\ncode 1\ndrainit probe: not ready: the container is draining\n",
    );
}

#[test]
fn readiness_fails_while_an_inner_copy_that_started_late_drains() {
    let steps = "for i in 1 2 3 4 5 6 7 8 9; do (sleep 600 &); done";
    let inner = "until [ -e go ]; do sleep 0.01; done; drainit probe --ready; exec sleep 600";
    let mut container = drainit(
        "",
        &format!("{steps}; drainit --drain-delay 1h sh -c '(exec actor app) & {inner}'; true"),
    )
    .start();
    let app = container.actor("app");
    kill(
        status_field(status_field(app.pid, "PPid"), "PPid")
            .parse()
            .unwrap(),
        TERM,
    );
    container.wait_for_output("draining for");
    std::fs::write(container.path("go"), "").unwrap();
    container.wait_for_output("not ready: the container is draining");
}
