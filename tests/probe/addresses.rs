//! Where the probe connects: TCP, unix sockets, and several targets at once.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use crate::server::{self, ClosedPort, OK, redirect};
use crate::subject::{Scratch, Verdict, probe};

#[test]
fn tcp_passes_once_it_connects() {
    let never_accepts = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = never_accepts.local_addr().unwrap().port();
    for host in ["", "localhost", "127.0.0.1"] {
        probe(&[&format!("tcp://{host}:{port}")]).passes();
    }
}

#[test]
fn a_refusal_names_both_loopback_addresses() {
    let ClosedPort { port, .. } = &ClosedPort::new();
    let cause =
        format!("tcp://localhost:{port} (127.0.0.1:{port}, [::1]:{port}): Connection refused");
    probe(&[&format!("tcp://:{port}")]).fails(&cause);
}

#[test]
fn a_full_backlog_times_out() {
    let listener = ClosedPort::new().listen(0);
    let address = listener.local_addr().unwrap();
    let _takes_the_only_place = TcpStream::connect(address).unwrap();
    let target = format!("tcp://:{}", address.port());
    probe(&["--timeout", "300ms", &target])
        .fails("timed out after 0.3s waiting for the connection");
}

#[test]
fn every_target_and_the_command_must_pass() {
    let (port, requests) = server::http(|_| OK.into());
    let closed = ClosedPort::new();
    let [up, down] = [port, closed.port].map(|port| format!("http://localhost:{port}/"));
    probe(&[&up, &up, "--", "true"]).passes();
    assert_eq!(requests.try_iter().count(), 2);
    probe(&[&up, &down]).fails(&down);
    probe(&[&down, &up, "--", "true"]).fails(&down);
    probe(&[&up, "--", "false"]).fails("command 'false'");
}

#[test]
fn one_deadline_covers_all_targets() {
    let (port, _) = server::http(|_| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        OK.into()
    });
    let target = format!("http://:{port}/");
    probe(&["--timeout", "500ms", &target, &target, &target]).fails("timed out");
}

#[test]
fn a_unix_socket_takes_the_place_of_host_and_port_even_after_a_redirect() {
    let scratch = Scratch::new();
    let path = scratch.file("app.sock");
    let listener = UnixListener::bind(&path).unwrap();
    let server = std::thread::spawn(move || {
        [redirect(302, "/next"), OK.into()].map(|reply| {
            let mut client = listener.accept().unwrap().0;
            let request = server::read_request(&mut client);
            client.write_all(reply.as_bytes()).unwrap();
            request
        })
    });
    probe(&["--unix-socket", &path, "http://app.invalid/up"]).passes();
    let [_, second] = server.join().unwrap();
    assert!(second.starts_with("GET /next HTTP/1.1\r\nHost: app.invalid\r\n"));
}

#[test]
fn a_unix_socket_alone_must_accept_a_connection() {
    let scratch = Scratch::new();
    let path = scratch.file("app.sock");
    probe(&["--unix-socket", &path]).fails(&format!("({path}): No such file or directory"));
    let _listener = UnixListener::bind(&path).unwrap();
    probe(&["--unix-socket", &path]).passes();
    probe(&["--unix-socket", &"/long".repeat(30)]).fails("name too long");
}

#[test]
fn an_at_sign_names_an_abstract_socket() {
    let name = format!("drainit-test-{:x}", fastrand::u64(..));
    let option = format!("--unix-socket=@{name}");
    probe(&[&option]).fails("Connection refused");
    let _listener =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    probe(&[&option]).passes();
}

#[test]
fn brackets_may_hold_an_ipv4_address_and_quotes_a_target() {
    let port = crate::server::serve(drop);
    probe(&[
        &format!("tcp://[127.0.0.1]:{port}"),
        &format!("\"tcp://:{port}\""),
    ])
    .passes();
}
