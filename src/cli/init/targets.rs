//! The options whose values are the probe's targets. Their text may hold a password, so no message
//! shows it as it was given.

use crate::cli::expand::expand;
use crate::cli::given::Given;
use crate::cli::options::{self as opt, Opt};
use crate::cli::values;
use crate::env::Env;
use crate::probe::{Target, tls};
use crate::rehearsal::Subject;

/// `expand_from` is the environment, under `--expand-env`.
pub fn list(
    given: &Given<'_>,
    option: &Opt,
    expand_from: Option<&Env<'_>>,
) -> Result<Vec<Target>, String> {
    let read = |texts: Vec<&[u8]>| {
        let mut targets = Vec::new();
        let mut texts = texts.as_slice();
        while let [text, later @ ..] = texts {
            texts = later;
            // A space in a password splits its URL, and the first part's error would show it.
            if later
                .iter()
                .any(|part| part.contains(&b'@') && !has_scheme(part))
            {
                let name = given.name(option);
                return Err(format!(
                    "{name}: a target has no scheme; in a password, write a space as %20"
                ));
            }
            targets.push(
                target(text, expand_from)
                    .map_err(|cause| format!("{}: {cause}", given.name(option)))?,
            );
        }
        Ok::<_, String>(targets)
    };
    let targets = read(given.texts(option))?;
    let covers = |list: &[Target], other: &[Target]| {
        other
            .iter()
            .all(|one| list.iter().any(|two| is_same(one, two)))
    };
    if given.variable(option).is_some()
        && !read(given.variable_texts(option))
            .is_ok_and(|other| covers(&targets, &other) && covers(&other, &targets))
    {
        given.note_override(option);
    }
    Ok(targets)
}

/// What `--rehearse` names.
pub fn subject(
    given: &Given<'_>,
    expand_from: Option<&Env<'_>>,
) -> Result<Option<Subject>, String> {
    let option = opt::REHEARSE;
    let Some(text) = given.texts(option).pop() else {
        return Ok(None);
    };
    if !text.iter().any(|byte| b":/$".contains(byte)) {
        let duration = given.one(option, |text| {
            values::positive_duration(text).or(Err(
                "a target such as http://:8080/, or a duration above zero such as 10s",
            ))
        })?;
        return Ok(duration.map(Subject::Worker));
    }
    match list(given, option, expand_from)?.pop() {
        Some(target) if !target.is_loopback() => Err(format!(
            "{}: {target} is not on loopback, and a rehearsal loads only its own container; leave \
             the host out, as in http://:8080/",
            given.name(option)
        )),
        target => Ok(target.map(Subject::Server)),
    }
}

fn target(text: &[u8], expand_from: Option<&Env<'_>>) -> Result<Target, String> {
    let text = values::bare(text);
    let text = expand_from.map_or_else(|| Ok(text.to_vec()), |env| expand(text, env))?;
    // The second would pass for a part of the first one's path.
    let before_query = text.split(|&byte| byte == b'?').next().unwrap_or_default();
    let mut later_parts = before_query.split(|byte| b", ".contains(byte)).skip(1);
    if later_parts.any(has_scheme) {
        return Err(
            "give one target for each flag, and separate those of a variable with spaces".into(),
        );
    }
    let target = Target::parse(&text, false)?;
    if target.scheme.tls && !cfg!(feature = "tls") {
        return Err(tls::MISSING.into());
    }
    Ok(target)
}

fn has_scheme(text: &[u8]) -> bool {
    text.windows(3).any(|bytes| bytes == b"://")
}

fn is_same(one: &Target, other: &Target) -> bool {
    one.scheme.name == other.scheme.name
        && one
            .authority
            .host
            .eq_ignore_ascii_case(&other.authority.host)
        && one.port() == other.port()
        && one.authority.credentials == other.authority.credentials
        && one.path.get(1..).unwrap_or_default() == other.path.get(1..).unwrap_or_default()
        && one.query == other.query
}
