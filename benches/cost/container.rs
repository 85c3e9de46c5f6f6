//! A program as PID 1 of its own PID and mount namespaces.

use std::cell::Cell;
use std::convert::Infallible;
use std::ffi::{CStr, CString, c_char};
use std::fs::{self, File};
use std::io::{PipeReader, PipeWriter, pipe};
use std::os::fd::OwnedFd;
use std::time::Instant;

use nix::fcntl::{OFlag, open};
use nix::sched::{CloneFlags, clone, setns, unshare};
use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{Pid, dup2_stderr, dup2_stdin, dup2_stdout, setsid};

use crate::process::Process;
use crate::programs::LOG;
use crate::sampling::now;
use crate::{PATIENCE, Result, namespace};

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
    reaped: Cell<bool>,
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
        Self::spawn(command, namespace::KINDS, namespace::mount_own_proc)
    }

    /// `arrive` runs in the new process, and may only make system calls.
    fn spawn(
        command: &[String],
        new_namespaces: CloneFlags,
        arrive: impl Fn() -> nix::Result<()>,
    ) -> Result<Self> {
        let words = command.iter().map(|word| CString::new(word.as_str()));
        let words = words.collect::<std::result::Result<Vec<_>, _>>()?;
        let argv = pointers(words.iter().map(CString::as_c_str));
        let envp = pointers(ENVIRONMENT.into_iter());
        let ((its_stdin, stdin), (stdout, its_stdout)) = (pipe()?, pipe()?);
        let log = File::options().create(true).append(true).open(LOG)?;
        let (mut started, mut mounts, mut failure) = (0.0, None, None);

        let mut enter = || -> nix::Result<Infallible> {
            arrive()?;
            mounts = Some(open(c"/proc/self/ns/mnt", OFlag::O_CLOEXEC, Mode::empty())?);
            unshare(CloneFlags::CLONE_FILES)?;
            dup2_stdin(&its_stdin)?;
            dup2_stdout(&its_stdout)?;
            dup2_stderr(&log)?;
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
        let flags = new_namespaces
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
            reaped: Cell::new(false),
            started,
            _mounts: mounts,
            stdin: Some(stdin),
            stdout,
        })
    }

    /// The seconds that a command takes from `execve` to being reaped.
    pub fn time(command: &[String]) -> Result<f64> {
        Self::start(command)?.lifetime()
    }

    /// The same for a command that joins this container, as an exec probe does.
    pub fn time_inside(&self, command: &[String]) -> Result<f64> {
        let its = |kind| File::open(self.process().path(kind));
        let (mounts, home) = (its("ns/mnt")?, File::open("/proc/self/ns/pid")?);
        // This moves only the children that are born from now on.
        setns(its("ns/pid")?, CloneFlags::CLONE_NEWPID)?;
        let visitor = Self::spawn(command, CloneFlags::empty(), || {
            setns(&mounts, CloneFlags::CLONE_NEWNS)
        });
        setns(home, CloneFlags::CLONE_NEWPID)?;
        visitor?.lifetime()
    }

    fn lifetime(self) -> Result<f64> {
        Ok(self.wait()? - self.started)
    }

    /// Waits for a successful exit, and returns the clock.
    pub fn wait(&self) -> Result<f64> {
        let status = waitpid(self.pid, None)?;
        self.reaped.set(true);
        match status {
            WaitStatus::Exited(_, 0) => Ok(now()?),
            status => Err(format!("{} ended with {status:?}", self.name).into()),
        }
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill(self.pid, signal)?)
    }

    /// Waits until just `count` processes are left, zombies included, and all are asleep.
    ///
    /// It looks from outside. Reading the container's own `/proc` would fill the kernel's cache of
    /// that, and make drainit's first look cheaper than it is in a real container.
    pub fn settle(&self, count: usize) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            let mut family = vec![self.process()];
            let mut asleep = Vec::new();
            while let Some(process) = family.pop() {
                let stat = fs::read_to_string(process.path("stat"));
                asleep.push(stat.is_ok_and(|stat| stat.contains(") S ")));
                family.extend(process.children().unwrap_or_default());
            }
            if asleep == vec![true; count] {
                return Ok(());
            }
            std::thread::yield_now();
        }
        Err(format!("{} never came to rest with {count} processes", self.name).into())
    }

    pub fn process(&self) -> Process {
        Process(self.pid)
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if !self.reaped.get() {
            let _ = self.signal(Signal::SIGKILL);
            let _ = waitpid(self.pid, None);
        }
    }
}
