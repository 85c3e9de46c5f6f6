//! What a command has started ends with the probe.

use std::fs;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::subject::{Scratch, Verdict, failure_line, probe, signal, wait_until};

/// Writes its id to the file in `$0`, and outlasts the patience of every test.
const SLEEPER: &str = "sh -c 'echo $$ >\"$0\"; exec sleep 300' \"$0\"";
/// Waits until [`SLEEPER`] runs.
const STARTED: &str = "until [ -s \"$0\" ]; do sleep 0.01; done";

/// Runs a script that holds [`SLEEPER`] as the probe's command, and returns the sleeper's id too.
fn start(mut probe: Command, script: &str) -> (Child, Pid, Scratch) {
    let scratch = Scratch::new();
    let file = scratch.file("pid");
    let child = probe
        .args(["--", "sh", "-c", script, &file])
        .spawn()
        .unwrap();
    let read_pid = || {
        fs::read_to_string(&file)
            .ok()?
            .strip_suffix('\n')?
            .parse()
            .ok()
    };
    (
        child,
        Pid::from_raw(wait_until("the sleeper", read_pid)),
        scratch,
    )
}

fn is_alive(pid: Pid) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

fn wait_for_death(pid: Pid) {
    wait_until("the sleeper to die", || (!is_alive(pid)).then_some(()));
}

/// Each takes the sleeper out of the command's process group.
fn escapes() -> [String; 4] {
    [
        format!("r=$(timeout 300 {SLEEPER})"),
        format!("timeout 300 setsid -w timeout 300 {SLEEPER}; true"),
        format!("setsid -f {SLEEPER}; sleep 300"),
        format!("(timeout 300 {SLEEPER} &); sleep 300"),
    ]
}

#[test]
fn the_timeout_reaches_other_groups_and_sessions() {
    let running = escapes().map(|script| start(probe(&["--timeout", "3s"]), &script));
    for (probe, sleeper, _scratch) in running {
        failure_line(probe.wait_with_output().unwrap(), "timed out after 3s");
        wait_for_death(sleeper);
    }
}

#[test]
fn so_does_the_end_of_the_probe_by_any_signal() {
    for script in escapes() {
        for stop in [Signal::SIGTERM, Signal::SIGKILL] {
            let mut probe = probe(&["--timeout", "1h"]);
            probe.process_group(0);
            let (mut probe, sleeper, _scratch) = start(probe, &script);
            kill(Pid::from_raw(-i32::try_from(probe.id()).unwrap()), stop).unwrap();
            probe.wait().unwrap();
            wait_for_death(sleeper);
        }
    }
}

#[test]
fn a_command_that_exits_leaves_no_background_job() {
    for (wrapper, code) in [("", 0), ("timeout 300", 0), ("timeout 300", 1)] {
        let script = format!("{wrapper} {SLEEPER} & {STARTED}; exit {code}");
        let (mut probe, sleeper, _scratch) = start(probe(&[]), &script);
        assert_eq!(probe.wait().unwrap().code(), Some(code));
        wait_for_death(sleeper);
    }
}

#[test]
fn a_command_that_exits_may_leave_a_daemon() {
    let script = format!("echo $PPID >\"$0.keeper\"; setsid -f {SLEEPER}; {STARTED}");
    let (mut probe, daemon, scratch) = start(probe(&[]), &script);
    assert!(probe.wait().unwrap().success());
    let keeper = fs::read_to_string(scratch.file("pid.keeper")).unwrap();
    wait_for_death(Pid::from_raw(keeper.trim().parse().unwrap()));
    assert!(is_alive(daemon));
    kill(daemon, Signal::SIGKILL).unwrap();
}

#[test]
fn a_child_that_the_probe_has_inherited_is_left_alone() {
    let scratch = Scratch::new();
    let file = scratch.file("pid");
    let script =
        format!("{SLEEPER} >&- 2>&- & {STARTED}; exec \"$1\" probe --timeout 100ms -- sleep 300");
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &script, &file])
        .arg(probe(&[]).get_program());
    shell.fails("timed out");
    let server = Pid::from_raw(fs::read_to_string(file).unwrap().trim().parse().unwrap());
    assert!(is_alive(server));
    kill(server, Signal::SIGKILL).unwrap();
}

/// As an AppArmor profile does that does not know the runtime.
fn deny_kill(command: &mut Command) {
    // SAFETY: it only makes system calls.
    unsafe { command.pre_exec(|| crate::seccomp::refuse(libc::SYS_kill, libc::EPERM)) };
}

#[test]
fn a_denied_kill_is_not_waited_for() {
    let mut denied = probe(&["--timeout", "3s"]);
    deny_kill(&mut denied);
    let (denied, sleeper, _scratch) = start(denied, &format!("exec {SLEEPER}"));
    failure_line(denied.wait_with_output().unwrap(), "timed out after 3s");
    assert!(is_alive(sleeper));
    kill(sleeper, Signal::SIGKILL).unwrap();

    let mut denied = probe(&["--timeout", "1h"]);
    deny_kill(&mut denied);
    let (mut denied, sleeper, _scratch) = start(denied, &format!("exec {SLEEPER}"));
    signal(&denied, Signal::SIGTERM);
    assert_eq!(denied.wait().unwrap().code(), Some(1));
    kill(sleeper, Signal::SIGKILL).unwrap();
    let mut line = String::new();
    denied.stderr.unwrap().read_to_string(&mut line).unwrap();
    assert!(line.contains("interrupted by SIGTERM"), "{line}");
}
