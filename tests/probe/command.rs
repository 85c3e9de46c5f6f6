//! `drainit probe -- COMMAND`.

use std::fs;
use std::process::Child;

use nix::sys::signal::Signal;

use crate::subject::{Scratch, Verdict, bare_probe, failure_line, probe, signal, wait_until};

#[test]
fn a_pass_hides_the_output() {
    probe(&["--", "sh", "-c", "echo out; echo err >&2"]).passes();
    bare_probe(&["--", "true", "--help"]).passes();
}

#[test]
fn any_failure_is_exit_1_with_the_end_of_the_output_but_not_the_arguments() {
    let script = "seq 100000; echo no route >&2; exit 2 # secret";
    let line = probe(&["--", "sh", "-c", script]).fails("command 'sh' exited with code 2: ");
    assert!(line.ends_with(r"99999\n100000\nno route"), "{line}");
    assert!(!line.contains("secret"), "{line}");
    probe(&["--", "sh", "-c", "kill -KILL $$"]).fails("died of SIGKILL");
}

#[test]
fn a_command_that_cannot_start_fails_with_the_reason() {
    probe(&["--", "no-such-program"]).fails("cannot run 'no-such-program'");
    probe(&["--", "/"]).fails("directory");
}

#[test]
fn variables_are_expanded_only_on_request() {
    let command = ["--", "test", "${WORD}", "=", "a b"];
    probe(&["--expand-env"])
        .args(command)
        .env("WORD", "a b")
        .passes();
    probe(&command)
        .env("WORD", "a b")
        .fails("exited with code 1");
}

#[test]
fn the_command_inherits_no_blocked_signal() {
    probe(&["--", "grep", "-q", "^SigBlk:.0*$", "/proc/self/status"]).passes();
}

#[test]
fn an_inherited_ignored_sigchld_does_not_lose_the_verdict() {
    let inner = bare_probe(&[]).get_program().to_owned();
    let script = "trap '' CHLD; exec \"$0\" probe --timeout 60s -- true";
    probe(&["--", "bash", "-c", script]).arg(inner).passes();
}

#[test]
fn a_background_child_that_holds_the_output_delays_nothing() {
    let scratch = Scratch::new();
    let folder = scratch.file("");
    let script = "while [ -d \"$0\" ]; do sleep 0.1; done &";
    probe(&["--", "sh", "-c", script, &folder]).passes();
    probe(&["--", "sh", "-c", "yes & exit 3"]).fails("exited with code 3");
}

#[test]
fn endless_output_does_not_outlast_the_deadline() {
    probe(&["--timeout", "300ms", "--", "yes"]).fails("timed out after 0.3s");
}

/// Starts a probe whose command has a child that ignores every polite signal. Returns that one's id.
fn start_stubborn_command(options: &[&str]) -> (Child, u32) {
    let scratch = Scratch::new();
    let pid_file = scratch.file("pid");
    let script = "trap '' TERM INT HUP QUIT; sleep 120 & echo $! >\"$0\"; wait";
    let mut probe = probe(options);
    let child = probe
        .args(["--", "sh", "-c", script, &pid_file])
        .spawn()
        .unwrap();
    let read_pid = || {
        fs::read_to_string(&pid_file)
            .ok()?
            .strip_suffix('\n')?
            .parse()
            .ok()
    };
    (child, wait_until("the command to start", read_pid))
}

fn wait_for_death(pid: u32) {
    wait_until("the command's child to die", || {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat"));
        stat.map_or(true, |stat| stat.contains(") Z "))
            .then_some(())
    });
}

#[test]
fn the_timeout_kills_the_whole_group() {
    let (probe, grandchild) = start_stubborn_command(&["--timeout", "3s"]);
    failure_line(probe.wait_with_output().unwrap(), "timed out after 3s");
    wait_for_death(grandchild);
}

#[test]
fn a_probe_that_is_told_to_stop_kills_the_group_too() {
    for stop in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGQUIT] {
        let (probe, grandchild) = start_stubborn_command(&[]);
        signal(&probe, stop);
        failure_line(
            probe.wait_with_output().unwrap(),
            &format!("interrupted by {stop}"),
        );
        wait_for_death(grandchild);
    }
}

#[test]
fn the_command_has_its_output_whichever_of_our_descriptors_are_closed() {
    let inner = bare_probe(&[]).get_program().to_owned();
    for closed in ["<&- >&-", "<&- 2>&-", ">&- 2>&-", "<&- >&- 2>&-"] {
        let script =
            format!("exec \"$0\" probe --timeout 60s -- sh -c 'echo out && echo err >&2' {closed}");
        probe(&["--", "sh", "-c", &script]).arg(&inner).passes();
    }
}

#[test]
fn an_attempt_leaks_no_copy_of_the_environment() {
    let scratch = Scratch::new();
    let file = scratch.file("memory");
    let script = "grep RssAnon /proc/$PPID/status >>\"$0\"; [ $(wc -l <\"$0\") = 6 ]";
    let output = probe(&["--wait", "60s", "--", "sh", "-c", script, &file])
        .envs((0..10_000).map(|number| (format!("V{number}"), "")))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let kibibytes: Vec<i64> = (fs::read_to_string(file).unwrap().split_whitespace())
        .filter_map(|word| word.parse().ok())
        .collect();
    // Three copies of the pointers alone would be 234 KiB.
    assert!(kibibytes[5] - kibibytes[2] < 200, "{kibibytes:?}");
}
