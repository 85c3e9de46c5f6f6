//! Writes everything that the client has to say: the HTTP/2 preface and one health call.

use percent_encoding::percent_decode;

use super::{frame, message};
use crate::probe::header::{self, Header, USER_AGENT};
use crate::probe::target::Target;

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const DISABLE_PUSH: &[u8] = &[0, 2, 0, 0, 0, 0];

/// Headers that HTTP/2 forbids or that gRPC fixes. They may be meant for an HTTP target.
const NOT_METADATA: [&str; 8] = [
    "connection",
    "content-type",
    "host",
    "keep-alive",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

pub fn encode(target: &Target, headers: &[Header]) -> Vec<u8> {
    let mut output = PREFACE.to_vec();
    let mut write = |kind, flags, stream, payload: &[u8]| {
        frame::write(&mut output, kind, flags, stream, payload)
    };
    write(frame::SETTINGS, 0, frame::CONNECTION, DISABLE_PUSH);

    let block = header_block(target, headers);
    let mut kind = frame::HEADERS;
    let mut rest = &block[..];
    while let Some((full, after @ [_, ..])) = rest.split_at_checked(frame::LARGEST_PAYLOAD) {
        write(kind, 0, frame::CALL, full);
        (kind, rest) = (frame::CONTINUATION, after);
    }
    write(kind, frame::END_HEADERS, frame::CALL, rest);

    let service = target.path.as_bytes().get(1..).unwrap_or_default();
    let message = message::request(&percent_decode(service).collect::<Vec<u8>>());
    write(frame::DATA, frame::END_STREAM, frame::CALL, &message);
    output
}

fn header_block(target: &Target, headers: &[Header]) -> Vec<u8> {
    let mut block = Vec::new();
    // Plain literals: a single request gains nothing from HPACK's tables.
    let mut add = |name: &[u8], value: &[u8]| {
        block.push(0);
        for text in [name, value] {
            super::fields::hpack::write_string(&mut block, text);
        }
    };
    let own_host = format!("{}", target.authority);
    let scheme = if target.scheme.tls { "https" } else { "http" };
    add(b":method", b"POST");
    add(b":scheme", scheme.as_bytes());
    add(b":path", b"/grpc.health.v1.Health/Check");
    add(
        b":authority",
        header::host(headers).unwrap_or(own_host.as_bytes()),
    );
    add(b"content-type", b"application/grpc");
    add(b"te", b"trailers");
    if header::find(headers, "user-agent").is_none() {
        add(b"user-agent", USER_AGENT.as_bytes());
    }
    for header in headers {
        if !NOT_METADATA.iter().any(|name| header.is(name)) {
            add(&header.name.to_ascii_lowercase(), &header.value);
        }
    }
    block
}
