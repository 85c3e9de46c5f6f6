//! The environment that drainit was started with, as bytes.

use std::ffi::CStr;

/// `NAME=value` entries in their original order.
#[derive(Clone, Default)]
pub struct Env<'a>(Vec<&'a CStr>);

impl<'a> Env<'a> {
    pub fn new(entries: Vec<&'a CStr>) -> Self {
        Self(entries)
    }

    pub fn entries(&self) -> &[&'a CStr] {
        &self.0
    }

    /// The value of the first entry with this name, like `getenv`.
    pub fn get(&self, name: impl AsRef<[u8]>) -> Option<&'a [u8]> {
        self.0
            .iter()
            .find_map(|entry| value_of(entry, name.as_ref()))
    }

    pub fn remove(&mut self, name: &str) {
        self.0
            .retain(|entry| value_of(entry, name.as_bytes()).is_none());
    }
}

/// The value in `entry`, if it has this name.
pub fn value_of<'a>(entry: &'a CStr, name: &[u8]) -> Option<&'a [u8]> {
    entry.to_bytes().strip_prefix(name)?.strip_prefix(b"=")
}
