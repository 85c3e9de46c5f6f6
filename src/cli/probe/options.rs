//! The probe's options, and finding each one's text on the command line.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

use clap::builder::ValueParser;
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::cli::expand::expand;
use crate::cli::mentions::mentions;
use crate::cli::{options as init, usage};
use crate::env::Env;

pub const READY: &str = "--ready";
pub const HELP: &str = "--help";
const EXPAND_ENV: &str = init::EXPAND_ENV.flag;
const SWITCHES: [&str; 3] = [READY, HELP, EXPAND_ENV];

pub const WAIT: &str = "--wait";
pub const TIMEOUT: &str = "--timeout";
pub const STATUS: &str = "--status";
pub const HEADER: &str = "--header";
pub const UNIX_SOCKET: &str = "--unix-socket";
pub const CA_CERT: &str = "--ca-cert";
pub const CERT: &str = "--cert";
pub const KEY: &str = "--key";
const WITH_VALUE: [&str; 8] = [
    WAIT,
    TIMEOUT,
    STATUS,
    HEADER,
    UNIX_SOCKET,
    CA_CERT,
    CERT,
    KEY,
];

const TARGETS: &str = "targets";

/// What the user gave, still as text.
pub struct Given<'a> {
    /// `None` when there is no option, and so every word before `--` is a target.
    flags: Option<ArgMatches>,
    words: &'a [&'a CStr],
    command: &'a [&'a CStr],
    /// The variables to expand, with `--expand-env`.
    variables: Option<&'a Env<'a>>,
}

impl<'a> Given<'a> {
    pub fn read(args: &'a [&'a CStr], env: &'a Env<'a>) -> Result<Self, String> {
        let mut halves = args.splitn(2, |&arg| arg == c"--");
        let words = halves.next().unwrap_or_default();
        let mut given = Self {
            flags: None,
            words,
            command: halves.next().unwrap_or_default(),
            variables: None,
        };
        // A probe that has no option need not pay for building a parser.
        if words.iter().any(|word| word.to_bytes().starts_with(b"-")) {
            let texts = words.iter().map(|word| OsStr::from_bytes(word.to_bytes()));
            let flags = parser(words).try_get_matches_from(texts).map_err(|error| {
                format!("{}; see drainit probe --help", usage::describe(&error))
            })?;
            given.flags = Some(flags);
        }
        if given.has(EXPAND_ENV) || init::Given::from_variables(env).switch(&init::EXPAND_ENV)? {
            given.variables = Some(env);
        }
        Ok(given)
    }

    pub fn has(&self, option: &str) -> bool {
        // clap gives an absent switch the count of 0.
        match self.raw(option).as_slice() {
            [b"0"] => !SWITCHES.contains(&option),
            values => !values.is_empty(),
        }
    }

    /// Every value given for `option`.
    pub fn values(&self, option: &str) -> Result<Vec<Vec<u8>>, String> {
        self.expanded(&self.raw(option))
    }

    pub fn targets(&self) -> Result<Vec<Vec<u8>>, String> {
        match self.flags {
            Some(_) => self.values(TARGETS),
            None => self.expanded(&bytes(self.words)),
        }
    }

    pub fn command(&self) -> Result<Vec<Vec<u8>>, String> {
        self.expanded(&bytes(self.command))
    }

    fn raw(&self, option: &str) -> Vec<&[u8]> {
        let flags = self.flags.as_ref();
        let raw = flags.and_then(|flags| flags.try_get_raw(option).ok()?);
        raw.into_iter().flatten().map(OsStr::as_bytes).collect()
    }

    fn expanded(&self, words: &[&[u8]]) -> Result<Vec<Vec<u8>>, String> {
        let mut expanded = Vec::new();
        for word in words {
            expanded.push(match self.variables {
                Some(env) => expand(word, env)?,
                None => word.to_vec(),
            });
        }
        Ok(expanded)
    }
}

fn bytes<'a>(words: &[&'a CStr]) -> Vec<&'a [u8]> {
    words.iter().map(|word| word.to_bytes()).collect()
}

fn parser(words: &[&CStr]) -> Command {
    let takes_text = |arg: Arg| {
        arg.action(ArgAction::Append)
            .value_parser(ValueParser::os_string())
    };
    let mut parser = Command::new("probe")
        .no_binary_name(true)
        .disable_help_flag(true);
    for &flag in SWITCHES.iter().chain(&WITH_VALUE) {
        let short = match flag {
            HEADER => Some('H'),
            HELP => Some('h'),
            _ => None,
        };
        if mentions(words, flag, short) {
            let arg = Arg::new(flag)
                .long(flag.strip_prefix("--").unwrap_or(flag))
                .short(short);
            parser = parser.arg(if SWITCHES.contains(&flag) {
                arg.action(ArgAction::Count)
            } else {
                takes_text(arg).allow_negative_numbers(true)
            });
        }
    }
    parser.arg(takes_text(Arg::new(TARGETS)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_covers_every_option() {
        for flag in SWITCHES.iter().chain(&WITH_VALUE) {
            assert!(include_str!("help.txt").contains(flag), "{flag}");
        }
    }
}
