//! The rehearsal: drainit stops its own command under a little load, and says how that went.

mod advice;
mod load;
mod tally;

use std::fmt;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use nix::fcntl::OFlag;
use nix::unistd::{getpid, pipe2};

use crate::init::Config;
use crate::init::aides::{Aides, Unfinished};
use crate::init::outcome::{DrainEnd, Outcome};
use crate::probe::{MissKind, Probe, Target};
use crate::process::{Pid, Status};
use crate::signal::Signal;
use crate::sys::output;
use crate::text::Seconds;
use advice::Run;
use tally::Tally;

/// The stop request. Runtimes send this one, unless the image's `STOPSIGNAL` names another.
pub const REQUEST: Signal = Signal::TERM;
/// The grace period of a rehearsal without `--grace`. It is Kubernetes' default.
pub const ASSUMED_GRACE: Duration = Duration::from_secs(30);
/// With the application gone, every request fails at once. This allows for a busy machine.
const LAST_ANSWERS: Duration = Duration::from_secs(5);

pub struct Plan {
    pub subject: Subject,
    /// How long requests go on after the stop request.
    pub lag: Duration,
    /// The policy's grace period is [`ASSUMED_GRACE`], which production will not have.
    pub assumes_grace: bool,
}

pub enum Subject {
    /// It gets requests at this target.
    Server(Target),
    /// It gets none, and is stopped after this long.
    Worker(Duration),
}

/// A rehearsal whose command has started.
pub struct Rehearsal<'a> {
    config: &'a Config<'a>,
    plan: &'a Plan,
    command: Pid,
    /// Where the aide's processes leave their tallies.
    tallies: nix::Result<OwnedFd>,
}

/// The first line of the output.
pub fn announce(plan: &Plan) {
    let what = match &plan.subject {
        Subject::Server(target) => format!("under requests to {target}"),
        Subject::Worker(time) => format!("after {}", Seconds(*time)),
    };
    say(format_args!(
        "this is a rehearsal, not a real run: the command will be stopped {what}, with {REQUEST} \
         (assumed: the image's STOPSIGNAL cannot be seen from here)"
    ));
}

impl<'a> Rehearsal<'a> {
    pub fn start(config: &'a Config<'a>, plan: &'a Plan, command: Pid, aides: &mut Aides) -> Self {
        let tallies = pipe2(OFlag::O_CLOEXEC | OFlag::O_NONBLOCK).and_then(|(reader, writer)| {
            aides.start_errand(&[libc::STDERR_FILENO, writer.as_raw_fd()], &mut || {
                load::conduct(config, plan, &writer)
            })?;
            Ok(reader)
        });
        if tallies.is_err() {
            // Nobody else is going to.
            load::request_stop(getpid());
        }
        Self {
            config,
            plan,
            command,
            tallies,
        }
    }

    /// Once the application has gone: prints the summary, and returns the exit code.
    pub fn finish(self, outcome: &Outcome, aides: &mut Aides) -> u8 {
        let flaw = self.await_load(outcome, aides).err();
        let tally = self
            .tallies
            .as_ref()
            .map(Tally::collect)
            .unwrap_or_default();
        let command = outcome
            .processes
            .iter()
            .find(|record| record.pid == self.command);
        let run = Run {
            plan: self.plan,
            policy: &self.config.policy,
            outcome,
            command_end: command.and_then(|record| record.end),
            tally: &tally,
        };
        let faults = flaw.map_or_else(|| run.faults(), |flaw| vec![flaw]);
        for line in run.summary(&faults) {
            say(format_args!("{line}"));
        }
        u8::from(!faults.is_empty())
    }

    /// The error says why this run shows nothing about a stop.
    fn await_load(&self, outcome: &Outcome, aides: &mut Aides) -> Result<(), String> {
        if let Err(errno) = self.tallies {
            return Err(format!("cannot fork: {}", std::io::Error::from(errno)));
        }
        // Requests go on after an application that leaves early, as a balancer's would.
        let patience = match outcome.request {
            Some(_) => load::lag(self.plan, &self.config.policy).saturating_add(LAST_ANSWERS),
            None => Duration::ZERO,
        };
        let end = aides.await_errand(patience);
        let has_hook = self.config.policy.has_hook;
        let ended_in_drain = matches!(outcome.drain, Some((_, DrainEnd::Command))) && !has_hook;
        let flaw = match (end, &self.plan.subject) {
            (Err(Unfinished::StopRequest(signal)), _) => {
                return Err(format!(
                    "{signal} came from outside, and cut the rehearsal short"
                ));
            }
            (Ok(Status::Exited(load::NEVER_UP)), _) => {
                "the target never passed; check its port and path, or raise --wait-timeout"
            }
            _ if outcome.request.is_none() || ended_in_drain => {
                return Err(format!(
                    "the command ended by itself with code {} before any stop signal, so no stop was tried",
                    outcome.exit_code
                ));
            }
            (_, Subject::Server(target)) if still_answers(target, aides) => {
                "the target still answers without the command, so it is somebody else's; name the command's own port"
            }
            (Ok(Status::Exited(0)), _) => return Ok(()),
            (Ok(_) | Err(_), _) => {
                "the load did not run to its end; a rehearsal needs /proc, and room for 4 more processes"
            }
        };
        Err(flaw.into())
    }
}

fn still_answers(target: &Target, aides: &mut Aides) -> bool {
    let mut connects = || {
        let probe = Probe::of_targets(Vec::new(), Duration::from_millis(200), None);
        u8::from(
            !probe
                .check_once(target)
                .is_err_and(|miss| miss.kind == MissKind::Refused),
        )
    };
    !matches!(
        aides.run_errand(LAST_ANSWERS, &[], &mut connects),
        Ok(Status::Exited(0))
    )
}

/// A rehearsal's lines are its result, so no log filter hides them.
fn say(line: fmt::Arguments<'_>) {
    output::stderr_if_room(format!("drainit: rehearsal: {line}\n").as_bytes());
}
