//! HTTP/2's header compression (HPACK, RFC 7541).
//!
//! The crates for it bring hash tables or large decoding tables, to read a handful of fields once.
//! The tests compare this decoder with one of them.

use super::huffman;
use crate::probe::grpc::message::varint;

/// The size of the dynamic table, which a server may shrink but not grow.
const TABLE_SIZE: usize = 4096;
/// What an entry counts for in that table, beyond its name and value.
const ENTRY_OVERHEAD: usize = 32;

/// The entries from index 1, each `name` or `name=value`. The dynamic table's indexes follow.
const STATIC_TABLE: &[u8] = b"\
    :authority|:method=GET|:method=POST|:path=/|:path=/index.html|:scheme=http|:scheme=https|\
    :status=200|:status=204|:status=206|:status=304|:status=400|:status=404|:status=500|\
    accept-charset|accept-encoding=gzip, deflate|accept-language|accept-ranges|accept|\
    access-control-allow-origin|age|allow|authorization|cache-control|content-disposition|\
    content-encoding|content-language|content-length|content-location|content-range|\
    content-type|cookie|date|etag|expect|expires|from|host|if-match|if-modified-since|\
    if-none-match|if-range|if-unmodified-since|last-modified|link|location|max-forwards|\
    proxy-authenticate|proxy-authorization|range|referer|refresh|retry-after|server|set-cookie|\
    strict-transport-security|transfer-encoding|user-agent|vary|via|www-authenticate";
const STATIC_ENTRIES: usize = 61;

#[derive(Clone)]
pub struct Field {
    pub name: Vec<u8>,
    pub value: Vec<u8>,
}

/// For all the blocks of one connection, in order.
pub struct Decoder {
    /// Newest first.
    table: Vec<Field>,
    table_size: usize,
}

impl Decoder {
    pub fn new() -> Self {
        Self {
            table: Vec::new(),
            table_size: TABLE_SIZE,
        }
    }

    /// Takes the next field from `block`. `None` if that is not valid.
    pub fn field(&mut self, block: &mut &[u8]) -> Option<Field> {
        while let 0x20..0x40 = block.first()? {
            self.table_size = integer(block, 0x1f).filter(|&size| size <= TABLE_SIZE)?;
            self.evict();
        }
        let (index_mask, joins_table) = match block.first()? {
            0x80.. => return self.entry(integer(block, 0x7f)?),
            0x40.. => (0x3f, true),
            _ => (0x0f, false),
        };
        let name = match integer(block, index_mask)? {
            0 => string(block)?,
            index => self.entry(index)?.name,
        };
        let value = string(block)?;
        let field = Field { name, value };
        if joins_table {
            self.table.insert(0, field.clone());
            self.evict();
        }
        Some(field)
    }

    fn entry(&self, index: usize) -> Option<Field> {
        let position = index.checked_sub(1)?;
        if let Some(position) = position.checked_sub(STATIC_ENTRIES) {
            return self.table.get(position).cloned();
        }
        let entry = STATIC_TABLE.split(|&byte| byte == b'|').nth(position)?;
        let mut parts = entry.split(|&byte| byte == b'=');
        Some(Field {
            name: parts.next()?.to_vec(),
            value: parts.next().unwrap_or_default().to_vec(),
        })
    }

    /// Drops the oldest entries until the rest fit.
    fn evict(&mut self) {
        let mut used = 0usize;
        let fitting = self.table.iter().take_while(|field| {
            used = (used.saturating_add(ENTRY_OVERHEAD))
                .saturating_add(field.name.len())
                .saturating_add(field.value.len());
            used <= self.table_size
        });
        self.table.truncate(fitting.count());
    }
}

/// An integer that starts in the bits of `mask`, and goes on as a varint if it fills them.
fn integer(block: &mut &[u8], mask: u8) -> Option<usize> {
    let start = block.split_off_first()? & mask;
    let rest = if start == mask { varint(block)? } else { 0 };
    usize::try_from(rest).ok()?.checked_add(start.into())
}

fn string(block: &mut &[u8]) -> Option<Vec<u8>> {
    let is_coded = *block.first()? >= 0x80;
    let length = integer(block, 0x7f)?;
    let bytes = block.split_off(..length)?;
    if is_coded {
        huffman::decode(bytes)
    } else {
        Some(bytes.to_vec())
    }
}

/// Appends a name or a value to `block`, without Huffman's code.
pub fn write_string(block: &mut Vec<u8>, text: &[u8]) {
    let mut length = text.len();
    if let Some(rest) = length.checked_sub(0x7f) {
        block.push(0x7f);
        length = rest;
        while length >= 0x80 {
            block.push(length as u8 | 0x80);
            length >>= 7;
        }
    }
    block.push(length as u8);
    block.extend_from_slice(text);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(decoder: &mut Decoder, mut block: &[u8]) -> Option<Vec<(Vec<u8>, Vec<u8>)>> {
        let mut fields = Vec::new();
        while !block.is_empty() {
            let field = decoder.field(&mut block)?;
            fields.push((field.name, field.value));
        }
        Some(fields)
    }

    fn other_decoder() -> loona_hpack::Decoder<'static> {
        let mut decoder = loona_hpack::Decoder::new();
        decoder.set_max_allowed_table_size(TABLE_SIZE);
        decoder
    }

    #[test]
    fn the_static_table_is_that_of_another_decoder() {
        for block in (0x80..0xff).map(|byte| [byte]) {
            let expected = other_decoder().decode(&block).ok();
            assert_eq!(decode(&mut Decoder::new(), &block), expected, "{block:x?}");
        }
    }

    /// Literals of every kind, indexes into both tables, and changes of the table's size.
    fn random_block(random: &mut fastrand::Rng) -> Vec<u8> {
        let mut block = Vec::new();
        if random.u8(..8) == 0 {
            block.extend([0x3f, random.u8(0x80..), random.u8(..34)]);
        }
        for _ in 0..random.usize(1..4) {
            let (first, strings) = match random.u8(..8) {
                0..3 => (0x80 | random.u8(55..75), 0),
                3 => (0x40 | random.u8(1..63), 1),
                4 => (random.u8(..2) << 4 | random.u8(1..15), 1),
                5 => (random.u8(..2) << 4, 2),
                _ => (0x40, 2),
            };
            block.push(first);
            for _ in 0..strings {
                write_string(&mut block, &vec![random.u8(..); random.usize(..300)]);
            }
        }
        if random.u8(..50) == 0 {
            block.pop();
        }
        block
    }

    #[test]
    fn it_agrees_with_another_decoder_while_the_table_fills_and_shrinks() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut ours, mut other) = (Decoder::new(), other_decoder());
        let mut valid = 0;
        for _ in 0..20_000 {
            let block = random_block(&mut random);
            let fields = decode(&mut ours, &block);
            assert_eq!(fields, other.decode(&block).ok(), "{block:x?}");
            valid += usize::from(fields.is_some());
        }
        assert!((10_000..19_000).contains(&valid), "{valid}");
    }

    #[test]
    fn a_written_string_of_any_length_is_read_back() {
        for length in [0, 126, 127, 128, 254, 255, 256, 16_510, 16_511, 70_000] {
            let (mut block, text) = (Vec::new(), vec![b'x'; length]);
            write_string(&mut block, &text);
            assert_eq!(string(&mut &block[..]), Some(text));
        }
    }
}
