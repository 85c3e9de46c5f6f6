//! Reads a reply's body, only to see that it arrives.

use super::head::{self, Framing};
use crate::probe::stream::Buffered;
use crate::probe::url::cut;

/// Go's limit on a chunk's size line, and on the trailers.
const LONGEST_LINE: usize = 4096;
/// Go's limit on the bytes of size lines beyond 16 a chunk and twice the data.
const MOST_OVERHEAD: usize = 16_384;

const PIECE: usize = 16_384;

const MALFORMED: &str = "the reply's chunked body is malformed";

/// Reads to the end of the body, or to `limit` bytes of it.
pub fn skip(input: &mut Buffered, framing: Framing, limit: usize) -> Result<(), String> {
    match framing {
        Framing::Length(length) => discard(input, at_most(length, limit)),
        Framing::Chunked => skip_chunks(input, limit),
        Framing::UntilClosed => {
            let mut left = limit;
            while input.pending().len() < left {
                left = left.saturating_sub(input.take(input.pending().len())?.len());
                if !input.fill()? {
                    break;
                }
            }
            Ok(())
        }
    }
}

/// A piece at a time, so that a large body takes no more memory than a small one.
fn discard(input: &mut Buffered, mut count: usize) -> Result<(), String> {
    while count > 0 {
        count = count.saturating_sub(input.take(count.min(PIECE))?.len());
    }
    Ok(())
}

fn skip_chunks(input: &mut Buffered, mut limit: usize) -> Result<(), String> {
    let mut overhead = 0usize;
    loop {
        let line = input.line(LONGEST_LINE)?.ok_or(MALFORMED)?;
        let size = at_most(chunk_size(line).ok_or(MALFORMED)?, usize::MAX);
        let allowance = size.saturating_mul(2).saturating_add(16);
        overhead = overhead
            .saturating_add(line.len())
            .saturating_sub(allowance);
        if overhead > MOST_OVERHEAD {
            return Err(MALFORMED.into());
        }
        if size == 0 {
            return skip_trailers(input);
        }
        discard(input, size.min(limit))?;
        limit = limit.saturating_sub(size);
        if limit == 0 {
            return Ok(());
        }
        if input.take(2)? != b"\r\n" {
            return Err(MALFORMED.into());
        }
    }
}

/// httparse alone would accept an empty size, and spaces before an extension.
fn chunk_size(line: &[u8]) -> Option<u64> {
    let (size, _extension) = cut(line.trim_ascii_end(), b';');
    size.last().filter(|digit| digit.is_ascii_hexdigit())?;
    match httparse::parse_chunk_size(line) {
        Ok(httparse::Status::Complete((_, size))) => Some(size),
        _ => None,
    }
}

/// Unlike headers, trailers must end in CRLF.
fn skip_trailers(input: &mut Buffered) -> Result<(), String> {
    for length in 2..=LONGEST_LINE {
        input.require(length)?;
        if let Some(b"\r\n" | [.., b'\r', b'\n', b'\r', b'\n']) = input.pending().get(..length) {
            return head::skip_fields(input);
        }
    }
    Err(MALFORMED.into())
}

fn at_most(length: u64, limit: usize) -> usize {
    usize::try_from(length).map_or(limit, |length| length.min(limit))
}
