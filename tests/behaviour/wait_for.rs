//! `--wait-for`: the command starts once, when every target passes.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};

use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, SockaddrIn};

use crate::support::*;

/// A port on loopback that nobody else can take, and that refuses connections until it is opened.
struct Closed(OwnedFd, u16);

impl Closed {
    fn new() -> Self {
        let fd = socket::socket(
            AddressFamily::Inet,
            SockType::Stream,
            SockFlag::SOCK_CLOEXEC,
            None,
        )
        .unwrap();
        socket::bind(fd.as_raw_fd(), &SockaddrIn::new(127, 0, 0, 1, 0)).unwrap();
        let port = socket::getsockname::<SockaddrIn>(fd.as_raw_fd())
            .unwrap()
            .port();
        Self(fd, port)
    }

    fn target(&self) -> String {
        format!("tcp://127.0.0.1:{}", self.1)
    }

    fn open(self) -> TcpListener {
        socket::listen(&self.0, Backlog::MAXCONN).unwrap();
        self.0.into()
    }
}

fn answer(listener: &TcpListener, status: &str) {
    let (mut stream, _): (TcpStream, _) = listener.accept().unwrap();
    assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
    write!(stream, "HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n").unwrap();
}

#[test]
fn the_command_starts_once_when_every_target_passes() {
    let (first, second) = (Closed::new(), Closed::new());
    let targets = format!("\"{}  http://127.0.0.1:{}/\"\r", first.target(), second.1);
    let launch = launch("docker-init -- sh -c").arg("echo started >>starts; env");
    let mut container = launch.env("DRAINIT_WAIT_FOR", targets).start();
    container.wait_for_output(&format!(
        "--wait-for: waiting (0s of 60s): {}",
        first.target()
    ));
    let second = second.open();
    let _first = first.open();
    answer(&second, "503 Not yet");
    answer(&second, "503 Not yet");
    assert!(!container.path("starts").exists());
    answer(&second, "200 OK");
    assert_eq!(
        (container.wait(), container.read("starts")),
        (0, "started\n".into())
    );
    assert_contains(&container.output(), "--wait-for: passed after");
    assert!(!container.output().contains("DRAINIT_WAIT_FOR"));
}

#[test]
fn a_target_that_is_up_leaves_no_line_and_no_process() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let launch = launch("drainit --expand-env --wait-for tcp://127.0.0.1:${DB_PORT} actor app");
    let mut container = launch
        .env("DB_PORT", listener.local_addr().unwrap().port().to_string())
        .start();
    let mut app = container.actor("app");
    assert_eq!(
        (app.ask("processes"), app.ask("descriptors")),
        ("2".into(), "[0, 1, 2]".into())
    );
    assert_eq!(container.name(), "drainit:run");
    app.exit(3);
    assert_eq!((container.wait(), container.output()), (3, String::new()));
}

#[test]
fn at_the_timeout_it_exits_125_with_the_cause_in_the_termination_log_too() {
    let closed = Closed::new();
    let options = format!(
        "--wait-for {} --wait-timeout 2s --termination-log why --report report",
        closed.target()
    );
    let mut container = drainit(&options, "touch started")
        .file("why", 0o666, "")
        .start();
    assert_eq!(
        (container.wait(), container.path("started").exists()),
        (125, false)
    );
    for text in [container.output(), container.read("why")] {
        assert_contains(
            &text,
            &format!("--wait-for gave up after 2s: {}", closed.target()),
        );
        assert_contains(&text, "refused");
    }
    assert_contains(
        &container.read("report"),
        r#""verdict":"failed","exit_code":125"#,
    );
}

#[test]
fn a_stop_request_ends_the_wait_at_once_with_its_own_code() {
    // This server takes the request, and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let wait = format!(
        "--wait-for http://{}/ --wait-timeout 1h --drain-delay 1h",
        silent.local_addr().unwrap()
    );
    for (options, signal) in [
        ("-e 143", TERM),
        ("", INT),
        ("", QUIT),
        ("--stop-on WINCH", WINCH),
    ] {
        let mut container = drainit(&format!("{wait} {options}"), "touch started").start();
        let _request = silent.accept().unwrap();
        container.signal(HUP);
        container.signal(signal);
        assert_eq!(
            (container.wait(), container.path("started").exists()),
            (128 + signal, false)
        );
        assert_contains(&container.output(), "the command was not started");
    }
}

#[test]
fn while_it_waits_pid_1_reaps_and_holds_no_socket() {
    let closed = Closed::new();
    let script = format!(
        "actor early & exec drainit --wait-for {} true",
        closed.target()
    );
    let mut container = launch("sh -c").arg(script).start();
    let early = container.actor("early");
    container.wait_for_output("waiting");
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", container.pid)).unwrap();
    assert_eq!(descriptors.count(), 3);
    let entry = format!("/proc/{}", early.pid);
    early.exit(0);
    wait_until("it is reaped", || !std::path::Path::new(&entry).exists());
    assert!(container.is_running());
}

#[test]
fn neither_the_probe_nor_the_readiness_port_says_ready_while_it_waits() {
    let (database, application) = (Closed::new(), Closed::new());
    let (check, _application) = (application.target(), application.open());
    // Below the range from which the kernel hands out ports to the other tests.
    let ready_port = (20_000..30_000)
        .filter(|_| fastrand::u8(..) == 0)
        .find(|&port| TcpListener::bind(("0.0.0.0", port)).is_ok())
        .unwrap();
    let script = format!(
        "(for turn in waiting running; do actor $turn; drainit probe --ready; echo $turn $?
            drainit probe http://127.0.0.1:{ready_port}/; echo $turn port $?; done) &
         exec drainit --wait-for {} --ready-port {ready_port} --ready-check {check} actor app",
        database.target()
    );
    let mut container = launch("sh -c").arg(script).start();
    container.wait_for_output("--wait-for: waiting");
    container.actor("waiting").exit(0);
    container.wait_for_output("waiting port");
    for part in [
        "has not started yet",
        "waiting 1\n",
        "503",
        "waiting port 1\n",
    ] {
        assert_contains(&container.output(), part);
    }
    let _database = database.open();
    let _app = container.actor("app");
    container.actor("running").exit(0);
    container.wait_for_output("running 0\nrunning port 0\n");
}

#[test]
fn a_flag_that_overrides_other_targets_gets_a_warning_without_them() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let run = |variable: String| {
        drainit(&format!("--wait-for tcp://localhost:{port}"), "true")
            .env("DRAINIT_WAIT_FOR", variable)
            .run()
    };
    assert_eq!(run(format!("TCP://:{port}/")), (0, String::new()));
    assert_contains(
        &run("http://me:hunter2@:1/".into()).1,
        "--wait-for overrides DRAINIT_WAIT_FOR; remove",
    );
}

#[test]
fn a_password_is_never_shown_and_a_misplaced_target_is_refused() {
    for line in [
        "--expand-env --wait-for http://me:ab${SECRET!x@localhost/ true",
        "--wait-for tcp://:1 http://me:SECRET@localhost/ true",
    ] {
        let (code, output) = launch(&format!("drainit {line}")).run();
        assert!(code == 125 && !output.contains("SECRET"), "{output}");
    }
}
