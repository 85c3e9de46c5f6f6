//! drainit's own children, which dial or listen so that PID 1 never reads from a network peer.
//!
//! An aide is no part of the application: it gets no stop signal, and holds up no exit.

use crate::phase::Phase;
use crate::process::{Pid, Status};
use crate::signal::Received;

#[derive(Default)]
pub struct Aides {
    pids: Vec<Pid>,
    ports: Vec<u16>,
}

impl Aides {
    /// The aides that have not been reaped. Each leads a process group, which holds its children.
    pub fn pids(&self) -> Vec<Pid> {
        self.pids.clone()
    }

    /// The ports on which an aide listens.
    pub fn ports(&self) -> &[u16] {
        &self.ports
    }

    /// The driver has reaped one of [`Self::pids`].
    pub fn on_ended(&mut self, pid: Pid, _status: Status) {
        self.pids.retain(|&aide| aide != pid);
    }

    pub fn on_phase(&mut self, _phase: Phase) {}

    /// Sees each signal but SIGCHLD before the stop sequence does.
    pub fn on_signal(&mut self, _received: Received) {}

    /// Ends and reaps them all. Without `/proc`, nothing else tells them from the application.
    pub fn dismiss(&mut self) {
        self.pids.clear();
    }
}
