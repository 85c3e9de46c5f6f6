//! Whether a rehearsal has passed, and what to change if not. It does no I/O.

use std::time::Duration;

use super::tally::Tally;
use super::{ASSUMED_GRACE, Plan, Subject};
use crate::init::outcome::{DrainEnd, Outcome, Verdict};
use crate::init::{Policy, Scope};
use crate::probe::Protocol;
use crate::process::Status;
use crate::text::Seconds;

/// `docker stop` and Compose kill a container after this long.
const DOCKER_GRACE: Duration = Duration::from_secs(10);

/// All that was seen of a rehearsal that ran to its end.
pub struct Run<'a> {
    pub plan: &'a Plan,
    pub policy: &'a Policy,
    pub outcome: &'a Outcome,
    pub command_end: Option<Status>,
    pub tally: &'a Tally,
}

impl Run<'_> {
    /// What went wrong, each with its cure. A cure that is a setting ends its line, after "use".
    pub fn faults(&self) -> Vec<String> {
        if self.tally.failed_early > 0 {
            return vec![
                "requests failed before the stop; name a target that always passes (DRAINIT_LOG=debug shows the failures)".into(),
            ];
        }
        let mut faults = Vec::new();
        faults.extend(self.wrong_scope());
        faults.extend(self.lost_requests());
        faults.extend(self.bad_end());
        // The verdict alone is enough to fail, even where none of these has a cure for it.
        if faults.is_empty() && self.outcome.verdict != Verdict::Clean {
            faults.push("the stop cut work short; see the warning above".into());
        }
        faults
    }

    pub fn summary(&self, faults: &[String]) -> Vec<String> {
        let (tally, mut lines) = (self.tally, Vec::new());
        if let Subject::Server(target) = &self.plan.subject {
            let only_connects = target.scheme.protocol == Protocol::Tcp;
            lines.push(format!(
                "requests: {} served, {} refused, {} cut, {} with a bad status{}",
                tally.served,
                tally.refused,
                tally.cut,
                tally.bad_status,
                if only_connects {
                    " (a tcp:// target only connects, so it shows no cut request)"
                } else {
                    ""
                }
            ));
        }
        if self.outcome.request.is_some() {
            lines.push(format!(
                "verdict: {}; the stop took {} of a grace period of {}{}",
                self.outcome.verdict.name(),
                Seconds(self.took()),
                Seconds(self.grace()),
                if self.plan.assumes_grace {
                    " (assumed)"
                } else {
                    ""
                }
            ));
        }
        if self.plan.assumes_grace && self.took() > DOCKER_GRACE {
            lines.push("warning: Docker's default of 10s would have cut this stop; raise --stop-timeout or stop_grace_period".into());
        }
        for fault in faults {
            lines.push(format!("FAILED: {fault}"));
        }
        if faults.is_empty() {
            lines.push("passed".into());
        }
        lines
    }

    fn wrong_scope(&self) -> Option<String> {
        let outcome = self.outcome;
        let cause = match (self.policy.scope, outcome.verdict) {
            (Scope::App, _) | (_, Verdict::Clean) => return None,
            // With one process, every scope does the same.
            _ if outcome.processes.len() < 2 => return None,
            (Scope::Group, Verdict::Abrupt) if !outcome.died_of_signal => {
                "scope group killed a subprocess of the application"
            }
            (_, Verdict::Abrupt) => return None,
            (Scope::Group, Verdict::Failed | Verdict::Killed) => {
                "scope group may have signalled a process twice, or too early"
            }
            (Scope::Child, Verdict::Failed | Verdict::Killed) => {
                "scope child may have kept the signal from the application"
            }
        };
        Some(format!("{cause}; use --stop-scope app"))
    }

    /// A drain that outlasts the traffic cures these, whatever the application does with its signal.
    fn lost_requests(&self) -> Option<String> {
        let (policy, tally) = (self.policy, self.tally);
        if tally.failed() == 0 {
            return None;
        }
        let lag = whole_seconds(self.plan.lag);
        let (drained, drain_end) = self.outcome.drain.unzip();
        if drain_end == Some(DrainEnd::Quiet) && self.outcome.verdict != Verdict::Killed {
            // It ended in a gap, or watches other ports. Only the floor does not depend on the traffic.
            let floor = whole_seconds(lag.saturating_add(tally.slowest().saturating_mul(2)));
            let ceiling = self.ceiling(floor.max(policy.drain_timeout.unwrap_or_default()));
            return Some(format!(
                "the drain saw no traffic while there was some; check --drain-port, or use --drain-delay {} {ceiling}",
                Seconds(floor)
            ));
        }
        let cause = match (drained, policy.stop_signal) {
            (None, _) if tally.refused > 0 => "there is no drain, so requests that came after the stop request were refused".into(),
            (_, Some(signal)) if tally.cut > 0 => {
                format!("--stop-signal {signal} cuts requests; name the signal that stops this server gracefully")
            }
            _ if self.outcome.died_of_signal => "the application has no handler for the stop signal, and died with requests to serve".into(),
            (None, _) => "there is no drain, so the stop signal met requests in flight".into(),
            (Some(_), _) => String::from("the drain ended before the requests did"),
        };
        // The last request may wait behind others, and then the quiet time passes.
        let needed = (lag.saturating_add(tally.slowest().saturating_mul(2)))
            .saturating_add(policy.drain_quiet);
        let longer = policy
            .drain_timeout
            .map_or(policy.drain_delay, |timeout| timeout.saturating_mul(2));
        let timeout = whole_seconds(needed.saturating_add(Duration::from_secs(1)).max(longer));
        let or = if policy.stop_signal.is_some() && tally.cut > 0 {
            ", or"
        } else {
            ";"
        };
        Some(format!("{cause}{or} use {}", self.ceiling(timeout)))
    }

    /// The settings for a drain of up to `timeout`, which leave the application the time it has now.
    fn ceiling(&self, timeout: Duration) -> String {
        let stop = self.outcome.stop.unwrap_or_default();
        let grace = whole_seconds(timeout.saturating_add(stop).saturating_add(Policy::RESERVE));
        let mut settings = format!("--drain-timeout {}", Seconds(timeout));
        if grace > self.grace() {
            settings = format!("{settings} --grace {}", Seconds(grace));
        }
        settings
    }

    fn bad_end(&self) -> Option<String> {
        // In its last 2 s drainit signals everybody, which it never does without `--grace`.
        let needed_deadline =
            self.plan.assumes_grace && self.took().saturating_add(Policy::RESERVE) >= self.grace();
        if self.outcome.verdict == Verdict::Killed || needed_deadline {
            let longer = self.grace().saturating_mul(2).max(ASSUMED_GRACE);
            return Some(format!(
                "the stop needs more than the grace period, unless the application ignores the signal; \
                 keep the runtime's grace period above drainit's, and use --grace {}",
                Seconds(whole_seconds(longer))
            ));
        }
        let cure = match (self.outcome.verdict, &self.plan.subject) {
            (Verdict::Failed, _) => {
                "the application failed while it stopped; mend what its own log shows, or name the \
                 signal that it expects with --stop-signal"
            }
            (_, Subject::Worker(_)) if self.worker_was_cut() => {
                "the command died of the stop signal, which cuts its work; give it a handler, name the \
                 signal that it handles with --stop-signal, or exec it from its script"
            }
            _ => return None,
        };
        Some(cure.into())
    }

    /// A script that traps the signal and exits 0 has stopped in order, even though its `sleep` died.
    fn worker_was_cut(&self) -> bool {
        match self.command_end {
            Some(Status::Killed(_)) => true,
            Some(Status::Exited(0)) => false,
            Some(Status::Exited(_)) | None => self.outcome.died_of_signal,
        }
    }

    fn took(&self) -> Duration {
        let drain = self.outcome.drain.map(|(time, _)| time).unwrap_or_default();
        drain.saturating_add(self.outcome.stop.unwrap_or_default())
    }

    fn grace(&self) -> Duration {
        self.policy.grace.unwrap_or(ASSUMED_GRACE)
    }
}

/// Rounds up.
fn whole_seconds(time: Duration) -> Duration {
    Duration::from_secs(
        time.as_secs()
            .saturating_add((time.subsec_nanos() > 0).into()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::init::outcome::Record;
    use crate::probe::Target;
    use crate::process::Pid;
    use crate::signal::Signal;

    const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    /// A run that passes, until a test changes it.
    struct Case {
        plan: Plan,
        policy: Policy,
        outcome: Outcome,
        command_end: Option<Status>,
        tally: Tally,
    }

    impl Case {
        fn new() -> Self {
            let record = Record {
                pid: Pid::new(2).unwrap(),
                name: b"app".into(),
                role: "application",
                signals: Vec::new(),
                end: None,
            };
            Self {
                plan: Plan {
                    subject: Subject::Server(Target::parse(b"http://:8080/", false).unwrap()),
                    lag: seconds(1),
                    assumes_grace: true,
                },
                policy: Policy {
                    scope: Scope::App,
                    grace: Some(ASSUMED_GRACE),
                    ..Policy::default()
                },
                outcome: Outcome {
                    request: Some(Signal::TERM),
                    stop: Some(seconds(1)),
                    processes: vec![record; 2],
                    ..Outcome::default()
                },
                command_end: Some(Status::Exited(0)),
                tally: Tally {
                    served: 9,
                    slowest_millis: 1_400,
                    ..Tally::default()
                },
            }
        }

        fn run(&self) -> Run<'_> {
            Run {
                plan: &self.plan,
                policy: &self.policy,
                outcome: &self.outcome,
                command_end: self.command_end,
                tally: &self.tally,
            }
        }

        fn cures(&self) -> Vec<String> {
            let faults = self.run().faults();
            let cure = |fault: &String| fault.rsplit(" use ").next().unwrap().into();
            faults.iter().map(cure).collect()
        }
    }

    #[test]
    fn it_passes_only_with_no_failed_request_and_a_clean_verdict() {
        for scope in [Scope::App, Scope::Group, Scope::Child] {
            for verdict in [
                Verdict::Clean,
                Verdict::Abrupt,
                Verdict::Failed,
                Verdict::Killed,
            ] {
                for bits in 0..32 {
                    let mut case = Case::new();
                    (case.policy.scope, case.outcome.verdict) = (scope, verdict);
                    (case.tally.refused, case.tally.cut, case.tally.bad_status) =
                        (bits & 1, bits & 2, bits & 4);
                    case.outcome.died_of_signal = bits & 8 != 0;
                    case.outcome.drain = (bits & 16 != 0).then_some((seconds(2), DrainEnd::Quiet));
                    let passes = verdict == Verdict::Clean && bits & 7 == 0;
                    assert_eq!(
                        case.cures().is_empty(),
                        passes,
                        "{scope:?} {verdict:?} {bits}"
                    );
                }
            }
        }
    }

    #[test]
    fn the_timeout_covers_the_lag_two_slow_requests_and_the_quiet_time() {
        let mut case = Case::new();
        case.tally.refused = 1;
        assert_eq!(case.cures(), ["--drain-timeout 6s"]);
        case.plan.lag = seconds(7);
        assert_eq!(case.cures(), ["--drain-timeout 12s"]);
    }

    #[test]
    fn a_longer_drain_comes_with_the_grace_period_that_it_needs() {
        let mut case = Case::new();
        (case.tally.cut, case.plan.assumes_grace) = (1, false);
        (case.policy.drain_timeout, case.policy.grace) = (Some(seconds(5)), Some(seconds(9)));
        case.outcome.drain = Some((seconds(5), DrainEnd::Timeout));
        assert_eq!(case.cures(), ["--drain-timeout 10s --grace 13s"]);
    }

    #[test]
    fn a_drain_that_missed_the_traffic_gets_a_floor() {
        let mut case = Case::new();
        (case.tally.refused, case.policy.drain_timeout) = (1, Some(seconds(2)));
        case.outcome.drain = Some((seconds(1), DrainEnd::Quiet));
        assert_eq!(case.cures(), ["--drain-delay 4s --drain-timeout 4s"]);
    }

    #[test]
    fn the_scope_is_blamed_only_where_another_could_differ() {
        let mut case = Case::new();
        (case.policy.scope, case.outcome.verdict) = (Scope::Child, Verdict::Killed);
        assert_eq!(case.cures(), ["--stop-scope app", "--grace 60s"]);
        case.outcome.processes.pop();
        assert_eq!(case.cures(), ["--grace 60s"]);
    }

    #[test]
    fn failures_before_the_stop_are_not_blamed_on_it() {
        let mut case = Case::new();
        (case.tally.bad_status, case.tally.failed_early) = (3, 1);
        assert!(
            matches!(&case.cures()[..], [only] if only.starts_with("requests failed before the stop"))
        );
    }

    #[test]
    fn an_assumed_grace_period_warns_of_dockers_and_must_not_be_what_ends_the_stop() {
        let mut case = Case::new();
        let warns = |case: &Case| {
            case.run()
                .summary(&[])
                .concat()
                .contains("Docker's default of 10s")
        };
        case.outcome.drain = Some((seconds(9), DrainEnd::Delay));
        assert!(!warns(&case));
        case.outcome.stop = Some(seconds(2));
        assert!(warns(&case) && case.cures().is_empty());
        case.outcome.stop = Some(seconds(19));
        assert_eq!(case.cures(), ["--grace 60s"]);
        case.plan.assumes_grace = false;
        assert!(!warns(&case) && case.cures().is_empty());
    }

    #[test]
    fn a_worker_fails_if_the_signal_cut_it() {
        for (end, died_of_signal, passes) in [
            (Status::Killed(Signal::TERM), false, false),
            (Status::Exited(143), true, false),
            // A JVM that has run its shutdown hooks.
            (Status::Exited(143), false, true),
            (Status::Exited(0), true, true),
        ] {
            let mut case = Case::new();
            case.plan.subject = Subject::Worker(seconds(1));
            (case.command_end, case.outcome.died_of_signal) = (Some(end), died_of_signal);
            assert_eq!(case.cures().is_empty(), passes, "{end} {died_of_signal}");
        }
    }
}
