//! The settings of the stop sequence.

use std::time::Duration;

use crate::signal::{Signal, SignalSet};

/// Who gets the stop signal first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Group,
    Child,
    App,
}

/// What happens to the processes that are left when the command ends by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leftovers {
    /// drainit exits with the command, as tini does.
    Abandon,
    Stop,
    Wait,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub leftovers: Leftovers,
    /// A key such as Ctrl-C goes to the command's group, as if the terminal had sent it there.
    pub typed_signals_go_to_group: bool,
    /// The signals that are stop requests. All others are forwarded.
    pub stop_on: SignalSet,
    /// The floor of the drain.
    pub drain_delay: Duration,
    /// The ceiling of a drain that follows the traffic.
    pub drain_timeout: Option<Duration>,
    pub drain_quiet: Duration,
    pub has_hook: bool,
    pub grace: Option<Duration>,
    pub stop_signal: Option<Signal>,
    pub scope: Scope,
    pub leftover_timeout: Duration,
    pub forwards_to_group: bool,
    /// The last entry for a signal wins. `None` drops it.
    pub rewrites: Vec<(Signal, Option<Signal>)>,
    pub success_codes: Vec<u8>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            leftovers: Leftovers::Stop,
            typed_signals_go_to_group: true,
            stop_on: SignalSet::of(&[Signal::TERM, Signal::INT]),
            drain_delay: Duration::ZERO,
            drain_timeout: None,
            drain_quiet: Duration::from_secs(1),
            has_hook: false,
            grace: None,
            stop_signal: None,
            scope: Scope::Group,
            leftover_timeout: Duration::from_secs(5),
            forwards_to_group: false,
            rewrites: Vec::new(),
            success_codes: Vec::new(),
        }
    }
}

impl Policy {
    /// The part of the grace period that no drain may use. The kubelet leaves a container the same
    /// after its preStop hook.
    pub const RESERVE: Duration = Duration::from_secs(2);

    pub fn drains(&self) -> bool {
        self.has_hook || !self.drain_delay.is_zero() || self.drain_timeout.is_some()
    }

    pub fn rewrite(&self, signal: Signal) -> Option<Signal> {
        self.rewrites
            .iter()
            .rfind(|rule| rule.0 == signal)
            .map_or(Some(signal), |rule| rule.1)
    }

    pub fn exit_code(&self, code: u8) -> u8 {
        if self.success_codes.contains(&code) {
            0
        } else {
            code
        }
    }
}
