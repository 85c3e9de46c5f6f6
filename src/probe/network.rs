//! Checks one target: connects, speaks its protocol, and words the failure.

use std::os::fd::BorrowedFd;

use super::deadline::Deadline;
use super::dial::Dialler;
use super::header::{self, Header};
use super::http::{self, Fetch, Outcome, Statuses};
use super::stream::Stream;
use super::target::{Protocol, Target};
use super::{grpc, tls};

const WHY_HIDDEN: &str =
    "hidden, as its '@' may end a password; give one with --user, or write a path's '@' as %40";

/// The options that apply to every target.
#[derive(Default)]
pub struct Client {
    pub headers: Vec<Header>,
    pub statuses: Statuses,
    /// A path, or `@` and an abstract name.
    pub unix_socket: Option<Vec<u8>>,
    pub tls: tls::Files,
    pub fetch: Fetch,
    /// Called on each socket for a target, before it connects.
    pub prepare_socket: Option<fn(BorrowedFd)>,
}

/// Why a target did not pass.
pub struct Miss {
    pub kind: MissKind,
    pub line: String,
}

/// How far a check that failed had come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MissKind {
    /// No connection was made.
    Refused,
    /// The connection was reset, closed or timed out before a whole, well-formed answer.
    Cut,
    /// The server answered with a status that does not pass.
    BadStatus,
}

impl Client {
    pub fn check(&self, target: &Target, deadline: Deadline) -> Result<(), Miss> {
        let mut visit = Visit {
            client: self,
            dialler: Dialler::new(self, deadline),
            redirected: String::new(),
            stage: MissKind::Refused,
        };
        let result = match target.scheme.protocol {
            Protocol::Tcp => visit.dialler.dial(target).map(drop),
            Protocol::Grpc => visit.grpc(target),
            Protocol::Http => visit.http(target),
        };
        result.map_err(|cause| Miss {
            kind: visit.stage,
            line: if target.is_ambiguous {
                format!(
                    "{target} ({WHY_HIDDEN}): {}",
                    without_echo(&cause, visit.stage)
                )
            } else {
                format!("{target}{}{}: {cause}", visit.redirected, visit.dialler)
            },
        })
    }
}

/// Drops the server's own words from a cause, because they may repeat the request.
fn without_echo(cause: &str, kind: MissKind) -> &str {
    match kind {
        MissKind::Refused => cause,
        MissKind::Cut => "no whole answer came",
        // The server's words come after the status's number.
        MissKind::BadStatus => {
            let is_past_number = |pair: &[u8]| matches!(pair, [b'0'..=b'9', b' ']);
            let last_digit = cause.as_bytes().windows(2).position(is_past_number);
            (last_digit.and_then(|at| cause.get(..=at))).unwrap_or(cause)
        }
    }
}

/// One check of one target, which remembers what a failure has to tell.
struct Visit<'a> {
    client: &'a Client,
    dialler: Dialler<'a>,
    redirected: String,
    /// What a failure at this point would be.
    stage: MissKind,
}

impl<'a> Visit<'a> {
    fn grpc(&mut self, target: &Target) -> Result<(), String> {
        let reply = grpc::call(&mut *self.open(target)?, target, &self.client.headers)?;
        self.stage = MissKind::BadStatus;
        grpc::judge(&reply)
    }

    fn http(&mut self, target: &Target) -> Result<(), String> {
        let mut check = http::Check::new(target.clone(), self.client);
        loop {
            match check.exchange(&mut *self.open(&check.target)?)? {
                Outcome::Passed => return Ok(()),
                Outcome::Redirected => {
                    self.redirected = format!(", redirected to {}", check.target);
                }
                Outcome::BadStatus(cause) => {
                    self.stage = MissKind::BadStatus;
                    return Err(cause);
                }
            }
        }
    }

    fn open(&mut self, target: &Target) -> Result<Box<dyn Stream + 'a>, String> {
        self.stage = MissKind::Refused;
        let socket = Box::new(self.dialler.dial(target)?);
        self.stage = MissKind::Cut;
        if target.scheme.tls {
            let host = header::host(&self.client.headers);
            tls::connect(socket, &self.client.tls, target, host)
        } else {
            Ok(socket)
        }
    }
}
