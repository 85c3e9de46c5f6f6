//! Reading `/proc`. A process may vanish at any moment, so every answer is optional.

use std::fmt::{self, Display, Formatter};
use std::os::fd::AsRawFd;

use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;

use crate::process::Pid;
use crate::signal::{Signal, SignalSet};
use crate::text::{Escaped, decimal, split_once};

/// The contents of `/proc/PROCESS/FILE`.
pub fn read(process: &dyn Display, file: &str) -> Option<Vec<u8>> {
    let path = format!("/proc/{process}/{file}");
    let fd = open(
        path.as_str(),
        OFlag::O_RDONLY | OFlag::O_CLOEXEC,
        Mode::empty(),
    )
    .ok()?;
    let mut contents = Vec::new();
    let mut buffer = [0; 1024];
    loop {
        let length = nix::unistd::read(&fd, &mut buffer).ok()?;
        contents.extend_from_slice(buffer.get(..length)?);
        if length < buffer.len() {
            return Some(contents);
        }
    }
}

/// Every visible process. The kernel lists them in ascending order.
pub fn pids() -> Option<Vec<i32>> {
    // `read_dir` would start libc's allocator, which costs more than the listing.
    let flags = OFlag::O_RDONLY | OFlag::O_DIRECTORY | OFlag::O_CLOEXEC;
    let folder = open(c"/proc", flags, Mode::empty()).ok()?;
    let (mut pids, mut buffer) = (Vec::new(), [0u8; 4096]);
    loop {
        let (fd, room) = (folder.as_raw_fd(), buffer.len());
        // SAFETY: the buffer has the size given.
        let length = unsafe { libc::syscall(libc::SYS_getdents64, fd, buffer.as_mut_ptr(), room) };
        let mut entries = buffer.get(..usize::try_from(length).ok()?)?;
        if entries.is_empty() {
            break;
        }
        // A `linux_dirent64` has its length at byte 16, and its name from byte 19.
        while let Some(&[low, high]) = entries.get(16..18) {
            let (entry, rest) = entries.split_at_checked(u16::from_ne_bytes([low, high]).into())?;
            pids.extend(decimal::<i32>(split_once(entry.get(19..)?, 0)?.0));
            entries = rest;
        }
    }
    Some(pids)
}

/// Whether `/proc` is there and numbers processes as our own PID namespace does.
pub fn is_usable() -> bool {
    let own_pid = nix::unistd::getpid().as_raw();
    read(&"self", "status").is_some_and(|status| {
        // In the /proc of an outer namespace, NSpid has one number for each level.
        field(&status, "NSpid:")
            .or_else(|| field(&status, "Pid:"))
            .and_then(decimal)
            == Some(own_pid)
    })
}

fn field<'a>(status: &'a [u8], label: &str) -> Option<&'a [u8]> {
    let mut lines = status.split(|&byte| byte == b'\n');
    lines
        .find_map(|line| line.strip_prefix(label.as_bytes()))
        .map(<[u8]>::trim_ascii)
}

/// The time since boot in the unit of [`Stat::started`], a hundredth of a second.
pub fn uptime() -> Option<u64> {
    let text = read(&".", "uptime")?;
    let mut digits = split_once(&text, b' ')?.0.to_vec();
    digits.retain(|&byte| byte != b'.');
    decimal(&digits)
}

/// The name of a process in our PID namespace.
pub fn name(pid: i32) -> Option<Vec<u8>> {
    is_usable()
        .then(|| Stat::read(pid))
        .flatten()
        .map(|stat| stat.name)
}

/// Shows a process by name and id. It reads `/proc` only when it is shown.
pub struct Named(pub Pid);

impl Display for Named {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match name(self.0.raw()) {
            Some(name) => write!(f, "{} (pid {})", Escaped(&name), self.0),
            None => write!(f, "pid {}", self.0),
        }
    }
}

/// What `/proc/PID/stat` says.
#[derive(Debug, PartialEq)]
pub struct Stat {
    pub pid: i32,
    pub name: Vec<u8>,
    /// A zombie with no thread left.
    pub ended: bool,
    /// It is not waiting for an event.
    pub busy: bool,
    pub parent: i32,
    pub group: i32,
    pub started: u64,
    /// Blocked, ignored and caught signals, up to 31.
    masks: [SignalSet; 3],
}

impl Stat {
    pub fn read(pid: i32) -> Option<Self> {
        Self::parse(pid, &read(&pid, "stat")?)
    }

    fn parse(pid: i32, line: &[u8]) -> Option<Self> {
        // The name is in parentheses, and may itself hold any byte.
        let (_, rest) = split_once(line, b'(')?;
        let (name, rest) = rest.split_at_checked(rest.iter().rposition(|&byte| byte == b')')?)?;
        // Numbered as in proc(5), where the name is field 2.
        let field = |number: usize| {
            rest.split(|&byte| byte == b' ')
                .nth(number.saturating_sub(2))
        };
        let mask = |number: usize| field(number).and_then(decimal).map(SignalSet);
        Some(Self {
            pid,
            name: name.to_vec(),
            ended: matches!(field(3)?, b"Z" | b"X") && matches!(field(20)?, b"0" | b"1"),
            busy: matches!(field(3)?, b"R" | b"D"),
            parent: decimal(field(4)?)?,
            group: decimal(field(5)?)?,
            started: decimal(field(22)?)?,
            masks: [mask(32)?, mask(33)?, mask(34)?],
        })
    }

    /// Whether `signal` would have no effect on this process.
    pub fn ignores(&self, signal: Signal) -> bool {
        if signal.number() > 31 {
            let ignored = read(&self.pid, "status").and_then(|status| {
                u64::from_str_radix(str::from_utf8(field(&status, "SigIgn:")?).ok()?, 16).ok()
            });
            return SignalSet(ignored.unwrap_or(0)).contains(signal);
        }
        let [blocked, ignored, caught] = self.masks.map(|mask| mask.contains(signal));
        ignored || (signal.is_ignored_by_default() && !caught && !blocked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stat(name: &str, state: char, threads: u8) -> Stat {
        let line = format!(
            "7 ({name}) {state} 3 5 5 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 {threads} 0 999 1 1 1 1 1 1 0 0 0 0 6 16384 0 0\n"
        );
        Stat::parse(7, line.as_bytes()).unwrap()
    }

    #[test]
    fn a_name_cannot_shift_the_fields() {
        let stat = stat("a) Z 1 (b\n", 'S', 1);
        assert_eq!(stat.name, b"a) Z 1 (b\n");
        assert_eq!(
            (stat.ended, stat.parent, stat.group, stat.started),
            (false, 3, 5, 999)
        );
    }

    #[test]
    fn a_zombie_with_running_threads_has_not_ended() {
        assert!(stat("app", 'Z', 1).ended);
        assert!(!stat("app", 'Z', 2).ended);
    }

    #[test]
    fn ignoring_covers_the_default_action() {
        let stat = stat("job", 'S', 1);
        let signals = [
            Signal::INT,
            Signal::QUIT,
            Signal::WINCH,
            Signal::TERM,
            Signal::PIPE,
        ];
        assert_eq!(
            signals.map(|signal| stat.ignores(signal)),
            [true, true, true, false, false]
        );
    }
}
