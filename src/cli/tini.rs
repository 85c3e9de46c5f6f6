//! What is peculiar to tini's command line.

use std::ffi::CStr;

use log::LevelFilter;

use super::values;
use crate::env::Env;
use crate::text::decimal;

/// Each is on when present, even if empty or `0`.
pub const SUBREAPER: &str = "TINI_SUBREAPER";
pub const KILL_PROCESS_GROUP: &str = "TINI_KILL_PROCESS_GROUP";

/// Docker parses this for `docker version` and `docker info`.
pub const VERSION: &str = concat!(
    "tini version 0.19.0_drainit-",
    env!("CARGO_PKG_VERSION"),
    "\n"
);
pub const HELP: &str = include_str!("tini-help.txt");

pub fn is_tini(program: &CStr) -> bool {
    let name = program
        .to_bytes()
        .rsplit(|&byte| byte == b'/')
        .next()
        .unwrap_or_default();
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
