//! What the state machine and its driver say to each other.

use std::time::Duration;

use super::Notice;
use crate::phase::Phase;
use crate::process::{Pid, Process, Status};
use crate::signal::{Received, Signal};

/// Time since the command started.
pub type Time = Duration;

#[derive(Clone, Debug)]
pub enum Event {
    Signal(Received),
    /// Answers [`Action::StartHook`], unless the hook could not start.
    HookStarted(Pid),
    CommandPaused,
    /// The driver reaps the command only after it has performed the resulting actions.
    CommandEnded {
        status: Status,
        others_alive: bool,
    },
    /// Any other child. Its `group` is only looked up once there has been a hook.
    ChildEnded {
        pid: Pid,
        group: Option<Pid>,
        status: Status,
    },
    /// No zombie is waiting.
    Reaped {
        children_left: bool,
    },
    /// Answers [`Action::Scan`].
    Scanned(Scan),
    /// Time has passed.
    Tick,
}

#[derive(Clone, Debug)]
pub struct Scan {
    /// The live descendants in the order of their ids, or `None` without a usable `/proc`.
    pub processes: Option<Vec<Process>>,
    /// The id of the command's group cannot have been reused: the command is not reaped yet or,
    /// without `/proc`, another child of ours is in the group.
    pub group_is_ours: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Send {
        target: Target,
        signal: Signal,
        value: Option<usize>,
    },
    /// List the descendants, and whether they ignore this signal.
    Scan(Signal),
    StartHook,
    Publish(Phase),
    /// Log it.
    Report(Notice),
    /// Put it in the termination log.
    Explain(Notice),
    Exit(u8),
}

impl Action {
    pub fn send(target: Target, signal: Signal) -> Self {
        Self::Send {
            target,
            signal,
            value: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Process(Pid),
    /// The group that this process founded, and the founder even if it has left.
    Group(Pid),
}
