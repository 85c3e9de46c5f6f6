//! The actor's own end. It is this test binary under the name `actor`, taking over before Rust's
//! runtime can change the signal state that it inherited.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::sched::{CloneFlags, setns};
use nix::sys::wait::waitpid;
use nix::unistd::{self, ForkResult, Pid};

use super::{become_nobody, bits, count_processes, namespace, set_mask};

#[used]
// SAFETY: the section holds pointers to functions that libc calls before `main`.
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        let args: Vec<String> = std::env::args_os()
            .map(|arg| arg.to_string_lossy().into())
            .collect();
        if args
            .first()
            .is_some_and(|program| Path::new(program).ends_with("actor"))
        {
            play(&args[1], &args[2..]);
        }
    }
    before_main
};

fn play(name: &str, args: &[String]) -> ! {
    if name == "unshare" {
        namespace::enter(Path::new("inner-pid")).unwrap();
        panic!("{}", Command::new(&args[0]).args(&args[1..]).exec());
    }
    if name == "without-main-thread" {
        let name = args[0].clone();
        set_mask(u64::MAX);
        std::thread::spawn(move || play(&name, &[]));
        // SAFETY: it ends this thread alone, which owns nothing that the other uses.
        unsafe { libc::syscall(libc::SYS_exit, 0) };
    }
    if let ("visitor", [pid]) = (name, args) {
        send_children_to(pid);
        quit(waitpid(fork(|| play(name, &[])), None).map_or(1, |_| 0));
    }
    // SAFETY: the call only asks whether a descriptor is open.
    let open: Vec<i32> = (0..16)
        .filter(|&fd| unsafe { libc::fcntl(fd, libc::F_GETFD) } >= 0)
        .collect();
    let (mask, ignored) = inherited_signals();
    set_mask(!ignored);

    let stream =
        UnixStream::connect(Path::new(&std::env::var("TEST_FOLDER").unwrap()).join("stage"))
            .unwrap();
    for order in BufReader::new(&stream).lines().map_while(Result::ok) {
        let (verb, rest) = order.split_once(' ').unwrap_or((&order, ""));
        let answer = match verb {
            "name" => name.into(),
            "mask" => mask.to_string(),
            "ignored" => ignored.to_string(),
            "descriptors" => format!("{open:?}"),
            _ => obey(verb, rest),
        };
        let _ = (&stream).write_all(format!("{answer}\n").as_bytes());
    }
    quit(99)
}

/// The blocked signals, and the ignored ones.
fn inherited_signals() -> (u64, u64) {
    let mut mask = 0u64;
    // SAFETY: the set has the size given.
    unsafe {
        libc::syscall(
            libc::SYS_rt_sigprocmask,
            libc::SIG_BLOCK,
            0usize,
            &raw mut mask,
            8usize,
        )
    };
    let is_ignored = |&signal: &i32| {
        let mut action = [0usize; 4];
        // SAFETY: the kernel's `sigaction` fits, and starts with the handler.
        unsafe {
            libc::syscall(
                libc::SYS_rt_sigaction,
                signal,
                0usize,
                &raw mut action,
                8usize,
            )
        };
        action[0] == libc::SIG_IGN
    };
    // Whatever started the tests may have left 32 and 33 ignored.
    (
        mask,
        bits(
            &(1..=64)
                .filter(is_ignored)
                .filter(|signal| ![32, 33].contains(signal))
                .collect::<Vec<_>>(),
        ),
    )
}

fn obey(verb: &str, rest: &str) -> String {
    let number = || rest.parse::<i32>().unwrap();
    let anything = !bits(&[libc::SIGCONT, libc::SIGCHLD]);
    match verb {
        "signal" => return take_signal(anything, 60).unwrap_or("none".into()),
        "pending" => {
            return std::iter::from_fn(|| take_signal(anything, 0))
                .collect::<Vec<_>>()
                .join(" ");
        }
        "cont" => return take_signal(bits(&[libc::SIGCONT]), 60).unwrap_or("none".into()),
        "pid" => return unistd::getpid().to_string(),
        "foreground" => {
            return (unistd::tcgetpgrp(std::io::stdin()) == Ok(unistd::getpgrp())).to_string();
        }
        "read" => return std::io::stdin().lines().next().unwrap().unwrap(),
        "processes" => return count_processes("/proc").to_string(),
        "exit" => quit(number()),
        // A signal that is not held has its default action.
        "unblock" => set_mask(!bits(
            &rest
                .split(' ')
                .map(|word| word.parse().unwrap())
                .collect::<Vec<_>>(),
        )),
        "print" => {
            set_mask(!bits(&[libc::SIGPIPE]));
            unistd::write(std::io::stdout(), format!("{rest}\n").as_bytes())
                .map(drop)
                .unwrap();
        }
        // While it waits for a signal, /proc shows that signal as unblocked.
        "catch" => {
            extern "C" fn handler(_: i32) {}
            // SAFETY: the handler does nothing.
            unsafe { libc::signal(number(), handler as *const () as usize) };
        }
        "setsid" => unistd::setsid().map(drop).unwrap(),
        "join" => unistd::setpgid(Pid::from_raw(0), Pid::from_raw(number())).unwrap(),
        "own-group" => unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0)).unwrap(),
        "nobody" => become_nobody(),
        "dumpable" => nix::sys::prctl::set_dumpable(true).unwrap(),
        "undumpable" => nix::sys::prctl::set_dumpable(false).unwrap(),
        "spawn" => _ = fork(|| panic!("{}", Command::new("actor").arg(rest).exec())),
        "orphans" => (0..number() / 500).for_each(|_| {
            waitpid(fork(|| (0..500).for_each(|_| _ = fork(|| ()))), None).unwrap();
        }),
        "daemons" => (0..number()).for_each(|_| _ = fork(daemon)),
        _ => panic!("unknown order {verb}"),
    }
    "done".into()
}

/// Its number, followed by its value if it has one.
fn take_signal(set: u64, seconds: i64) -> Option<String> {
    let timeout = libc::timespec {
        tv_sec: seconds,
        tv_nsec: 0,
    };
    // SAFETY: zeros are a valid `siginfo_t`.
    let mut info: libc::siginfo_t = unsafe { std::mem::zeroed() };
    // SAFETY: the set has the size given, and the other pointers lead to what the call expects.
    let signal = unsafe {
        libc::syscall(
            libc::SYS_rt_sigtimedwait,
            &raw const set,
            &raw mut info,
            &raw const timeout,
            8usize,
        )
    };
    match (signal, info.si_code) {
        (..0, _) if nix::errno::Errno::last() == nix::errno::Errno::EINTR => {
            take_signal(set, seconds)
        }
        (..0, _) => None,
        (_, libc::SI_QUEUE) => {
            // SAFETY: a queued signal has a value.
            let value = unsafe { info.si_value() };
            Some(format!("{signal}={}", value.sival_ptr.addr()))
        }
        _ => Some(signal.to_string()),
    }
}

/// Leaves the group, and records its TERM as one byte in the file `stopped`.
fn daemon() {
    unistd::setsid().unwrap();
    take_signal(bits(&[libc::SIGTERM]), 600).unwrap();
    std::fs::File::options()
        .create(true)
        .append(true)
        .open("stopped")
        .unwrap()
        .write_all(b".")
        .unwrap();
}

fn fork(work: impl FnOnce()) -> Pid {
    // SAFETY: an actor has one thread.
    match unsafe { unistd::fork() }.unwrap() {
        ForkResult::Parent { child } => child,
        ForkResult::Child => {
            // The line to the test.
            // SAFETY: the child never returns to the code that owns it.
            unsafe { libc::close(3) };
            work();
            quit(0)
        }
    }
}

fn quit(code: i32) -> ! {
    // SAFETY: it only ends the process.
    unsafe { libc::_exit(code) }
}

/// Our next children are born in the PID namespace of this process.
fn send_children_to(pid: &str) {
    let join = |kind| {
        setns(
            std::fs::File::open(format!("/proc/{pid}/ns/{kind}")).unwrap(),
            CloneFlags::empty(),
        )
        .unwrap()
    };
    if !unistd::geteuid().is_root() {
        join("user");
    }
    join("pid");
}
