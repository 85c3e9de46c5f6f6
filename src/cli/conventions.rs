//! The behaviours that depend on the name under which the init was started.

use std::ffi::CStr;

use crate::init::{Policy, StartCodes, termination_log};

pub struct Conventions {
    /// For the usage line.
    pub name: &'static str,
    pub help: &'static str,
    pub version: &'static str,
    /// Short flags only, and `--version` only by itself.
    pub takes_only_tinis_flags: bool,
    /// `PROGRAM -- ARG` runs `PROGRAM ARG`.
    pub drops_late_separator: bool,
    /// Otherwise the process keeps its name unless a drain, a wait or a readiness port is set.
    pub publishes_phase_unasked: bool,
    pub is_subreaper_unasked: bool,
    pub passes_on_signal_mask: bool,
    pub start_codes: StartCodes,
    pub default_termination_log: Option<&'static CStr>,
    /// `-v` lists the settings, and a command that is another init gets a warning.
    pub comments_on_settings: bool,
    /// The defaults of the stop sequence.
    pub policy: fn() -> Policy,
}

pub const DRAINIT: Conventions = Conventions {
    name: "drainit",
    help: include_str!("help.txt"),
    version: concat!("drainit ", env!("CARGO_PKG_VERSION"), "\n"),
    takes_only_tinis_flags: false,
    drops_late_separator: false,
    publishes_phase_unasked: true,
    is_subreaper_unasked: true,
    passes_on_signal_mask: false,
    start_codes: StartCodes::ByCause,
    default_termination_log: Some(termination_log::DEFAULT_PATH),
    comments_on_settings: true,
    policy: Policy::default,
};
