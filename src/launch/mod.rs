//! Starting a command in a process group of its own, the same way on every libc.

mod diagnosis;
pub mod elf;
mod program;

use std::ffi::{CStr, CString};
use std::os::fd::BorrowedFd;

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;
use nix::unistd::{self, dup2_stderr, dup2_stdin, dup2_stdout, getpid, setpgid};

use crate::env::{self, Env};
use crate::process::Pid;
use crate::signal::SignalSet;
use crate::sys::spawn::{self, spawn};
use crate::sys::{exec::exec, signals, terminal::Terminal};
pub use diagnosis::{Failure, Kind, has_crlf_script};

/// Runs a text file that has no `#!` line.
const SHELL: &CStr = c"/bin/sh";

/// How the child differs from us.
#[derive(Default)]
pub struct Setup<'a> {
    /// The signals that it starts with blocked.
    pub mask: SignalSet,
    /// Signals that get their default action, even if we inherited them as ignored.
    pub default_signals: SignalSet,
    /// It becomes this terminal's foreground.
    pub terminal: Option<Terminal>,
    /// Its stdin is `/dev/null`, where that exists.
    pub no_input: bool,
    /// Its stdout and stderr.
    pub output: Option<BorrowedFd<'a>>,
    /// `LISTEN_PID` names it, and no longer us.
    pub takes_sockets: bool,
}

/// Starts `words`, and returns once the program has been exec'd.
pub fn start(words: &[CString], env: &Env<'_>, setup: &Setup<'_>) -> Result<Pid, Failure> {
    let name = words.first().map_or(c"", CString::as_c_str);
    let mut child = || {
        setup.apply();
        let listen_pid = setup
            .takes_sockets
            .then(|| CString::new(format!("LISTEN_PID={}", getpid())));
        let entries: Vec<&CStr> = (env.entries().iter())
            .map(|&entry| match &listen_pid {
                Some(Ok(own)) if env::value_of(entry, b"LISTEN_PID").is_some() => own,
                _ => entry,
            })
            .collect();
        search_and_exec(program::candidates(name, env), words, &|path, argv| {
            exec(path, argv, &entries, setup.mask)
        })
    };
    spawn(&mut child).map_err(|error| match error {
        spawn::Error::Fork(errno) => diagnosis::of_fork(name, errno),
        spawn::Error::Exec(errno) => diagnosis::of_exec(name, env, errno),
    })
}

impl Setup<'_> {
    /// Runs in the child. None of these steps is worth refusing to run the command for.
    fn apply(&self) {
        let itself = unistd::Pid::from_raw(0);
        let _ = setpgid(itself, itself);
        if let Some(terminal) = self.terminal {
            terminal.take();
        }
        if let Some(output) = self.output {
            let _ = (dup2_stdout(output), dup2_stderr(output));
        }
        if self.no_input {
            let _ = open(
                c"/dev/null",
                OFlag::O_RDONLY | OFlag::O_CLOEXEC,
                Mode::empty(),
            )
            .map(dup2_stdin);
        }
        self.default_signals.iter().for_each(signals::reset);
    }
}

/// Tries each path in turn, and picks the error to report as `execvp` does.
fn search_and_exec(
    paths: impl Iterator<Item = CString>,
    words: &[CString],
    exec: &dyn Fn(&CStr, &[&CStr]) -> Errno,
) -> Errno {
    let mut error = Errno::ENOENT;
    let argv: Vec<&CStr> = words.iter().map(CString::as_c_str).collect();
    for path in paths {
        let errno = exec(&path, &argv);
        match errno {
            Errno::ENOEXEC if program::is_plain_script(&path) => {
                let argv = [&[SHELL, &path], argv.get(1..).unwrap_or_default()].concat();
                return exec(SHELL, &argv);
            }
            Errno::EACCES | Errno::ENOENT | Errno::ENOTDIR if error == Errno::EACCES => {}
            Errno::EACCES | Errno::ENOENT | Errno::ENOTDIR => error = errno,
            _ => return errno,
        }
    }
    error
}
