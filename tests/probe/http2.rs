//! The pieces of a gRPC server's side of the wire.

use std::io::Read;

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RST_STREAM: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const PING: u8 = 6;
pub const GOAWAY: u8 = 7;
pub const CONTINUATION: u8 = 9;

pub const ACK: u8 = 1;
pub const END_STREAM: u8 = 1;
pub const END_HEADERS: u8 = 4;

pub const SERVING: &[u8] = &[0x08, 1];
pub const GRPC_HEADERS: [(&str, &str); 2] =
    [(":status", "200"), ("content-type", "application/grpc")];

pub fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let length = u32::try_from(payload.len()).unwrap().to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// Kind, flags and payload.
pub fn read_frame(client: &mut impl Read) -> (u8, u8, Vec<u8>) {
    let mut head = [0; 9];
    client.read_exact(&mut head).unwrap();
    let mut payload = vec![0; u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize];
    client.read_exact(&mut payload).unwrap();
    (head[3], head[4], payload)
}

pub fn block(fields: &[(&str, &str)]) -> Vec<u8> {
    let fields = fields
        .iter()
        .map(|(name, value)| (name.as_bytes(), value.as_bytes()));
    loona_hpack::Encoder::new().encode(fields)
}

pub fn settings() -> Vec<u8> {
    frame(SETTINGS, 0, 0, &[])
}

pub fn headers() -> Vec<u8> {
    frame(HEADERS, END_HEADERS, 1, &block(&GRPC_HEADERS))
}

pub fn prefixed(message: &[u8]) -> Vec<u8> {
    [
        &[0][..],
        &u32::try_from(message.len()).unwrap().to_be_bytes(),
        message,
    ]
    .concat()
}

pub fn message(message: &[u8]) -> Vec<u8> {
    frame(DATA, 0, 1, &prefixed(message))
}

pub fn trailers(fields: &[(&str, &str)]) -> Vec<u8> {
    frame(HEADERS, END_HEADERS | END_STREAM, 1, &block(fields))
}

pub fn ok() -> Vec<u8> {
    trailers(&[("grpc-status", "0")])
}

/// A whole, healthy call.
pub fn serving() -> Vec<u8> {
    [headers(), message(SERVING), ok()].concat()
}
