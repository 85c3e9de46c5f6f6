//! Other processes do not see the probe's arguments.

use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::Signal;

use crate::server::ClosedPort;
use crate::subject::{PATIENCE, Verdict, next_line, probe, signal, wait_until};

fn unique_word() -> String {
    format!("worker-{:x}", fastrand::u64(..))
}

#[test]
fn pgrep_finds_a_worker_but_not_the_probe_that_runs_it() {
    let name = unique_word();
    let check = ["--", "pgrep", "-f", &name];
    probe(&check).fails("command 'pgrep' exited with code 1");

    let mut worker = Command::new("sleep")
        .arg0(&name)
        .arg("300")
        .spawn()
        .unwrap();
    wait_until("pgrep to find it", || {
        probe(&check).status().unwrap().success().then_some(())
    });
    worker.kill().unwrap();
    worker.wait().unwrap();
}

#[test]
fn pgrep_does_not_find_another_probe() {
    let (name, closed) = (unique_word(), ClosedPort::new());
    let target = format!("http://:{}/{name}", closed.port);
    let mut other = probe(&["--wait", PATIENCE, "--user", "me:secret", &target])
        .spawn()
        .unwrap();
    next_line(&mut other);
    probe(&["--", "pgrep", "-f", &name]).fails("exited with code 1");
    let shown = std::fs::read_to_string(format!("/proc/{}/cmdline", other.id())).unwrap();
    assert_eq!(shown.trim_end_matches('\0'), "drainit");
    signal(&other, Signal::SIGTERM);
    other.wait().unwrap();
}
