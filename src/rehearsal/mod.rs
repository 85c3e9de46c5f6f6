//! The rehearsal: drainit stops its own command under a little load, and says how that went.

use std::time::Duration;

use crate::probe::Target;
use crate::signal::Signal;

/// The stop request. Runtimes send this one, unless the image's `STOPSIGNAL` names another.
pub const REQUEST: Signal = Signal::TERM;
/// The grace period of a rehearsal without `--grace`. It is Kubernetes' default.
pub const ASSUMED_GRACE: Duration = Duration::from_secs(30);

pub struct Plan {
    pub subject: Subject,
    /// How long requests go on after the stop request.
    pub lag: Duration,
    /// The policy's grace period is [`ASSUMED_GRACE`], which production will not have.
    pub assumes_grace: bool,
}

pub enum Subject {
    /// It gets requests at this target.
    Server(Target),
    /// It gets none, and is stopped after this long.
    Worker(Duration),
}
