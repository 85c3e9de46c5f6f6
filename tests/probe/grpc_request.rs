//! What a gRPC target sends.

use std::io::{Read, Write};
use std::sync::mpsc::channel;

use crate::http2::*;
use crate::server::{self, Then};
use crate::subject::{Verdict, probe};

struct Call {
    port: u16,
    fields: Vec<String>,
    data: Vec<u8>,
}

/// The server answers only once the probe has acknowledged its settings and its ping.
fn call(options: &[&str], service: &str) -> Call {
    let (sender, calls) = channel();
    let port = server::serve(move |mut client| {
        let mut preface = [0; 24];
        client.read_exact(&mut preface).unwrap();
        assert_eq!(&preface, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
        assert_eq!(read_frame(&mut client).0, SETTINGS);
        let mut block = Vec::new();
        let data = loop {
            match read_frame(&mut client) {
                (HEADERS | CONTINUATION, _, part) if part.len() <= 16_384 => block.extend(part),
                (DATA, END_STREAM, data) => break data,
                other => panic!("{other:?}"),
            }
        };
        client
            .write_all(&[settings(), frame(PING, 0, 0, b"12345678")].concat())
            .unwrap();
        assert_eq!(read_frame(&mut client), (SETTINGS, ACK, vec![]));
        assert_eq!(read_frame(&mut client), (PING, ACK, b"12345678".into()));
        sender.send((block, data)).unwrap();
        server::finish(client, &serving(), Then::StayOpen);
    });
    probe(options)
        .arg(format!("grpc://:{port}{service}"))
        .passes();
    let (block, data) = calls.recv().unwrap();
    let fields = loona_hpack::Decoder::new()
        .decode(&block)
        .unwrap()
        .into_iter();
    let fields =
        fields.map(|(name, value)| format!("{}={}", name.escape_ascii(), value.escape_ascii()));
    Call {
        port,
        fields: fields.collect(),
        data,
    }
}

#[test]
fn it_is_one_health_call() {
    let call = call(&[], "");
    assert_eq!(
        call.fields,
        [
            ":method=POST",
            ":scheme=http",
            ":path=/grpc.health.v1.Health/Check",
            &format!(":authority=localhost:{}", call.port),
            "content-type=application/grpc",
            "te=trailers",
            concat!(
                "user-agent=kube-probe/1.0 drainit/",
                env!("CARGO_PKG_VERSION")
            ),
        ]
    );
    assert_eq!(call.data, prefixed(b""));
}

#[test]
fn the_path_names_the_service() {
    assert_eq!(call(&[], "/").data, prefixed(b""));
    assert_eq!(call(&[], "/a.B/c d%21").data, prefixed(b"\x0a\x08a.B/c d!"));
    let long = "s".repeat(300);
    let expected = [b"\x0a\xac\x02", long.as_bytes()].concat();
    assert_eq!(call(&[], &format!("/{long}")).data, prefixed(&expected));
}

#[test]
fn headers_become_metadata() {
    let token = "t".repeat(40_000);
    let header = format!("-HX-Token: {token}");
    let fields = call(
        &[
            "-HHost: app",
            "-HConnection: close",
            "-HUser-Agent: me",
            &header,
        ],
        "",
    )
    .fields;
    assert_eq!(fields[3], ":authority=app");
    assert_eq!(fields[6..], ["user-agent=me", &format!("x-token={token}")]);
}

#[test]
fn a_user_becomes_metadata() {
    let fields = call(&["--user", "me:a/b"], "").fields;
    assert_eq!(fields.last().unwrap(), "authorization=Basic bWU6YS9i");
}
