//! A signal arrives: it is a stop request, or it is passed on.

use std::time::Duration;

use super::classify::Member;
use super::protocol::{Action, Alarm, Glance, Look, Order, Purpose, Reason, Target, Timer};
use super::{Leftovers, Scope, Shutdown, Time, classify, scope};
use crate::signal::{Received, Signal};
use crate::snapshot::Depth;

/// A process that has shown no handler for this long, and has never been seen asleep, is simply busy.
const PATIENCE: Duration = Duration::from_millis(250);
/// The shortest time that a process is given to get to a CPU. The pauses double from there.
const PAUSE: Duration = Duration::from_millis(1);

/// The signals whose handlers have not been found yet.
#[derive(Default)]
pub struct Forwards {
    /// Each with its value and the time at which it came. They leave in that order.
    queue: Vec<(Signal, Option<usize>, Time)>,
    next_look: Time,
}

impl Forwards {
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
            self.forwards.queue.push((signal, received.value, now));
            self.look_for_handlers(Glance::First);
        } else {
            self.command
                .forward(now, to_group, signal, received.value, &mut self.actions);
        }
    }

    pub(super) fn look_for_handlers(&mut self, glance: Glance) {
        let depth = match self.forwards.queue.first() {
            Some((signal, ..)) if signal.is_beyond_stat() => Depth::Deep,
            Some(_) | None => Depth::Plain,
        };
        self.actions
            .push(Action::Look(Purpose::Forward(glance), depth));
    }

    /// Sends the oldest signal, unless it is too early to tell who handles it.
    ///
    /// A process in `sigwait` shows no handler, and only its sleep there gives it away. While it is
    /// being woken or falling asleep, it looks like one that would die. The signal would then pass it
    /// by, or go to its script and end the container.
    pub(super) fn forward_to_handlers(&mut self, now: Time, glance: Glance, look: Look) {
        let Some(&(signal, value, arrived)) = self.forwards.queue.first() else {
            return;
        };
        let command = (!self.command.has_ended()).then_some(self.command.pid);
        let tree = classify::classify(look.snapshot.unwrap_or_default(), command, None, signal);
        let waited = now.saturating_sub(arrived);
        // A process may also wake between the reading of its masks and that of its sleep.
        let may_be_in_sigwait = |member: &Member| {
            waited < PATIENCE && (glance == Glance::First || member.process.is_on_run_queue())
        };
        let handlers = scope::handlers(&tree, signal, &may_be_in_sigwait);
        // Nobody has detached, so the signal is the command's whatever it does with it.
        let is_direct = tree.members.first().is_some_and(|it| it.is_command);
        let doubted = (handlers.iter())
            .find(|handler| handler.dies_of(signal) && !(handler.is_command && is_direct));
        match (doubted, glance) {
            (Some(_), Glance::First) => return self.look_for_handlers(Glance::Second),
            (Some(doubted), Glance::Second) => {
                self.forwards.next_look = now.saturating_add(waited.max(PAUSE));
                return self.actions.debug(format_args!(
                    "holding back {signal}: {} shows no handler, but may be in sigwait",
                    doubted.process
                ));
            }
            (None, _) => {}
        }
        self.forwards.queue.remove(0);
        self.forwards.next_look = now.saturating_add(PAUSE);
        if handlers.iter().all(|handler| handler.is_command) {
            return self
                .command
                .forward(now, false, signal, value, &mut self.actions);
        }
        for handler in handlers {
            self.actions.push(Action::Send(Order {
                target: Target::Process(handler.pid()),
                signal,
                value,
                reason: Reason::Handler,
            }));
        }
    }
}
