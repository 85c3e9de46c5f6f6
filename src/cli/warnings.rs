//! Settings of the init that are valid, but probably not what was meant.

use std::ffi::CString;

use log::LevelFilter;

use super::options::{self as opt, Given};
use super::values;
use crate::init::Policy;
use crate::signal::Signal;
use crate::text::{Escaped, Quoted};

pub fn about(given: &Given<'_>, policy: &Policy, hook: &[CString]) -> Vec<String> {
    let unknown = given.unknown_variables();
    let mut warnings: Vec<String> = unknown
        .map(|name| format!("ignoring the unknown variable {}", Escaped(name)))
        .collect();
    warnings.extend(rewritten_request(given, policy));
    warnings.extend(shell_syntax(given, hook));
    warnings.extend(misspelt_level(given));
    warnings
}

fn rewritten_request(given: &Given<'_>, policy: &Policy) -> Option<String> {
    let signal = policy
        .rewrite(Signal::TERM)
        .filter(|&signal| !policy.stop_on.contains(signal))?;
    (policy.drains() || policy.grace.is_some()).then(|| {
        format!(
            "{} turns SIGTERM into {signal}, which is no stop request, so there will be no drain and no \
             deadline; you probably want --stop-signal {signal}",
            given.name(&opt::REWRITE)
        )
    })
}

fn shell_syntax(given: &Given<'_>, hook: &[CString]) -> Option<String> {
    let mut words = hook.iter().map(|word| word.to_bytes());
    let operator =
        words.find(|word| matches!(*word, b"&&" | b"||" | b"|" | b"&" | b">" | b">>" | b"2>&1"))?;
    Some(format!(
        "{} uses no shell, so {} is a plain argument; for a shell, write sh -c '...'",
        given.name(&opt::PRE_STOP),
        Quoted(operator)
    ))
}

/// env_logger takes any other word for the name of a module.
fn misspelt_level(given: &Given<'_>) -> Option<String> {
    let word = str::from_utf8(values::bare(given.variable(opt::LOG_VARIABLE)?)).ok()?;
    let is_stray = word.bytes().all(|byte| byte.is_ascii_alphabetic()) && word != "drainit";
    (is_stray && word.parse::<LevelFilter>().is_err()).then(|| {
        format!(
            "{} is {word}, which is no level; use off, error, warn, info, debug or trace",
            opt::LOG_VARIABLE
        )
    })
}
