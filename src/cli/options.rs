//! The init's options, and finding each one's text among the flags and the variables.

use std::ffi::CStr;

use super::flags::{Flag, Flags, Operands};
use super::values::{self, Expected};
use crate::env::Env;
use crate::text::{Quoted, split_once};

pub struct Opt {
    /// As it is written: `--grace`, `-g`.
    pub flag: &'static str,
    short: Option<char>,
    /// Empty if it has none.
    pub variable: &'static str,
    takes_value: bool,
    /// Whether it is a flag under tini's names too, by its short form.
    in_tini: bool,
}

const fn value(flag: &'static str, variable: &'static str) -> Opt {
    Opt {
        flag,
        short: None,
        variable,
        takes_value: true,
        in_tini: false,
    }
}

const fn tini(flag: &'static str, short: char) -> Opt {
    Opt {
        flag,
        short: Some(short),
        variable: "",
        takes_value: false,
        in_tini: true,
    }
}

pub const DRAIN_DELAY: Opt = value("--drain-delay", "DRAINIT_DRAIN_DELAY");
pub const PRE_STOP: Opt = value("--pre-stop", "DRAINIT_PRE_STOP");
pub const GRACE: Opt = value("--grace", "DRAINIT_GRACE");
pub const STOP_ON: Opt = value("--stop-on", "DRAINIT_STOP_ON");
pub const STOP_SIGNAL: Opt = value("--stop-signal", "DRAINIT_STOP_SIGNAL");
pub const STOP_SCOPE: Opt = value("--stop-scope", "DRAINIT_STOP_SCOPE");
pub const LEFTOVER_TIMEOUT: Opt = value("--leftover-timeout", "DRAINIT_LEFTOVER_TIMEOUT");
pub const REWRITE: Opt = Opt {
    short: Some('r'),
    ..value("--rewrite", "DRAINIT_REWRITE")
};
pub const EXPAND_ENV: Opt = Opt {
    takes_value: false,
    ..value("--expand-env", "DRAINIT_EXPAND_ENV")
};
pub const TERMINATION_LOG: Opt = value("--termination-log", "DRAINIT_TERMINATION_LOG");
pub const SUCCESS_CODE: Opt = Opt {
    short: Some('e'),
    in_tini: true,
    ..value("--success-code", "DRAINIT_SUCCESS_CODE")
};
pub const INSTALL: Opt = value("--install", "");
pub const VERSION: Opt = Opt {
    takes_value: false,
    ..value("--version", "")
};
pub const PARENT_DEATH: Opt = Opt {
    takes_value: true,
    ..tini("-p", 'p')
};
pub const GROUP: Opt = tini("-g", 'g');
pub const SUBREAPER: Opt = tini("-s", 's');
pub const VERBOSE: Opt = tini("-v", 'v');
pub const WARN_ON_REAP: Opt = tini("-w", 'w');
pub const LICENSE: Opt = tini("-l", 'l');
pub const HELP: Opt = tini("--help", 'h');
pub const PAUSE: Opt = tini("--pause", 'P');

static ALL: [Opt; 21] = [
    DRAIN_DELAY,
    PRE_STOP,
    GRACE,
    STOP_ON,
    STOP_SIGNAL,
    STOP_SCOPE,
    LEFTOVER_TIMEOUT,
    REWRITE,
    EXPAND_ENV,
    TERMINATION_LOG,
    SUCCESS_CODE,
    INSTALL,
    VERSION,
    PARENT_DEATH,
    GROUP,
    SUBREAPER,
    VERBOSE,
    WARN_ON_REAP,
    LICENSE,
    HELP,
    PAUSE,
];

pub const LOG_VARIABLE: &str = "DRAINIT_LOG";
const COMMAND: Operands = Operands {
    name: "command",
    end_flags: true,
};

/// What the user gave, still as text.
pub struct Given<'a> {
    flags: Flags,
    /// Name and value of each `DRAINIT_` variable that is not empty.
    variables: Vec<(&'a [u8], &'a [u8])>,
}

impl<'a> Given<'a> {
    pub fn from_variables(env: &Env<'a>) -> Self {
        let ours = env
            .entries()
            .iter()
            .map(|entry| entry.to_bytes())
            .filter(|entry| entry.starts_with(b"DRAINIT_"));
        let variables = ours.filter_map(|entry| split_once(entry, b'='));
        Self {
            flags: Flags::default(),
            variables: variables
                .filter(|(_, value)| !values::bare(value).is_empty())
                .collect(),
        }
    }

    /// Takes the options from the front of `args`, and returns the command that follows them.
    pub fn add_flags<'b>(
        &mut self,
        args: &'b [&'b CStr],
        as_tini: bool,
    ) -> Result<&'b [&'b CStr], String> {
        // Most containers pass no option, and need not pay for building a parser.
        match args {
            [first, command @ ..] if first.to_bytes() == b"--" => return Ok(command),
            [first, ..] if first.to_bytes().starts_with(b"-") => {}
            command => return Ok(command),
        }
        self.flags = Flags::parse(args, known_flags(as_tini), COMMAND)?;
        let command_length = self.flags.values(COMMAND.name).len();
        Ok(args
            .get(args.len().saturating_sub(command_length)..)
            .unwrap_or_default())
    }

    pub fn variable(&self, name: &str) -> Option<&'a [u8]> {
        self.variables
            .iter()
            .find(|variable| variable.0 == name.as_bytes())
            .map(|variable| variable.1)
    }

    pub fn sets_an_option_by_variable(&self) -> bool {
        ALL.iter()
            .any(|option| self.variable(option.variable).is_some())
    }

    pub fn unknown_variables(&self) -> impl Iterator<Item = &'a [u8]> {
        let is_known = |name: &[u8]| {
            name == LOG_VARIABLE.as_bytes()
                || ALL.iter().any(|option| option.variable.as_bytes() == name)
        };
        self.variables
            .iter()
            .map(|variable| variable.0)
            .filter(move |name| !is_known(name))
    }

    /// How often a flag without a value was given.
    pub fn count(&self, option: &Opt) -> u8 {
        self.flags.count(option.flag)
    }

    pub fn has_flag(&self, option: &Opt) -> bool {
        self.flags.has(option.flag, option.takes_value)
    }

    /// The flag, or else the variable if that is what set the option.
    pub fn name(&self, option: &Opt) -> &'static str {
        match option.flag {
            _ if !self.has_flag(option) && self.variable(option.variable).is_some() => {
                option.variable
            }
            "--success-code" => "-e (--success-code)",
            flag => flag,
        }
    }

    pub fn switch(&self, option: &Opt) -> Result<bool, String> {
        match self.variable(option.variable) {
            Some(text) if !self.has_flag(option) => self.read(option, text, values::switch),
            _ => Ok(self.has_flag(option)),
        }
    }

    /// The value of the last such flag, or else of the variable.
    pub fn one<T>(&self, option: &Opt, reader: Reader<T>) -> Result<Option<T>, String> {
        let mut last = None;
        for text in self.texts(option) {
            last = Some(self.read(option, text, reader)?);
        }
        Ok(last)
    }

    /// The comma-separated values of all such flags, or else of the variable.
    pub fn list<T>(&self, option: &Opt, reader: Reader<T>) -> Result<Vec<T>, String> {
        let mut list = Vec::new();
        for text in self.texts(option) {
            let text = values::bare(text);
            for item in text
                .strip_suffix(b",")
                .unwrap_or(text)
                .split(|&byte| byte == b',')
            {
                list.push(self.read(option, item, reader)?);
            }
        }
        Ok(list)
    }

    fn read<T>(&self, option: &Opt, text: &[u8], reader: Reader<T>) -> Result<T, String> {
        reader(text).map_err(|expected| invalid(self.name(option), text, expected))
    }

    fn texts(&self, option: &Opt) -> Vec<&[u8]> {
        let mut texts = self.flags.values(option.flag);
        if texts.is_empty() {
            texts.extend(self.variable(option.variable));
        }
        texts
    }
}

type Reader<T> = fn(&[u8]) -> Result<T, Expected>;

pub fn invalid(name: &str, text: &[u8], expected: Expected) -> String {
    format!(
        "invalid value {} for {name}: expected {expected}",
        Quoted(text)
    )
}

fn known_flags(as_tini: bool) -> impl Iterator<Item = Flag> {
    let known = ALL.iter().filter(move |option| option.in_tini || !as_tini);
    known.map(move |option| Flag {
        name: option.flag,
        short: option.short,
        has_long: !as_tini,
        takes_value: option.takes_value,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_covers_every_option() {
        for option in &ALL {
            assert!(
                include_str!("help.txt").contains(option.flag),
                "{}",
                option.flag
            );
        }
    }

    #[test]
    fn leaving_out_unmentioned_options_changes_nothing() {
        let mut pieces = vec![" "; 20];
        pieces.extend(ALL.iter().map(|option| option.flag));
        pieces.extend([
            " -", " --", "=", "e", "r", "h", "P", "v", "1", " app", " -g ",
        ]);
        for (text, as_tini) in crate::cli::random_text(&pieces).zip([false, true].iter().cycle()) {
            let words: Vec<_> = (text.split(|&byte| byte == b' '))
                .filter_map(|word| std::ffi::CString::new(word).ok())
                .filter(|word| !word.is_empty())
                .collect();
            let args: Vec<&CStr> = words.iter().map(AsRef::as_ref).collect();
            let read = |flags: Flags| {
                let options = ALL
                    .iter()
                    .filter(|option| flags.has(option.flag, option.takes_value));
                let values: Vec<_> = options
                    .map(|option| (option.flag, flags.values(option.flag)))
                    .collect();
                format!("{values:?} {:?}", flags.values(COMMAND.name))
            };
            let mentioned = Flags::parse(&args, known_flags(*as_tini), COMMAND);
            let all = Flags::parse_knowing(&args, &mut known_flags(*as_tini), COMMAND);
            assert_eq!(mentioned.map(read), all.map(read), "{args:?}");
        }
    }

    #[test]
    fn each_variable_is_named_after_its_flag() {
        for option in ALL.iter().filter(|option| !option.variable.is_empty()) {
            assert_eq!(
                option.variable,
                format!(
                    "DRAINIT_{}",
                    option.flag[2..].replace('-', "_").to_uppercase()
                )
            );
        }
    }
}
