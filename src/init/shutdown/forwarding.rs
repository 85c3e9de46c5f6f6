//! A signal arrives: it is a stop request, or it is passed on.
//!
//! A process in `sigwait` shows no handler, and only its sleep there gives it away. While it is being
//! woken or falling asleep, it looks like one that would die. A signal would then pass it by, or go
//! to its script and end the container. So the signal is kept for it until a look can tell.

use std::time::Duration;

use super::classify::{Member, Tree};
use super::protocol::{Action, Alarm, Look, Order, Purpose, Reason, Target, Timer};
use super::{Leftovers, Scope, Shutdown, Time, classify, scope};
use crate::process::Pid;
use crate::signal::{Received, Signal};
use crate::snapshot::Depth;

/// A process that has shown no handler for this long, and has never been seen asleep, is simply busy.
const PATIENCE: Duration = Duration::from_millis(250);
/// The shortest time that a process is given to get to a CPU. The pauses double from there.
const PAUSE: Duration = Duration::from_millis(1);

/// The signals that may still have somebody to go to.
#[derive(Default)]
pub struct Forwards {
    /// In the order in which they came.
    queue: Vec<Forward>,
    next_look: Time,
}

struct Forward {
    signal: Signal,
    value: Option<usize>,
    arrived: Time,
    has_had_look: bool,
    /// Once a handler has had it, only these may still get it.
    kept_for: Option<Vec<Pid>>,
}

impl Forwards {
    /// A reload that came before the stop must not land in the middle of it.
    pub fn drop_all(&mut self) {
        self.queue.clear();
    }

    /// Moves the alarm to the time of the next look, if that is earlier.
    pub fn ring_by_next_look(&self, alarm: &mut Option<Alarm>) {
        let (at, timer) = (self.next_look, Timer::Forward);
        if !self.queue.is_empty() {
            alarm.get_or_insert(Alarm { at, timer }).ring_by(at, timer);
        }
    }
}

impl Shutdown<'_> {
    pub(super) fn on_signal(&mut self, now: Time, received: Received) {
        let Some(signal) = self.policy.rewrite(received.signal) else {
            return;
        };
        let has_ended = self.command.has_ended();
        // A typed signal comes to us only when we could not lend the application the terminal.
        let typed = received.typed && self.policy.typed_signals_go_to_group && !has_ended;
        if self.policy.stop_on.contains(signal) && !typed {
            return self.on_stop_request(now, signal);
        }
        self.command.note(now, signal, received);
        let to_group = typed || self.policy.forwards_to_group;
        let seeks_handlers = (self.policy.scope == Scope::App && !to_group)
            || (self.policy.leftovers == Leftovers::Wait && has_ended);
        // Pausing and continuing are for the job as a whole, and need no handler.
        if seeks_handlers && !signal.is_job_control() && signal != Signal::CONT {
            self.forwards.queue.push(Forward {
                signal,
                value: received.value,
                arrived: now,
                has_had_look: false,
                kept_for: None,
            });
            self.look_for_handlers();
        } else {
            self.command
                .forward(now, to_group, signal, received.value, &mut self.actions);
        }
    }

    pub(super) fn look_for_handlers(&mut self) {
        let is_deep = (self.forwards.queue.iter()).any(|it| it.signal.is_beyond_stat());
        let depth = if is_deep { Depth::Deep } else { Depth::Plain };
        self.actions.push(Action::Look(Purpose::Forward, depth));
    }

    pub(super) fn forward_to_handlers(&mut self, now: Time, look: Look) {
        let command = (!self.command.has_ended()).then_some(self.command.pid);
        let snapshot = look.snapshot.unwrap_or_default();
        let tree = classify::classify(snapshot, command, None, Signal::TERM);
        let mut needs_second_look = false;
        for mut forward in std::mem::take(&mut self.forwards.queue) {
            if self.offer(now, &mut forward, &tree) {
                continue;
            }
            needs_second_look = !std::mem::replace(&mut forward.has_had_look, true);
            let waited = now.saturating_sub(forward.arrived);
            self.forwards.next_look = now.saturating_add(waited.max(PAUSE));
            self.forwards.queue.push(forward);
        }
        if needs_second_look {
            self.look_for_handlers();
        }
    }

    /// Sends the signal to those that plainly handle it, and says whether that is the end of it.
    // Apart, it takes fewer bytes.
    #[inline(never)]
    fn offer(&mut self, now: Time, forward: &mut Forward, tree: &Tree) -> bool {
        let Forward { signal, value, .. } = *forward;
        // One look is never enough: a process may wake between the reading of its masks and of its sleep.
        let may_be_in_sigwait = |member: &Member| {
            now < forward.arrived.saturating_add(PATIENCE)
                && (!forward.has_had_look || member.process.is_on_run_queue())
        };
        // Nobody has detached, so the signal is the command's whatever it does with it.
        let is_direct = tree.members.first().is_some_and(|it| it.is_command);
        let (mut doubted, mut is_taken) = (Vec::new(), forward.kept_for.is_some());
        for handler in scope::handlers(tree, signal, &may_be_in_sigwait) {
            if (forward.kept_for.as_ref()).is_some_and(|pids| !pids.contains(&handler.pid())) {
                continue;
            }
            if handler.dies_of(signal) && !(handler.is_command && is_direct) {
                doubted.push(handler.pid());
                if forward.has_had_look {
                    self.actions.debug(format_args!(
                        "keeping {signal} for {}: it shows no handler, but may be in sigwait",
                        handler.process
                    ));
                }
            } else if !handler.is_command {
                is_taken = true;
                self.actions.push(Action::Send(Order {
                    target: Target::Process(handler.pid()),
                    signal,
                    value,
                    reason: Reason::Handler,
                }));
            }
        }
        let is_over = doubted.is_empty();
        if is_over && !is_taken {
            self.command
                .forward(now, false, signal, value, &mut self.actions);
        }
        forward.kept_for = is_taken.then_some(doubted);
        is_over
    }
}
