//! The reason for `kubectl describe pod`.

use crate::support::*;

/// The termination log after `script`, which may stop drainit with `kill 1`.
fn log_after(before: &str, options: &str, script: &str) -> String {
    let mut container = drainit(&format!("--termination-log reason {options}"), script)
        .file("reason", 0o666, before)
        .start();
    container.wait();
    container.read("reason")
}

const HANG: &str = "trap '' TERM; kill 1; exec sleep 600";

#[test]
fn it_says_why_the_command_could_not_start() {
    let mut container = launch("drainit missing")
        .env("DRAINIT_TERMINATION_LOG", "reason")
        .file("reason", 0o666, "")
        .start();
    assert_eq!(container.wait(), 127);
    assert!(
        container
            .read("reason")
            .starts_with("drainit: cannot run 'missing': not found on PATH")
    );
    assert_contains(&log_after("", "--expand-env", "${PORT}"), "PORT is not set");
    assert_contains(
        &log_after("", "--grace soon", "true"),
        "invalid value 'soon' for --grace",
    );
}

#[test]
fn it_says_who_was_killed_at_the_deadline() {
    assert_contains(
        &log_after("", "--grace 100ms", HANG),
        "drainit: killed with SIGKILL at the deadline (--grace 0.1s): ",
    );
}

#[test]
fn the_applications_own_text_is_kept() {
    assert_eq!(
        log_after("", "--grace 100ms", &format!("echo mine >reason; {HANG}")),
        "mine\n"
    );
    assert_eq!(log_after("mine", "--grace soon", "true"), "mine");
}

#[test]
fn nothing_else_is_written() {
    assert_eq!(log_after("", "", "exit 3"), "");
    assert_eq!(
        log_after(
            "",
            "--leftover-timeout 100ms",
            "trap '' TERM; sleep 600 & exit 3"
        ),
        ""
    );
    assert_eq!(
        log_after(
            "",
            "--pre-stop missing --grace 1m",
            "kill 1; exec sleep 600"
        ),
        ""
    );
}

#[test]
fn the_file_is_never_created() {
    let mut container = launch("drainit --termination-log reason missing").start();
    assert_eq!(
        (container.wait(), container.path("reason").exists()),
        (127, false)
    );
}

#[test]
fn the_default_is_the_kubelets_path() {
    let own_dev = || {
        mount_tmpfs("/dev");
        std::fs::write("/dev/termination-log", "").unwrap();
    };
    let output = launch("sh -c")
        .arg("drainit missing 2>&-; cat /dev/termination-log")
        .before(own_dev)
        .run()
        .1;
    assert_contains(&output, "cannot run 'missing'");
}
