//! Validates the probe's options, each alone and all together.

use std::ffi::CString;
use std::time::Duration;

use super::options::{self as opt, Given};
use crate::cli::options::invalid;
use crate::cli::values::{self, Expected, positive_duration};
use crate::probe::{
    Client, Fetch, Header, Probe, Protocol, Statuses, Target, tls, without_secrets,
};

/// The kubelet's default too.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);
const UNQUOTED_HEADER: &str =
    "a target is invalid; if it is part of a header, quote it, as in -H 'Name: value'";
const UNQUOTED_PASSWORD: &str =
    "a target is invalid; it is not shown, as it may be part of a password that needs quotes";

pub fn read(given: &Given) -> Result<Probe, String> {
    let client = Client {
        headers: headers(given)?,
        statuses: statuses(given)?,
        unix_socket: last(given, opt::UNIX_SOCKET, path)?.map(CString::into_bytes),
        tls: tls::Files {
            ca_cert: last(given, opt::CA_CERT, path)?,
            cert: last(given, opt::CERT, path)?,
            key: last(given, opt::KEY, path)?,
        },
        fetch: fetch(given),
        ..Client::default()
    };
    let probe = Probe {
        ready: given.has(opt::READY),
        wait: last(given, opt::WAIT, positive_duration)?,
        timeout: last(given, opt::TIMEOUT, positive_duration)?.unwrap_or(DEFAULT_TIMEOUT),
        targets: targets(given, &client)?,
        // Neither a word nor a variable can hold a NUL.
        command: (given.command()?.iter())
            .map(|word| CString::new(word.as_slice()).unwrap_or_default())
            .collect(),
        client,
    };
    check_combination(given, &probe)?;
    Ok(probe)
}

fn last<T>(
    given: &Given,
    option: &str,
    reader: fn(&[u8]) -> Result<T, Expected>,
) -> Result<Option<T>, String> {
    let mut last = None;
    read_each(given, option, &mut |text| {
        last = Some(reader(text)?);
        Ok(())
    })?;
    Ok(last)
}

/// It is apart from [`last`] so that the binary has it once, and not for each type of value.
fn read_each(
    given: &Given,
    option: &str,
    read: &mut dyn FnMut(&[u8]) -> Result<(), Expected>,
) -> Result<(), String> {
    for text in given.values(option)? {
        read(&text).map_err(|expected| invalid(option, &without_secrets(&text), expected))?;
    }
    Ok(())
}

/// A URL or a key in its place would end up in the failure line.
fn path(text: &[u8]) -> Result<CString, Expected> {
    let is_misplaced = values::bare(text).contains(&b'\n') || is_url(text);
    if is_misplaced {
        Err("the path of a file")
    } else {
        values::path(text)
    }
}

fn is_url(text: &[u8]) -> bool {
    text.windows(3).any(|part| part == b"://")
}

fn statuses(given: &Given) -> Result<Statuses, String> {
    let lists = given.values(opt::STATUS)?;
    if lists.is_empty() {
        return Ok(Statuses::default());
    }
    let list = lists.join(&b',');
    Statuses::parse(values::bare(&list)).ok_or_else(|| {
        invalid(
            opt::STATUS,
            &without_secrets(&list),
            "statuses such as 200-299,401",
        )
    })
}

fn fetch(given: &Given) -> Fetch {
    if given.has(opt::HEAD) {
        Fetch::Head
    } else if given.has(opt::NO_BODY) {
        Fetch::NoBody
    } else {
        Fetch::Body
    }
}

fn headers(given: &Given) -> Result<Vec<Header>, String> {
    let mut headers = Vec::new();
    for (text, number) in given.values(opt::HEADER)?.iter().zip(1usize..) {
        let header = Header::parse(text);
        headers
            .push(header.map_err(|cause| format!("invalid header (-H number {number}): {cause}"))?);
    }
    if let Some(credentials) = given.values(opt::USER)?.last() {
        if !credentials.contains(&b':') {
            return Err("invalid value for --user: write it as NAME:PASSWORD".into());
        }
        if headers.iter().any(|header| header.is("authorization")) {
            return Err("--user and an Authorization header cannot both be sent".into());
        }
        headers.push(Header::authorization(credentials));
    }
    Ok(headers)
}

fn targets(given: &Given, client: &Client) -> Result<Vec<Target>, String> {
    let over_unix_socket = client.unix_socket.is_some();
    let mut texts = given.targets()?;
    if texts.is_empty() && over_unix_socket {
        texts.push(b"tcp://".to_vec());
    }
    let mut targets = Vec::new();
    let mut rest = texts.as_slice();
    while let [text, later @ ..] = rest {
        rest = later;
        // A shell makes several words of a password with a space in it.
        let may_be_a_password = (given.has(opt::USER) && !is_url(text))
            || later.iter().any(|word| word.contains(&b'@'));
        // After an unquoted `-H Name: value`, the error would show the value.
        let may_be_a_value =
            (client.headers.iter()).any(|header| header.value.is_empty() || !text.contains(&b':'));
        match Target::parse(values::bare(text), over_unix_socket) {
            Ok(target) => targets.push(target),
            Err(_) if may_be_a_password => return Err(UNQUOTED_PASSWORD.into()),
            Err(_) if may_be_a_value => return Err(UNQUOTED_HEADER.into()),
            Err(error) => return Err(error),
        }
    }
    Ok(targets)
}

/// An option that could have no effect is a mistake, and would make a pass mean less than it seems.
fn check_combination(given: &Given, probe: &Probe) -> Result<(), String> {
    if probe.targets.is_empty() && probe.command.is_empty() && !probe.ready {
        return Err("nothing to check: give a target such as http://:8080/health, a command after --, or --ready".into());
    }
    let (mut http, mut grpc, mut secure) = (false, false, false);
    for Target { scheme, .. } in &probe.targets {
        http |= scheme.protocol == Protocol::Http;
        grpc |= scheme.protocol == Protocol::Grpc;
        secure |= scheme.tls;
    }
    let tls::Files { ca_cert, cert, key } = &probe.client.tls;
    if !cfg!(feature = "tls") && (secure || ca_cert.is_some() || cert.is_some() || key.is_some()) {
        return Err(tls::MISSING.into());
    }
    // An http:// target may redirect to https://.
    let may_use_tls = (secure || http, "an https:// or grpcs:// target");
    for (option, (satisfied, needed)) in [
        (opt::STATUS, (http, "an HTTP target")),
        (opt::HEAD, (http, "an HTTP target")),
        (opt::NO_BODY, (http, "an HTTP target")),
        (opt::USER, (http || grpc, "an HTTP or gRPC target")),
        (opt::HEADER, (http || grpc, "an HTTP or gRPC target")),
        (opt::CA_CERT, may_use_tls),
        (opt::CERT, may_use_tls),
        (opt::KEY, (cert.is_some(), opt::CERT)),
    ] {
        if !satisfied && given.has(option) {
            return Err(format!("{option} needs {needed}"));
        }
    }
    Ok(())
}
