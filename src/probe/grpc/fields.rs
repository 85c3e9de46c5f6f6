//! Decodes blocks of headers and trailers (HPACK, RFC 7541).

use super::message::varint;
use crate::text::decimal;

/// The dynamic table, which a server may shrink but not grow.
const TABLE_SIZE: usize = 4096;
/// Decoding cannot be interrupted, and loona-hpack builds its Huffman table anew for each string:
/// thousands of tiny fields would hold up the deadline.
const MOST_FIELDS: usize = 200;

const INVALID: &str = "the reply's headers are not valid HPACK";

/// The headers or trailers that bear on the verdict.
#[derive(Default)]
pub struct Fields {
    pub http_status: Option<u16>,
    pub is_grpc: bool,
    pub grpc_status: Option<usize>,
    /// Percent-encoded.
    pub grpc_message: Vec<u8>,
}

/// For all the blocks of one connection, in order.
pub struct Decoder(loona_hpack::Decoder<'static>);

impl Decoder {
    pub fn new() -> Self {
        let mut decoder = loona_hpack::Decoder::new();
        decoder.set_max_allowed_table_size(TABLE_SIZE);
        Self(decoder)
    }

    pub fn decode(&mut self, block: &[u8]) -> Result<Fields, &'static str> {
        check_count(block)?;
        let mut fields = Fields::default();
        let decoded = self.0.decode_with_cb(block, |name, value| match &*name {
            b":status" => fields.http_status = decimal(&value),
            b"content-type" => {
                let subtype = value.strip_prefix(b"application/grpc");
                fields.is_grpc = matches!(subtype, Some([] | [b'+' | b';', ..]));
            }
            b"grpc-status" => fields.grpc_status = decimal(&value),
            b"grpc-message" => fields.grpc_message = value.into_owned(),
            _ => {}
        });
        decoded.map_err(|_| INVALID)?;
        Ok(fields)
    }
}

fn check_count(mut block: &[u8]) -> Result<(), &'static str> {
    for _ in 0..=MOST_FIELDS {
        if block.is_empty() {
            return Ok(());
        }
        skip_field(&mut block).ok_or(INVALID)?;
    }
    Err("the reply has too many headers for a health check")
}

fn skip_field(block: &mut &[u8]) -> Option<()> {
    let (index_mask, is_literal) = match block.first()? {
        0x80.. => (0x7f, false),
        0x40.. => (0x3f, true),
        0x20.. => (0x1f, false),
        _ => (0x0f, true),
    };
    let has_name = integer(block, index_mask)? == 0;
    if is_literal {
        for _ in 0..=u8::from(has_name) {
            let length = integer(block, 0x7f)?;
            *block = block.get(length..)?;
        }
    }
    Some(())
}

/// An integer that starts in the bits of `mask`, and goes on as a varint if it fills them.
fn integer(block: &mut &[u8], mask: u8) -> Option<usize> {
    let start = block.split_off_first()? & mask;
    let rest = if start == mask { varint(block)? } else { 0 };
    usize::try_from(rest).ok()?.checked_add(start.into())
}
