//! The front end for tini's names: what they change, and what is peculiar to tini's command line.

use std::ffi::CStr;

use log::LevelFilter;

use super::conventions::Conventions;
use super::values;
use crate::env::Env;
use crate::init::{Leftovers, Policy, Scope, StartCodes};
use crate::signal::{Signal, SignalSet};
use crate::text::{decimal, file_name};

/// Each is on when present, even if empty or `0`.
pub const SUBREAPER: &str = "TINI_SUBREAPER";
pub const KILL_PROCESS_GROUP: &str = "TINI_KILL_PROCESS_GROUP";

/// Docker parses this for `docker version` and `docker info`.
const VERSION: &str = concat!(
    "tini version 0.19.0_drainit-",
    env!("CARGO_PKG_VERSION"),
    "\n"
);

/// tini leaves these to the kernel, which drops them for PID 1.
const NOT_FORWARDED: [Signal; 9] = [
    Signal::FPE,
    Signal::ILL,
    Signal::SEGV,
    Signal::BUS,
    Signal::ABRT,
    Signal::TRAP,
    Signal::SYS,
    Signal::TTIN,
    Signal::TTOU,
];

/// The command line is always tini's. So is everything else, until a variable sets one of
/// drainit's options, which switches on the stop sequence.
pub fn conventions(has_drainit_option: bool) -> Conventions {
    let own = Conventions::drainit();
    let with_stop_sequence = Conventions {
        name: "tini",
        help: include_str!("tini-help.txt"),
        version: VERSION,
        takes_only_tinis_flags: true,
        drops_late_separator: true,
        publishes_phase_unasked: false,
        policy: Policy {
            scope: Scope::Child,
            ..own.policy
        },
        ..own
    };
    if has_drainit_option {
        return with_stop_sequence;
    }
    Conventions {
        is_subreaper_unasked: false,
        passes_on_signal_mask: true,
        start_codes: StartCodes::ByErrno,
        default_termination_log: None,
        comments_on_settings: false,
        policy: Policy {
            leftovers: Leftovers::Abandon,
            typed_signals_go_to_group: false,
            stop_on: SignalSet::EMPTY,
            rewrites: NOT_FORWARDED.map(|signal| (signal, None)).into(),
            ..with_stop_sequence.policy
        },
        ..with_stop_sequence
    }
}

pub fn is_tini(program: &CStr) -> bool {
    let name = file_name(program.to_bytes());
    matches!(name, b"tini" | b"docker-init" | b"podman-init") || name.starts_with(b"tini-")
}

/// tini's usage line shows `tini PROGRAM -- ARGS`, so that `--` is dropped unless one came earlier.
/// `command` is the tail of `args`.
pub fn without_late_separator<'a>(args: &[&CStr], command: &[&'a CStr]) -> Vec<&'a CStr> {
    let before_command = args.iter().rev().nth(command.len());
    match command {
        [program, separator, rest @ ..]
            if *separator == c"--" && before_command != Some(&c"--") =>
        {
            [&[*program], rest].concat()
        }
        _ => command.to_vec(),
    }
}

/// tini's verbosity is 1 plus the number of `-v`, unless `TINI_VERBOSITY` says otherwise.
pub fn log_level(verbose_flags: u8, env: &Env<'_>) -> LevelFilter {
    let from_variable = env
        .get("TINI_VERBOSITY")
        .map(|text| decimal(values::bare(text)).unwrap_or(0u64));
    match from_variable.unwrap_or(u64::from(verbose_flags).saturating_add(1)) {
        0 => LevelFilter::Error,
        1 => LevelFilter::Info,
        2 => LevelFilter::Debug,
        _ => LevelFilter::Trace,
    }
}
