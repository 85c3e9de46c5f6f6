//! `--wait`: the startup role.

use nix::sys::signal::Signal;

use crate::server::{self, ClosedPort, OK, Then};
use crate::subject::{PATIENCE, Verdict, next_line, probe, signal};

fn last_line(output: &std::process::Output) -> &str {
    str::from_utf8(&output.stderr)
        .unwrap()
        .lines()
        .last()
        .unwrap()
}

#[test]
fn it_reports_progress_and_passes_once_the_server_is_up() {
    let closed = ClosedPort::new();
    let target = format!("tcp://:{}", closed.port);
    let mut waiting = probe(&["--wait", PATIENCE, &target]).spawn().unwrap();
    let progress = next_line(&mut waiting);
    assert!(
        progress.contains("waiting (") && progress.contains("Connection refused"),
        "{progress}"
    );

    let _listener = closed.listen(8);
    let output = waiting.wait_with_output().unwrap();
    assert!(output.status.success());
    assert!(last_line(&output).contains("passed after"), "{output:?}");
}

#[test]
fn a_pass_at_the_first_attempt_is_silent() {
    probe(&["--wait", PATIENCE, "--", "true"]).passes();
}

#[test]
fn the_timeout_applies_to_each_attempt() {
    let mut unanswered = None;
    let port = server::serve(move |mut client| {
        server::read_request(&mut client);
        match unanswered {
            None => unanswered = Some(client),
            Some(_) => server::finish(client, OK.as_bytes(), Then::Close),
        }
    });
    let target = format!("http://:{port}/");
    let output = probe(&["--wait", PATIENCE, "--timeout", "300ms", &target])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("timed out after 0.3s"));
}

#[test]
fn it_gives_up_with_the_cause_of_the_last_whole_attempt() {
    let mut reply = "HTTP/1.1 503 Starting\r\n\r\n";
    let port = server::serve(move |client| {
        server::finish(
            client,
            std::mem::take(&mut reply).as_bytes(),
            Then::StayOpen,
        );
    });
    let output = probe(&["--wait", "3s", &format!("http://:{port}/")])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    let line = last_line(&output);
    assert!(
        line.contains("gave up after 3s") && line.ends_with("status 503 Starting"),
        "{line}"
    );
}

#[test]
fn a_stop_signal_ends_the_wait() {
    let closed = ClosedPort::new();
    let target = format!("tcp://:{}", closed.port);
    for stop in [Signal::SIGTERM, Signal::SIGQUIT] {
        let mut waiting = probe(&["--wait", PATIENCE, &target]).spawn().unwrap();
        next_line(&mut waiting);
        signal(&waiting, stop);
        let output = waiting.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(
            last_line(&output).contains(&format!("interrupted by {stop}")),
            "{output:?}"
        );
    }
}

#[test]
fn only_a_command_behind_a_target_is_pointed_to_wait_for() {
    let closed = ClosedPort::new();
    let target = format!("tcp://:{}", closed.port);
    for (checks, points) in [
        (&[&target, "--", "true"][..], true),
        (&[&target], false),
        (&["--", "false"], false),
    ] {
        let mut waiting = probe(&["--wait", PATIENCE]).args(checks).spawn().unwrap();
        let progress = next_line(&mut waiting);
        signal(&waiting, Signal::SIGTERM);
        waiting.wait().unwrap();
        assert_eq!(
            progress.contains("drainit --wait-for"),
            points,
            "{progress}"
        );
    }
}
