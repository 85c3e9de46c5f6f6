//! The clocks of the stop phase.

use std::time::Duration;

use super::command::Command;
use super::roster::{Orders, Roster, Round};
use super::{Notice, Policy, Scan, Time};
use crate::signal::Signal;

/// Adoption raises no signal, so the stop has to look for it.
pub const SCAN_PERIOD: Duration = Duration::from_millis(100);
/// How long leftovers may take to finish starting, and how often to look.
const START_PATIENCE: Duration = Duration::from_millis(250);
const START_PERIOD: Duration = Duration::from_millis(5);
/// When to say who is holding up the stop.
const SLOW_STOP: Duration = Duration::from_secs(5);

/// A time limit, by the option that sets it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    Grace(Duration),
    Leftover(Duration),
}

pub struct Stop {
    pub since: Time,
    pub signal: Signal,
    pub next_scan: Time,
    /// A further stop request, waiting for the scan that shows who is left.
    pub repeat: Option<Signal>,
    roster: Roster,
    /// Since when there have been only processes that we cannot address.
    helpless_since: Option<Time>,
    warned: bool,
}

impl Stop {
    pub fn new(now: Time, signal: Signal) -> Self {
        Self {
            since: now,
            signal,
            next_scan: now,
            repeat: None,
            roster: Roster::default(),
            helpless_since: None,
            warned: false,
        }
    }

    /// The signals to send now, or the limit that has run out.
    pub fn on_scan(
        &mut self,
        now: Time,
        scan: &Scan,
        policy: &Policy,
        command: &Command,
        requested: Option<Time>,
    ) -> Result<Orders, Limit> {
        let helpless = scan.processes.is_none() && !scan.group_is_ours;
        self.helpless_since = helpless.then(|| self.helpless_since.unwrap_or(now));
        let (deadline, limit) = self.deadline(policy, requested);
        // However short the time, the stop signal comes before KILL.
        if deadline <= now && self.roster.has_begun() {
            return Err(limit);
        }
        // After `exec > >(tee log); echo why; exit 1`, tee may not yet look like a log reader.
        let patience =
            START_PATIENCE.min(policy.leftover_timeout.checked_div(2).unwrap_or_default());
        let may_wait = requested.is_none()
            && !self.roster.has_begun()
            && now.saturating_sub(self.since) < patience;
        if may_wait
            && scan
                .processes
                .iter()
                .flatten()
                .any(|process| process.is_starting)
        {
            self.next_scan = now.saturating_add(START_PERIOD);
            return Ok(Orders::new());
        }
        let round = Round {
            now,
            deadline,
            policy,
            signal: self.signal,
            repeat: self.repeat.take(),
            command: command.pid,
            command_ended: command.ended,
        };
        let orders = self.roster.orders(&round, scan);
        self.next_scan = if self.roster.needs_confirmation() {
            now
        } else {
            deadline.min(now.saturating_add(SCAN_PERIOD))
        };
        Ok(orders)
    }

    /// `Time::MAX` if there is none.
    fn deadline(&self, policy: &Policy, requested: Option<Time>) -> (Time, Limit) {
        let leftover = |since: Time| {
            (
                since.saturating_add(policy.leftover_timeout),
                Limit::Leftover(policy.leftover_timeout),
            )
        };
        let Some(request) = requested else {
            return leftover(self.since);
        };
        let grace = policy.grace.unwrap_or(Duration::MAX);
        let by_grace = (request.saturating_add(grace), Limit::Grace(grace));
        self.helpless_since
            .map(leftover)
            .filter(|helpless| helpless.0 < by_grace.0)
            .unwrap_or(by_grace)
    }

    pub fn warning(&mut self, now: Time, scan: &Scan) -> Option<Notice> {
        let is_due = !self.warned && now.saturating_sub(self.since) >= SLOW_STOP;
        self.warned |= is_due;
        is_due.then(|| Notice::StillThere {
            after: SLOW_STOP,
            signal: self.signal,
            processes: scan.processes.clone(),
        })
    }
}
