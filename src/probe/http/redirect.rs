//! Where a `Location` header leads, by the kubelet's rules.

use crate::probe::target::{Protocol, Scheme, Target};
use crate::probe::url::{self, Authority, Reference, cut};

const MALFORMED: &str = "the redirect's Location is malformed";

pub struct Redirect {
    pub target: Target,
    /// A `Host` given with `-H` lasts only until a redirect spells out a whole URL.
    pub absolute: bool,
}

/// `None` for a redirect that is not to be followed: it leads nowhere, or to another host.
pub fn resolve(from: &Target, location: &[u8]) -> Result<Option<Redirect>, &'static str> {
    if location.is_empty() {
        return Ok(None);
    }
    let parts = Reference::split(location);
    let colon_without_scheme = parts.scheme.is_none() && cut(parts.path, b'/').0.contains(&b':');
    if colon_without_scheme || location.contains(&b'\t') || !url::escapes_are_valid(parts.path) {
        return Err(MALFORMED);
    }
    let authority = match parts.authority {
        Some(text) if is_foreign(text) => return Ok(None),
        Some(text) => Authority::parse(text).map_err(|_| MALFORMED)?,
        None if parts.scheme.is_some() => return Ok(None),
        None => from.authority.clone(),
    };
    if authority.host != from.authority.host {
        return Ok(None);
    }
    let scheme = parts.scheme.map_or(Some(from.scheme), Scheme::named);
    let scheme = scheme.filter(|scheme| scheme.protocol == Protocol::Http);

    let mut query = parts.query.map(url::encode);
    let path = if parts.authority.is_none() && parts.path.is_empty() {
        query = query.or_else(|| from.query.clone());
        from.path.clone()
    } else {
        let base = parts.authority.map_or(from.path.as_bytes(), |_| b"");
        url::encode(&url::resolve_path(base, parts.path))
    };
    Ok(Some(Redirect {
        target: Target {
            scheme: scheme.ok_or("the redirect leads to a scheme other than http and https")?,
            authority,
            path,
            query,
        },
        absolute: parts.scheme.is_some(),
    }))
}

/// Whether this is a host that Go accepts and that no target can have, such as an international name.
fn is_foreign(authority: &[u8]) -> bool {
    let host = url::cut_last(authority, b'@').map_or(authority, |(_, host)| host);
    host.iter()
        .any(|byte| !byte.is_ascii() || b"!$&'()*+,;=~".contains(byte))
}
