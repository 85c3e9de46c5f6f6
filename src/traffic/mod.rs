//! Whether the application's TCP ports still carry requests.

mod census;
mod ports;
pub mod record;
mod tally;
#[cfg(test)]
mod tests;
mod watch;

use std::time::Duration;

pub use census::{open_connections, requests_in_flight};
pub use watch::Watch;

use crate::process::Pid;

/// How many connections a warning names, for each owner.
const MOST_NAMED: usize = 3;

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
    /// A client made it, and not the application.
    pub is_accepted: bool,
    /// The client is seen to wait for an answer, or for the rest of one.
    pub has_request: bool,
}
