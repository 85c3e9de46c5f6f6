//! HTTP/2 frames (RFC 9113, sections 4 and 6).

use crate::probe::stream::Buffered;

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RST_STREAM: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const PUSH_PROMISE: u8 = 5;
pub const PING: u8 = 6;
pub const GOAWAY: u8 = 7;
pub const CONTINUATION: u8 = 9;

pub const ACK: u8 = 0x1;
pub const END_STREAM: u8 = 0x1;
pub const END_HEADERS: u8 = 0x4;
const PADDED: u8 = 0x8;
const PRIORITY: u8 = 0x20;

/// The stream of frames that concern the whole connection.
pub const CONNECTION: u32 = 0;
/// The stream of the only call.
pub const CALL: u32 = 1;

/// The largest payload that either side must accept.
pub const LARGEST_PAYLOAD: usize = 16_384;

pub const MALFORMED: &str = "the server broke the HTTP/2 protocol";

pub struct Frame {
    pub kind: u8,
    pub flags: u8,
    pub stream: u32,
    /// Without padding and priority.
    pub payload: Vec<u8>,
}

impl Frame {
    pub fn read(input: &mut Buffered) -> Result<Self, String> {
        let &[l2, l1, l0, kind, flags, s3, s2, s1, s0] = input.take(9)? else {
            return Err(MALFORMED.into());
        };
        let length = usize::from(u16::from_be_bytes([l1, l0]));
        if l2 != 0 || length > LARGEST_PAYLOAD {
            return Err("the server sent an HTTP/2 frame that is too large".into());
        }
        let payload = content(kind, flags, input.take(length)?).ok_or(MALFORMED)?;
        Ok(Self {
            kind,
            flags,
            stream: stream_id([s3, s2, s1, s0]),
            payload: payload.to_vec(),
        })
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}

fn content(kind: u8, flags: u8, mut payload: &[u8]) -> Option<&[u8]> {
    if matches!(kind, DATA | HEADERS) && flags & PADDED != 0 {
        let (&padding, rest) = payload.split_first()?;
        payload = rest.get(..rest.len().checked_sub(padding.into())?)?;
    }
    if kind == HEADERS && flags & PRIORITY != 0 {
        payload = payload.get(5..)?;
    }
    Some(payload)
}

/// Drops the reserved bit.
pub fn stream_id(bytes: [u8; 4]) -> u32 {
    u32::from_be_bytes(bytes) & 0x7fff_ffff
}

/// Appends a frame whose payload is at most [`LARGEST_PAYLOAD`] bytes.
pub fn write(output: &mut Vec<u8>, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
    let [.., l2, l1, l0] = payload.len().to_be_bytes();
    output.extend_from_slice(&[l2, l1, l0, kind, flags]);
    output.extend_from_slice(&stream.to_be_bytes());
    output.extend_from_slice(payload);
}
