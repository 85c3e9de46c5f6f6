//! The application's last words reach its log.

use crate::support::*;

/// Stops `app` in both scopes. Its last words come only after drainit has dealt with the wrapper.
fn keeps_last_words(shell: &str, script: &str) {
    for scope in ["group", "child"] {
        let mut container = launch(&format!("drainit -v --stop-scope {scope} {shell} -c"))
            .arg(script)
            .start();
        let mut app = container.actor("app");
        app.ask("print first");
        wait_until("the pipeline runs", || {
            std::fs::read(container.path("log")).is_ok_and(|log| log == b"first\n")
        });
        container.signal(TERM);
        app.expect(TERM);
        container.signal(SENTINEL);
        container.wait_for_output("received SIGRTMIN+30");
        app.ask("print last");
        app.exit(0);
        container.wait();
        assert_eq!(container.read("log"), "first\nlast\n", "{scope}");
    }
}

/// Stops `app | reader` behind a shell.
#[track_caller]
pub fn assert_reader_goes_last(mut container: Container, mut app: Actor, mut reader: Actor) {
    container.signal(TERM);
    app.expect(TERM);
    reader.wait_for_adoption();
    reader.expect_nothing_yet();
    app.exit(0);
    reader.finish(TERM, 0);
    assert_eq!(container.wait(), 143);
}

#[test]
fn through_tee() {
    keeps_last_words("sh", "actor app | tee log");
}

#[test]
fn through_a_longer_pipeline() {
    keeps_last_words(
        "sh",
        "actor app 2>&1 | cat | while read -r line; do echo \"$line\"; done | tee log",
    );
}

#[test]
fn through_a_named_pipe() {
    keeps_last_words("sh", "mkfifo pipe; tee log <pipe & exec actor app >pipe");
}

#[test]
fn through_process_substitution() {
    require("bash");
    keeps_last_words("bash", "exec > >(tee log); actor app; true");
    keeps_last_words("bash", "exec > >(tee log) 2>&1; exec actor app");
}

#[test]
fn when_the_command_is_the_reader() {
    require("bash");
    keeps_last_words(
        "bash",
        "trap '' 64; exec tee log < <(trap - 64; exec actor app)",
    );
}

#[test]
fn a_backlog_is_worked_off_after_the_command_ends_by_itself() {
    let script = "mkfifo pipe; while read -r line; do echo \"$line\"; done <pipe >log & exec seq 10000 >pipe";
    let mut container = drainit("--leftover-timeout 1m", script).start();
    assert_eq!(container.wait(), 0);
    assert_eq!(container.read("log").lines().count(), 10_000);
}

#[test]
fn a_reader_that_outlives_its_input_is_signalled_last() {
    let mut container = drainit("", "actor app | actor reader").start();
    let (app, reader) = (container.actor("app"), container.actor("reader"));
    assert_reader_goes_last(container, app, reader);
}

#[test]
fn an_entrypoint_that_fails_at_once_keeps_its_log() {
    require("bash");
    for _ in 0..30 {
        let mut container = launch("drainit bash -c")
            .arg("exec > >(tee log); echo why; exit 1")
            .start();
        assert_eq!(
            (container.wait(), container.read("log")),
            (1, "why\n".into())
        );
    }
}

#[test]
fn a_reader_of_drainits_own_output_gets_its_end_of_file() {
    let script = "mkfifo pipe; (trap '' TERM; exec tee log <pipe) & exec drainit actor app >pipe";
    let mut container = launch("sh -c").arg(script).start();
    let mut app = container.actor("app");
    container.signal(TERM);
    app.expect(TERM);
    app.ask("print last");
    app.exit(0);
    assert_eq!(
        (container.wait(), container.read("log")),
        (0, "last\n".into())
    );
}
