//! `--head` and `--no-body`.

use crate::server::{self, Then, redirect};
use crate::subject::{Verdict, probe};

#[test]
fn head_is_sent_through_redirects_and_awaits_no_body() {
    let (port, requests) = server::http(|path| match path {
        "/" => redirect(303, "/next"),
        _ => "HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n".into(),
    });
    probe(&["--head", &format!("http://:{port}/")]).passes();
    for start in ["HEAD / ", "HEAD /next "] {
        assert!(requests.recv().unwrap().starts_with(start));
    }
}

#[test]
fn no_body_gives_its_verdict_at_the_headers() {
    for framing in [
        "",
        "Transfer-Encoding: chunked\r\n",
        "Content-Length: 9\r\n",
    ] {
        let stalled = |head: &str| {
            let port =
                server::replying(format!("HTTP/1.1 {head}\r\n{framing}\r\n"), Then::StayOpen);
            format!("http://localhost:{port}/")
        };
        let stream = stalled("200 OK");
        probe(&["--no-body", &stream]).passes();
        probe(&[
            "--no-body",
            &stalled(&format!("302 Found\r\nLocation: {stream}")),
        ])
        .passes();
        probe(&["--no-body", &stalled("503 Busy")]).fails("status 503");
        probe(&["--timeout", "100ms", &stream]).fails("timed out");
    }
}

#[test]
fn no_body_still_sends_get_and_needs_whole_headers() {
    let (port, requests) = server::http(|_| "HTTP/1.1 200 OK\r\nA: b\r\n".into());
    probe(&["--no-body", &format!("http://:{port}/")]).fails("closed the connection");
    assert!(requests.recv().unwrap().starts_with("GET / "));
}

#[test]
fn both_need_an_http_target() {
    for option in ["--head", "--no-body"] {
        probe(&[option, "tcp://:1"]).fails(&format!("{option} needs an HTTP target"));
    }
}
