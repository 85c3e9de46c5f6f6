//! The real binary as real PID 1, each test in a PID namespace of its own.
//!
//! `TEST_BINARY` names another build to test. Tests that need a second user are ignored by default:
//! run them as root with `--include-ignored`.

mod cannot_start;
mod drain;
mod expand_env;
mod hook;
mod inheritance;
mod install;
mod leftovers;
mod log;
mod log_readers;
mod options;
mod other_users;
mod ready_port;
mod reaping;
mod rehearsal;
mod report;
mod restricted;
mod scope_app;
mod settings;
mod signals;
mod stop;
mod streams;
mod stress;
mod support;
mod terminal;
mod termination_log;
mod tini_names;
mod traffic;
mod verdict;
mod wait_for;
mod without_proc;
