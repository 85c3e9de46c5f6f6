//! The sockets of drainit's network namespace, and who holds them. None of it needs a privilege.

mod holders;
pub mod message;
mod netlink;
pub mod tables;
pub mod tcp;

pub use holders::{held_by, own_cgroup};
pub use netlink::{ClosedSockets, connections, listeners};
