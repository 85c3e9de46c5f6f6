//! The operating system: every `unsafe` block, and `/proc`.

pub mod start;
