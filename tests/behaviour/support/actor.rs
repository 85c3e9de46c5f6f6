//! The test's end of an actor: a process in the container that does as it is told, and holds every
//! signal that it gets until it is asked about them.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};

use super::{PATIENCE, status_field, wait_until};

pub struct Actor {
    pub name: String,
    /// As seen from outside the container.
    pub pid: i32,
    line: BufReader<UnixStream>,
}

impl Actor {
    pub(super) fn greet(stream: UnixStream) -> Self {
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let pid = getsockopt(&stream, PeerCredentials).unwrap().pid();
        let mut actor = Self {
            name: String::new(),
            pid,
            line: BufReader::new(stream),
        };
        actor.name = actor.ask("name");
        actor
    }

    /// Gives one of the orders in `role.rs`, and returns the answer.
    #[track_caller]
    pub fn ask(&mut self, order: &str) -> String {
        self.tell(order);
        self.answer()
    }

    #[track_caller]
    pub fn tell(&mut self, order: &str) {
        let sent = self
            .line
            .get_mut()
            .write_all(format!("{order}\n").as_bytes());
        sent.unwrap_or_else(|_| panic!("{} was gone before {order:?}", self.name));
    }

    #[track_caller]
    pub fn answer(&mut self) -> String {
        let mut answer = String::new();
        let length = self.line.read_line(&mut answer);
        assert!(
            length.is_ok_and(|length| length > 0),
            "{} is gone, or does not answer",
            self.name
        );
        answer.trim_end().into()
    }

    /// Waits for its next signal other than CONT, which must be this one.
    #[track_caller]
    pub fn expect(&mut self, signal: i32) {
        assert_eq!(
            self.ask("signal"),
            signal.to_string(),
            "the next signal of {}",
            self.name
        );
    }

    #[track_caller]
    pub fn expect_nothing_yet(&mut self) {
        assert_eq!(self.ask("pending"), "", "the signals of {}", self.name);
    }

    /// Returns once it has exited.
    #[track_caller]
    pub fn exit(mut self, code: i32) {
        self.tell(&format!("exit {code}"));
        self.wait_for_end();
    }

    /// Gets the stop signal, and exits with `code`.
    #[track_caller]
    pub fn finish(mut self, signal: i32, code: i32) {
        self.expect(signal);
        self.expect_nothing_yet();
        self.exit(code);
    }

    #[track_caller]
    pub fn wait_for_end(mut self) {
        assert_eq!(
            self.line.read_line(&mut String::new()).ok(),
            Some(0),
            "{} does not end",
            self.name
        );
    }

    /// Waits until its parent is drainit. A dying shell may still collect an earlier exit.
    #[track_caller]
    pub fn wait_for_adoption(&self) {
        wait_until("it is adopted", || {
            let name =
                std::fs::read_to_string(format!("/proc/{}/comm", status_field(self.pid, "PPid")));
            name.is_ok_and(|name| name.starts_with("drainit"))
        });
    }

    #[track_caller]
    pub fn wait_until_paused(&self) {
        wait_until("it is paused", || {
            status_field(self.pid, "State").starts_with('T')
        });
    }

    /// The entries of `cmdline` or `environ`.
    pub fn strings(&self, file: &str) -> Vec<Vec<u8>> {
        let bytes = std::fs::read(format!("/proc/{}/{file}", self.pid)).unwrap();
        bytes
            .strip_suffix(b"\0")
            .unwrap()
            .split(|&byte| byte == 0)
            .map(Vec::from)
            .collect()
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        let entries = self.strings("environ").into_iter();
        entries
            .filter_map(|entry| {
                Some(
                    String::from_utf8(entry)
                        .ok()?
                        .strip_prefix(name)?
                        .strip_prefix('=')?
                        .into(),
                )
            })
            .next()
    }
}
