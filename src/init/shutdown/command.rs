//! The command, and forwarding signals to it.

use std::time::Duration;

use super::{Action, Target, Time};
use crate::process::Pid;
use crate::signal::{Signal, SignalSet};

/// The news of a pause can come this long after a signal that was sent later than the pause.
const NEWS_LAG: Duration = Duration::from_millis(250);

pub struct Command {
    pub pid: Pid,
    pub ended: bool,
    paused: bool,
    /// A TERM, INT or QUIT went to this target at this time, and a pause would keep it from acting.
    owed_cont: Option<(Target, Time)>,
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
        now: Time,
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
            self.owed_cont = Some((target, now));
            self.wake(actions);
        }
    }

    pub fn was_forwarded(&self, signal: Signal) -> bool {
        self.forwarded.contains(signal)
    }

    pub fn on_paused(&mut self, now: Time, actions: &mut Vec<Action>) {
        self.paused = true;
        self.owed_cont
            .take_if(|owed| now.saturating_sub(owed.1) > NEWS_LAG);
        self.wake(actions);
    }

    fn wake(&mut self, actions: &mut Vec<Action>) {
        if let Some((target, _)) = self.owed_cont.take_if(|_| self.paused) {
            self.paused = false;
            actions.push(Action::send(target, Signal::CONT));
        }
    }
}
