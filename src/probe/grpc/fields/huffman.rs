//! HPACK's Huffman code (RFC 7541, appendix B).

const SHORTEST_CODE: usize = 5;

/// The bytes whose codes have 5 bits, then 6, and so on. The code is canonical: in this order, each
/// code is the one before plus 1, with a zero appended for each bit that it is longer. The last
/// code, 30 ones, stands for no byte.
const BYTES_BY_CODE_LENGTH: [&[u8]; 26] = [
    b"012aceiost",
    b" %-./3456789=A_bdfghlmnpru",
    b":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz",
    b"&*,;XZ",
    b"",
    b"!\"()?",
    b"'+|",
    b"#>",
    b"\x00$@[]~",
    b"^}",
    b"<`{",
    b"",
    b"",
    b"",
    b"\\\xc3\xd0",
    b"\x80\x82\x83\xa2\xb8\xc2\xe0\xe2",
    b"\x99\xa1\xa7\xac\xb0\xb1\xb3\xd1\xd8\xd9\xe3\xe5\xe6",
    b"\x81\x84\x85\x86\x88\x92\x9a\x9c\xa0\xa3\xa4\xa9\xaa\xad\xb2\xb5\
      \xb9\xba\xbb\xbd\xbe\xc4\xc6\xe4\xe8\xe9",
    b"\x01\x87\x89\x8a\x8b\x8c\x8d\x8f\x93\x95\x96\x97\x98\x9b\x9d\x9e\
      \xa5\xa6\xa8\xae\xaf\xb4\xb6\xb7\xbc\xbf\xc5\xe7\xef",
    b"\x09\x8e\x90\x91\x94\x9f\xab\xce\xd7\xe1\xec\xed",
    b"\xc7\xcf\xea\xeb",
    b"\xc0\xc1\xc8\xc9\xca\xcd\xd2\xd5\xda\xdb\xee\xf0\xf2\xf3\xff",
    b"\xcb\xcc\xd3\xd4\xd6\xdd\xde\xdf\xf1\xf4\xf5\xf6\xf7\xf8\xfa\xfb\xfc\xfd\xfe",
    b"\x02\x03\x04\x05\x06\x07\x08\x0b\x0c\x0e\x0f\x10\x11\x12\x13\x14\
      \x15\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f\x7f\xdc\xf9",
    b"",
    b"\x0a\x0d\x16",
];

pub fn decode(coded: &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    // The bits read since the last whole code: their count, and how far their value is past the
    // first code of that length.
    let (mut length, mut rank) = (0usize, 0usize);
    let mut is_all_ones = true;
    for byte in coded {
        for place in (0..8).rev() {
            let bit = byte >> place & 1;
            length = length.checked_add(1)?;
            rank = rank << 1 | usize::from(bit);
            is_all_ones &= bit == 1;
            let Some(row) = length.checked_sub(SHORTEST_CODE) else {
                continue;
            };
            let bytes = BYTES_BY_CODE_LENGTH.get(row)?;
            match bytes.get(rank) {
                Some(&byte) => {
                    text.push(byte);
                    (length, rank, is_all_ones) = (0, 0, true);
                }
                None => rank = rank.checked_sub(bytes.len())?,
            }
        }
    }
    // Only ones may fill up the last byte.
    (length < 8 && is_all_ones).then_some(text)
}

#[cfg(test)]
mod tests {
    use loona_hpack::huffman::HuffmanDecoder;

    use super::*;

    #[test]
    fn it_reads_an_example_of_the_rfc() {
        let coded = b"\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0\xab\x90\xf4\xff";
        assert_eq!(decode(coded).unwrap(), b"www.example.com");
    }

    #[test]
    fn it_agrees_with_another_decoder_on_every_byte_and_on_what_is_invalid() {
        let mut other = HuffmanDecoder::new();
        let mut random = fastrand::Rng::with_seed(1);
        let mut seen = [false; 256];
        for _ in 0..40_000 {
            // Long codes start with many ones.
            let bits = random.u64(..) | !(u64::MAX >> random.u32(..32));
            let coded = &bits.to_be_bytes()[..random.usize(..=8)];
            let text = decode(coded);
            assert_eq!(text, other.decode(coded).ok(), "{coded:x?}");
            for byte in text.unwrap_or_default() {
                seen[usize::from(byte)] = true;
            }
        }
        assert_eq!(seen, [true; 256]);
    }
}
