//! The exit code, from how each process ended.

use crate::process::Status;
use crate::signal::{Signal, SignalSet};

const KILLED: u8 = 137;

#[derive(Default)]
pub struct Verdict {
    command: Option<Status>,
    /// The signals that drainit has sent to stop processes.
    sent: SignalSet,
    /// The first failure, during the stop, of a process that outlived the command.
    failure: Option<u8>,
}

impl Verdict {
    pub fn stopping_with(&mut self, signal: Signal) {
        self.sent.insert(signal);
    }

    pub fn command_ended(&mut self, status: Status) {
        self.command = Some(status);
        // Earlier failures are the command's business, unless the stop signal killed it. Then it was
        // as good as dead already, and only the scheduler decided who ended first.
        if !matches!(status, Status::Killed(signal) if self.sent.contains(signal)) {
            self.failure = None;
        }
    }

    pub fn other_ended(&mut self, status: Status) {
        if !self.is_clean(status.code()) {
            self.failure.get_or_insert(status.code());
        }
    }

    pub fn killed_at_deadline(&mut self) {
        self.failure.get_or_insert(KILLED);
    }

    pub fn code(&self, stop_requested: bool) -> u8 {
        let code = self.command.map_or(KILLED, Status::code);
        self.failure
            .filter(|_| stop_requested && self.is_clean(code))
            .unwrap_or(code)
    }

    fn is_clean(&self, code: u8) -> bool {
        let signal = code
            .checked_sub(128)
            .and_then(|number| Signal::new(number.into()));
        code == 0 || signal.is_some_and(|signal| self.sent.contains(signal))
    }
}
