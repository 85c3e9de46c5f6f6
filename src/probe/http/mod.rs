//! The HTTP check, with the verdicts of the kubelet's `httpGet` probe.

mod body;
mod head;
mod redirect;
mod request;
mod statuses;

pub use statuses::Statuses;

use super::excerpt::Excerpt;
use super::header;
use super::network::Client;
use super::stream::{Buffered, Stream};
use super::target::Target;
use head::Framing;

/// How much of a body the kubelet reads.
const BODY_LIMIT: usize = 10_240;
/// How much of a redirect's body Go reads before it moves on.
const REDIRECT_BODY_LIMIT: u16 = 2048;
const MOST_REDIRECTS: u8 = 9;

/// How much of a page is asked for and awaited.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fetch {
    /// GET, and the start of the body, as the kubelet does.
    #[default]
    Body,
    /// GET, and all of the body, as a client does.
    WholeBody,
    /// GET, with the verdict at the end of the headers.
    NoBody,
    /// HEAD.
    Head,
}

/// A series of requests, each on a new connection to `target`.
pub struct Check<'a> {
    pub target: Target,
    client: &'a Client,
    host: Option<&'a [u8]>,
    redirects: u8,
}

pub enum Outcome {
    Passed,
    /// The check has a new `target`.
    Redirected,
    /// With the cause for the failure line.
    BadStatus(String),
}

impl<'a> Check<'a> {
    pub fn new(target: Target, client: &'a Client) -> Self {
        Self {
            target,
            client,
            host: header::host(&client.headers),
            redirects: 0,
        }
    }

    /// Makes the next request and judges its reply.
    pub fn exchange(&mut self, stream: &mut dyn Stream) -> Result<Outcome, String> {
        stream.send(&request::encode(&self.target, self.host, self.client))?;
        let input = &mut Buffered::new(stream);
        let mut head = head::read(input)?;
        if matches!(self.client.fetch, Fetch::NoBody | Fetch::Head) {
            head.framing = Framing::Length(0);
        }

        if matches!(head.status, 301..=303 | 307 | 308)
            && !self.client.statuses.expect_redirect(head.status)
            && let Some(redirect) = redirect::resolve(&self.target, &head.location)?
        {
            if self.redirects == MOST_REDIRECTS {
                return Ok(Outcome::BadStatus("stopped after 10 redirects".into()));
            }
            if !matches!(head.framing, Framing::Length(n) if n > REDIRECT_BODY_LIMIT.into()) {
                // A broken body is forgiven here. A stalled one uses up the deadline.
                let _ = body::skip(input, head.framing, REDIRECT_BODY_LIMIT.into());
            }
            self.redirects = self.redirects.saturating_add(1);
            self.host = self.host.filter(|_| !redirect.absolute);
            self.target = redirect.target;
            return Ok(Outcome::Redirected);
        }

        let status = format!("status {} {}", head.status, Excerpt(&head.reason));
        let status = status.trim_ascii_end();
        if !self.client.statuses.pass(head.status) {
            return Ok(Outcome::BadStatus(status.into()));
        }
        let limit = if self.client.fetch == Fetch::WholeBody {
            usize::MAX
        } else {
            BODY_LIMIT
        };
        body::skip(input, head.framing, limit)
            .map_err(|cause| format!("{status}, but its body did not arrive: {cause}"))?;
        Ok(Outcome::Passed)
    }
}
