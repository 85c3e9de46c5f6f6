//! A connected socket that never waits past the deadline.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use nix::errno::Errno;
use nix::poll::PollFlags;
use nix::sys::socket::{
    AddressFamily, MsgFlags, SockFlag, SockType, SockaddrLike, connect, getsockopt, send, socket,
    sockopt,
};
use nix::unistd::read;

use super::deadline::Deadline;
use super::os_error;
use super::stream::Stream;

pub struct Socket<'a> {
    fd: OwnedFd,
    deadline: Deadline<'a>,
}

impl<'a> Socket<'a> {
    /// Gives up connecting at `patience`, and everything later at `deadline`.
    pub fn connect(
        family: AddressFamily,
        address: &dyn SockaddrLike,
        patience: Deadline,
        deadline: Deadline<'a>,
    ) -> Result<Self, String> {
        let flags = SockFlag::SOCK_NONBLOCK | SockFlag::SOCK_CLOEXEC;
        let fd = socket(family, SockType::Stream, flags, None).map_err(os_error)?;
        match connect(fd.as_raw_fd(), address) {
            Ok(()) => {}
            Err(Errno::EINPROGRESS) => {
                patience.wait(fd.as_fd(), PollFlags::POLLOUT, "the connection")?;
                match getsockopt(&fd, sockopt::SocketError).map_err(os_error)? {
                    0 => {}
                    errno => return Err(os_error(Errno::from_raw(errno))),
                }
            }
            Err(Errno::EAGAIN) if family == AddressFamily::Unix => {
                return Err("the server's queue of connections is full".into());
            }
            Err(errno) => return Err(os_error(errno)),
        }
        Ok(Self { fd, deadline })
    }
}

impl Stream for Socket<'_> {
    fn receive(&mut self, buffer: &mut Vec<u8>) -> Result<bool, String> {
        let mut bytes = [0; 2048];
        loop {
            (self.deadline).wait(self.fd.as_fd(), PollFlags::POLLIN, "the reply")?;
            match read(&self.fd, &mut bytes) {
                Ok(count) => {
                    buffer.extend_from_slice(bytes.get(..count).unwrap_or_default());
                    return Ok(count > 0);
                }
                Err(Errno::EAGAIN) => {}
                Err(errno) => return Err(os_error(errno)),
            }
        }
    }

    fn send(&mut self, mut bytes: &[u8]) -> Result<(), String> {
        while !bytes.is_empty() {
            match send(self.fd.as_raw_fd(), bytes, MsgFlags::MSG_NOSIGNAL) {
                Ok(count) => bytes = bytes.get(count..).unwrap_or_default(),
                Err(Errno::EAGAIN) => {
                    (self.deadline).wait(
                        self.fd.as_fd(),
                        PollFlags::POLLOUT,
                        "the server to read",
                    )?;
                }
                // The server may have replied before it closed. Reading will tell.
                Err(Errno::EPIPE | Errno::ECONNRESET) => break,
                Err(errno) => return Err(os_error(errno)),
            }
        }
        Ok(())
    }
}
