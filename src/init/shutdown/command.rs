//! The command, and forwarding signals to it.

use super::{Action, Target};
use crate::process::Pid;
use crate::signal::{Signal, SignalSet};

pub struct Command {
    pub pid: Pid,
    pub ended: bool,
    paused: bool,
    /// A TERM, INT or QUIT went to this target, and a pause would keep it from acting.
    owed_cont: Option<Target>,
    forwarded: SignalSet,
}

impl Command {
    pub fn new(pid: Pid) -> Self {
        Self {
            pid,
            ended: false,
            paused: false,
            owed_cont: None,
            forwarded: SignalSet::EMPTY,
        }
    }

    pub fn forward(
        &mut self,
        to_group: bool,
        signal: Signal,
        value: Option<usize>,
        actions: &mut Vec<Action>,
    ) {
        // Its id, which is also its group's, may be somebody else's by now.
        if self.ended {
            return;
        }
        let target = if to_group {
            Target::Group(self.pid)
        } else {
            Target::Process(self.pid)
        };
        actions.push(Action::Send {
            target,
            signal,
            value,
        });
        self.forwarded.insert(signal);
        self.paused &= signal != Signal::CONT;
        if [Signal::TERM, Signal::INT, Signal::QUIT].contains(&signal) {
            self.owed_cont = Some(target);
            self.wake(actions);
        }
    }

    pub fn was_forwarded(&self, signal: Signal) -> bool {
        self.forwarded.contains(signal)
    }

    pub fn on_paused(&mut self, actions: &mut Vec<Action>) {
        self.paused = true;
        self.wake(actions);
    }

    fn wake(&mut self, actions: &mut Vec<Action>) {
        if let Some(target) = self.owed_cont.take_if(|_| self.paused) {
            self.paused = false;
            actions.push(Action::send(target, Signal::CONT));
        }
    }
}
