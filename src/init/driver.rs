//! The loop around the state machine: one thread, and one place where it blocks.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::{Duration, Instant};

use log::{debug, log, warn};

use super::aides::Aides;
use super::job::Job;
use super::outcome::Outcome;
use super::sender::Sender;
use super::shutdown::{Action, Event, Scan, Shutdown};
use super::{Config, termination_log};
use crate::launch::{self, Setup};
use crate::phase;
use crate::process::{Pid, Status};
use crate::signal::{Signal, SignalSet};
use crate::sys::children::{self, Change};
use crate::sys::procfs::Named;
use crate::sys::{descendants, pipes, signals};

/// Signals and deadlines get their turn after this many zombies, however fast more arrive.
const REAP_BATCH: usize = 256;

/// Breaks with the exit code.
type Flow<T = ()> = ControlFlow<u8, T>;

struct Driver<'a> {
    config: &'a Config<'a>,
    machine: Shutdown<'a>,
    job: &'a mut Job,
    sender: Sender,
    started: Instant,
    /// The command, which is also the id of its group.
    command: Pid,
    command_reaped: bool,
    had_hook: bool,
}

/// Runs until the state machine gives an exit code.
pub fn supervise(config: &Config<'_>, command: Pid, job: &mut Job, _aides: &mut Aides) -> Outcome {
    let mut driver = Driver {
        config,
        machine: Shutdown::new(&config.policy, command),
        job,
        sender: Sender::default(),
        started: Instant::now(),
        command,
        command_reaped: false,
        had_hook: false,
    };
    // Children from before the exec may have ended while nobody listened.
    let mut zombies = true;
    loop {
        match driver.turn(zombies) {
            Continue(more) => zombies = more,
            Break(exit_code) => {
                return Outcome {
                    exit_code,
                    ..Outcome::default()
                };
            }
        }
    }
}

impl Driver<'_> {
    /// Reaps if there may be zombies, waits for one signal, and says whether there may be more.
    fn turn(&mut self, zombies: bool) -> Flow<bool> {
        let zombies = zombies && self.reap()?;
        let timeout = match self.machine.next_tick() {
            Some(due) if due <= self.started.elapsed() => {
                self.feed(Event::Tick)?;
                Some(Duration::ZERO)
            }
            _ if zombies => Some(Duration::ZERO),
            due => due.map(|due| due.saturating_sub(self.started.elapsed())),
        };
        match signals::wait(SignalSet::ALL, timeout) {
            Some(received) if received.signal == Signal::CHLD => {
                // The commonest wake-up. The signal names the orphan, which saves asking who it is.
                if let Some(orphan) = received.sender.filter(|&pid| self.is_routine(pid)) {
                    children::reap_if_ended(orphan);
                }
                return Continue(true);
            }
            Some(received) => {
                debug!("received {}", received.signal);
                self.job.on_signal(received, self.command);
                self.feed(Event::Signal(received))?;
            }
            None => {}
        }
        Continue(zombies)
    }

    /// Handles one batch of children, and says whether more may be waiting.
    fn reap(&mut self) -> Flow<bool> {
        for _ in 0..REAP_BATCH {
            match children::next_change() {
                Change::Ended(pid, status) if self.is_command(pid) => {
                    self.on_command_ended(status)?
                }
                Change::Ended(pid, status) => {
                    debug!("{} {status}", Named(pid));
                    if self.config.warns_on_reap {
                        warn!("Reaped zombie process with pid={pid}");
                    }
                    let group = self
                        .had_hook
                        .then(|| Pid::new(children::group_of(pid)?))
                        .flatten();
                    children::reap(pid);
                    self.feed(Event::ChildEnded { pid, group, status })?;
                }
                Change::Paused(pid, signal) if self.is_command(pid) => {
                    debug!("the command was paused by {signal}");
                    let stopping = self.machine.stop_was_requested(signals::pending());
                    if !self.job.on_command_paused(pid, signal, stopping) {
                        self.feed(Event::CommandPaused)?;
                    }
                }
                Change::Paused(..) => {}
                change @ (Change::Nothing | Change::NoChildren) => {
                    self.feed(Event::Reaped {
                        children_left: matches!(change, Change::Nothing),
                    })?;
                    return Continue(false);
                }
            }
        }
        Continue(true)
    }

    /// Whether nobody cares how this child ends: an orphan, while the application runs.
    fn is_routine(&self, pid: Pid) -> bool {
        let is_logged = self.config.warns_on_reap || log::max_level() >= log::Level::Debug;
        pid != self.command && self.machine.next_tick().is_none() && !is_logged
    }

    fn is_command(&self, pid: Pid) -> bool {
        pid == self.command && !self.command_reaped
    }

    fn on_command_ended(&mut self, status: Status) -> Flow {
        debug!("the command, {}, {status}", Named(self.command));
        // What env and sh answer to a #! line with a CR in it.
        if let (Status::Exited(2 | 127), Some(name)) = (status, self.config.command.first())
            && let Some(explanation) = launch::has_crlf_script(name, &self.config.env)
        {
            warn!("{explanation}");
        }
        self.feed(Event::CommandEnded {
            status,
            others_alive: children::any_alive(),
        })?;
        children::reap(self.command);
        self.command_reaped = true;
        Continue(())
    }

    fn feed(&mut self, event: Event) -> Flow {
        let actions = self.machine.step(self.started.elapsed(), event);
        actions
            .into_iter()
            .try_for_each(|action| self.perform(action))
    }

    fn perform(&mut self, action: Action) -> Flow {
        match action {
            Action::Send {
                target,
                signal,
                value,
            } => self.sender.send(target, signal, value),
            Action::Scan(signal) => return self.scan(signal),
            Action::StartHook => return self.start_hook(),
            Action::Publish(phase) if self.config.publishes_phase => phase::publish(phase),
            Action::Publish(_) => {}
            Action::Report(notice) => log!(notice.level(), "{notice}"),
            Action::Explain(notice) => {
                termination_log::write(self.config.termination_log.as_deref(), &notice)
            }
            Action::Exit(code) => return Break(code),
        }
        Continue(())
    }

    fn scan(&mut self, signal: Signal) -> Flow {
        let processes = descendants::list(signal);
        let seen = processes.as_deref().unwrap_or_default();
        self.sender.check_permission(seen);
        pipes::release_own_outputs(seen);
        let group_is_ours =
            !self.command_reaped || (processes.is_none() && children::any_in_group(self.command));
        self.feed(Event::Scanned(Scan {
            processes,
            group_is_ours,
        }))
    }

    fn start_hook(&mut self) -> Flow {
        let words = self.config.hook.as_deref().unwrap_or_default();
        let setup = Setup {
            no_input: true,
            default_signals: self.config.policy.stop_on,
            ..Setup::default()
        };
        match launch::start(words, &self.config.env, &setup) {
            Ok(pid) => {
                debug!("started the pre-stop hook as pid {pid}");
                self.had_hook = true;
                return self.feed(Event::HookStarted(pid));
            }
            Err(failure) => warn!("the pre-stop hook failed: {}", failure.message),
        }
        Continue(())
    }
}
