//! The clients of the workload's server, on a network that holds nothing else.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sched::{CloneFlags, unshare};
use nix::sys::socket::{setsockopt, sockopt};

use crate::programs::Programs;
use crate::{PATIENCE, Result};

/// Moves to a new network namespace: the machine's own sockets would be read along with ours.
pub fn leave_the_machines_network(programs: &Programs) -> Result<()> {
    unshare(CloneFlags::CLONE_NEWNET)?;
    let mut ip = Command::new(programs.path("busybox"));
    match ip
        .args(["ip", "link", "set", "lo", "up"])
        .status()?
        .success()
    {
        true => Ok(()),
        false => Err("cannot bring up the loopback interface".into()),
    }
}

pub struct Client(TcpStream);

impl Client {
    pub fn connect(port: u16) -> Result<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let stream = TcpStream::connect_timeout(&address, PATIENCE)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        // It closes with a reset, or one sample's sockets would stay in TIME_WAIT through the next.
        let at_once = libc::linger {
            l_onoff: 1,
            l_linger: 0,
        };
        setsockopt(&stream, sockopt::Linger, &at_once)?;
        Ok(Self(stream))
    }

    /// Kept-alive connections that have each had an answer.
    pub fn pool(port: u16, count: usize) -> Result<Vec<Self>> {
        let used = |_| {
            let mut client = Self::connect(port)?;
            client.get()?;
            Ok(client)
        };
        (0..count).map(used).collect()
    }

    /// Fails unless the answer is 200.
    pub fn get(&mut self) -> Result<()> {
        self.0.write_all(b"GET / HTTP/1.1\r\nHost: web\r\n\r\n")?;
        let mut reply = [0; 512];
        let length = self.0.read(&mut reply)?;
        match String::from_utf8_lossy(&reply[..length]) {
            reply if reply.split(' ').nth(1) == Some("200") => Ok(()),
            reply => Err(format!("the answer was {reply:?}").into()),
        }
    }

    /// Sends the start of a request, and never the rest.
    pub fn stall(mut self) -> Result<Self> {
        self.0.write_all(b"GET / HTTP/1.1\r\nHost: w")?;
        Ok(self)
    }
}

/// Calls `act` at a steady rate, and fails if the machine cannot keep that up.
pub fn at_rate(per_second: u32, seconds: u32, mut act: impl FnMut() -> Result<()>) -> Result<()> {
    let started = Instant::now();
    for done in 1..=per_second * seconds {
        act()?;
        let due = Duration::from_secs(done.into()) / per_second;
        std::thread::sleep(due.saturating_sub(started.elapsed()));
    }
    match started.elapsed().as_secs_f64() < 1.1 * f64::from(seconds) {
        true => Ok(()),
        false => Err(format!("this machine is too busy for {per_second} requests a second").into()),
    }
}
