//! Runs the probe, and holds every run to its contract.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// Long enough that only a hang reaches it.
pub const PATIENCE: &str = "60s";

/// The probe with a patient `--timeout`, which one in `args` overrides.
pub fn probe(args: &[&str]) -> Command {
    let mut command = bare_probe(&["--timeout", PATIENCE]);
    command.args(args);
    command
}

pub fn bare_probe(args: &[&str]) -> Command {
    let binary = std::env::var_os("TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_drainit").into());
    let mut command = Command::new(binary);
    command.arg("probe").args(args);
    command.env_remove("DRAINIT_EXPAND_ENV");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub trait Verdict {
    /// It exits 0 and says nothing.
    fn passes(&mut self);
    /// It exits 1 with one line, which contains `cause`. Returns the line.
    fn fails(&mut self, cause: &str) -> String;
}

impl Verdict for Command {
    #[track_caller]
    fn passes(&mut self) {
        let output = self.output().unwrap();
        let silent = output.stdout.is_empty() && output.stderr.is_empty();
        assert!(output.status.success() && silent, "{self:?}: {output:?}");
    }

    #[track_caller]
    fn fails(&mut self, cause: &str) -> String {
        failure_line(self.output().unwrap(), cause)
    }
}

#[track_caller]
pub fn failure_line(output: Output, cause: &str) -> String {
    assert_eq!(output.status.code(), Some(1), "{cause}: {output:?}");
    assert!(output.stdout.is_empty(), "{output:?}");
    let text = String::from_utf8(output.stderr).unwrap();
    let line = text.strip_suffix('\n').expect("a whole line");
    assert!(!line.contains(char::is_control), "not one line: {line:?}");
    assert!(line.len() < 1200, "too long: {line}");
    assert!(line.contains(cause), "{cause:?} is not in {line:?}");
    line.into()
}

/// Reads no further than the line, so that the rest can still be collected.
pub fn next_line(child: &mut Child) -> String {
    let stderr = child.stderr.as_mut().unwrap();
    let (mut line, mut byte) = (Vec::new(), [0]);
    while stderr.read(&mut byte).unwrap() == 1 && byte != *b"\n" {
        line.extend(byte);
    }
    String::from_utf8(line).unwrap()
}

pub fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id().try_into().unwrap()), signal).unwrap();
}

#[track_caller]
pub fn wait_until<T>(what: &str, mut condition: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(result) = condition() {
            return result;
        }
        assert!(
            started.elapsed().as_secs() < 60,
            "gave up waiting for {what}"
        );
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A folder that lasts as long as the value.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Self {
        let path = std::env::temp_dir().join(format!("drainit-probe-{:x}", fastrand::u64(..)));
        std::fs::create_dir(&path).unwrap();
        Self(path)
    }

    pub fn file(&self, name: &str) -> String {
        self.0.join(name).to_str().unwrap().into()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
