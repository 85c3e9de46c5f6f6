//! DNS questions and replies (RFC 1035).

use std::net::IpAddr;

/// The two record types, by their numbers.
pub const A: u8 = 1;
pub const AAAA: u8 = 28;

const HEADER_BYTES: usize = 12;
const LONGEST_LABEL: u8 = 63;
const LONGEST_NAME: usize = 255;
const INTERNET_CLASS: u8 = 1;

/// Bits of a header's third byte.
const IS_REPLY: u8 = 0x80;
const IS_TRUNCATED: u8 = 0x02;
const WANTS_RECURSION: u8 = 0x01;
/// The reply code is in the low bits of the fourth.
const CODE_BITS: u8 = 0x0f;
const NO_ERROR: u8 = 0;
const NO_SUCH_NAME: u8 = 3;

#[derive(Default)]
pub struct Reply {
    /// The server could not say: SERVFAIL, REFUSED and the like.
    pub failed: bool,
    /// NXDOMAIN: the name has no record of any type.
    pub no_such_name: bool,
    pub is_truncated: bool,
    pub addresses: Vec<IpAddr>,
}

/// `None` for a name that DNS cannot hold.
pub fn question(id: u16, name: &[u8], kind: u8) -> Option<Vec<u8>> {
    let [high, low] = id.to_be_bytes();
    let mut message = vec![high, low, WANTS_RECURSION, 0, 0, 1, 0, 0, 0, 0, 0, 0];
    let name = name.strip_suffix(b".").unwrap_or(name);
    for label in name.split(|&byte| byte == b'.') {
        let length = u8::try_from(label.len()).ok();
        message.push(length.filter(|length| (1..=LONGEST_LABEL).contains(length))?);
        message.extend_from_slice(label);
    }
    message.extend_from_slice(&[0, 0, kind, 0, INTERNET_CLASS]);
    (name.len().saturating_add(2) <= LONGEST_NAME).then_some(message)
}

/// `None` for a message that is no reply to `question`.
pub fn reply(question: &[u8], message: &[u8]) -> Option<Reply> {
    let (header, body) = message.split_first_chunk::<HEADER_BYTES>()?;
    let &[high, low, flags, code, _, _, count_high, count_low, ..] = header;
    if !question.starts_with(&[high, low]) || flags & IS_REPLY == 0 {
        return None;
    }
    let code = code & CODE_BITS;
    let mut reply = Reply {
        failed: code != NO_ERROR && code != NO_SUCH_NAME,
        no_such_name: code == NO_SUCH_NAME,
        is_truncated: flags & IS_TRUNCATED != 0,
        addresses: Vec::new(),
    };
    let count = u16::from_be_bytes([count_high, count_low]);
    // A reply without records need not repeat the question.
    if code != NO_ERROR || count == 0 {
        return Some(reply);
    }
    let asked = question.get(HEADER_BYTES..)?;
    let (repeated, mut records) = body.split_at_checked(asked.len())?;
    if !repeated.eq_ignore_ascii_case(asked) {
        return None;
    }
    // The server has followed any CNAME, so every address is the name's.
    for _ in 0..count {
        let Some((address, rest)) = record(records) else {
            break;
        };
        reply.addresses.extend(address);
        records = rest;
    }
    Some(reply)
}

/// The first record's address if it has one, and the records after it.
fn record(records: &[u8]) -> Option<(Option<IpAddr>, &[u8])> {
    // A type, a class, a time to live, and the length of the data.
    let (fields, rest) = after_name(records)?.split_first_chunk::<10>()?;
    let &[.., high, low] = fields;
    let (data, rest) = rest.split_at_checked(u16::from_be_bytes([high, low]).into())?;
    let address = match fields {
        [0, A, 0, INTERNET_CLASS, ..] => <[u8; 4]>::try_from(data).ok().map(IpAddr::from),
        [0, AAAA, 0, INTERNET_CLASS, ..] => <[u8; 16]>::try_from(data).ok().map(IpAddr::from),
        _ => None,
    };
    Some((address, rest))
}

/// A name ends with an empty label, or with a pointer to another name, which is not followed.
fn after_name(mut text: &[u8]) -> Option<&[u8]> {
    loop {
        text = match text {
            [0, rest @ ..] | [0xc0..=0xff, _, rest @ ..] => return Some(rest),
            [length, rest @ ..] => rest.get(usize::from(*length)..)?,
            [] => return None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUESTION: &[u8] = b"\x12\x34\x01\0\0\x01\0\0\0\0\0\0\x02db\x04test\0\0\x01\0\x01";
    /// A CNAME whose data is four bytes long, and an address.
    const REPLY: &[u8] = b"\x12\x34\x81\x80\0\x01\0\x02\0\0\0\0\x02DB\x04test\0\0\x01\0\x01\
        \xc0\x0c\0\x05\0\x01\0\0\0\x05\0\x04\x01x\xc0\x0f\
        \x01x\x04test\0\0\x01\0\x01\0\0\0\x05\0\x04\x0a\0\0\x07";

    fn addresses(message: &[u8]) -> Option<Vec<IpAddr>> {
        reply(QUESTION, message).map(|reply| reply.addresses)
    }

    #[test]
    fn only_a_name_that_dns_can_hold_makes_a_question() {
        for name in ["db.test", "db.test."] {
            assert_eq!(question(0x1234, name.as_bytes(), A).unwrap(), QUESTION);
        }
        for name in ["", "a..b", &"a".repeat(64), &"a.".repeat(128)] {
            assert_eq!(question(1, name.as_bytes(), A), None, "{name}");
        }
    }

    #[test]
    fn a_reply_must_have_the_questions_id_and_name() {
        assert_eq!(addresses(REPLY), Some(vec![[10, 0, 0, 7].into()]));
        assert_eq!(addresses(QUESTION), None);
        for at in [0, 1, 13, 22] {
            let mut other = REPLY.to_vec();
            other[at] ^= 1;
            assert_eq!(addresses(&other), None, "{at}");
        }
    }

    #[test]
    fn no_damaged_reply_has_an_address_that_is_not_in_it() {
        for length in 0..REPLY.len() {
            assert!(addresses(&REPLY[..length]).is_none_or(|found| found.is_empty()));
        }
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..50_000 {
            let mut message = REPLY.to_vec();
            for _ in 0..random.usize(1..4) {
                message[random.usize(..REPLY.len())] = random.u8(..);
            }
            for address in addresses(&message).unwrap_or_default() {
                let is_it =
                    |bytes: &[u8]| address == IpAddr::from(*bytes.first_chunk::<4>().unwrap());
                assert!(message.windows(4).any(is_it), "{message:?}");
            }
        }
    }
}
