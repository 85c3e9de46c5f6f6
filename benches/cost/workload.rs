//! Drives `workload.c` under an init.

use std::io::{Read, Write};
use std::os::fd::AsFd;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal;

use crate::container::Container;
use crate::programs::Programs;
use crate::sampling::now;
use crate::{PATIENCE, Result};

/// Where it serves HTTP, once told to.
pub const PORT: u16 = 8080;

#[derive(Clone, Copy)]
pub enum Offspring {
    /// Ends at once, and is left for the init to reap.
    Orphan = b'o' as isize,
    /// Waits for TERM in the command's process group.
    Member = b'm' as isize,
    /// Waits for TERM in a session of its own.
    Daemon = b'd' as isize,
    /// Sleeps in the command's process group, through any TERM.
    Idle = b'i' as isize,
    /// The same, as a stage of a pipeline from the command's stdout.
    Stage = b's' as isize,
}

/// Dropping it kills the container.
pub struct Workload {
    pub init: Container,
    processes: usize,
    leftovers: usize,
}

impl Workload {
    pub fn start(programs: &Programs, init: &str, options: &[&str]) -> Result<Self> {
        Self::settled(&programs.under(init, options, &["serve"]), 2)
    }

    /// Under drainit and a shell, whose script runs it as `"$@"`. It will be one of `processes`.
    pub fn behind_script(
        programs: &Programs,
        options: &[&str],
        script: &str,
        processes: usize,
    ) -> Result<Self> {
        let workload = programs.path("workload");
        let shell = ["--", "dash", "-c", script, "script", &workload, "serve"];
        let command = programs.command("drainit", &[options, &shell].concat());
        Self::settled(&command, 1 + processes)
    }

    fn settled(command: &[String], processes: usize) -> Result<Self> {
        let mut workload = Self::unsettled(Container::start(command)?)?;
        workload.processes = processes;
        workload.settle()?;
        Ok(workload)
    }

    /// For a container with an unknown number of processes. Only the command is known to be ready.
    pub fn unsettled(init: Container) -> Result<Self> {
        let mut workload = Self {
            init,
            processes: 0,
            leftovers: 0,
        };
        workload.reply()?;
        Ok(workload)
    }

    fn reply(&mut self) -> Result<f64> {
        let mut stdout = [PollFd::new(self.init.stdout.as_fd(), PollFlags::POLLIN)];
        if poll(&mut stdout, PollTimeout::try_from(PATIENCE)?)? == 0 {
            return Err("the workload does not reply".into());
        }
        let mut nanoseconds = [0; 8];
        self.init.stdout.read_exact(&mut nanoseconds)?;
        Ok(u64::from_ne_bytes(nanoseconds) as f64 / 1e9)
    }

    pub fn settle(&self) -> Result<()> {
        self.init.settle(self.processes)
    }

    /// The seconds from signalling the init until the command has the signal.
    pub fn forward(&mut self, signal: Signal) -> Result<f64> {
        let sent = now()?;
        self.init.signal(signal)?;
        Ok(self.reply()? - sent)
    }

    fn order(&mut self, kind: u8, number: u32) -> Result<()> {
        let order = [kind.into(), number].map(u32::to_ne_bytes).concat();
        let mut stdin = self.init.stdin.as_ref().ok_or("stdin is closed")?;
        stdin.write_all(&order)?;
        self.reply().map(drop)
    }

    /// Gives it a socket that does not listen, as a queue worker has.
    pub fn open_socket(&mut self) -> Result<()> {
        self.order(b'c', 0)
    }

    pub fn listen(&mut self) -> Result<()> {
        self.order(b'l', PORT.into())
    }

    /// Returns when the processes have been made, and the orphans among them reaped.
    pub fn make(&mut self, count: u32, kind: Offspring) -> Result<()> {
        self.order(kind as u8, count)?;
        if !matches!(kind, Offspring::Orphan) {
            self.processes += count as usize;
            self.leftovers += count as usize;
        }
        self.settle()
    }

    /// Lets the command exit, and returns the seconds from then until the init has too.
    pub fn finish(mut self) -> Result<f64> {
        self.init.stdin = None;
        let ended = self.init.wait()?;
        let command_ended = self.reply()?;
        let stopped = self.init.stdout.read_to_end(&mut Vec::new())?;
        if stopped != self.leftovers {
            return Err(format!("{stopped} of {} leftovers saw TERM", self.leftovers).into());
        }
        Ok(ended - command_ended)
    }
}
