//! What the stop sequence has to say, and in which words.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use log::Level;

use super::stop::Limit;
use crate::process::{Process, Status};
use crate::signal::Signal;
use crate::text::Seconds;

/// More names would not fit on one line of the log.
const MOST_NAMES: usize = 50;

/// In each, `processes` is `None` without a usable `/proc`.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    DrainBegins {
        request: Signal,
        delay: Duration,
        hook: bool,
    },
    DrainEnds {
        took: Duration,
        command_ended: bool,
    },
    HookEnded(Status),
    HookKilled {
        command_ended: bool,
    },
    /// The command died of a forwarded signal and left children.
    WrapperDied(Signal),
    StillThere {
        after: Duration,
        signal: Signal,
        processes: Option<Vec<Process>>,
    },
    StopEnds {
        took: Duration,
    },
    Killed {
        limit: Limit,
        processes: Option<Vec<Process>>,
    },
    GaveUp,
}

impl Notice {
    pub fn level(&self) -> Level {
        match self {
            Self::HookEnded(Status::Exited(0)) | Self::StopEnds { .. } => Level::Debug,
            Self::DrainBegins { .. } | Self::DrainEnds { .. } => Level::Info,
            Self::HookEnded(_)
            | Self::HookKilled { .. }
            | Self::WrapperDied(_)
            | Self::StillThere { .. }
            | Self::Killed { .. }
            | Self::GaveUp => Level::Warn,
        }
    }
}

impl Display for Notice {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::DrainBegins {
                request,
                delay: Duration::ZERO,
                ..
            } => {
                write!(
                    f,
                    "{request} received; draining until the pre-stop hook ends"
                )
            }
            Self::DrainBegins {
                request,
                delay,
                hook,
            } => {
                let hook = if hook {
                    ", and running the pre-stop hook"
                } else {
                    ""
                };
                write!(
                    f,
                    "{request} received; draining for {}{hook}",
                    Seconds(delay)
                )
            }
            Self::DrainEnds {
                took,
                command_ended,
            } => {
                let next = if command_ended {
                    "the command has ended"
                } else {
                    "stopping the application"
                };
                write!(f, "drain ended after {}; {next}", Seconds(took))
            }
            Self::HookEnded(status) => write!(f, "the pre-stop hook {status}"),
            Self::HookKilled {
                command_ended: true,
            } => f.write_str("killed the pre-stop hook: the command has ended"),
            Self::HookKilled {
                command_ended: false,
            } => f.write_str(
                "killed the pre-stop hook: the last 2s of --grace are the application's",
            ),
            Self::WrapperDied(signal) => write!(
                f,
                "the command died of the forwarded {signal} and left children behind; \
                 if it is a wrapper script, it probably lacks 'exec' before its last command"
            ),
            Self::StillThere {
                after,
                signal,
                ref processes,
            } => {
                write!(f, "still waiting {} after {signal} for ", Seconds(after))?;
                list(f, processes.as_deref(), Some(signal))
            }
            Self::StopEnds { took } => {
                write!(f, "no process is left; the stop took {}", Seconds(took))
            }
            Self::Killed {
                limit,
                ref processes,
            } => {
                let (option, time) = match limit {
                    Limit::Grace(time) => ("--grace", time),
                    Limit::Leftover(time) => ("--leftover-timeout", time),
                };
                write!(
                    f,
                    "killed with SIGKILL at the deadline ({option} {}): ",
                    Seconds(time)
                )?;
                list(f, processes.as_deref(), None)
            }
            Self::GaveUp => f.write_str("exiting although some processes are still there"),
        }
    }
}

/// Names the processes, and those among them that ignore `signal`.
fn list(
    f: &mut Formatter<'_>,
    processes: Option<&[Process]>,
    signal: Option<Signal>,
) -> fmt::Result {
    let Some(processes) = processes else {
        return f.write_str("processes that /proc does not show");
    };
    for (index, process) in processes.iter().take(MOST_NAMES).enumerate() {
        write!(f, "{}{process}", if index == 0 { "" } else { ", " })?;
        if let Some(signal) = signal.filter(|_| process.ignores) {
            write!(f, " which ignores {signal}")?;
        }
    }
    match processes.len().saturating_sub(MOST_NAMES) {
        0 => Ok(()),
        more => write!(f, " and {more} more"),
    }
}
