//! The responder's loop. It never waits for one client or one check, and its memory is fixed.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::socket::{MsgFlags, send};
use nix::sys::time::TimeSpec;
use nix::unistd::read;

use super::check::Check;
use super::request::{Progress, Reader};
use crate::probe::Target;
use crate::sys::sockets::tcp;

/// One more client takes the place of the one that has been sending its request for longest.
const MOST_CLIENTS: usize = 512;
/// A flood of connections must leave turns for reading requests.
const MOST_ACCEPTED_IN_A_TURN: usize = 32;
/// How long a client has to send its request.
const PATIENCE: Duration = Duration::from_secs(10);
/// While a check runs, how often to see whether the drain has begun.
const CHECKING_TICK: Duration = Duration::from_millis(50);
/// While clients are connected, how often to see whether their time is up.
const READING_TICK: Duration = Duration::from_secs(1);

const READY: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
const NOT_READY: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

struct Client {
    fd: OwnedFd,
    reader: Reader,
    progress: Progress,
    accepted_at: Instant,
}

impl Client {
    fn is_sending(&self) -> bool {
        self.progress == Progress::Partial
    }

    fn read(&mut self) {
        let mut buffer = [0; 2048];
        self.progress = match read(&self.fd, &mut buffer) {
            Err(Errno::EAGAIN) => Progress::Partial,
            Ok(0) | Err(_) => Progress::Refused,
            Ok(length) => self.reader.read(buffer.get(..length).unwrap_or_default()),
        };
    }
}

struct Server<'a> {
    listeners: &'a [OwnedFd],
    /// The oldest first.
    clients: Vec<Client>,
    /// [`MOST_CLIENTS`], or fewer if descriptors have run out.
    room: usize,
    /// Every whole request gets its answer from this one round, so a flood cannot multiply them.
    check: Option<Check>,
}

pub fn serve(listeners: &[OwnedFd], targets: &[Target], is_ready: &AtomicBool) -> ! {
    let mut server = Server {
        listeners,
        clients: Vec::with_capacity(MOST_CLIENTS + 1),
        room: MOST_CLIENTS,
        check: None,
    };
    loop {
        let has_passed = server.take_turn();
        if server.clients.iter().all(Client::is_sending) {
            continue;
        }
        if !is_ready.load(Ordering::SeqCst) || has_passed == Some(false) {
            server.answer(&|| false);
        } else if has_passed == Some(true) {
            server.answer(&|| is_ready.load(Ordering::SeqCst));
        } else if server.check.is_none() {
            server.start_check(targets);
        }
    }
}

impl Server<'_> {
    /// Waits for something to happen and takes it in. It returns the verdict of a check that ended.
    fn take_turn(&mut self) -> Option<bool> {
        let mut readable = self.wait().into_iter();
        for client in self.clients.iter_mut().filter(|it| it.is_sending()) {
            if readable.next() == Some(true) {
                client.read();
            }
            if client.is_sending() && client.accepted_at.elapsed() > PATIENCE {
                client.progress = Progress::Refused;
            }
        }
        self.clients.retain(|it| it.progress != Progress::Refused);
        let ended = self
            .check
            .as_ref()
            .filter(|_| readable.next() == Some(true));
        let has_passed = ended.map(Check::has_passed);
        for (listener, _) in self.listeners.iter().zip(readable).filter(|it| it.1) {
            self.accept(listener);
        }
        has_passed
    }

    /// Says which are readable of: the clients that are sending, the check, and the listeners.
    fn wait(&self) -> Vec<bool> {
        let sending = self.clients.iter().filter(|it| it.is_sending());
        let listeners = if self.can_accept() {
            self.listeners
        } else {
            &[]
        };
        let mut fds = Vec::new();
        let mut add = |fd| fds.push(PollFd::new(fd, PollFlags::POLLIN));
        sending.for_each(|it| add(it.fd.as_fd()));
        self.check.iter().for_each(|it| add(it.fd()));
        listeners.iter().for_each(|it| add(it.as_fd()));
        let tick = match self.check {
            Some(_) => Some(CHECKING_TICK),
            None => self.clients.first().map(|_| READING_TICK),
        };
        if ppoll(&mut fds, tick.map(TimeSpec::from_duration), None).is_err() {
            sleep(CHECKING_TICK);
        }
        fds.iter().map(|it| it.any() != Some(false)).collect()
    }

    /// When every place is held by a whole request, newcomers wait in the kernel's queue.
    fn can_accept(&self) -> bool {
        self.clients.len() < self.room || self.clients.iter().any(Client::is_sending)
    }

    fn accept(&mut self, listener: &OwnedFd) {
        for _ in 0..MOST_ACCEPTED_IN_A_TURN {
            if !self.can_accept() {
                return;
            }
            let mut client = match tcp::accept(listener) {
                Ok(fd) => Client {
                    fd,
                    reader: Reader::default(),
                    progress: Progress::Partial,
                    accepted_at: Instant::now(),
                },
                Err(Errno::EAGAIN | Errno::ECONNABORTED) => return,
                Err(errno) => {
                    if errno == Errno::EMFILE {
                        // That leaves some for a newcomer and for a check.
                        self.room = self.clients.len().saturating_sub(4).max(1);
                        self.make_room();
                    }
                    // The listener is still readable, so going straight on could spin.
                    return sleep(CHECKING_TICK);
                }
            };
            client.read();
            if client.progress != Progress::Refused {
                self.clients.push(client);
                self.make_room();
            }
        }
    }

    fn make_room(&mut self) {
        while self.clients.len() > self.room
            && let Some(oldest) = self.clients.iter().position(Client::is_sending)
        {
            self.clients.remove(oldest);
        }
    }

    fn start_check(&mut self, targets: &[Target]) {
        self.check = Check::start(targets);
        if self.check.is_none() {
            self.answer(&|| false);
        }
    }

    /// Answers every whole request, and ends the check that they waited for.
    fn answer(&mut self, is_ready: &dyn Fn() -> bool) {
        self.clients.retain(|client| {
            if !client.is_sending() {
                let reply = if is_ready() { READY } else { NOT_READY };
                let _ = send(client.fd.as_raw_fd(), reply, MsgFlags::MSG_NOSIGNAL);
            }
            client.is_sending()
        });
        self.check = None;
    }
}
