//! Finding drainit's descendants in `/proc`.
//!
//! It reads every process, because many kernels are built without `/proc/PID/task/TID/children`.

use std::cell::LazyCell;

use super::pipes;
use super::procfs::{self, Stat};
use crate::process::{Pid, Process};
use crate::signal::Signal;

/// One second.
const YOUTH_TICKS: u64 = 100;

/// The live descendants in the order of their ids, or `None` when `/proc` does not show them.
pub fn list(stop_signal: Signal) -> Option<Vec<Process>> {
    let own_pid = nix::unistd::getpid().as_raw();
    let family = family_of(own_pid)?;
    let young_since =
        LazyCell::new(|| procfs::uptime().map_or(u64::MAX, |now| now.saturating_sub(YOUTH_TICKS)));
    let live = family
        .into_iter()
        .filter(|stat| !stat.ended)
        .filter_map(|stat| {
            Some(Process {
                pid: Pid::new(stat.pid)?,
                started: stat.started,
                parent: Pid::new(stat.parent).filter(|parent| parent.raw() != own_pid),
                group: Pid::new(stat.group),
                ignores: stat.ignores(stop_signal),
                name: stat.name,
                input: None,
                outputs: Vec::new(),
                is_starting: stat.busy && stat.started >= *young_since,
            })
        });
    let mut processes: Vec<Process> = live.collect();
    pipes::fill_in(&mut processes);
    Some(processes)
}

/// All descendants of `ancestor`, zombies included.
fn family_of(ancestor: i32) -> Option<Vec<Stat>> {
    if !procfs::is_usable() {
        return None;
    }
    let mut all: Vec<Stat> = procfs::pids()?
        .into_iter()
        .filter(|&pid| pid != ancestor)
        .filter_map(Stat::read)
        .collect();
    let index_of = |all: &[Stat], pid: i32| all.binary_search_by_key(&pid, |stat| stat.pid).ok();

    // A parent that ended in the middle of the listing has left its child to somebody else.
    for index in 0..all.len() {
        let orphan = all.get(index).filter(|stat| {
            ![0, ancestor].contains(&stat.parent) && index_of(&all, stat.parent).is_none()
        });
        if let (Some(fresh), Some(stale)) = (
            orphan.and_then(|stat| Stat::read(stat.pid)),
            all.get_mut(index),
        ) {
            *stale = fresh;
        }
    }

    let descends = |stat: &Stat| {
        let lineage =
            std::iter::successors(Some(stat), |stat| all.get(index_of(&all, stat.parent)?));
        // The bound ends a loop that reused ids could form.
        lineage.take(all.len()).any(|stat| stat.parent == ancestor)
    };
    let mut keep = all.iter().map(descends).collect::<Vec<bool>>().into_iter();
    all.retain(|_| keep.next() == Some(true));
    // We only look while we have a child, so an empty list means that `hidepid` hides it.
    (!all.is_empty()).then_some(all)
}
