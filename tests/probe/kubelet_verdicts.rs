//! Raw HTTP replies and the kubelet's verdict on each, from `pkg/probe/http` and Go's `net/http`.
//!
//! These tests look only at the exit code, because `tests/e2e/probe/test_kubelet_verdicts.py` also
//! runs them against a Go client that is set up like the kubelet's.

use crate::server::{self, OK, Then, redirect};
use crate::subject::probe;

use Expect::*;

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    /// Though the server keeps the connection open.
    Pass,
    PassOnClose,
    /// Once the server has closed.
    Fail,
    /// The reply never ends.
    Timeout,
}

fn check<Reply: AsRef<[u8]>>(table: &[(Expect, Reply)]) {
    let disagrees = |(expect, reply): &&(Expect, Reply)| {
        let (then, options, code): (_, &[_], _) = match expect {
            Pass => (Then::StayOpen, &[], 0),
            PassOnClose => (Then::Close, &[], 0),
            Fail => (Then::Close, &[], 1),
            Timeout => (Then::StayOpen, &["--timeout", "300ms"], 1),
        };
        verdict(server::replying(reply.as_ref(), then), options) != Some(code)
    };
    let show = |(_, reply): &(Expect, Reply)| {
        let shown = reply.as_ref().escape_ascii().to_string();
        shown.chars().take(200).collect::<String>()
    };
    let wrong: Vec<_> = table.iter().filter(disagrees).map(show).collect();
    assert!(wrong.is_empty(), "wrong verdict on:\n{}", wrong.join("\n"));
}

fn verdict(port: u16, options: &[&str]) -> Option<i32> {
    let mut probe = probe(options);
    probe.arg(format!("http://127.0.0.1:{port}/start"));
    probe.output().unwrap().status.code()
}

/// Checks replies that differ in one part, which `frame` completes.
fn check_parts(frame: impl Fn(&str) -> String, table: &[(Expect, &str)]) {
    let replies = table.iter().map(|&(expect, part)| (expect, frame(part)));
    check(&replies.collect::<Vec<_>>());
}

#[test]
fn status_lines() {
    let frame = |line: &str| format!("{line}\r\nContent-Length: 0\r\n\r\n");
    check_parts(
        frame,
        &[
            (Pass, "HTTP/1.1 200 OK"),
            (Pass, "HTTP/1.1 299 Whatever"),
            (Pass, "HTTP/1.1 300 Multiple Choices"),
            (Pass, "HTTP/1.1 399 Whatever"),
            (Fail, "HTTP/1.1 400 Bad Request"),
            (Fail, "HTTP/1.1 401 Unauthorized"),
            (Fail, "HTTP/1.1 503 OK"),
            (Fail, "HTTP/1.1 999 Whatever"),
            (Fail, "HTTP/1.1 099 Whatever"),
            (Fail, "HTTP/1.1 101 Switching Protocols"),
            (Pass, "HTTP/1.0 200 OK"),
            (Pass, "HTTP/1.2 200 OK"),
            (Pass, "HTTP/2.0 200 OK"),
            (Pass, "HTTP/1.1 200"),
            (Pass, "HTTP/1.1 200 "),
            (Pass, "HTTP/1.1   200   OK"),
            (Pass, "HTTP/1.1 200 Très \x01 bien"),
            (Fail, "HTTP/2 200"),
            (Fail, "HTTP/1.10 200 OK"),
            (Fail, "http/1.1 200 OK"),
            (Fail, "ICY 200 OK"),
            (Fail, "HTTP/1.1"),
            (Fail, "HTTP/1.1 200OK"),
            (Fail, "HTTP/1.1 0200 OK"),
            (Fail, "HTTP/1.1 20 OK"),
            (Fail, "HTTP/1.1\t200 OK"),
            (Fail, "HTTP/1.1 \t200 OK"),
            (Fail, "HTTP/1.1 200\tOK"),
            (Fail, " HTTP/1.1 200 OK"),
            (Fail, "\r\nHTTP/1.1 200 OK"),
        ],
    );
}

#[test]
fn headers() {
    let frame = |headers: &str| format!("HTTP/1.1 204 No Content\r\n{headers}\r\n\r\n");
    check_parts(
        frame,
        &[
            (Pass, "A:b"),
            (Pass, "A:"),
            (Pass, "A: café\tau lait"),
            (Pass, "A: b\r\n c\r\n\td"),
            (Pass, "A: b\r\n \r\nC: d"),
            (Pass, "A : b"),
            (Pass, "A b: c"),
            (Pass, "Content-Length : nonsense"),
            (Pass, "Content-Length:\r\n 0"),
            (Pass, &["A: b"; 5000].join("\r\n")),
            (Pass, &format!("A: {}", "b".repeat(500_000))),
            (Fail, "no colon"),
            (Fail, "A\r\n : b"),
            (Fail, ": b"),
            (Fail, " A: b"),
            (Fail, "\tA: b"),
            (Fail, "A\t: b"),
            (Fail, "A(1): b"),
            (Fail, "Ä: b"),
            (Fail, "A: b\0c"),
            (Fail, "A: b\x7f"),
            (Fail, "A: b\rc"),
            (Fail, "A: b\r"),
            (Fail, "A: b\r\n \x0cc"),
        ],
    );
}

#[test]
fn whole_replies() {
    check(&[
        (Pass, "HTTP/1.1 200 OK\nContent-Length: 2\n\nok"),
        (Pass, "HTTP/1.1 204 No Content\r\nA: b\n\r\n"),
        (Pass, "HTTP/1.1 204 No Content\r\nContent-Length: 5\r\n\r\n"),
        (
            Pass,
            "HTTP/1.1 304 Not Modified\r\nTransfer-Encoding: chunked\r\n\r\n",
        ),
        (PassOnClose, "HTTP/1.0 200 OK\r\n\r\n"),
        (
            PassOnClose,
            "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnot chunks",
        ),
        (Timeout, "HTTP/1.1 200 OK\r\n\r\nok"),
        (Fail, ""),
        (Timeout, ""),
        (Fail, "ok\n"),
        (Fail, "HTTP/1.1 200 OK"),
        (Fail, "HTTP/1.1 200 OK\r\n"),
        (Fail, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n"),
        (Timeout, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n"),
    ]);
}

#[test]
fn interim_replies() {
    let interim = "HTTP/1.1 100 Continue\r\n\r\n";
    check(&[
        (Pass, format!("{interim}{OK}")),
        (Pass, format!("{}{OK}", interim.repeat(20))),
        (
            Pass,
            format!("HTTP/1.1 103 Early Hints\r\nContent-Length: 9\r\n\r\n{OK}"),
        ),
        (Fail, format!("{interim}HTTP/1.1 500 Oops\r\n\r\n")),
        (
            Fail,
            format!("HTTP/1.1 101 Switching Protocols\r\n\r\n{OK}"),
        ),
        (Fail, interim.into()),
    ]);
}

#[test]
fn body_lengths() {
    let long = |sent| format!("Content-Length: 99999\r\n\r\n{}", "x".repeat(sent));
    check_parts(
        |rest| format!("HTTP/1.1 200 OK\r\n{rest}"),
        &[
            (Pass, "content-LENGTH:  002 \r\n\r\nok"),
            (Pass, "Content-Length: 2\r\n\r\nok, and more"),
            (Pass, "Content-Length: 2\r\nContent-Length: 2\r\n\r\nok"),
            (
                Pass,
                "Content-Length: 2\r\nContent-Encoding: gzip\r\n\r\nok",
            ),
            (Pass, &long(10_240)),
            (Fail, &long(10_239)),
            (Pass, &format!("\r\n{}", "x".repeat(10_240))),
            (Timeout, &format!("\r\n{}", "x".repeat(10_239))),
            (Fail, "Content-Length: 3\r\n\r\nok"),
            (Timeout, "Content-Length: 3\r\n\r\nok"),
            (Fail, "Content-Length: 2\r\nContent-Length: 02\r\n\r\nok"),
            (Fail, "Content-Length: 2, 2\r\n\r\nok"),
            (Fail, "Content-Length: +2\r\n\r\nok"),
            (Fail, "Content-Length: -1\r\n\r\nok"),
            (Fail, "Content-Length:\r\n\r\nok"),
            (Fail, "Content-Length: 99999999999999999999\r\n\r\nok"),
            (
                Pass,
                "Transfer-Encoding: Chunked\r\nContent-Length: 99\r\n\r\n0\r\n\r\n",
            ),
            (
                Fail,
                "Transfer-Encoding: chunked\r\nContent-Length: x\r\n\r\n0\r\n\r\n",
            ),
            (Fail, "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n"),
            (Fail, "Transfer-Encoding: identity\r\n\r\nok"),
            (
                Fail,
                "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
            ),
            (
                Fail,
                "Transfer-Encoding: chunked\r\nTrailer: a, content-length\r\n\r\n0\r\n\r\n",
            ),
        ],
    );
}

#[test]
fn chunks() {
    let frame = |body: &str| format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{body}");
    check_parts(
        frame,
        &[
            (Pass, "2\r\nok\r\nA\r\n0123456789\r\n0\r\n\r\n"),
            (Pass, "02;name=value\r\nok\r\n0;last\r\n\r\n"),
            (Pass, "2 \t\r\nok\r\n0\r\n\r\n"),
            (Pass, "2\r\nok\r\n0\r\nChecksum: 1\r\n\r\n"),
            (Pass, &format!("ffff\r\n{}", "x".repeat(10_240))),
            (Pass, &"1\r\nx\r\n".repeat(10_241)),
            (Fail, "2\r\nok\r\n"),
            (Timeout, "2\r\nok\r\n"),
            (Fail, "2\r\nok\r\n0\r\n"),
            (Fail, "2\r\nok\r\n0\r\n\n"),
            (Fail, "2\r\nok\r\n0\r\nno colon\r\n\r\n"),
            (Fail, "2\r\nok\r\n0\r\nChecksum: 1\n\n"),
            (Fail, "2\nok\n0\n\n"),
            (Fail, "2;a\nok\r\n0\r\n\r\n"),
            (Fail, "1\r\nok\r\n0\r\n\r\n"),
            (Fail, "\r\n\r\n"),
            (Fail, "2 ;a\r\nok\r\n0\r\n\r\n"),
            (Fail, "0x2\r\nok\r\n0\r\n\r\n"),
            (Fail, "00000000000000002\r\nok\r\n0\r\n\r\n"),
            (Fail, &format!("2;{}\r\nok\r\n0\r\n\r\n", "x".repeat(5000))),
            (
                Fail,
                &format!(
                    "{}0\r\n\r\n",
                    format!("1;{}\r\nx\r\n", "x".repeat(4000)).repeat(5)
                ),
            ),
        ],
    );
}

#[derive(Debug, PartialEq)]
enum Reaction {
    Follows(String),
    Passes,
    Fails,
}

/// What becomes of a server whose first reply is `reply`, with `PORT` filled in, and whose second is 200.
fn reaction(reply: String) -> Reaction {
    let (second_port, second_requests) = server::http(|_| OK.into());
    let reply = reply.replace("PORT", &second_port.to_string());
    let (port, requests) = server::http(move |path| match path {
        "/start" => reply.clone(),
        _ => OK.into(),
    });
    let code = verdict(port, &[]);
    let followed = requests.try_iter().chain(second_requests.try_iter()).nth(1);
    match (code, followed) {
        (Some(0), Some(request)) => Reaction::Follows(request.split(' ').nth(1).unwrap().into()),
        (Some(0), None) => Reaction::Passes,
        (Some(1), None) => Reaction::Fails,
        other => panic!("{other:?}"),
    }
}

#[test]
fn redirect_locations() {
    use Reaction::{Fails, Passes};
    let follows = |path: &str| Reaction::Follows(path.into());
    for (location, expected) in [
        ("/next", follows("/next")),
        ("next", follows("/next")),
        ("../a/./b/../c?x=/../1#part", follows("/a/c?x=/../1")),
        ("?page=2", follows("/start?page=2")),
        ("/a b/café", follows("/a%20b/caf%C3%A9")),
        ("/a%2Fb:c", follows("/a%2Fb:c")),
        ("http://127.0.0.1:PORT", follows("/")),
        ("HTTP://user:pw@127.0.0.1:PORT/next", follows("/next")),
        ("//127.0.0.1:PORT/next", follows("/next")),
        ("", Passes),
        ("http://localhost:PORT/next", Passes),
        ("https://login.invalid/", Passes),
        ("http://bücher.invalid/", Passes),
        ("http://login.invalid:99999/", Passes),
        ("http://[::1]:PORT/", Passes),
        ("mailto:someone", Passes),
        ("http:///next", Passes),
        ("ftp://127.0.0.1:PORT/", Fails),
        ("http://127.0.0.1:port/", Fails),
        ("http://127.0.0.1:99999/", Fails),
        ("http://login.invalid:port/", Fails),
        ("http://a b/", Fails),
        ("http://a%b/", Fails),
        ("http://[a/", Fails),
        ("http://é@login.invalid/", Fails),
        ("/100%", Fails),
        ("/next#100%", Fails),
        ("/a\tb", Fails),
        ("127.0.0.1:PORT/next", Fails),
    ] {
        assert_eq!(reaction(redirect(302, location)), expected, "{location}");
    }
}

#[test]
fn redirect_statuses() {
    for status in 300..=309 {
        let expected = match status {
            301..=303 | 307 | 308 => Reaction::Follows("/next".into()),
            _ => Reaction::Passes,
        };
        assert_eq!(reaction(redirect(status, "/next")), expected, "{status}");
    }
}

#[test]
fn redirect_bodies() {
    let broken =
        |to| format!("HTTP/1.1 302 Found\r\nLocation: {to}\r\nContent-Length: 9\r\n\r\nshort");
    assert_eq!(reaction(broken("/next")), Reaction::Follows("/next".into()));
    assert_eq!(reaction(broken("http://login.invalid/")), Reaction::Fails);
}

#[test]
fn the_last_reply_decides_and_the_tenth_redirect_fails() {
    for (redirects, last, code) in [(9, OK, 0), (10, OK, 1), (1, "HTTP/1.1 500 Oops\r\n\r\n", 1)] {
        let (port, _) = server::http(move |path| match path[1..].parse().unwrap_or(0) {
            done if done == redirects => last.into(),
            done => redirect(302, &format!("/{}", done + 1)),
        });
        assert_eq!(verdict(port, &[]), Some(code), "{redirects} redirects");
    }
}
