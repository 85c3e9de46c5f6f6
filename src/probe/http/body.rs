//! Reads a reply's body, only to see that it arrives.

use super::head::{self, Framing};
use crate::probe::stream::Buffered;
use crate::probe::url::cut;

/// Go's limit on a chunk's size line, and on the trailers.
const LONGEST_LINE: usize = 4096;

const MALFORMED: &str = "the reply's chunked body is malformed";

/// Reads to the end of the body, or to `limit` bytes of it.
pub fn skip(input: &mut Buffered, framing: Framing, limit: usize) -> Result<(), String> {
    match framing {
        Framing::Length(length) => input.take(at_most(length, limit)).map(drop),
        Framing::Chunked => skip_chunks(input, limit),
        Framing::UntilClosed => {
            while input.pending().len() < limit && input.fill()? {}
            Ok(())
        }
    }
}

fn skip_chunks(input: &mut Buffered, mut limit: usize) -> Result<(), String> {
    loop {
        let size = input.line(LONGEST_LINE)?.and_then(chunk_size);
        let wanted = at_most(size.ok_or(MALFORMED)?, limit);
        if wanted == 0 {
            // Here Go waits for a second byte after a bare LF.
            input.require(2)?;
            return head::skip_trailers(input, LONGEST_LINE);
        }
        input.take(wanted)?;
        limit = limit.saturating_sub(wanted);
        if limit == 0 {
            return Ok(());
        }
        if input.take(2)? != b"\r\n" {
            return Err(MALFORMED.into());
        }
    }
}

fn chunk_size(line: &[u8]) -> Option<u64> {
    // httparse alone would take an empty size for zero, and allow spaces before an extension.
    let (size, _extension) = cut(line.trim_ascii_end(), b';');
    size.last().filter(|digit| digit.is_ascii_hexdigit())?;
    match httparse::parse_chunk_size(line) {
        Ok(httparse::Status::Complete((_, size))) => Some(size),
        _ => None,
    }
}

fn at_most(length: u64, limit: usize) -> usize {
    usize::try_from(length).map_or(limit, |length| length.min(limit))
}
