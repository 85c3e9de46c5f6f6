//! What became of the requests, and how those figures get from the senders to PID 1.

use std::os::fd::OwnedFd;
use std::time::Duration;

use nix::unistd::{read, write};

use crate::probe::{Miss, MissKind};

#[derive(Default)]
pub struct Tally {
    pub served: u32,
    pub refused: u32,
    pub cut: u32,
    pub bad_status: u32,
    /// How many of those failures came before the stop request.
    pub failed_early: u32,
    /// Of the requests that were served.
    pub slowest_millis: u32,
}

/// A tally in a pipe.
type Packed = [[u8; 4]; 6];

impl Tally {
    pub fn failed(&self) -> u32 {
        (self.refused.saturating_add(self.cut)).saturating_add(self.bad_status)
    }

    pub fn slowest(&self) -> Duration {
        Duration::from_millis(self.slowest_millis.into())
    }

    pub fn count(&mut self, result: &Result<(), Miss>, took: Duration, is_early: bool) {
        let kind = result.as_ref().err().map(|miss| miss.kind);
        let millis = u32::try_from(took.as_millis()).unwrap_or(u32::MAX);
        self.add([
            kind.is_none().into(),
            (kind == Some(MissKind::Refused)).into(),
            (kind == Some(MissKind::Cut)).into(),
            (kind == Some(MissKind::BadStatus)).into(),
            (kind.is_some() && is_early).into(),
            if kind.is_none() { millis } else { 0 },
        ]);
    }

    fn add(&mut self, [served, refused, cut, bad_status, failed_early, millis]: [u32; 6]) {
        self.served = self.served.saturating_add(served);
        self.refused = self.refused.saturating_add(refused);
        self.cut = self.cut.saturating_add(cut);
        self.bad_status = self.bad_status.saturating_add(bad_status);
        self.failed_early = self.failed_early.saturating_add(failed_early);
        self.slowest_millis = self.slowest_millis.max(millis);
    }

    /// Says whether it was sent. It is numbers alone: PID 1 reads nothing that a peer wrote.
    pub fn send(&self, pipe: &OwnedFd) -> bool {
        let numbers = [
            self.served,
            self.refused,
            self.cut,
            self.bad_status,
            self.failed_early,
            self.slowest_millis,
        ];
        let packed: Packed = numbers.map(u32::to_ne_bytes);
        write(pipe, packed.as_flattened()).is_ok()
    }

    /// The sum of those that were sent. `pipe` does not block.
    pub fn collect(pipe: &OwnedFd) -> Self {
        let mut sum = Self::default();
        let mut packed = Packed::default();
        while read(pipe, packed.as_flattened_mut()) == Ok(size_of::<Packed>()) {
            sum.add(packed.map(u32::from_ne_bytes));
        }
        sum
    }
}
