//! Any password can be sent, and none is ever printed.

use crate::server::{self, ClosedPort, OK, Then};
use crate::subject::{Verdict, bare_probe, probe};

/// Every password is made of these and of [`MARKS`], and no message of the probe's has one.
const SECRETS: [&str; 4] = ["Zq", "xJ", "Qz", "31337"];
const MARKS: [&str; 24] = [
    "/", "/", "?", "#", "@", "@", ":", "%", "%41", "[", "]", " ", "=", "&", "\\", "'", "\"", "$",
    "${", "}", "//", "\n", "é", "+",
];

fn passwords(count: usize) -> impl Iterator<Item = String> {
    let mut random = fastrand::Rng::with_seed(7);
    let typical = ["31337/Zq", "31337?Zq", "31337#Zq", "/Zq", "Zq@xJ/Qz", ""];
    let arbitrary = std::iter::repeat_with(move || {
        let pieces = (0..random.usize(1..7)).map(|_| match random.bool() {
            true => random.choice(SECRETS).unwrap(),
            false => random.choice(MARKS).unwrap(),
        });
        pieces.collect()
    });
    (typical.map(String::from).into_iter().chain(arbitrary)).take(count)
}

#[track_caller]
fn assert_discreet(line: &str, password: &str) {
    let shown = SECRETS.iter().find(|secret| line.contains(**secret));
    assert_eq!(shown, None, "{password:?} in {line}");
}

fn basic(credentials: &str) -> String {
    use base64::Engine;
    let encoded = base64::engine::general_purpose::STANDARD.encode(credentials);
    format!("\r\nAuthorization: Basic {encoded}\r\n")
}

/// The socket stands in for whatever host the URL is misread to have, so no name is looked up.
#[test]
fn no_password_is_printed_however_its_url_is_misread() {
    let nowhere = ["--unix-socket", "/nonexistent"];
    let schemes = ["http://me", "http://", "grpc://me", "postgres://me", "me"];
    for (password, start) in passwords(400).zip(schemes.iter().cycle()) {
        let url = format!("{start}:{password}@app/up");
        let template = format!("{start}:${{PW}}@app/up");
        let mut spellings = vec![
            vec![url.as_str()],
            vec!["--expand-env", &url],
            vec!["--expand-env", &template],
        ];
        if url.contains(' ') {
            spellings.push(url.split(' ').collect());
        }
        for words in spellings {
            let mut probe = bare_probe(&nowhere);
            let line = probe.args(words).env("PW", &password).fails("");
            // A variable that is not set has to be named.
            if !line.contains("is not set") {
                assert_discreet(&line, &password);
            }
        }
    }
}

#[test]
fn a_misread_url_shows_neither_its_port_nor_what_the_server_echoes() {
    let closed = ClosedPort::new();
    let echo = server::serve(|mut client| {
        let request = server::read_request(&mut client);
        server::finish(client, request.as_bytes(), Then::Close);
    });
    let (complainer, _) = server::http(|path| match path {
        "/Zq@app/" => server::redirect(302, "/xJ"),
        _ => format!("HTTP/1.1 404 No {path}\r\n\r\n"),
    });
    for (port, cause) in [
        (closed.port, "Connection refused"),
        (echo, "no whole answer"),
        (complainer, "status 404"),
    ] {
        let line = probe(&[&format!("http://localhost:{port}/Zq@app/")]).fails(cause);
        assert!(line.contains("--user"), "{line}");
        assert!(!line.contains(&port.to_string()), "{line}");
        assert_discreet(&line, "Zq");
    }
}

#[test]
fn an_at_sign_in_a_path_or_a_query_is_still_sent() {
    let (port, requests) = server::http(|_| OK.into());
    for path in ["/users/@me", "/up?mail=a@b"] {
        for url in [
            format!("http://:{port}{path}"),
            format!("http://:${{PORT}}{path}"),
        ] {
            (probe(&["--expand-env", &url]).env("PORT", port.to_string())).passes();
            let request = requests.recv().unwrap();
            assert!(request.starts_with(&format!("GET {path} ")), "{request}");
        }
    }
}

#[test]
fn user_sends_any_password_as_it_is() {
    let (port, requests) = server::http(|_| OK.into());
    let url = format!("http://other:one@:{port}/");
    for password in passwords(100) {
        let credentials = format!("me:{password}");
        for words in [
            &["--user", &credentials][..],
            &["--expand-env", "--user=me:${PW}"],
        ] {
            probe(words).arg(&url).env("PW", &password).passes();
            let request = requests.recv().unwrap();
            assert!(request.contains(&basic(&credentials)), "{password:?}");
            assert_eq!(request.matches("Authorization").count(), 1);
        }
    }
}

#[test]
fn a_variable_in_the_place_of_a_password_stays_there() {
    let (port, requests) = server::http(|_| OK.into());
    let url = format!("http://${{NAME:-me}}:${{PW}}@:{port}/up");
    for password in passwords(100) {
        probe(&["--expand-env", &url]).env("PW", &password).passes();
        let request = requests.recv().unwrap();
        let decoded = percent_encoding::percent_decode_str(&password).collect::<Vec<u8>>();
        let credentials = format!("me:{}", String::from_utf8(decoded).unwrap());
        assert!(request.starts_with("GET /up "), "{password:?}: {request}");
        assert!(request.contains(&basic(&credentials)), "{password:?}");
    }
}

#[test]
fn a_misused_user_option_is_explained_without_its_value() {
    for (words, cause) in [
        (&["--user", "Zq", "http://:1/"][..], "NAME:PASSWORD"),
        (&["--user", "me:Zq", "xJ:Qz", "http://:1/"], "needs quotes"),
        (&["--user", "me:Zq", "tcp://:1"], "needs an HTTP or gRPC"),
        (
            &["--user=me:Zq", "-HAuthorization:xJ", "http://:1/"],
            "both",
        ),
        (
            &["--expand-env", "--user=me:${Zq", "http://:1/"],
            "$$ for a plain $",
        ),
        (
            &["--expand-env", "-HKey:${Zq", "http://:1/"],
            "$$ for a plain $",
        ),
        (&["http://me:Zq"], "the port must be"),
    ] {
        assert_discreet(&bare_probe(words).fails(cause), "");
    }
}
