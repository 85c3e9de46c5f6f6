//! The state machine on a virtual clock.

mod drain;
mod exit_code;
mod properties;
mod readers;
mod stop;
mod world;

use std::time::Duration;

use super::*;
use world::{COMMAND, HOOK, Reaction::*, World, ms};

const TERM: Signal = Signal::TERM;
const INT: Signal = Signal::INT;
const QUIT: Signal = Signal::QUIT;
const KILL: Signal = Signal::KILL;
const HUP: Signal = Signal::HUP;

fn policy() -> Policy {
    Policy::default()
}

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}
