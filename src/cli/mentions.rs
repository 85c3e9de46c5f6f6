//! Which options a command line may use. Each one that clap knows costs time and memory, so
//! it is told of these alone.

use std::ffi::CStr;

/// Never false for an option that clap would find in `words`.
pub fn mentions(words: &[&CStr], flag: &str, short: Option<char>) -> bool {
    words.iter().any(|word| match word.to_bytes() {
        long @ [b'-', b'-', ..] => long.starts_with(flag.as_bytes()),
        [b'-', letters @ ..] => letters.iter().any(|&byte| Some(byte.into()) == short),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_counts() {
        for word in [c"--rewrite", c"--rewrite=1:2", c"-r", c"-r1:2", c"-vgr=1:2"] {
            assert!(mentions(&[c"-v", word], "--rewrite", Some('r')), "{word:?}");
        }
        let others = [c"rewrite", c"--grace", c"--", c"-", c"-vg", c""];
        assert!(!mentions(&others, "--rewrite", Some('r')));
    }
}
