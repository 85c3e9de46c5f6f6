//! Drives `workload.c` under an init.

use std::io::{Read, Write};

use nix::sys::signal::Signal;

use crate::Result;
use crate::container::Container;
use crate::programs::Programs;
use crate::sampling::now;

#[derive(Clone, Copy)]
pub enum Offspring {
    /// Ends at once, and is left for the init to reap.
    Orphan = b'o' as isize,
    /// Waits for TERM in the command's process group.
    Member = b'm' as isize,
    /// Waits for TERM in a session of its own.
    Daemon = b'd' as isize,
}

pub struct Workload {
    pub init: Container,
    leftovers: usize,
}

impl Workload {
    pub fn start(programs: &Programs, init: &str) -> Result<Self> {
        Self::start_with(programs, init, &[])
    }

    pub fn start_with(programs: &Programs, init: &str, options: &[&str]) -> Result<Self> {
        let command = programs.under(init, options, &["serve"]);
        let mut workload = Self {
            init: Container::start(&command)?,
            leftovers: 0,
        };
        workload.reply()?;
        workload.settle()?;
        Ok(workload)
    }

    fn reply(&mut self) -> Result<f64> {
        let mut nanoseconds = [0; 8];
        self.init.stdout.read_exact(&mut nanoseconds)?;
        Ok(u64::from_ne_bytes(nanoseconds) as f64 / 1e9)
    }

    fn settle(&self) -> Result<()> {
        self.init.settle(2 + self.leftovers)
    }

    /// The seconds from signalling the init until the command has the signal.
    pub fn forward(&mut self, signal: Signal) -> Result<f64> {
        let sent = now()?;
        self.init.signal(signal)?;
        let received = self.reply()?;
        self.settle()?;
        Ok(received - sent)
    }

    /// Returns when the processes have been made, and the orphans among them reaped.
    pub fn make(&mut self, count: u32, kind: Offspring) -> Result<()> {
        let order = [kind as u32, count].map(u32::to_ne_bytes).concat();
        self.init
            .stdin
            .as_ref()
            .ok_or("stdin is closed")?
            .write_all(&order)?;
        self.reply()?;
        if !matches!(kind, Offspring::Orphan) {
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
