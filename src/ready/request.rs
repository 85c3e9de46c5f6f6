//! Finding the end of an HTTP request's head, without keeping the request.

/// As much as nginx and Apache allow for one line.
const LONGEST_HEAD: usize = 8192;
/// OPTIONS is what HAProxy's `option httpchk` sends unless it is told otherwise.
const OPENINGS: [&[u8]; 3] = [b"GET ", b"HEAD ", b"OPTIONS "];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    Partial,
    Whole,
    /// It is too long, or no request that the port answers.
    Refused,
}

#[derive(Default)]
pub struct Reader {
    opening: [u8; 8],
    length: usize,
    is_at_line_start: bool,
}

impl Reader {
    /// Takes the next bytes from the client. Only [`Progress::Partial`] asks for more.
    pub fn read(&mut self, bytes: &[u8]) -> Progress {
        for &byte in bytes {
            if let Some(place) = self.opening.get_mut(self.length) {
                *place = byte;
            }
            self.length = self.length.saturating_add(1);
            let seen = self.opening.iter().take(self.length);
            let fits =
                |opening: &&[u8]| seen.clone().zip(*opening).all(|(one, other)| one == other);
            if self.length > LONGEST_HEAD || !OPENINGS.iter().any(fits) {
                return Progress::Refused;
            }
            match byte {
                b'\n' if self.is_at_line_start => return Progress::Whole,
                b'\r' => {}
                _ => self.is_at_line_start = byte == b'\n',
            }
        }
        Progress::Partial
    }
}

/// Holds for any bytes at all: how they are split does not matter, and a plain search agrees.
#[cfg(any(test, fuzzing))]
pub fn ready_request(bytes: &[u8]) {
    let at_once = Reader::default().read(bytes);
    let mut reader = Reader::default();
    let size = bytes.last().map_or(1, |&byte| usize::from(byte).max(1));
    let mut steps = bytes.chunks(size).map(|piece| reader.read(piece));
    let in_pieces = steps.find(|&step| step != Progress::Partial);
    assert_eq!(in_pieces.unwrap_or(Progress::Partial), at_once);

    let mut head: Vec<u8> = bytes.iter().copied().take(LONGEST_HEAD).collect();
    head.retain(|&byte| byte != b'\r');
    let is_whole = OPENINGS.iter().any(|opening| bytes.starts_with(opening))
        && head.windows(2).any(|pair| pair == b"\n\n");
    assert_eq!(at_once == Progress::Whole, is_whole);
    assert!(at_once != Progress::Partial || bytes.len() <= LONGEST_HEAD);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_checkers_send_is_whole_at_its_last_byte() {
        for request in [
            "GET /ready?x=1 HTTP/1.1\r\nHost: a\r\nUser-Agent: kube-probe/1.31\r\n\r\n",
            "HEAD / HTTP/1.0\r\n\r\n",
            "OPTIONS / HTTP/1.0\r\ncontent-length: 0\r\n\r\n",
            "GET / HTTP/1.1\n\n",
        ] {
            let (start, last) = request.as_bytes().split_at(request.len() - 1);
            let mut reader = Reader::default();
            assert_eq!(reader.read(start), Progress::Partial, "{request}");
            assert_eq!(reader.read(last), Progress::Whole, "{request}");
        }
    }

    #[test]
    fn anything_else_is_refused_at_once() {
        for start in ["P", "GETS", "get", "\x16\x03\x01", "\n\n", "HEAD\n"] {
            assert_eq!(Reader::default().read(start.as_bytes()), Progress::Refused);
        }
    }

    #[test]
    fn a_head_may_have_8192_bytes() {
        let steps = [8192, 8193].map(|length| {
            let request = format!("GET /{}\r\n\r\n", "a".repeat(length - 9));
            Reader::default().read(request.as_bytes())
        });
        assert_eq!(steps, [Progress::Whole, Progress::Refused]);
    }

    #[test]
    fn random_requests_are_judged_alike_however_they_arrive() {
        let long = "a".repeat(4090);
        let words = [
            "GET ", "HEAD ", "OPTIONS ", "G", "/", " ", "\r", "\n", "\r\n", "\0", &long,
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let picks = (0..random.usize(..10)).map(|_| words[random.usize(..words.len())]);
            ready_request(picks.collect::<String>().as_bytes());
        }
    }
}
