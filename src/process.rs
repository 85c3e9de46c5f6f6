//! What drainit knows about processes, as plain data.

use std::fmt::{self, Display, Formatter};

use crate::signal::Signal;
use crate::text::Escaped;

/// The id of another process or its group. It is above 1, so no `kill` can turn into
/// "my own group" (0) or "everyone" (-1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pid(i32);

impl Pid {
    pub fn new(raw: i32) -> Option<Self> {
        (raw > 1).then_some(Self(raw))
    }

    pub fn raw(self) -> i32 {
        self.0
    }
}

impl Display for Pid {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Exited(u8),
    Killed(Signal),
}

impl Status {
    /// The code that a shell would report.
    pub fn code(self) -> u8 {
        match self {
            Self::Exited(code) => code,
            Self::Killed(signal) => 128 | signal.number() as u8,
        }
    }
}

impl Display for Status {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Killed(signal) => write!(f, "died of {signal}"),
        }
    }
}

/// A pipe's device and inode.
pub type PipeId = (u64, u64);

/// A pipe on a process's stdin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input {
    pub pipe: PipeId,
    pub unread_bytes: usize,
}

/// A live descendant of drainit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: Pid,
    /// In clock ticks since boot. It tells this process from a later one with the same id.
    pub started: u64,
    /// `None` for drainit's own children.
    pub parent: Option<Pid>,
    pub group: Option<Pid>,
    pub name: Vec<u8>,
    /// Whether the stop signal would have no effect on it.
    pub ignores: bool,
    /// `None` when its stdin is no pipe, or is drainit's own.
    pub input: Option<Input>,
    /// The pipes on its stdout and stderr that a descendant reads.
    pub outputs: Vec<PipeId>,
    /// It has only just been forked and is still running, so its descriptors may be about to change.
    pub is_starting: bool,
}

impl Display for Process {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} (pid {})", Escaped(&self.name), self.pid)
    }
}
