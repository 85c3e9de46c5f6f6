//! Chooses the address to connect to, and remembers it for the failure line.

use std::fmt::{self, Display, Formatter};
use std::net::{IpAddr, SocketAddr};

use nix::sys::socket::{AddressFamily, SockaddrIn, SockaddrIn6, UnixAddr};

use super::deadline::Deadline;
use super::lookup;
use super::os_error;
use super::socket::Socket;
use super::target::Target;
use crate::text::Escaped;

/// A name may have dozens of addresses, and the failure is one line.
const MOST_SHOWN: usize = 3;

/// It displays the addresses last dialled, as ` (127.0.0.1:80)`.
pub struct Dialler<'a> {
    /// A path, or `@` and an abstract name.
    unix_socket: Option<&'a [u8]>,
    deadline: Deadline<'a>,
    dialled: Vec<SocketAddr>,
}

impl<'a> Dialler<'a> {
    pub fn new(unix_socket: Option<&'a [u8]>, deadline: Deadline<'a>) -> Self {
        Self {
            unix_socket,
            deadline,
            dialled: Vec::new(),
        }
    }

    pub fn dial(&mut self, target: &Target) -> Result<Socket<'a>, String> {
        self.dialled.clear();
        if let Some(path) = self.unix_socket {
            let address = unix_address(path).map_err(os_error)?;
            return Socket::connect(AddressFamily::Unix, &address, self.deadline, self.deadline);
        }
        let host = &target.authority.host;
        let addresses = match lookup::known(host) {
            Some(addresses) => addresses,
            None => lookup::resolve(host, self.deadline)?,
        };
        self.first_to_answer(&addresses, target.port())
    }

    fn first_to_answer(&mut self, addresses: &[IpAddr], port: u16) -> Result<Socket<'a>, String> {
        let mut first_error = None;
        for (&ip, count) in addresses.iter().zip(1..) {
            // A remote address that drops packets must leave time for the next one.
            let patience = if count == addresses.len() || ip.is_loopback() {
                self.deadline
            } else {
                let half = self.deadline.remaining().checked_div(2);
                self.deadline.at_most(half.unwrap_or_default())
            };
            let address = SocketAddr::new(ip, port);
            match connect(address, patience, self.deadline) {
                Ok(socket) => {
                    self.dialled = vec![address];
                    return Ok(socket);
                }
                Err(error) => first_error.get_or_insert(error),
            };
            self.dialled.push(address);
            if self.deadline.remaining().is_zero() {
                break;
            }
        }
        Err(first_error.unwrap_or_else(|| "the name has no address".into()))
    }
}

fn connect<'a>(
    address: SocketAddr,
    patience: Deadline,
    deadline: Deadline<'a>,
) -> Result<Socket<'a>, String> {
    match address {
        SocketAddr::V4(address) => {
            let address = SockaddrIn::from(address);
            Socket::connect(AddressFamily::Inet, &address, patience, deadline)
        }
        SocketAddr::V6(address) => {
            let address = SockaddrIn6::from(address);
            Socket::connect(AddressFamily::Inet6, &address, patience, deadline)
        }
    }
}

fn unix_address(path: &[u8]) -> nix::Result<UnixAddr> {
    match path {
        [b'@', name @ ..] => UnixAddr::new_abstract(name),
        path => UnixAddr::new(path),
    }
}

impl Display for Dialler<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(path) = self.unix_socket {
            return write!(f, " ({})", Escaped(path));
        }
        let mut separator = " (";
        for address in self.dialled.iter().take(MOST_SHOWN) {
            write!(f, "{separator}{address}")?;
            separator = ", ";
        }
        f.write_str(match self.dialled.len() {
            0 => "",
            1..=MOST_SHOWN => ")",
            _ => ", ...)",
        })
    }
}
