//! Checks one target: connects, speaks its protocol, and words the failure.

use super::deadline::Deadline;
use super::dial::Dialler;
use super::header::{self, Header};
use super::http::{self, Outcome, Statuses};
use super::stream::Stream;
use super::target::{Protocol, Target};
use super::{grpc, tls};

/// The options that apply to every target.
#[derive(Default)]
pub struct Client {
    pub headers: Vec<Header>,
    pub statuses: Statuses,
    pub unix_socket: Option<Vec<u8>>,
    pub tls: tls::Files,
    /// A redirect that leads anywhere but to the loopback is judged by its own status.
    pub follows_only_to_loopback: bool,
}

/// Why a target did not pass.
pub struct Miss {
    #[allow(dead_code)]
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
            dialler: Dialler::new(self.unix_socket.as_deref(), deadline),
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
            line: format!("{target}{}{}: {cause}", visit.redirected, visit.dialler),
        })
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
