//! What a process costs, as seen from outside.

use std::fs;
use std::path::PathBuf;

use nix::time::ClockId;
use nix::unistd::Pid;

use crate::Result;
use crate::sampling::{now, seconds};

#[derive(Clone, Copy)]
pub struct Process(pub Pid);

impl Process {
    pub fn path(self, file: &str) -> PathBuf {
        format!("/proc/{}/{file}", self.0).into()
    }

    /// The seconds of CPU that it has used, in the kernel and out.
    pub fn cpu(self) -> Result<f64> {
        Ok(seconds(ClockId::pid_cpu_clock_id(self.0)?)?)
    }

    /// The share of a core that it uses while `meanwhile` runs.
    pub fn share_of_core(self, meanwhile: impl FnOnce() -> Result<()>) -> Result<f64> {
        let (started, before) = (now()?, self.cpu()?);
        meanwhile()?;
        Ok((self.cpu()? - before) / (now()? - started))
    }

    /// How often it has gone to sleep, and so how often it has woken.
    pub fn sleeps(self) -> Result<f64> {
        self.figure("status", "voluntary_ctxt_switches")
    }

    pub fn children(self) -> Result<Vec<Self>> {
        let ids = fs::read_to_string(self.path(&format!("task/{}/children", self.0)))?;
        let child = |id: &str| Ok(Self(Pid::from_raw(id.parse()?)));
        ids.split_whitespace().map(child).collect()
    }

    pub fn descriptors(self) -> Result<usize> {
        Ok(fs::read_dir(self.path("fd"))?.count())
    }

    /// A number from one of its `Name: value` files in `/proc`.
    pub fn figure(self, file: &str, name: &str) -> Result<f64> {
        let text = fs::read_to_string(self.path(file))?;
        let value = text.lines().find_map(|line| {
            line.strip_prefix(name)?
                .strip_prefix(':')?
                .split_whitespace()
                .next()
        });
        Ok(value.ok_or(format!("no {name} in {file}"))?.parse()?)
    }

    /// The KiB that it and its children of the same program have written to. A shared page counts once.
    pub fn memory_with_helpers(self) -> Result<f64> {
        let program = fs::read_link(self.path("exe"))?;
        let mut total = self.figure("smaps_rollup", "Pss_Anon")?;
        for child in self.children()? {
            if fs::read_link(child.path("exe")).is_ok_and(|its| its == program) {
                total += child.memory_with_helpers()?;
            }
        }
        Ok(total)
    }

    /// Fails unless this drainit is in the phase, which a figure of that phase depends on.
    pub fn confirm_phase(self, phase: &str) -> Result<()> {
        match fs::read_to_string(self.path("comm"))?.trim() {
            name if name == format!("drainit:{phase}") && self.path("exe").exists() => Ok(()),
            name => Err(format!("{name} is not running in its {phase} phase").into()),
        }
    }
}
