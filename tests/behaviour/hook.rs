//! `--pre-stop`.

use crate::support::*;

fn with_hook(options: &str, hook: &str) -> (Container, Actor) {
    let mut container = launch(&format!("drainit {options} actor app"))
        .env("DRAINIT_PRE_STOP", hook)
        .start();
    let app = container.actor("app");
    container.signal(TERM);
    (container, app)
}

#[test]
fn the_application_is_signalled_only_when_the_hook_has_ended() {
    let (mut container, mut app) = with_hook("--grace 1h", "actor hook 'a b' $HOME;\r");
    let mut hook = container.actor("hook");
    assert_eq!(
        hook.strings("cmdline"),
        [&b"actor"[..], b"hook", b"a b", b"$HOME;"]
    );
    assert_eq!(hook.ask("mask"), "0");
    container.signal(TERM);
    container.signal(SENTINEL);
    app.expect(SENTINEL);
    hook.expect_nothing_yet();
    hook.exit(0);
    app.finish(TERM, 0);
    assert_eq!(container.wait(), 0);
    assert!(!container.output().contains("warning"));
}

#[test]
fn it_runs_beside_the_delay_which_outlasts_it() {
    let (mut container, mut app) = with_hook("-v --drain-delay 1h --grace 2h", "actor hook");
    container.actor("hook").exit(0);
    container.wait_for_output("the pre-stop hook exited with code 0");
    container.signal(SENTINEL);
    app.expect(SENTINEL);
    assert_eq!(container.name(), "drainit:drain");
}

#[test]
fn a_hook_that_fails_or_cannot_start_is_only_a_warning() {
    for (hook, warning) in [
        (
            "sh -c 'exit 3'",
            "warning: the pre-stop hook exited with code 3",
        ),
        (
            "missing",
            "warning: the pre-stop hook failed: cannot run 'missing': not found on PATH",
        ),
    ] {
        let (mut container, app) = with_hook("--grace 1h", hook);
        app.finish(TERM, 0);
        assert_eq!(container.wait(), 0);
        assert_contains(&container.output(), warning);
    }
}

#[test]
fn a_hung_hook_is_killed_with_its_group_two_seconds_before_the_deadline() {
    let (mut container, mut app) = with_hook("--grace 4s", "sh -c 'actor hook; true'");
    container.actor("hook").wait_for_end();
    app.expect(TERM);
    app.exit(0);
    assert_eq!(container.wait(), 0);
    assert_contains(&container.output(), "warning: killed the pre-stop hook");
}

#[test]
fn the_commands_end_kills_the_hook_and_keeps_its_own_code() {
    let (mut container, app) = with_hook("--grace 1h", "sh -c 'actor hook; true'");
    let _hook = container.actor("hook");
    app.exit(0);
    assert_eq!(container.wait(), 0);
}
