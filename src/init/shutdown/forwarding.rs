//! A signal arrives: it is a stop request, or it is passed on.

use super::protocol::{Action, Look, Order, Purpose, Reason, Target};
use super::{Leftovers, Scope, Shutdown, Time, classify, scope};
use crate::signal::{Received, Signal};
use crate::snapshot::Depth;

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
            let depth = if signal.is_beyond_stat() {
                Depth::Deep
            } else {
                Depth::Plain
            };
            self.actions.push(Action::Look(
                Purpose::Forward(signal, received.value),
                depth,
            ));
        } else {
            self.command
                .forward(now, to_group, signal, received.value, &mut self.actions);
        }
    }

    pub(super) fn forward_to_handlers(
        &mut self,
        now: Time,
        signal: Signal,
        value: Option<usize>,
        look: Look,
    ) {
        let command = (!self.command.has_ended()).then_some(self.command.pid);
        let tree = classify::classify(look.snapshot.unwrap_or_default(), command, None, signal);
        let handlers = scope::handlers(&tree, signal);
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
