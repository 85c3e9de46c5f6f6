//! Checks one target: connects, speaks its protocol, and words the failure.

use super::deadline::Deadline;
use super::dial::Dialler;
use super::header::{self, Header};
use super::http::{self, Outcome, Statuses};
use super::stream::Stream;
use super::target::{Protocol, Target};
use super::{grpc, tls};

/// The options that apply to every target.
pub struct Client {
    pub headers: Vec<Header>,
    pub statuses: Statuses,
    pub unix_socket: Option<Vec<u8>>,
    pub tls: tls::Files,
}

impl Client {
    pub fn check(&self, target: &Target, deadline: Deadline) -> Result<(), String> {
        let mut dialler = Dialler::new(self.unix_socket.as_deref(), deadline);
        let mut redirected = String::new();
        let result = match target.scheme.protocol {
            Protocol::Tcp => dialler.dial(target).map(drop),
            Protocol::Grpc => (self.open(&mut dialler, target))
                .and_then(|mut stream| grpc::check(&mut *stream, target, &self.headers)),
            Protocol::Http => self.check_http(&mut dialler, target, &mut redirected),
        };
        result.map_err(|cause| format!("{target}{redirected}{dialler}: {cause}"))
    }

    fn check_http(
        &self,
        dialler: &mut Dialler,
        target: &Target,
        redirected: &mut String,
    ) -> Result<(), String> {
        let mut check = http::Check::new(target.clone(), &self.headers, &self.statuses);
        loop {
            let mut stream = self.open(dialler, &check.target)?;
            match check.exchange(&mut *stream)? {
                Outcome::Passed => return Ok(()),
                Outcome::Redirected => *redirected = format!(", redirected to {}", check.target),
            }
        }
    }

    fn open<'a>(
        &self,
        dialler: &mut Dialler<'a>,
        target: &Target,
    ) -> Result<Box<dyn Stream + 'a>, String> {
        let socket = Box::new(dialler.dial(target)?);
        if target.scheme.tls {
            tls::connect(socket, &self.tls, target, header::host(&self.headers))
        } else {
            Ok(socket)
        }
    }
}
