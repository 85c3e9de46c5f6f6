//! `--pause`: the whole life of a pod's infra container.

use super::Policy;
use crate::signal::{Signal, SignalSet};
use crate::sys::children::{self, News};
use crate::sys::signals;

/// Reaps until a stop request comes. Every signal is blocked by now.
pub fn pause(policy: &Policy) -> u8 {
    let is_request =
        |signal| policy.stop_on.contains(signal) || [Signal::TERM, Signal::INT].contains(&signal);
    loop {
        match children::news() {
            News::Ended(pid, _) => children::reap(pid),
            News::Paused(..) => {}
            News::Nothing | News::NoChildren => {
                let received = signals::wait(SignalSet::ALL, None);
                if received
                    .and_then(|received| policy.rewrite(received.signal))
                    .is_some_and(is_request)
                {
                    return 0;
                }
            }
        }
    }
}
