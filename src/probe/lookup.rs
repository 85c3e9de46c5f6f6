//! From a host to its addresses, within the deadline.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::{AsFd, OwnedFd};

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::poll::PollFlags;
use nix::unistd::{pipe2, read, write};

use super::deadline::Deadline;
use super::os_error;
use super::target::LOCALHOST;
use crate::signal::Signal;
use crate::sys::{children, net, signals};
use crate::text::Escaped;

/// Starts an answer that is a list of IPv6 or IPv4-mapped addresses. Any other answer is an error.
const FOUND: u8 = 0;

/// The addresses of a host that needs no resolver.
pub fn known(host: &str) -> Option<Vec<IpAddr>> {
    if host.eq_ignore_ascii_case(LOCALHOST) {
        return Some(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    }
    Some(vec![host.parse().ok()?])
}

/// Asks libc's resolver. That call has no timeout, so a child makes it, which can be killed.
pub fn resolve(host: &str, deadline: Deadline) -> Result<Vec<IpAddr>, String> {
    let cannot_start = |errno: Errno| format!("cannot start the name lookup: {}", os_error(errno));
    let (answers, output) = pipe2(OFlag::O_CLOEXEC).map_err(cannot_start)?;
    let child = net::in_child(&|| answer(host, &output)).map_err(cannot_start)?;
    drop(output);

    let answered = deadline.wait(answers.as_fd(), PollFlags::POLLIN, "the name lookup");
    let _ = signals::send(child, Signal::KILL);
    children::reap(child);
    answered?;

    // A write of this size reaches a pipe in one piece.
    let mut answer = vec![0; libc::PIPE_BUF];
    let length = read(&answers, &mut answer).unwrap_or(0);
    match answer.get(..length).unwrap_or_default() {
        [FOUND, addresses @ ..] => Ok((addresses.as_chunks::<16>().0.iter())
            .map(|&octets| Ipv6Addr::from(octets).to_canonical())
            .collect()),
        [] => Err("the name lookup ended without an answer".into()),
        error => Err(format!("the name lookup failed: {}", Escaped(error))),
    }
}

fn answer(host: &str, output: &OwnedFd) {
    let mut answer = vec![FOUND];
    let found = net::look_up(host, &mut |address| {
        answer.extend_from_slice(&address.octets())
    });
    let _ = write(output, found.err().unwrap_or(&answer));
}
