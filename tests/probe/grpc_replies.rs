//! The verdict on each way that a gRPC call can go.

use std::io::Write;
use std::process::Command;

use nix::sys::signal::Signal;

use crate::http2::*;
use crate::server::{Then, endless, replying};
use crate::subject::{Verdict, failure_line, probe, signal};

fn probe_of(port: u16) -> Command {
    probe(&[&format!("grpc://:{port}")])
}

/// A probe of a server that sends its settings and `frames`, and keeps the connection open.
fn answered(frames: &[Vec<u8>]) -> Command {
    probe_of(replying(
        [settings(), frames.concat()].concat(),
        Then::StayOpen,
    ))
}

fn goaway(last_stream: u8, code: u8) -> Vec<u8> {
    frame(
        GOAWAY,
        0,
        0,
        &[0, 0, 0, last_stream, 0, 0, 0, code, b'b', b'y', b'e'],
    )
}

#[test]
fn only_serving_passes() {
    answered(&[serving()]).passes();
    for (reply, cause) in [
        (&[][..], "health status UNKNOWN"),
        (&[0x08, 2], "health status NOT_SERVING"),
        (&[0x08, 3], "health status SERVICE_UNKNOWN"),
        (&[0x08, 0x81, 1], "health status 129"),
        (&[0x10, 1], "health status UNKNOWN"),
        (&[0x08, 1, 0x08, 2], "health status NOT_SERVING"),
        (&[0x08], "not one health message"),
        (&[0x08, 1, 0x12, 9], "not one health message"),
    ] {
        answered(&[headers(), message(reply), ok()]).fails(cause);
    }
}

#[test]
fn unknown_protobuf_fields_are_skipped() {
    let fields = [
        &[0x12, 2, 0x08, 2][..],
        SERVING,
        &[0x1d, 0, 0, 0, 0],
        &[0x21; 9],
    ]
    .concat();
    answered(&[headers(), message(&fields), ok()]).passes();
}

#[test]
fn the_trailers_have_the_last_word() {
    let error = trailers(&[
        ("grpc-status", "14"),
        ("grpc-message", "caf%C3%A9%0Aclosed"),
    ]);
    answered(&[headers(), message(SERVING), error])
        .fails(r"gRPC status 14 UNAVAILABLE: café\nclosed");
    answered(&[headers(), message(SERVING), trailers(&[("a", "b")])])
        .fails("without a gRPC status");
    let no_trailers = frame(DATA, END_STREAM, 1, &prefixed(SERVING));
    answered(&[headers(), no_trailers]).fails("without a gRPC status");
    answered(&[headers(), message(SERVING)])
        .args(["--timeout", "300ms"])
        .fails("timed out");
}

#[test]
fn an_error_may_come_as_trailers_only() {
    for (code, cause) in [
        (
            "5",
            "NOT_FOUND (the health service does not know this service name)",
        ),
        (
            "12",
            "UNIMPLEMENTED (the server has no grpc.health.v1.Health service)",
        ),
        ("16", "gRPC status 16 UNAUTHENTICATED"),
        ("99", "gRPC status 99"),
        ("0", "not one health message"),
    ] {
        let fields = [&GRPC_HEADERS[..], &[("grpc-status", code)]].concat();
        answered(&[trailers(&fields)]).fails(cause);
    }
}

#[test]
fn there_must_be_exactly_one_uncompressed_message() {
    let compressed = frame(DATA, 0, 1, &[1, 0, 0, 0, 2, 0x08, 1]);
    for data in [vec![], message(SERVING).repeat(2), compressed] {
        answered(&[headers(), data, ok()]).fails("not one health message");
    }
}

#[test]
fn frames_may_be_split_padded_and_interleaved() {
    const PADDED: u8 = 0x8;
    const PRIORITY: u8 = 0x20;
    let (block, data) = (block(&GRPC_HEADERS), prefixed(SERVING));
    let padded_block = [&[2, 0, 0, 0, 0, 16], &block[..5], &[0, 0]].concat();
    answered(&[
        frame(0xee, 0, 0, b"an extension"),
        frame(HEADERS, END_HEADERS, 1, &[0x08, 3, b'1', b'0', b'3']),
        frame(HEADERS, PADDED | PRIORITY, 1, &padded_block),
        frame(CONTINUATION, END_HEADERS, 1, &block[5..]),
        frame(DATA, PADDED, 1, &[&[1], &data[..3], &[0]].concat()),
        frame(PING, 0, 0, b"12345678"),
        frame(DATA, 0, 1, &data[3..]),
        ok(),
    ])
    .passes();
}

#[test]
fn an_orderly_goaway_lets_an_accepted_call_finish() {
    answered(&[goaway(1, 0), serving()]).passes();
    answered(&[goaway(0, 0), serving()]).fails("shutting down");
    answered(&[goaway(1, 11), serving()]).fails("HTTP/2 error 11): bye");
}

#[test]
fn a_broken_call_fails_without_waiting() {
    let plain = |status| block(&[(":status", status), ("content-type", "text/html")]);
    for (frames, cause) in [
        (
            frame(RST_STREAM, 0, 1, &[0, 0, 0, 7]),
            "reset the call (HTTP/2 error 7)",
        ),
        (
            frame(HEADERS, END_HEADERS, 1, &plain("200")),
            "HTTP status 200, not gRPC",
        ),
        (
            frame(HEADERS, END_HEADERS | END_STREAM, 1, &plain("404")),
            "HTTP status 404",
        ),
        (frame(HEADERS, END_HEADERS, 1, &[0xff]), "not valid HPACK"),
        (
            frame(HEADERS, END_HEADERS, 1, &[0x3f, 0xff, 0xff, 0x7f, 0x88]),
            "not valid HPACK",
        ),
        (
            frame(HEADERS, END_HEADERS, 3, &block(&GRPC_HEADERS)),
            "broke the HTTP/2 protocol",
        ),
        (
            [frame(HEADERS, 0, 1, &[]), settings()].concat(),
            "broke the HTTP/2 protocol",
        ),
        (
            [headers(), frame(DATA, 0x8, 1, &[9])].concat(),
            "broke the HTTP/2 protocol",
        ),
        (message(SERVING), "broke the HTTP/2 protocol"),
        (vec![0xff, 0xff, 0xff, DATA, 0, 0, 0, 0, 1], "too large"),
    ] {
        answered(&[frames]).fails(cause);
    }
}

#[test]
fn a_block_may_have_two_hundred_fields() {
    let with_fields = |count: usize| {
        let long = "v".repeat(300);
        let mut fields = vec![("a", "b"); count - 2];
        fields.extend([("long", long.as_str()), ("grpc-status", "0")]);
        answered(&[headers(), message(SERVING), trailers(&fields)])
    };
    with_fields(200).passes();
    with_fields(201).fails("too many headers");
}

#[test]
fn another_protocol_is_named() {
    for (reply, cause) in [
        (&b"HTTP/1.1 400 Bad Request\r\n\r\n"[..], "try http://"),
        (b"\x15\x03\x03\0\x02\x02\x32", "grpcs://"),
        (
            b"-ERR unknown command\r\n",
            "not HTTP/2: it starts with '-ERR unknown command'",
        ),
        (b"", "closed the connection without a reply"),
    ] {
        probe_of(replying(reply, Then::Close)).fails(cause);
    }
}

#[test]
fn a_flood_ends_at_a_size_limit_or_the_deadline() {
    let open_block = frame(HEADERS, 0, 1, &[]);
    for (start, again) in [
        (headers(), frame(DATA, 0, 1, &[0; 100])),
        (open_block.clone(), frame(CONTINUATION, 0, 1, &[0x88; 100])),
    ] {
        probe_of(endless([settings(), start].concat(), again)).fails("too large");
    }
    for (start, again) in [
        (vec![], frame(PING, 0, 0, b"12345678")),
        (open_block, frame(CONTINUATION, 0, 1, &[])),
    ] {
        let port = endless([settings(), start].concat(), again);
        probe_of(port)
            .args(["--timeout", "300ms"])
            .fails("timed out after 0.3s");
    }
}

#[test]
fn a_flood_does_not_hold_off_a_stop_signal() {
    let (sender, flooding) = std::sync::mpsc::channel();
    let port = crate::server::serve(move |mut client| {
        let noise = frame(0xee, 0, 0, &[]).repeat(100_000);
        client
            .write_all(&[settings(), noise.clone()].concat())
            .unwrap();
        sender.send(()).unwrap();
        while client.write_all(&noise).is_ok() {}
    });
    let probe = probe_of(port).spawn().unwrap();
    flooding.recv().unwrap();
    signal(&probe, Signal::SIGTERM);
    failure_line(probe.wait_with_output().unwrap(), "interrupted by SIGTERM");
}
