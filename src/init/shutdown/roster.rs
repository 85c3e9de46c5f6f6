//! Who gets the stop signal, and when. It remembers who has had it.

use std::time::Duration;

use super::readers::{Plumbing, reachable};
use super::{Policy, Scan, Scope, Target, Time};
use crate::process::{Pid, Process};
use crate::signal::Signal;

/// How long a log reader is left alone once nothing writes to it and it has stopped reading.
/// Without this pause, the signal would overtake the last lines in the pipe.
const SETTLE: Duration = Duration::from_secs(1);

pub type Orders = Vec<(Target, Signal)>;

/// The circumstances of one scan.
pub struct Round<'a> {
    pub now: Time,
    pub deadline: Time,
    pub policy: &'a Policy,
    pub signal: Signal,
    /// A further stop request to pass on.
    pub repeat: Option<Signal>,
    pub command: Pid,
    pub command_ended: bool,
}

#[derive(Default)]
pub struct Roster {
    begun: bool,
    /// Some process other than the command has had the signal.
    reached_others: bool,
    /// The last scan had no `/proc` to go by.
    was_blind: bool,
    /// The processes of the last scan that had, in its order.
    entries: Vec<Entry>,
    /// When the stop counts as stalled, unless somebody takes notice of the signal before.
    stalls_at: Option<Time>,
}

#[derive(Clone, Copy)]
struct Entry {
    id: (Pid, u64),
    state: State,
    /// A process born during the stop may be clean-up work, so it gets some time.
    spared_until: Time,
    /// For a log reader: when it may be signalled, and the least backlog that it has had.
    held: Option<(Time, usize)>,
    /// It need not wait to be adopted.
    stands_in: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// It gets the signal once we have adopted it and the command has ended. One that ignored the
    /// signal waits here too, for its TERM.
    Waiting,
    /// It gets the signal as soon as it is not held.
    Due,
    /// It was in the group just before the group's signal, but may have left in between.
    Unconfirmed,
    Signalled,
}

impl Roster {
    pub fn has_begun(&self) -> bool {
        self.begun
    }

    /// Whether to scan again at once.
    pub fn needs_confirmation(&self) -> bool {
        !self.was_blind
            && self
                .entries
                .iter()
                .any(|entry| entry.state == State::Unconfirmed)
    }

    /// The signals to send now.
    pub fn orders(&mut self, round: &Round<'_>, scan: &Scan) -> Orders {
        let orders = match &scan.processes {
            Some(processes) => self.orders_by_name(round, processes, scan.group_is_ours),
            None => self
                .order_blindly(round, scan.group_is_ours)
                .into_iter()
                .collect(),
        };
        self.begun = true;
        self.was_blind = scan.processes.is_none();
        self.reached_others |= orders
            .iter()
            .any(|order| order.0 != Target::Process(round.command));
        orders
    }

    /// Without `/proc`, only the command and its group have an address.
    fn order_blindly(&self, round: &Round<'_>, group_is_ours: bool) -> Option<(Target, Signal)> {
        let (command, group) = (Target::Process(round.command), Target::Group(round.command));
        match (round.command_ended, round.repeat) {
            (false, _) if !self.begun && round.policy.scope == Scope::Group => {
                Some((group, round.signal))
            }
            (false, _) if !self.begun => Some((command, round.signal)),
            (false, repeat) => repeat.map(|signal| (command, signal)),
            (true, _) if !group_is_ours => None,
            (true, None) => (!self.reached_others).then_some((group, round.signal)),
            (true, Some(signal)) => Some((group, signal)),
        }
    }

    fn orders_by_name(
        &mut self,
        round: &Round<'_>,
        processes: &[Process],
        group_is_ours: bool,
    ) -> Orders {
        self.entries = processes
            .iter()
            .map(|process| self.entry_for(round, process))
            .collect();
        let plumbing = Plumbing::new(processes);
        self.hold_readers(round, processes, &plumbing);
        self.pick_stand_ins(round, processes, &plumbing);
        self.break_stall(round, processes);
        let mut orders = Vec::new();

        let holds_a_member = self
            .entries
            .iter()
            .any(|entry| entry.state == State::Due && entry.is_held(round));
        if !self.begun && round.policy.scope == Scope::Group && group_is_ours && !holds_a_member {
            orders.push((Target::Group(round.command), round.signal));
            for (entry, process) in self
                .entries
                .iter_mut()
                .zip(processes)
                .filter(|pair| pair.0.state == State::Due)
            {
                entry.state = match state_after(round.signal, process) {
                    State::Signalled if process.pid != round.command => State::Unconfirmed,
                    state => state,
                };
            }
        }
        for (entry, process) in self.entries.iter_mut().zip(processes) {
            if let Some(signal) = entry.signal_due(round, process) {
                if entry.state != State::Signalled {
                    entry.state = state_after(signal, process);
                }
                orders.push((Target::Process(process.pid), signal));
            }
        }
        orders
    }

    fn entry_for(&self, round: &Round<'_>, process: &Process) -> Entry {
        let id = (process.pid, process.started);
        let in_group = process.group == Some(round.command);
        let known = self
            .entries
            .binary_search_by_key(&id, |entry| entry.id)
            .ok();
        if let Some(&entry) = known.and_then(|index| self.entries.get(index)) {
            let state = match entry.state {
                State::Unconfirmed if in_group => State::Signalled,
                State::Unconfirmed => State::Waiting,
                State::Waiting | State::Due | State::Signalled => entry.state,
            };
            return Entry { state, ..entry };
        }
        let mut entry = Entry {
            id,
            state: State::Waiting,
            spared_until: round.now,
            held: None,
            stands_in: false,
        };
        if self.begun {
            entry.spared_until = round.now.saturating_add(round.policy.leftover_timeout);
            return entry;
        }
        if process.pid == round.command || (in_group && round.policy.scope == Scope::Group) {
            entry.state = State::Due;
        }
        if round.command_ended {
            // The command may have been its writer.
            entry.held = process
                .input
                .map(|input| (settled(round), input.unread_bytes));
        }
        entry
    }

    /// Holds each log reader while something writes to it, or its backlog shrinks.
    fn hold_readers(&mut self, round: &Round<'_>, processes: &[Process], plumbing: &Plumbing<'_>) {
        for (index, (entry, reader)) in self.entries.iter_mut().zip(processes).enumerate() {
            let unread = reader.input.map_or(0, |input| input.unread_bytes);
            if plumbing.writers_to(index).next().is_some() {
                entry.held = Some((Time::MAX, usize::MAX));
            } else if entry.held.is_some_and(|(_, backlog)| unread < backlog) {
                entry.held = Some((settled(round), unread));
            }
        }
    }

    /// A writer whose own turn depends on its reader's end, as in `tee log < <(app)`, takes the
    /// reader's turn. Otherwise each would wait for the other.
    fn pick_stand_ins(
        &mut self,
        round: &Round<'_>,
        processes: &[Process],
        plumbing: &Plumbing<'_>,
    ) {
        let has_its_turn = |index: usize| {
            let pair = self.entries.get(index).zip(processes.get(index));
            pair.is_some_and(|(entry, process)| {
                entry.state != State::Waiting || entry.is_ours_to_stop(round, process)
            })
        };
        let index_of = |pid: Pid| {
            processes
                .binary_search_by_key(&pid, |process| process.pid)
                .ok()
        };
        let awaited_by = |index: usize| {
            let adopter = processes
                .get(index)
                .filter(|_| !has_its_turn(index))
                .and_then(|process| {
                    index_of(
                        process
                            .parent
                            .or((!round.command_ended).then_some(round.command))?,
                    )
                });
            plumbing.writers_to(index).chain(adopter).collect()
        };
        let mut stand_ins = Vec::new();
        for reader in (0..processes.len()).filter(|&reader| has_its_turn(reader)) {
            let writers = plumbing
                .writers_to(reader)
                .filter(|&writer| !has_its_turn(writer));
            stand_ins
                .extend(writers.filter(|&writer| reachable(writer, &awaited_by).contains(&reader)));
        }
        for writer in stand_ins {
            if let Some(entry) = self.entries.get_mut(writer) {
                entry.stands_in = true;
            }
        }
    }

    /// In `sh -c 'job & httpd & wait'` the shell outlives WINCH and waits for a job that ignores it.
    /// Once nobody is left who heeds the signal, such a job need not wait to be adopted.
    fn break_stall(&mut self, round: &Round<'_>, processes: &[Process]) {
        let is_idle = |(entry, process): (&Entry, &Process)| {
            entry.is_held(round)
                || (entry.state == State::Waiting
                    && process.ignores
                    && entry.spared_until <= round.now)
        };
        let all_idle = self.entries.iter().zip(processes).all(is_idle);
        self.stalls_at = all_idle.then(|| self.stalls_at.unwrap_or(settled(round)));
        if self.stalls_at.is_some_and(|time| time <= round.now) {
            for entry in self
                .entries
                .iter_mut()
                .filter(|entry| entry.id.0 != round.command && !entry.is_held(round))
            {
                entry.stands_in = true;
            }
        }
    }
}

impl Entry {
    fn signal_due(&self, round: &Round<'_>, process: &Process) -> Option<Signal> {
        let is_ours = self.is_ours_to_stop(round, process);
        let gets_repeats =
            process.pid == round.command || (round.command_ended && process.parent.is_none());
        match (self.state, round.repeat) {
            _ if self.is_held(round) => None,
            (State::Waiting | State::Due, _) if is_ours && process.ignores => Some(Signal::TERM),
            (_, Some(repeat)) if gets_repeats => Some(repeat),
            (State::Due, _) => Some(round.signal),
            (State::Waiting, _) => is_ours.then_some(round.signal),
            (State::Unconfirmed | State::Signalled, _) => None,
        }
    }

    fn is_held(&self, round: &Round<'_>) -> bool {
        self.held.is_some_and(|(until, _)| round.now < until)
    }

    fn is_ours_to_stop(&self, round: &Round<'_>, process: &Process) -> bool {
        let is_adopted = round.command_ended && process.parent.is_none();
        (is_adopted || self.stands_in) && self.spared_until <= round.now
    }
}

/// An ignored signal does not count as sent, as long as TERM can still follow it.
fn state_after(signal: Signal, process: &Process) -> State {
    if signal == Signal::TERM || !process.ignores {
        State::Signalled
    } else {
        State::Waiting
    }
}

/// When a process that is active now may be taken for idle. It keeps half of the time that is left.
fn settled(round: &Round<'_>) -> Time {
    let half_left = round
        .deadline
        .saturating_sub(round.now)
        .checked_div(2)
        .unwrap_or_default();
    round.now.saturating_add(half_left.min(SETTLE))
}
