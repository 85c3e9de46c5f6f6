//! A small model of the kernel and the driver.

use std::collections::BTreeMap;
use std::time::Duration;

use super::super::*;
use crate::process::{Input, Process};

pub const COMMAND: i32 = 2;
pub const HOOK: i32 = 900;

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// What a process does about a signal that it does not ignore.
#[derive(Clone, Copy, Debug)]
pub enum Reaction {
    Dies,
    /// Works for so many milliseconds, then exits with this code.
    Flushes(u64, u8),
    Survives,
    /// Not even KILL ends it.
    Stuck,
}

pub struct Model {
    pub parent: Option<i32>,
    pub group: i32,
    pub reaction: Reaction,
    pub ignored: Vec<Signal>,
    pub input: Option<Input>,
    pub output: Option<u64>,
    pub ends: Option<(Time, Status)>,
    /// It leaves the group between the next scan and the signals that follow from it.
    pub leaves_group: bool,
    pub starting_until: Time,
    started: u64,
    zombie: bool,
}

impl Model {
    pub fn in_group(&mut self, group: i32) -> &mut Self {
        self.group = group;
        self
    }

    pub fn ignoring(&mut self, signal: Signal) -> &mut Self {
        self.ignored.push(signal);
        self
    }

    pub fn reading(&mut self, pipe: u64) -> &mut Self {
        self.input = Some(Input {
            pipe: (0, pipe),
            unread_bytes: 0,
        });
        self
    }

    pub fn writing(&mut self, pipe: u64) -> &mut Self {
        self.output = Some(pipe);
        self
    }
}

#[derive(Debug)]
pub struct Delivery {
    pub at: Time,
    pub pid: i32,
    pub signal: Signal,
    /// It passes on a signal that drainit had just received.
    pub relayed: bool,
}

pub struct World<'a> {
    machine: Shutdown<'a>,
    pub now: Time,
    pub has_proc: bool,
    /// `None` for a hook that cannot start.
    pub hook: Option<(Time, Status)>,
    pub processes: BTreeMap<i32, Model>,
    /// Without the CONTs, and without what a process ignored.
    pub deliveries: Vec<Delivery>,
    pub actions: Vec<(Time, Action)>,
    pub exit: Option<(Time, u8)>,
    pub command_end: Option<Time>,
    relaying: bool,
    births: u64,
}

fn pid(raw: i32) -> Pid {
    Pid::new(raw).unwrap()
}

impl<'a> World<'a> {
    pub fn new(policy: &'a Policy, command: Reaction) -> Self {
        let mut world = Self {
            machine: Shutdown::new(policy, pid(COMMAND)),
            now: Time::ZERO,
            has_proc: true,
            hook: None,
            processes: BTreeMap::new(),
            deliveries: Vec::new(),
            actions: Vec::new(),
            exit: None,
            command_end: None,
            relaying: false,
            births: 0,
        };
        world.spawn(COMMAND, None, command);
        world
    }

    /// A new process in its parent's group, or in its own if drainit is the parent.
    pub fn spawn(&mut self, id: i32, parent: Option<i32>, reaction: Reaction) -> &mut Model {
        self.births += 1;
        let group = parent.map_or(id, |parent| self.processes[&parent].group);
        let (ignored, started) = (Vec::new(), self.births);
        let (input, output, ends, zombie) = (None, None, None, false);
        let model = Model {
            parent,
            group,
            reaction,
            ignored,
            input,
            output,
            ends,
            leaves_group: false,
            starting_until: Time::ZERO,
            started,
            zombie,
        };
        assert!(self.processes.insert(id, model).is_none());
        self.process(id)
    }

    pub fn child(&mut self, id: i32, reaction: Reaction) -> &mut Model {
        self.spawn(id, Some(COMMAND), reaction)
    }

    pub fn process(&mut self, id: i32) -> &mut Model {
        self.processes.get_mut(&id).unwrap()
    }

    pub fn signal(&mut self, signal: Signal) {
        self.receive(Received {
            signal,
            value: None,
            typed: false,
            sender: None,
        });
    }

    pub fn receive(&mut self, received: Received) {
        self.relaying =
            self.machine.is_stopping() || !self.machine.policy.stop_on.contains(received.signal);
        self.feed(Event::Signal(received));
        self.relaying = false;
        self.pass(0);
    }

    pub fn end(&mut self, id: i32, code: u8) {
        self.process(id).ends = Some((self.now, Status::Exited(code)));
        self.pass(0);
    }

    pub fn next_tick(&self) -> Option<Time> {
        self.machine.next_tick()
    }

    /// Lets time pass, jumping from one event to the next.
    pub fn pass(&mut self, millis: u64) {
        let until = self.now + ms(millis);
        for _ in 0..100_000 {
            let death = self
                .processes
                .iter()
                .filter_map(|(&id, model)| Some((model.ends?.0, id)))
                .min();
            match (death, self.next_tick()) {
                _ if self.exit.is_some() => return,
                (Some((at, id)), tick) if at <= until && tick.is_none_or(|tick| at <= tick) => {
                    self.now = self.now.max(at);
                    self.die(id);
                }
                (_, Some(tick)) if tick <= until => {
                    self.now = self.now.max(tick);
                    self.feed(Event::Tick);
                }
                _ => return self.now = until,
            }
        }
        panic!("the machine spins at {:?}", self.now);
    }

    /// When, in milliseconds, a process got which signal.
    pub fn got(&self, id: i32) -> Vec<(u128, Signal)> {
        let own = self.deliveries.iter().filter(|delivery| delivery.pid == id);
        own.map(|delivery| (delivery.at.as_millis(), delivery.signal))
            .collect()
    }

    /// Waits for the exit, and returns its time in milliseconds and its code.
    pub fn finish(&mut self) -> (u128, u8) {
        self.pass(600_000);
        self.exit
            .map(|(at, code)| (at.as_millis(), code))
            .expect("drainit never exits")
    }

    pub fn warnings(&self) -> Vec<String> {
        let notices = self.actions.iter().filter_map(|(_, action)| match action {
            Action::Report(notice) if notice.level() == log::Level::Warn => {
                Some(notice.to_string())
            }
            _ => None,
        });
        notices.collect()
    }

    pub fn feed(&mut self, event: Event) {
        if self.exit.is_some() {
            return;
        }
        for action in self.machine.step(self.now, event) {
            self.actions.push((self.now, action.clone()));
            match action {
                Action::Send { target, signal, .. } => self.send(target, signal),
                Action::Scan(signal) => self.scan(signal),
                Action::StartHook => self.start_hook(),
                Action::Exit(code) => self.exit = Some((self.now, code)),
                Action::Publish(_) | Action::Report(_) | Action::Explain(_) => {}
            }
        }
    }

    fn die(&mut self, id: i32) {
        let model = self.process(id);
        let (status, parent, group) = (
            model.ends.take().unwrap().1,
            model.parent,
            Pid::new(model.group),
        );
        model.zombie = true;
        self.processes
            .values_mut()
            .filter(|model| model.parent == Some(id))
            .for_each(|model| model.parent = None);
        if id == COMMAND && self.command_end.is_none() {
            self.feed(Event::CommandEnded {
                status,
                others_alive: self.processes.len() > 1,
            });
            self.processes.remove(&id);
            self.command_end = Some(self.now);
        } else {
            self.processes.remove(&id);
            if parent.is_some() {
                return;
            }
            self.feed(Event::ChildEnded {
                pid: pid(id),
                group,
                status,
            });
        }
        self.feed(Event::Reaped {
            children_left: !self.processes.is_empty(),
        });
    }

    fn start_hook(&mut self) {
        if let Some((runs_for, status)) = self.hook {
            self.spawn(HOOK, None, Reaction::Dies).ends = Some((self.now + runs_for, status));
            self.feed(Event::HookStarted(pid(HOOK)));
        }
    }

    fn group_is_pinned(&self) -> bool {
        let has_member = self
            .processes
            .values()
            .any(|model| model.parent.is_none() && model.group == COMMAND);
        self.command_end.is_none() || (!self.has_proc && has_member)
    }

    fn scan(&mut self, signal: Signal) {
        let live = self.processes.iter().filter(|(_, model)| !model.zombie);
        let processes = live.map(|(&id, model)| Process {
            pid: pid(id),
            started: model.started,
            parent: model.parent.map(pid),
            group: Pid::new(model.group),
            name: format!("p{id}").into(),
            ignores: model.ignored.contains(&signal),
            input: model.input,
            outputs: model.output.map(|pipe| (0, pipe)).into_iter().collect(),
            is_starting: self.now < model.starting_until,
        });
        let scan = Scan {
            processes: self.has_proc.then(|| processes.collect()),
            group_is_ours: self.group_is_pinned(),
        };
        for (&id, model) in self
            .processes
            .iter_mut()
            .filter(|(_, model)| model.leaves_group)
        {
            model.group = id;
        }
        self.feed(Event::Scanned(scan));
    }

    fn send(&mut self, target: Target, signal: Signal) {
        match target {
            Target::Process(id) => assert!(
                self.processes.contains_key(&id.raw()),
                "{id} may have been reused"
            ),
            Target::Group(id) if id.raw() == COMMAND => {
                assert!(self.group_is_pinned(), "the group may have been reused")
            }
            Target::Group(id) => assert!(
                self.processes.contains_key(&id.raw()),
                "the hook was reaped"
            ),
        }
        for (&id, model) in &mut self.processes {
            let is_target = match target {
                Target::Process(one) => one.raw() == id,
                Target::Group(group) => group.raw() == id || group.raw() == model.group,
            };
            if !is_target
                || signal == Signal::CONT
                || model.zombie
                || model.ignored.contains(&signal)
            {
                continue;
            }
            if model
                .ends
                .is_some_and(|end| end.1 == Status::Killed(Signal::KILL))
            {
                continue;
            }
            self.deliveries.push(Delivery {
                at: self.now,
                pid: id,
                signal,
                relayed: self.relaying,
            });
            let end = match (model.reaction, signal) {
                (Reaction::Stuck, _) => None,
                (Reaction::Dies, _) | (_, Signal::KILL) => Some((self.now, Status::Killed(signal))),
                (Reaction::Flushes(millis, code), _) => {
                    Some((self.now + ms(millis), Status::Exited(code)))
                }
                (Reaction::Survives, _) => None,
            };
            model.ends = model.ends.into_iter().chain(end).min_by_key(|end| end.0);
        }
    }
}
