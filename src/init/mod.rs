//! The init: starts the command, and supervises it until every process has finished.

mod aides;
mod driver;
mod job;
mod pause;
mod sender;
mod shutdown;
mod surroundings;
pub mod termination_log;

use std::ffi::CString;

use log::{debug, warn};
use nix::errno::Errno;

use crate::env::Env;
use crate::launch::{self, Failure, Kind, Setup};
use crate::logging;
use crate::phase::{self, Phase};
use crate::signal::{Signal, SignalSet};
use crate::sys::{descriptors, signals};
use crate::text::Quoted;
use aides::Aides;
use job::Job;
pub use pause::pause;
pub use shutdown::{Leftovers, Policy, Scope, outcome};
pub use surroundings::is_pid_1;

/// The exit code for drainit's own errors.
pub const OWN_ERROR: u8 = 125;
/// tini's exit code for its own errors.
pub const TINI_ERROR: u8 = 1;

pub struct Config<'a> {
    pub command: Vec<CString>,
    pub hook: Option<Vec<CString>>,
    /// For the command and the hook.
    pub env: Env<'a>,
    pub policy: Policy,
    /// The ports whose traffic the drain follows. Empty for the application's own.
    pub drain_ports: Vec<u16>,
    pub subreaper: bool,
    pub publishes_phase: bool,
    pub parent_death_signal: Option<Signal>,
    pub warns_on_reap: bool,
    pub termination_log: Option<CString>,
}

/// Returns the exit code. Every signal is blocked by now, and `inherited_mask` is what was before.
pub fn run(config: &Config<'_>, inherited_mask: SignalSet) -> u8 {
    surroundings::become_reaper(config.subreaper);
    surroundings::warn_of_shell_form();
    if let Some(Err(errno)) = config
        .parent_death_signal
        .map(signals::set_parent_death_signal)
    {
        warn!("-p has no effect: {}", std::io::Error::from(errno));
    }
    if config.publishes_phase {
        phase::publish(Phase::Run);
    }

    let policy = &config.policy;
    let mut job = Job::new();
    let sockets = surroundings::activation_sockets(&config.env);
    let mut setup = Setup {
        terminal: job.terminal_to_lend(),
        takes_sockets: sockets.is_some(),
        ..Setup::default()
    };
    if policy.leftovers != Leftovers::Abandon {
        setup.default_signals = policy.stop_on;
        policy
            .stop_signal
            .into_iter()
            .for_each(|signal| setup.default_signals.insert(signal));
    } else {
        setup.mask = inherited_mask;
    }

    let code = match launch::start(&config.command, &config.env, &setup) {
        Ok(command) => {
            debug!(
                "started {} as pid {command}",
                Quoted(config.command.first().map_or(b"", |name| name.to_bytes()))
            );
            descriptors::close_activation_sockets(sockets.unwrap_or(0));
            driver::supervise(config, command, &mut job, &mut Aides::default()).exit_code
        }
        Err(failure) => {
            logging::fatal(&failure.message);
            termination_log::write(config.termination_log.as_deref(), &failure.message);
            exit_code(&failure, policy)
        }
    };
    job.take_terminal_back();
    debug!("exiting with code {code}");
    code
}

fn exit_code(failure: &Failure, policy: &Policy) -> u8 {
    let code = match (
        policy.leftovers != Leftovers::Abandon,
        failure.kind,
        failure.errno,
    ) {
        (true, Kind::NoResources, _) => OWN_ERROR,
        (false, Kind::NoResources, _) => return TINI_ERROR,
        (true, Kind::NotFound, _) | (false, _, Errno::ENOENT) => 127,
        (true, Kind::CannotRun, _) | (false, _, Errno::EACCES) => 126,
        (false, _, _) => TINI_ERROR,
    };
    policy.exit_code(code)
}
