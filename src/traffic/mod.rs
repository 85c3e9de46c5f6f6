//! Whether the application's TCP ports still carry requests.

use std::time::Duration;

use crate::process::Pid;

/// What one look at the application's ports showed.
#[derive(Clone, Debug, PartialEq)]
pub enum Traffic {
    /// It listens on nothing, as a queue worker does.
    NoListener,
    /// drainit cannot see its traffic, for this reason.
    Unseen(&'static str),
    Seen {
        /// The time since payload last moved, or since the watch began.
        quiet_for: Duration,
        /// The first few requests in flight.
        in_flight: Vec<Connection>,
    },
}

/// A TCP connection of the application.
#[derive(Clone, Debug, PartialEq)]
pub struct Connection {
    /// A process that has it open, if one is known.
    pub owner: Option<Pid>,
    /// Its two ends, for a person to read.
    pub description: String,
}
