//! Servers on loopback, which last until the tests end.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use nix::sys::socket::{self as raw, AddressFamily, SockFlag, SockType, SockaddrIn};

/// Hands each connection to `handle`, and returns the port.
pub fn serve(handle: impl FnMut(TcpStream) + Send + 'static) -> u16 {
    serve_on(TcpListener::bind("127.0.0.1:0").unwrap(), handle)
}

pub fn serve_on(listener: TcpListener, handle: impl FnMut(TcpStream) + Send + 'static) -> u16 {
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || listener.incoming().flatten().for_each(handle));
    port
}

/// What a server does after its reply.
#[derive(Clone, Copy, PartialEq)]
pub enum Then {
    Close,
    StayOpen,
}

/// Sends `reply` to whoever has said anything.
pub fn replying(reply: impl Into<Vec<u8>>, then: Then) -> u16 {
    let reply = reply.into();
    serve(move |mut client| {
        let _ = client.read(&mut [0; 4096]);
        finish(client, &reply, then);
    })
}

pub fn finish(mut client: TcpStream, reply: &[u8], then: Then) {
    let _ = client.write_all(reply);
    if then == Then::Close {
        let _ = client.shutdown(Shutdown::Write);
    }
    // Closing on unread input would reset the connection.
    let _ = std::io::copy(&mut client, &mut std::io::sink());
}

/// Sends `start`, and then `again` for as long as the client stays.
pub fn endless(start: impl Into<Vec<u8>>, again: impl Into<Vec<u8>>) -> u16 {
    let (start, again) = (start.into(), again.into().repeat(64));
    serve(move |mut client| {
        let _ = client.write_all(&start);
        while client.write_all(&again).is_ok() {}
    })
}

pub const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

/// Answers each request with what `route` makes of its path, and passes the requests on.
pub fn http(route: impl Fn(&str) -> String + Send + 'static) -> (u16, Receiver<String>) {
    let (sender, requests) = channel();
    let port = serve(move |mut client| {
        let request = read_request(&mut client);
        let reply = route(request.split(' ').nth(1).unwrap_or_default());
        let _ = sender.send(request);
        finish(client, reply.as_bytes(), Then::Close);
    });
    (port, requests)
}

pub fn read_request(client: &mut impl Read) -> String {
    let (mut request, mut byte) = (Vec::new(), [0]);
    while !request.ends_with(b"\r\n\r\n") && client.read_exact(&mut byte).is_ok() {
        request.extend(byte);
    }
    String::from_utf8_lossy(&request).into()
}

pub fn redirect(status: u16, location: &str) -> String {
    format!("HTTP/1.1 {status} Elsewhere\r\nLocation: {location}\r\nContent-Length: 0\r\n\r\n")
}

/// A port that refuses connections, and that no other test can take meanwhile.
pub struct ClosedPort {
    socket: OwnedFd,
    pub port: u16,
}

impl ClosedPort {
    pub fn new() -> Self {
        let flags = SockFlag::SOCK_CLOEXEC;
        let socket = raw::socket(AddressFamily::Inet, SockType::Stream, flags, None).unwrap();
        raw::bind(socket.as_raw_fd(), &SockaddrIn::new(127, 0, 0, 1, 0)).unwrap();
        let address: SockaddrIn = raw::getsockname(socket.as_raw_fd()).unwrap();
        let port = address.port();
        Self { socket, port }
    }

    pub fn listen(self, backlog: i32) -> TcpListener {
        raw::listen(&self.socket, raw::Backlog::new(backlog).unwrap()).unwrap();
        self.socket.into()
    }
}
