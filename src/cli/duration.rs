//! Durations as people type them. The humantime crate reads the same, in 3 kB more.

use std::time::Duration;

const SECOND: u64 = 1_000_000_000;
/// The names of each unit, and its nanoseconds.
const UNITS: [(&str, u64); 10] = [
    ("ns nsec nanos", 1),
    ("us µs usec", 1_000),
    ("ms msec millis", 1_000_000),
    ("s sec secs second seconds", SECOND),
    ("m min mins minute minutes", 60 * SECOND),
    ("h hr hrs hour hours", 3_600 * SECOND),
    ("d day days", 86_400 * SECOND),
    ("w wk wks week weeks", 604_800 * SECOND),
    ("month months", 2_630_016 * SECOND),
    ("y yr yrs year years", 31_557_600 * SECOND),
];

/// A sum of numbers with units, or one number of seconds.
pub fn parse(text: &[u8]) -> Option<Duration> {
    let mut total = None;
    let mut rest = str::from_utf8(text).ok()?;
    while !rest.is_empty() {
        let number = take_while(&mut rest, is_numeral);
        let name = take_while(&mut rest, |character| {
            !is_numeral(character) && !character.is_whitespace()
        });
        let is_named = |unit: &&(&str, u64)| {
            let mut names = unit.0.as_bytes().split(|&byte| byte == b' ');
            names.any(|known| known.eq_ignore_ascii_case(name))
        };
        let unit = match name {
            // "1m30" and "1 5s" would be guesses.
            [] if total.is_none() && rest.is_empty() => SECOND,
            _ => UNITS.iter().find(is_named)?.1,
        };
        total = Some(multiple(number, unit)?.checked_add(total.unwrap_or_default())?);
    }
    total
}

fn is_numeral(character: char) -> bool {
    character.is_ascii_digit() || character == '.'
}

/// Takes such characters from the front of `rest`, and the spaces after them.
fn take_while<'a>(rest: &mut &'a str, belongs: fn(char) -> bool) -> &'a [u8] {
    let after = rest.trim_start_matches(belongs);
    let taken = rest.get(..rest.len().saturating_sub(after.len()));
    *rest = after.trim_start();
    taken.unwrap_or_default().as_bytes()
}

/// `number` times `unit` nanoseconds.
fn multiple(number: &[u8], mut unit: u64) -> Option<Duration> {
    number.last().filter(|last| last.is_ascii_digit())?;
    let (mut sum, mut in_fraction) = (Duration::ZERO, false);
    for &byte in number {
        if byte == b'.' && !in_fraction {
            in_fraction = true;
            continue;
        }
        if in_fraction {
            unit /= 10;
        } else {
            sum = sum.checked_mul(10)?;
        }
        let digit = byte.checked_sub(b'0')?;
        sum = sum.checked_add(Duration::from_nanos(unit.checked_mul(digit.into())?))?;
    }
    Some(sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_what_humantime_reads() {
        let mut random = fastrand::Rng::with_seed(1);
        let names: Vec<_> = UNITS.iter().flat_map(|unit| unit.0.split(' ')).collect();
        let mut compared = 0;
        for _ in 0..20_000 {
            let mut text = String::new();
            for _ in 0..random.usize(1..4) {
                text += &(random.u32(..) >> random.u32(..32)).to_string();
                for choices in [
                    &["", "", ".5", ".25", ".001", ".123456789"],
                    &["", " ", "\u{a0}"][..],
                    &names,
                    &["", " "],
                ] {
                    text += random.choice(choices).unwrap();
                }
            }
            if let Ok(expected) = humantime::parse_duration(&text) {
                assert_eq!(parse(text.as_bytes()), Some(expected), "{text:?}");
                compared += 1;
            }
        }
        assert!(compared > 5_000, "{compared}");
    }
}
