//! The settings of the stop sequence.

use std::time::Duration;

use super::Time;
use crate::signal::{Signal, SignalSet};

/// Who gets the stop signal first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Group,
    Child,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// False for tini's way, which is to exit when the command does.
    pub supervises: bool,
    /// The signals that are stop requests. All others are forwarded.
    pub stop_on: SignalSet,
    pub drain_delay: Duration,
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
            supervises: true,
            stop_on: SignalSet::of(&[Signal::TERM, Signal::INT]),
            drain_delay: Duration::ZERO,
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

    /// tini's way: forward every signal, but for those that tini leaves alone.
    pub fn tini() -> Self {
        use Signal as S;
        let dropped = [
            S::FPE,
            S::ILL,
            S::SEGV,
            S::BUS,
            S::ABRT,
            S::TRAP,
            S::SYS,
            S::TTIN,
            S::TTOU,
        ];
        Self {
            supervises: false,
            stop_on: SignalSet::EMPTY,
            rewrites: dropped.map(|signal| (signal, None)).into(),
            ..Self::default()
        }
    }

    pub fn drains(&self) -> bool {
        self.has_hook || !self.drain_delay.is_zero()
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

    pub(super) fn drain_end(&self, request: Time, hook_runs: bool) -> Time {
        let longest = self
            .grace
            .map_or(Duration::MAX, |grace| grace.saturating_sub(Self::RESERVE));
        request.saturating_add(if hook_runs {
            longest
        } else {
            self.drain_delay.min(longest)
        })
    }
}
