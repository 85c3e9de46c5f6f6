//! The drain: from the stop request until the application may be signalled.

use std::time::Duration;

use super::outcome::DrainEnd;
use super::protocol::{Action, Actions, Alarm, Timer};
use super::wording::Connections;
use super::{Policy, Time};
use crate::signal::Signal;
use crate::text::Seconds;
use crate::traffic::Traffic;

/// No sample is older than this.
const LONGEST_PERIOD: Duration = Duration::from_millis(400);

pub struct Drain {
    pub since: Time,
    /// The stop signal that will follow.
    pub signal: Signal,
    floor_is_over: bool,
    /// The last sample, and when the next is due if it can differ.
    traffic: Option<Traffic>,
    next_sample: Option<Time>,
    /// What gave the reason to ask whether the drain is over.
    occasion: DrainEnd,
}

impl Drain {
    pub fn begin(
        now: Time,
        request: Signal,
        signal: Signal,
        policy: &Policy,
        actions: &mut Actions,
    ) -> Self {
        let delay = Seconds(policy.drain_delay);
        let hook = if policy.has_hook {
            ", and running the pre-stop hook"
        } else {
            ""
        };
        actions.info(match policy.drain_timeout.map(Seconds) {
            Some(timeout) => format!("{request} received; draining until the traffic ends, for {delay} to {timeout}{hook}"),
            None if policy.drain_delay.is_zero() => format!("{request} received; draining until the pre-stop hook ends"),
            None => format!("{request} received; draining for {delay}{hook}"),
        });
        actions
            .list
            .extend(policy.has_hook.then_some(Action::StartHook));
        Self {
            since: now,
            signal,
            floor_is_over: false,
            traffic: None,
            next_sample: policy.drain_timeout.map(|_| now),
            occasion: DrainEnd::Delay,
        }
    }

    /// `None` only while a hook runs without `--grace`, which the command line refuses.
    pub fn next_alarm(&self, policy: &Policy) -> Option<Alarm> {
        let floor = (!self.floor_is_over).then(|| self.since.saturating_add(policy.drain_delay));
        let ceiling = ceiling(policy).map(|(length, _)| self.since.saturating_add(length));
        let alarms = [
            (floor, Timer::DrainFloor),
            (ceiling, Timer::DrainCeiling),
            (self.next_sample, Timer::TrafficSample),
        ];
        let set = alarms
            .into_iter()
            .filter_map(|(at, timer)| Some(Alarm { at: at?, timer }));
        set.min_by_key(|alarm| alarm.at)
    }

    /// Something that may have held the drain has passed. Says what ended it, if it is over.
    pub fn reconsider(
        &mut self,
        occasion: DrainEnd,
        hook_runs: bool,
        actions: &mut Actions,
    ) -> Option<DrainEnd> {
        self.floor_is_over |= occasion == DrainEnd::Delay;
        self.occasion = occasion;
        if self.next_sample.is_some() {
            // Only a fresh sample can show that no request is in flight.
            actions.push(Action::SampleTraffic);
            return None;
        }
        let is_unseen = matches!(self.traffic, Some(Traffic::Unseen(_)));
        (self.floor_is_over && !hook_runs && !is_unseen).then_some(occasion)
    }

    pub fn on_traffic(
        &mut self,
        now: Time,
        (traffic, period): (Traffic, Duration),
        hook_runs: bool,
        policy: &Policy,
        actions: &mut Actions,
    ) -> Option<DrainEnd> {
        self.next_sample = match &traffic {
            Traffic::NoListener => {
                actions.debug(format_args!("the application listens on no port"));
                None
            }
            Traffic::Unseen(cause) => {
                actions.warn(format!(
                    "cannot see the traffic, so the drain takes all of --drain-timeout: {cause}"
                ));
                None
            }
            Traffic::Seen { quiet_for, .. } => {
                let quiet_in = policy
                    .drain_quiet
                    .checked_sub(*quiet_for)
                    .filter(|left| !left.is_zero());
                Some(now.saturating_add(quiet_in.map_or(period, |left| left.min(period))))
            }
        };
        let is_over =
            obstacle(&traffic, policy).is_none() && !matches!(traffic, Traffic::Unseen(_));
        self.traffic = Some(traffic);
        (is_over && self.floor_is_over && !hook_runs).then_some(self.occasion)
    }

    /// Names what has held the drain so long.
    pub fn on_ceiling(&self, now: Time, policy: &Policy, actions: &mut Actions) -> DrainEnd {
        // A timeout no longer than the quiet time is reached with no traffic at all.
        let saw_none = matches!(&self.traffic, Some(Traffic::Seen { quiet_for, in_flight })
            if in_flight.is_empty() && quiet_for.saturating_add(LONGEST_PERIOD) >= now.saturating_sub(self.since));
        if let Some(obstacle) = self
            .traffic
            .as_ref()
            .filter(|_| !saw_none)
            .and_then(|traffic| obstacle(traffic, policy))
        {
            actions.warn(format!(
                "the drain has reached --drain-timeout, and {obstacle}"
            ));
        }
        ceiling(policy).map_or(DrainEnd::Grace, |(_, end)| end)
    }

    pub fn end(&self, now: Time, end: DrainEnd, actions: &mut Actions) -> (Duration, DrainEnd) {
        let took = now.saturating_sub(self.since);
        let next = match end {
            DrainEnd::Command => "the command has ended",
            DrainEnd::Delay
            | DrainEnd::Hook
            | DrainEnd::Quiet
            | DrainEnd::Timeout
            | DrainEnd::Grace => "stopping the application",
        };
        actions.info(format!("drain ended after {}; {next}", Seconds(took)));
        (took, end)
    }
}

/// The longest that a drain may take, and the option that says so.
fn ceiling(policy: &Policy) -> Option<(Duration, DrainEnd)> {
    let by_grace = policy
        .grace
        .map(|grace| grace.saturating_sub(Policy::RESERVE));
    match (policy.drain_timeout, by_grace) {
        (Some(timeout), _) if by_grace.is_none_or(|longest| timeout <= longest) => {
            Some((timeout, DrainEnd::Timeout))
        }
        (_, longest) => Some((longest?, DrainEnd::Grace)),
    }
}

fn obstacle(traffic: &Traffic, policy: &Policy) -> Option<String> {
    match traffic {
        Traffic::Seen { in_flight, .. } if !in_flight.is_empty() => {
            Some(format!("requests are still in flight: {}", Connections(in_flight.iter().collect())))
        }
        Traffic::Seen { quiet_for, .. } if *quiet_for < policy.drain_quiet => Some(
            "traffic still comes more often than --drain-quiet: from a balancer, a health check or kept-alive clients".into(),
        ),
        Traffic::Seen { .. } | Traffic::NoListener | Traffic::Unseen(_) => None,
    }
}
