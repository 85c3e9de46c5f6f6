//! The inside of the `drainit` executable. It is a library only so that tests and fuzz targets can
//! reach it: the command line is the interface, and nothing here is an API.

#![deny(unsafe_code)]
// PID 1 cannot die of its own SIGABRT, so a panic would end the container without a word.
#![cfg_attr(
    not(test),
    deny(
        clippy::arithmetic_side_effects,
        clippy::expect_used,
        clippy::indexing_slicing,
        clippy::panic,
        clippy::print_stderr,
        clippy::print_stdout,
        clippy::string_slice,
        clippy::todo,
        clippy::unimplemented,
        clippy::unreachable,
        clippy::unwrap_used
    )
)]

mod cli;
mod env;
mod init;
mod launch;
mod phase;
mod process;
mod signal;
#[allow(unsafe_code)]
mod sys;
mod text;

use env::Env;

#[doc(hidden)]
pub use sys::start::Start;

/// Plays the role that the command line asks for, and returns the exit code.
#[doc(hidden)]
pub fn run(start: Start) -> u8 {
    let _ = (start.args, Env::new(start.env));
    125
}
