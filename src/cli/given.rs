//! Finding each option's text among the flags and the variables, and reading it.

use std::cell::RefCell;
use std::ffi::CStr;

use super::flags::Flags;
use super::options::{COMMAND, Opt, Takes, invalid, known_flags};
use super::values::{self, Expected};
use super::variables::Variables;
use crate::env::Env;
use crate::text::Escaped;

type Reader<T> = fn(&[u8]) -> Result<T, Expected>;

/// What the user gave, still as text.
pub struct Given<'a> {
    flags: Flags,
    pub variables: Variables<'a>,
    /// A warning for each option read so far whose flag overrides a variable that says otherwise.
    overrides: RefCell<Vec<String>>,
}

impl<'a> Given<'a> {
    pub fn from_variables(env: &Env<'a>) -> Self {
        Self {
            flags: Flags::default(),
            variables: Variables::read(env),
            overrides: RefCell::default(),
        }
    }

    /// Takes the options from the front of `args`, and returns the command that follows them.
    pub fn add_flags<'b>(
        &mut self,
        args: &'b [&'b CStr],
        tinis_only: bool,
    ) -> Result<&'b [&'b CStr], String> {
        // Most containers pass no option, and need not pay for building a parser.
        match args {
            [first, command @ ..] if first.to_bytes() == b"--" => return Ok(command),
            [first, ..] if first.to_bytes().starts_with(b"-") => {}
            command => return Ok(command),
        }
        self.flags = Flags::parse(args, known_flags(tinis_only), COMMAND)?;
        let command_length = self.flags.values(COMMAND.name).len();
        Ok(args
            .get(args.len().saturating_sub(command_length)..)
            .unwrap_or_default())
    }

    /// How often a flag without a value was given.
    pub fn count(&self, option: &Opt) -> u8 {
        self.flags.count(option.flag)
    }

    pub fn has_flag(&self, option: &Opt) -> bool {
        self.flags.has(option.flag, option.takes != Takes::Nothing)
    }

    pub fn variable(&self, option: &Opt) -> Option<&'a [u8]> {
        self.variables.get(option.variable)
    }

    /// The flag, or else the variable if that is what set the option.
    pub fn name(&self, option: &Opt) -> &'static str {
        match option.flag {
            _ if !self.has_flag(option) && self.variable(option).is_some() => option.variable,
            "--success-code" => "-e (--success-code)",
            flag => flag,
        }
    }

    /// Refuses an option that is set, and would have no effect without `needed`.
    pub fn refuse_for_want_of(
        &self,
        option: &Opt,
        needed: &Opt,
        example: &str,
    ) -> Result<(), String> {
        let is_set = |option| self.has_flag(option) || self.variable(option).is_some();
        if is_set(option) && !is_set(needed) {
            return Err(format!(
                "{} needs {flag} ({}); for example {flag} {example}",
                self.name(option),
                needed.variable,
                flag = needed.flag
            ));
        }
        Ok(())
    }

    pub fn switch(&self, option: &Opt) -> Result<bool, String> {
        let Some(text) = self.variable(option) else {
            return Ok(self.has_flag(option));
        };
        if !self.has_flag(option) {
            return values::switch(text).map_err(|expected| self.invalid(option, text, expected));
        }
        if values::switch(text) != Ok(true) {
            self.note_override(option);
        }
        Ok(true)
    }

    /// The value of the last such flag, or else of the variable.
    pub fn one<T: PartialEq>(&self, option: &Opt, reader: Reader<T>) -> Result<Option<T>, String> {
        let mut last = None;
        for text in self.texts(option) {
            last = Some(reader(text).map_err(|expected| self.invalid(option, text, expected))?);
        }
        if self
            .variable(option)
            .is_some_and(|text| reader(text).ok() != last)
        {
            self.note_override(option);
        }
        Ok(last)
    }

    /// The values of all such flags, or else of the variable.
    pub fn list<T: PartialEq>(&self, option: &Opt, reader: Reader<T>) -> Result<Vec<T>, String> {
        let read = |texts: Vec<&[u8]>| {
            let mut list = Vec::new();
            for text in texts {
                list.push(reader(text).map_err(|expected| self.invalid(option, text, expected))?);
            }
            Ok::<_, String>(list)
        };
        let covers = |list: &[T], other: &[T]| other.iter().all(|item| list.contains(item));
        let list = read(self.texts(option))?;
        if self.variable(option).is_some()
            && !read(self.variable_texts(option))
                .is_ok_and(|other| covers(&list, &other) && covers(&other, &list))
        {
            self.note_override(option);
        }
        Ok(list)
    }

    /// The text of each value of the flags, or else of the variable.
    pub fn texts(&self, option: &Opt) -> Vec<&[u8]> {
        let mut texts = Vec::new();
        for text in self.flags.values(option.flag) {
            match option.takes {
                Takes::Targets => texts.push(text),
                takes => split(text, takes, &mut texts),
            }
        }
        if texts.is_empty() {
            return self.variable_texts(option);
        }
        texts
    }

    /// The text of each value of the variable, even if a flag overrides it.
    pub fn variable_texts(&self, option: &Opt) -> Vec<&[u8]> {
        let mut texts = Vec::new();
        if let Some(text) = self.variable(option) {
            split(text, option.takes, &mut texts);
        }
        texts
    }

    fn invalid(&self, option: &Opt, text: &[u8], expected: Expected) -> String {
        invalid(self.name(option), text, expected)
    }

    pub fn note_override(&self, option: &Opt) {
        let (flags, variable) = match option.takes {
            Takes::Secret | Takes::Targets => Default::default(),
            Takes::Nothing | Takes::One | Takes::List | Takes::Ports => (
                self.flags
                    .values(option.flag)
                    .iter()
                    .filter(|_| option.takes != Takes::Nothing)
                    .fold(Vec::new(), |all, text| [&all, &b" "[..], text].concat()),
                [
                    b"=",
                    values::bare(self.variable(option).unwrap_or_default()),
                ]
                .concat(),
            ),
        };
        self.overrides.borrow_mut().push(format!(
            "{}{} overrides {}{}; remove the flag to let the variable decide",
            option.flag,
            Escaped(&flags),
            option.variable,
            Escaped(&variable)
        ));
    }

    pub fn take_override_warnings(&self) -> Vec<String> {
        self.overrides.take()
    }
}

fn split<'t>(text: &'t [u8], takes: Takes, values: &mut Vec<&'t [u8]>) {
    let separators: &[u8] = match takes {
        Takes::Nothing | Takes::One | Takes::Secret => return values.push(text),
        Takes::List => b",",
        Takes::Ports => b", \t\r\n",
        Takes::Targets => b" \t\r\n",
    };
    let (text, before) = (values::bare(text), values.len());
    let text = text
        .strip_suffix(b",")
        .filter(|_| takes == Takes::List)
        .unwrap_or(text);
    for value in text.split(|byte| separators.contains(byte)) {
        if takes == Takes::List || !value.is_empty() {
            values.push(value);
        }
    }
    // So that the reader refuses it.
    if values.len() == before {
        values.push(text);
    }
}
