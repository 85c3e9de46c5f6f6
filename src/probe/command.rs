//! The command check: it passes when the command exits 0.

use std::ffi::CString;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags};
use nix::unistd::{pipe2, read};

use super::deadline::Deadline;
use super::os_error;
use super::without_secrets;
use crate::env::Env;
use crate::launch::{self, Kind, Setup};
use crate::process::{Pid, Status};
use crate::signal::Signal;
use crate::sys::children::{self, Change};
use crate::sys::signals;
use crate::text::{Escaped, Quoted};

/// How much of the output's end goes into the failure line.
const TAIL_BYTES: usize = 200;
const READ_BYTES: usize = 4096;
/// Enough to empty a pipe of the usual size, but not to be kept busy by a background child.
const LAST_READS: usize = 16;
/// How long a killed command may take to die, so that it leaves no zombie.
const DYING_TIME: Duration = Duration::from_millis(100);

pub fn check(words: &[CString], env: &Env, deadline: Deadline) -> Result<(), String> {
    let cannot_pipe = |errno: Errno| format!("cannot make a pipe: {}", os_error(errno));
    let (pipe, writer) = pipe2(OFlag::O_CLOEXEC).map_err(cannot_pipe)?;
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map_err(cannot_pipe)?;
    // The writer may have the number of a standard descriptor that we lack. A clone never does.
    let clone = (writer.try_clone()).map_err(|error| format!("cannot make a pipe: {error}"))?;
    let setup = Setup {
        no_input: true,
        output: Some(clone.as_fd()),
        ..Setup::default()
    };
    // The arguments stay out of the line, as they may hold a password: even those that were
    // run together with the name.
    let given = words.first().map_or(&[][..], |name| name.as_bytes());
    let name = without_secrets(given);
    let pid = launch::start(words, env, &setup).map_err(|failure| match failure.kind {
        Kind::NotFound if name != given => format!(
            "cannot run {}: not found; pass the program and each of its arguments as separate words, or use sh -c",
            Quoted(&name)
        ),
        _ => failure.message,
    })?;
    drop((writer, clone));

    let mut output = Output {
        pipe: Some(pipe),
        tail: Vec::new(),
    };
    let cause = match wait_for(pid, &mut output, deadline) {
        Ok(Status::Exited(0)) => return Ok(()),
        Ok(status) => format!(" {status}"),
        Err(cause) => {
            kill(pid, &mut output);
            format!(": {cause}")
        }
    };
    for _ in 0..LAST_READS {
        output.read();
    }
    let name = Quoted(given);
    let tail = output.tail.trim_ascii();
    let separator = if tail.is_empty() { "" } else { ": " };
    Err(format!("command {name}{cause}{separator}{}", Escaped(tail)))
}

/// Waits for the process, not for the end of its output, which a background child may hold open.
fn wait_for(pid: Pid, output: &mut Output, deadline: Deadline) -> Result<Status, String> {
    loop {
        while let Change::Ended(child, status) = children::next_change() {
            children::reap(child);
            if child == pid {
                return Ok(status);
            }
        }
        let mut pipe = (output.pipe.as_ref()).map(|fd| PollFd::new(fd.as_fd(), PollFlags::POLLIN));
        if deadline.poll(pipe.as_mut_slice(), "it to exit")? {
            output.read();
        }
    }
}

fn kill(pid: Pid, output: &mut Output) {
    let _ = signals::send_to_group(pid, Signal::KILL);
    // It may have left its group.
    let _ = signals::send(pid, Signal::KILL);
    let _ = wait_for(pid, output, Deadline::uninterrupted(DYING_TIME));
}

/// The command's stdout and stderr.
struct Output {
    /// `None` once every writer has closed it.
    pipe: Option<OwnedFd>,
    tail: Vec<u8>,
}

impl Output {
    /// Never blocks.
    fn read(&mut self) {
        let mut bytes = [0; READ_BYTES];
        match self.pipe.as_ref().map(|pipe| read(pipe, &mut bytes)) {
            Some(Ok(count @ 1..)) => {
                self.tail
                    .extend_from_slice(bytes.get(..count).unwrap_or_default());
                self.tail
                    .drain(..self.tail.len().saturating_sub(TAIL_BYTES));
            }
            Some(Err(Errno::EAGAIN)) => {}
            _ => self.pipe = None,
        }
    }
}
