//! Which statuses fail, and what the line says about a server that misbehaves.

use std::io::Write;
use std::time::Duration;

use crate::server::{self, Then, endless, replying};
use crate::subject::{Verdict, probe};

fn url(port: u16) -> String {
    format!("http://:{port}/up")
}

#[test]
fn the_line_names_target_address_and_cause_but_no_secret() {
    let port = replying("HTTP/1.1 503 Warming Up\r\n\r\nbody", Then::Close);
    let target = format!("http://me:secret@:{port}/up?token=secret");
    let line = probe(&["-H", "X-Key: secret", &target]).fails("503");
    assert_eq!(
        line,
        format!(
            "drainit probe: http://localhost:{port}/up (127.0.0.1:{port}): status 503 Warming Up"
        )
    );
}

#[test]
fn a_server_that_echoes_the_request_leaks_nothing() {
    let port = server::serve(|mut client| {
        let request = server::read_request(&mut client);
        server::finish(client, request.as_bytes(), Then::Close);
    });
    for target in [url(port), url(port) + "?secret"] {
        let line = probe(&["-H", "Host: secret", &target]).fails("starts with 'GET /up");
        assert!(!line.contains("secret"), "{line}");
    }
}

#[test]
fn a_servers_text_is_escaped_and_cut_short() {
    let reply = format!("HTTP/1.1 500 \x1b[2J{}\r\n\r\n", "x".repeat(5000));
    let line = probe(&[&url(replying(reply, Then::Close))]).fails(r"status 500 \x1b[2Jxxx");
    assert!(line.ends_with("x...") && line.len() < 300, "{line}");
}

#[test]
fn status_lists_replace_the_default() {
    let (port, _) = server::http(|path| format!("HTTP/1.1 {}\r\n\r\n", &path[1..]));
    for (options, passing, failing) in [
        (&["--status", "200-299,401"][..], [299, 401], [300, 402]),
        (&["--status", " 2XX, 418 "], [200, 418], [304, 417]),
        (
            &["--status=204", "--status=4xx-5xx"],
            [204, 599],
            [200, 600],
        ),
    ] {
        for status in passing {
            probe(options)
                .arg(format!("http://:{port}/{status}"))
                .passes();
        }
        for status in failing {
            let cause = format!("status {status}");
            probe(options)
                .arg(format!("http://:{port}/{status}"))
                .fails(&cause);
        }
    }
}

#[test]
fn another_protocol_is_named_without_waiting_for_more() {
    for (greeting, cause) in [
        (
            &b"SSH-2.0-OpenSSH\r\n"[..],
            "not HTTP: it starts with 'SSH-2.0-OpenSSH'",
        ),
        (b"J\0\0\0", r"not HTTP: it starts with 'J\x00\x00\x00'"),
        (b"\x15\x03\x03\0\x02\x02\x32", "try https://"),
        (b"\0\0\0\x04\0\0\0\0\0", "try grpc://"),
    ] {
        probe(&[&url(replying(greeting, Then::StayOpen))]).fails(cause);
    }
}

#[test]
fn a_reply_that_ends_early_says_where() {
    for (reply, cause) in [
        ("", "closed the connection without a reply"),
        (
            "HTTP/1.1 200 OK\r\n",
            "closed the connection before its reply was complete",
        ),
        (
            "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n",
            "200 OK, but its body did not arrive",
        ),
    ] {
        probe(&[&url(replying(reply, Then::Close))]).fails(cause);
    }
}

#[test]
fn a_silent_server_gets_one_second_by_default() {
    let target = url(replying("", Then::StayOpen));
    crate::subject::bare_probe(&[&target]).fails("timed out after 1s waiting for the reply");
}

#[test]
fn a_dripping_server_does_not_renew_the_deadline() {
    let port = server::serve(|mut client| {
        let _ = client.write_all(b"HTTP/1.1 200 OK\r\nX: ");
        while client.write_all(b"x").is_ok() {
            std::thread::sleep(Duration::from_millis(10));
        }
    });
    probe(&["--timeout", "300ms", &url(port)]).fails("timed out after 0.3s");
}

#[test]
fn a_flood_of_headers_fails() {
    for (start, again) in [
        ("HTTP/1.1 200 ", "OK"),
        ("HTTP/1.1 200 OK\r\n", "A: b\r\n"),
        ("HTTP/1.1 200 OK\r\nA: b\r\n", " folded\r\n"),
        ("", "HTTP/1.1 100 Continue\r\n\r\n"),
    ] {
        probe(&[&url(endless(start, again))]).fails("headers are too long");
    }
}

#[test]
fn headers_may_take_exactly_one_mebibyte() {
    let sized = |size: usize| {
        let start = "HTTP/1.1 204 No Content\r\nA: ";
        let reply = format!("{start}{}\r\n\r\n", "b".repeat(size - start.len() - 4));
        url(replying(reply, Then::Close))
    };
    probe(&[&sized(1 << 20)]).passes();
    probe(&[&sized((1 << 20) + 1)]).fails("headers are too long");
}

#[test]
fn an_endless_body_passes() {
    probe(&[&url(endless("HTTP/1.1 200 OK\r\n\r\n", "data"))]).passes();
}
