//! The stop sequence, as a pure state machine: `(state, now, event) -> actions`.
//!
//! ```text
//! run --stop request--> drain --delay and hook done--> stop --no process left--> exit
//!  |                                                    ^  \--deadline--> kill --> exit
//!  \-------------- the command ends by itself ----------/
//! ```
//!
//! It does no I/O and reads no clock. The driver performs each action in order, and answers
//! [`Action::Scan`] and [`Action::StartHook`] before it does anything else.

mod command;
mod notice;
pub mod outcome;
mod policy;
mod protocol;
mod readers;
mod roster;
mod stop;
#[cfg(test)]
mod tests;
mod verdict;

use std::time::Duration;

use crate::phase::Phase;
use crate::process::{Pid, Status};
use crate::signal::{Received, Signal, SignalSet};
use command::Command;
pub use notice::Notice;
pub use policy::{Leftovers, Policy, Scope};
pub use protocol::{Action, Event, Scan, Target, Time};
use stop::{Limit, SCAN_PERIOD, Stop};
use verdict::Verdict;

/// How long to wait for killed processes. It leaves time to be gone within a second.
const KILL_PATIENCE: Duration = Duration::from_millis(800);

pub struct Shutdown<'a> {
    policy: &'a Policy,
    command: Command,
    /// The hook, until it has ended or been killed.
    hook: Option<Pid>,
    /// The group of the hook, whose members never affect the exit code.
    hook_group: Option<Pid>,
    /// When the first stop request came.
    requested: Option<Time>,
    stage: Stage,
    verdict: Verdict,
    /// A child has ended since the last scan.
    scan_is_stale: bool,
    actions: Vec<Action>,
}

enum Stage {
    Run,
    Drain { since: Time, signal: Signal },
    Stop(Stop),
    Kill { until: Time, next_scan: Time },
}

impl<'a> Shutdown<'a> {
    pub fn new(policy: &'a Policy, command: Pid) -> Self {
        Self {
            policy,
            command: Command::new(command),
            hook: None,
            hook_group: None,
            requested: None,
            stage: Stage::Run,
            verdict: Verdict::default(),
            scan_is_stale: false,
            actions: Vec::new(),
        }
    }

    /// Whether a stop request has been handled, or is among the `pending` signals.
    pub fn stop_was_requested(&self, pending: SignalSet) -> bool {
        let mut rewritten = pending
            .iter()
            .filter_map(|signal| self.policy.rewrite(signal));
        self.requested.is_some() || rewritten.any(|signal| self.policy.stop_on.contains(signal))
    }

    /// When [`Event::Tick`] is next due. Never, while the application runs.
    pub fn next_tick(&self) -> Option<Time> {
        match &self.stage {
            Stage::Run => None,
            Stage::Drain { since, .. } => Some(self.policy.drain_end(*since, self.hook.is_some())),
            Stage::Stop(stop) => Some(stop.next_scan),
            Stage::Kill { until, next_scan } => Some(*until.min(next_scan)),
        }
    }

    pub fn step(&mut self, now: Time, event: Event) -> Vec<Action> {
        match event {
            Event::Signal(received) => self.on_signal(now, received),
            Event::HookStarted(pid) => (self.hook, self.hook_group) = (Some(pid), Some(pid)),
            Event::CommandPaused => self.command.on_paused(now, &mut self.actions),
            Event::CommandEnded {
                status,
                others_alive,
            } => self.on_command_ended(now, status, others_alive),
            Event::ChildEnded { pid, group, status } => self.on_child_ended(pid, group, status),
            Event::Reaped { children_left } => self.on_reaped(now, children_left),
            Event::Scanned(scan) => self.on_scan(now, &scan),
            Event::Tick => self.on_tick(now),
        }
        std::mem::take(&mut self.actions)
    }

    fn on_signal(&mut self, now: Time, received: Received) {
        let Some(signal) = self.policy.rewrite(received.signal) else {
            return;
        };
        // A typed signal comes to us only when we could not lend the application the terminal.
        let typed = received.typed && self.policy.typed_signals_go_to_group && !self.command.ended;
        if self.policy.stop_on.contains(signal) && !typed {
            self.on_stop_request(now, signal);
        } else {
            let to_group = typed || self.policy.forwards_to_group;
            self.command
                .forward(now, to_group, signal, received.value, &mut self.actions);
        }
    }

    fn on_stop_request(&mut self, now: Time, request: Signal) {
        let signal = self.policy.stop_signal.unwrap_or(request);
        let is_first = self.requested.is_none();
        self.requested.get_or_insert(now);
        match &mut self.stage {
            Stage::Run if self.policy.drains() && !self.command.ended => {
                self.stage = Stage::Drain { since: now, signal };
                self.actions.push(Action::Publish(Phase::Drain));
                let (delay, hook) = (self.policy.drain_delay, self.policy.has_hook);
                self.report(Notice::DrainBegins {
                    request,
                    delay,
                    hook,
                });
                self.actions.extend(hook.then_some(Action::StartHook));
            }
            Stage::Run => self.begin_stop(now, signal),
            Stage::Stop(stop) => {
                // The first request only replaces the deadline: leftovers have had their signal.
                stop.repeat = (!is_first).then_some(signal);
                self.advance(now);
            }
            Stage::Drain { .. } | Stage::Kill { .. } => {}
        }
    }

    fn on_command_ended(&mut self, now: Time, status: Status, others_alive: bool) {
        self.command.ended = true;
        self.verdict.command_ended(status);
        if !others_alive || self.policy.leftovers == Leftovers::Abandon {
            return;
        }
        if let Status::Killed(signal) = status
            && self.command.was_forwarded(signal)
            && !self.policy.stop_on.contains(signal)
        {
            self.report(Notice::WrapperDied(signal));
        }
        // The command is not reaped yet, so its group can still be signalled.
        self.advance(now);
    }

    fn on_child_ended(&mut self, pid: Pid, group: Option<Pid>, status: Status) {
        self.scan_is_stale = true;
        if self.hook == Some(pid) {
            self.hook = None;
            self.report(Notice::HookEnded(status));
        } else if self.is_stopping() && !self.is_of_hook(pid, group) {
            self.verdict.other_ended(status);
        }
    }

    fn on_reaped(&mut self, now: Time, children_left: bool) {
        if !self.command.ended {
            return;
        }
        if !children_left || self.policy.leftovers == Leftovers::Abandon {
            self.exit(now);
        } else if self.scan_is_stale || !self.is_stopping() {
            self.advance(now);
        }
    }

    fn on_tick(&mut self, now: Time) {
        if matches!(self.stage, Stage::Kill { until, .. } if until <= now) {
            self.report(Notice::GaveUp);
            self.exit(now);
        } else if self.next_tick().is_some_and(|due| due <= now) {
            self.advance(now);
        }
    }

    /// Begins the stop or, once it has begun, takes another look.
    fn advance(&mut self, now: Time) {
        match &self.stage {
            Stage::Run => self.begin_stop(now, self.policy.stop_signal.unwrap_or(Signal::TERM)),
            Stage::Drain { signal, .. } => self.begin_stop(now, *signal),
            Stage::Stop(stop) => self.actions.push(Action::Scan(stop.signal)),
            Stage::Kill { .. } => self.actions.push(Action::Scan(Signal::KILL)),
        }
    }

    fn begin_stop(&mut self, now: Time, signal: Signal) {
        if let Some(hook) = self.hook.take() {
            self.actions
                .push(Action::send(Target::Group(hook), Signal::KILL));
            self.report(Notice::HookKilled {
                command_ended: self.command.ended,
            });
        }
        self.report_drain_end(now);
        self.stage = Stage::Stop(Stop::new(now, signal));
        self.verdict.stopping_with(signal);
        self.actions
            .extend([Action::Publish(Phase::Stop), Action::Scan(signal)]);
    }

    fn on_scan(&mut self, now: Time, scan: &Scan) {
        self.scan_is_stale = false;
        match &mut self.stage {
            Stage::Run | Stage::Drain { .. } => {}
            Stage::Stop(stop) => {
                match stop.on_scan(now, scan, self.policy, &self.command, self.requested) {
                    Ok(orders) => {
                        let warning = stop.warning(now, scan);
                        for (target, signal) in orders {
                            self.verdict.stopping_with(signal);
                            // CONT discards a pending job-control signal, so it goes before one.
                            let pair =
                                if [Signal::TSTP, Signal::TTIN, Signal::TTOU].contains(&signal) {
                                    [Signal::CONT, signal]
                                } else {
                                    [signal, Signal::CONT]
                                };
                            self.actions
                                .extend(pair.map(|signal| Action::send(target, signal)));
                        }
                        self.actions.extend(warning.map(Action::Report));
                    }
                    Err(limit) => {
                        self.stage = Stage::Kill {
                            until: now.saturating_add(KILL_PATIENCE),
                            next_scan: now,
                        };
                        self.on_scan(now, scan);
                        self.account_for_kill(limit, scan);
                    }
                }
            }
            Stage::Kill { next_scan, .. } => {
                *next_scan = now.saturating_add(SCAN_PERIOD);
                let group = scan
                    .group_is_ours
                    .then_some(Target::Group(self.command.pid));
                let each = scan
                    .processes
                    .iter()
                    .flatten()
                    .map(|process| Target::Process(process.pid));
                self.actions.extend(
                    group
                        .into_iter()
                        .chain(each)
                        .map(|target| Action::send(target, Signal::KILL)),
                );
            }
        }
    }

    fn account_for_kill(&mut self, limit: Limit, scan: &Scan) {
        let victims = scan.processes.as_ref();
        if victims.is_some_and(Vec::is_empty) {
            return;
        }
        let notice = Notice::Killed {
            limit,
            processes: victims.cloned(),
        };
        if victims.is_none_or(|all| all.iter().any(|one| !self.is_of_hook(one.pid, one.group))) {
            self.verdict.killed_at_deadline();
            // When the command ended by itself, its own log tells the story.
            self.actions
                .extend(self.requested.map(|_| Action::Explain(notice.clone())));
        }
        self.report(notice);
    }

    fn exit(&mut self, now: Time) {
        self.report_drain_end(now);
        if let Stage::Stop(stop) = &self.stage {
            self.report(Notice::StopEnds {
                took: now.saturating_sub(stop.since),
            });
        }
        let code = self.verdict.code(self.requested.is_some());
        self.actions.push(Action::Exit(self.policy.exit_code(code)));
    }

    fn report_drain_end(&mut self, now: Time) {
        if let Stage::Drain { since, .. } = self.stage {
            self.report(Notice::DrainEnds {
                took: now.saturating_sub(since),
                command_ended: self.command.ended,
            });
        }
    }

    fn is_stopping(&self) -> bool {
        match self.stage {
            Stage::Run | Stage::Drain { .. } => false,
            Stage::Stop(_) | Stage::Kill { .. } => true,
        }
    }

    fn is_of_hook(&self, pid: Pid, group: Option<Pid>) -> bool {
        self.hook_group
            .is_some_and(|hook| hook == pid || Some(hook) == group)
    }

    fn report(&mut self, notice: Notice) {
        self.actions.push(Action::Report(notice));
    }
}
