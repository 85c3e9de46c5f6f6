//! A program as PID 1 of its own PID and mount namespaces, and what it costs as seen from outside.

use std::convert::Infallible;
use std::ffi::{CStr, CString, c_char};
use std::fs;
use std::io::{PipeReader, PipeWriter, pipe};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use nix::fcntl::{OFlag, open};
use nix::sched::{CloneFlags, clone, unshare};
use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::time::ClockId;
use nix::unistd::{Pid, dup2_stdin, dup2_stdout, setsid};

use crate::sampling::{now, seconds};
use crate::{Result, namespace};

/// What a pod is given when it asks for nothing.
const ENVIRONMENT: [&CStr; 11] = [
    c"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    c"HOSTNAME=web-5d8f7c9b64-x2k7q",
    c"HOME=/nonexistent",
    c"KUBERNETES_PORT=tcp://192.0.2.1:443",
    c"KUBERNETES_PORT_443_TCP=tcp://192.0.2.1:443",
    c"KUBERNETES_PORT_443_TCP_ADDR=192.0.2.1",
    c"KUBERNETES_PORT_443_TCP_PORT=443",
    c"KUBERNETES_PORT_443_TCP_PROTO=tcp",
    c"KUBERNETES_SERVICE_HOST=192.0.2.1",
    c"KUBERNETES_SERVICE_PORT=443",
    c"KUBERNETES_SERVICE_PORT_HTTPS=443",
];

pub struct Container {
    name: String,
    pid: Pid,
    /// The clock just before `execve`, when the namespaces were already made.
    started: f64,
    /// Keeps the slow teardown of the mount namespace out of PID 1's exit.
    _mounts: Option<OwnedFd>,
    pub stdin: Option<PipeWriter>,
    pub stdout: PipeReader,
}

fn pointers<'a>(strings: impl Iterator<Item = &'a CStr>) -> Vec<*const c_char> {
    strings
        .map(CStr::as_ptr)
        .chain([std::ptr::null()])
        .collect()
}

impl Container {
    pub fn start(command: &[String]) -> Result<Self> {
        let words = command.iter().map(|word| CString::new(word.as_str()));
        let words = words.collect::<std::result::Result<Vec<_>, _>>()?;
        let argv = pointers(words.iter().map(CString::as_c_str));
        let envp = pointers(ENVIRONMENT.into_iter());
        let ((its_stdin, stdin), (stdout, its_stdout)) = (pipe()?, pipe()?);
        let (mut started, mut mounts, mut failure) = (0.0, None, None);

        let mut enter = || -> nix::Result<Infallible> {
            namespace::mount_own_proc()?;
            mounts = Some(open(c"/proc/self/ns/mnt", OFlag::O_CLOEXEC, Mode::empty())?);
            unshare(CloneFlags::CLONE_FILES)?;
            dup2_stdin(&its_stdin)?;
            dup2_stdout(&its_stdout)?;
            setsid()?;
            started = now()?;
            // SAFETY: both arrays end with a null pointer, and their strings outlive the call.
            unsafe { libc::execve(argv[0], argv.as_ptr(), envp.as_ptr()) };
            Err(nix::Error::last())
        };
        let child = Box::new(|| {
            failure = enter().err();
            1
        });
        // The tests fork instead. With shared memory, `execve` has no copy of this process to tear
        // down on the clock.
        let flags = namespace::KINDS
            | CloneFlags::CLONE_VM
            | CloneFlags::CLONE_VFORK
            | CloneFlags::CLONE_FILES;
        // SAFETY: this thread sleeps until the child has exec'd or ended. The child makes only
        // system calls, on a stack that is ample for them.
        let pid = unsafe { clone(child, &mut vec![0; 1 << 16], flags, Some(libc::SIGCHLD)) }
            .map_err(|error| format!("{}: {error}", namespace::NEEDED))?;

        let name = command.join(" ");
        if let Some(error) = failure {
            return Err(format!("cannot start {name}: {error}").into());
        }
        Ok(Self {
            name,
            pid,
            started,
            _mounts: mounts,
            stdin: Some(stdin),
            stdout,
        })
    }

    /// The seconds that a command takes from `execve` to being reaped.
    pub fn time(command: &[String]) -> Result<f64> {
        let container = Self::start(command)?;
        Ok(container.wait()? - container.started)
    }

    /// Waits for a successful exit, and returns the clock.
    pub fn wait(&self) -> Result<f64> {
        match waitpid(self.pid, None)? {
            WaitStatus::Exited(_, 0) => Ok(now()?),
            status => Err(format!("{} ended with {status:?}", self.name).into()),
        }
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill(self.pid, signal)?)
    }

    /// Waits until just `count` processes are left, zombies included, and all are asleep.
    pub fn settle(&self, count: usize) -> Result<()> {
        let deadline = Instant::now() + Duration::from_secs(30);
        while Instant::now() < deadline {
            let mut asleep = Vec::new();
            for entry in fs::read_dir(format!("/proc/{}/root/proc", self.pid))? {
                let entry = entry?;
                if entry.file_name().to_string_lossy().parse::<u32>().is_ok() {
                    let stat = fs::read_to_string(entry.path().join("stat"));
                    asleep.push(stat.is_ok_and(|stat| stat.contains(") S ")));
                }
            }
            if asleep == vec![true; count] {
                return Ok(());
            }
            std::thread::yield_now();
        }
        Err(format!("{} never came to rest with {count} processes", self.name).into())
    }

    /// The seconds of CPU that PID 1 has used, in the kernel and out.
    pub fn cpu(&self) -> Result<f64> {
        Ok(seconds(ClockId::pid_cpu_clock_id(self.pid)?)?)
    }

    /// A number from one of PID 1's `Name: value` files in `/proc`.
    pub fn figure(&self, file: &str, name: &str) -> Result<f64> {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.pid))?;
        let value = text.lines().find_map(|line| {
            line.strip_prefix(name)?
                .strip_prefix(':')?
                .split_whitespace()
                .next()
        });
        Ok(value.ok_or(format!("no {name} in {file}"))?.parse()?)
    }
}
