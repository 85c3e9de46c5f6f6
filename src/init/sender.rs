//! Delivers the signals that the state machine asks for.

use log::{Level, log, warn};
use nix::errno::Errno;

use super::shutdown::Target;
use crate::process::{Pid, Process};
use crate::signal::Signal;
use crate::sys::procfs::Named;
use crate::sys::{children, descendants, signals};

#[derive(Default)]
pub struct Sender {
    warned: bool,
}

impl Sender {
    pub fn send(&mut self, target: Target, signal: Signal, value: Option<usize>) {
        match target {
            Target::Process(pid) => self.send_to_process(pid, signal, value),
            Target::Group(founder) => {
                self.send_to_group(founder, signal, value);
                if children::group_of(founder).is_some_and(|group| group != founder.raw()) {
                    self.send_to_process(founder, signal, value);
                }
            }
        }
    }

    /// A signal to a group succeeds if it reaches anybody, so each member has to be asked about.
    pub fn check_permission(&mut self, processes: &[Process]) {
        if let Some(process) = processes
            .iter()
            .find(|process| signals::is_forbidden(process.pid))
        {
            self.warn_forbidden(process.pid);
        }
    }

    fn send_to_process(&mut self, pid: Pid, signal: Signal, value: Option<usize>) {
        let result = match value {
            Some(value) => signals::send_with_value(pid, signal, value),
            None => signals::send(pid, signal),
        };
        self.note(result, signal, "", pid);
    }

    fn send_to_group(&mut self, group: Pid, signal: Signal, value: Option<usize>) {
        // The kernel attaches a value only to a signal for one process.
        if let Some(processes) = value.and_then(|_| descendants::list(signal)) {
            for member in processes
                .iter()
                .filter(|process| process.group == Some(group))
            {
                self.send_to_process(member.pid, signal, value);
            }
        } else {
            self.note(
                signals::send_to_group(group, signal),
                signal,
                "the group of ",
                group,
            );
        }
    }

    fn note(&mut self, result: nix::Result<()>, signal: Signal, prefix: &str, pid: Pid) {
        let level = if signal == Signal::CONT {
            Level::Trace
        } else {
            Level::Debug
        };
        match result {
            Ok(()) => log!(level, "sent {signal} to {prefix}{}", Named(pid)),
            Err(Errno::EPERM) => self.warn_forbidden(pid),
            // It has just ended.
            Err(_) => {}
        }
    }

    fn warn_forbidden(&mut self, pid: Pid) {
        if !std::mem::replace(&mut self.warned, true) {
            warn!(
                "not permitted to signal {}, which runs as another user; give the container CAP_KILL, \
                 or run drainit as that user",
                Named(pid)
            );
        }
    }
}
