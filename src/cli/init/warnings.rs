//! Settings of the init that are valid, but probably not what was meant.

use std::ffi::CString;

use log::LevelFilter;

use crate::cli::given::Given;
use crate::cli::{options as opt, tini, values};
use crate::init::{Config, Policy, Scope};
use crate::signal::Signal;
use crate::text::{Escaped, Quoted, file_name};

pub fn about(given: &Given<'_>, policy: &Policy, hook: &[CString]) -> Vec<String> {
    let unknown = given.variables.unknown();
    let mut warnings: Vec<String> = unknown
        .map(|name| format!("ignoring the unknown variable {}", Escaped(name)))
        .collect();
    warnings.extend(rewritten_request(given, policy));
    warnings.extend(shell_syntax(given, hook));
    warnings.extend(misspelt_level(given));
    warnings
}

/// The command is another init, which would signal processes that get the stop signal anyway.
pub fn second_init(config: &Config<'_>) -> Option<String> {
    let (program, args) = config.command.split_first()?;
    let name = file_name(program.to_bytes());
    let has_flag = |letter| has_leading_flag(args, letter);
    let signals_again = match config.policy.scope {
        // With `--single-child` or `-c` it signals one process, which stays in its group.
        scope if name == b"dumb-init" => {
            let signals_child_alone =
                has_flag(b'c') || config.env.get("DUMB_INIT_SETSID") == Some(b"0");
            scope == Scope::Group || !signals_child_alone
        }
        // This scope sends tini nothing.
        Scope::App => false,
        Scope::Group | Scope::Child => {
            tini::is_tini(program)
                && (has_flag(b'g') || config.env.get(tini::KILL_PROCESS_GROUP).is_some())
        }
    };
    signals_again.then(|| {
        format!(
            "the command is {}{}, which signals processes again, and a second signal can cut a \
             graceful stop short; remove it from the command, as drainit does its work",
            Escaped(name),
            if name == b"dumb-init" { "" } else { " -g" }
        )
    })
}

/// Whether tini or dumb-init would find this short flag before its own command.
fn has_leading_flag(args: &[CString], letter: u8) -> bool {
    let mut words = args.iter().map(|word| word.to_bytes());
    while let Some(word) = words.next() {
        match word {
            b"--single-child" => return letter == b'c',
            b"--rewrite" => _ = words.next(),
            [b'-', b'-', _, ..] => {}
            [b'-', letters @ ..] if letters != b"-" => {
                if letters.contains(&letter) {
                    return true;
                }
                // The next word is this flag's value.
                if let [.., b'e' | b'p' | b'r'] = letters {
                    words.next();
                }
            }
            _ => break,
        }
    }
    false
}

fn rewritten_request(given: &Given<'_>, policy: &Policy) -> Option<String> {
    let signal = policy
        .rewrite(Signal::TERM)
        .filter(|&signal| !policy.stop_on.contains(signal))?;
    (policy.drains() || policy.grace.is_some()).then(|| {
        format!(
            "{} turns SIGTERM into {signal}, which is no stop request, so there will be no drain and no \
             deadline; you probably want --stop-signal {signal}",
            given.name(opt::REWRITE)
        )
    })
}

fn shell_syntax(given: &Given<'_>, hook: &[CString]) -> Option<String> {
    let mut words = hook.iter().map(|word| word.to_bytes());
    let operator =
        words.find(|word| matches!(*word, b"&&" | b"||" | b"|" | b"&" | b">" | b">>" | b"2>&1"))?;
    Some(format!(
        "{} uses no shell, so {} is a plain argument; for a shell, write sh -c '...'",
        given.name(opt::PRE_STOP),
        Quoted(operator)
    ))
}

/// env_logger takes any other word for the name of a module.
fn misspelt_level(given: &Given<'_>) -> Option<String> {
    let word = str::from_utf8(values::bare(given.variables.get(opt::LOG_VARIABLE)?)).ok()?;
    let is_stray = word.bytes().all(|byte| byte.is_ascii_alphabetic()) && word != "drainit";
    (is_stray && word.parse::<LevelFilter>().is_err()).then(|| {
        format!(
            "{} is {word}, which is no level; use off, error, warn, info, debug or trace",
            opt::LOG_VARIABLE
        )
    })
}
