//! What an HTTP target sends.

use crate::server::{self, OK};
use crate::subject::{Verdict, probe};

const USER_AGENT: &str = concat!("kube-probe/1.0 drainit/", env!("CARGO_PKG_VERSION"));

/// The lines of the request that `args` make, with `PORT` standing for the server's.
fn request(args: &[&str], env: &[(&str, &str)]) -> Vec<String> {
    let (port, requests) = server::http(|_| OK.into());
    let port = format!(":{port}");
    let args = args.iter().map(|arg| arg.replace(":PORT", &port));
    probe(&[]).args(args).envs(env.iter().copied()).passes();
    let request = requests.recv().unwrap().replace(&port, ":PORT");
    request.trim_end().split("\r\n").map(Into::into).collect()
}

#[test]
fn it_is_the_kubelets() {
    assert_eq!(
        request(&["http://:PORT/healthz?full=1#top"], &[]),
        [
            "GET /healthz?full=1 HTTP/1.1",
            "Host: localhost:PORT",
            &format!("User-Agent: {USER_AGENT}"),
            "Accept: */*",
            "Connection: close",
        ]
    );
}

#[test]
fn targets_work_as_people_type_them() {
    for (target, path) in [
        ("http://localhost:PORT", "/"),
        ("http://127.0.0.1:PORT?a=b", "/?a=b"),
        (" HTTP://LocalHost:PORT/Up\r", "/Up"),
        ("http://:PORT/a b/é%2F?c d", "/a%20b/%C3%A9%2F?c%20d"),
        ("http://:PORT/a\r\nInjected: 1", "/a%0D%0AInjected:%201"),
    ] {
        assert_eq!(request(&[target], &[])[0], format!("GET {path} HTTP/1.1"));
    }
}

#[test]
fn headers_replace_remove_and_add() {
    let args = [
        "-H",
        "host: app.example",
        "http://:PORT/",
        "--header=user-agent:mine",
        "-HAccept:",
        "-H",
        "X-Tag: 1",
        "-H",
        " X-Tag :  2: two ",
        "-H",
        "X-Empty:",
        "-H",
        "Connection: keep-alive",
    ];
    assert_eq!(
        request(&args, &[])[1..],
        [
            "Host: app.example",
            "user-agent: mine",
            "X-Tag: 1",
            "X-Tag: 2: two",
            "X-Empty: ",
            "Connection: keep-alive",
        ]
    );
}

#[test]
fn credentials_become_basic_authentication_unless_a_header_overrides_them() {
    let authorization = |args: &[&str]| {
        let mut lines = request(args, &[]);
        lines.retain(|line| line.starts_with("Authorization"));
        lines
    };
    let url = "http://Aladdin:open%20sesame@:PORT/";
    let basic = "Authorization: Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==";
    assert_eq!(authorization(&[url]), [basic]);
    assert_eq!(
        authorization(&["http://u@:PORT/"]),
        ["Authorization: Basic dTo="]
    );
    let bearer = "Authorization: Bearer t";
    assert_eq!(authorization(&["-H", bearer, url]), [bearer]);
}

#[test]
fn variables_are_expanded_only_on_request() {
    let args = ["-H", "X-Token: ${TOKEN}", "http://:PORT/${PAGE:-up}"];
    let token = ("TOKEN", "a b");
    for lines in [
        request(&[&["--expand-env"], &args[..]].concat(), &[token]),
        request(&args, &[token, ("DRAINIT_EXPAND_ENV", "true")]),
    ] {
        assert_eq!(lines[0], "GET /up HTTP/1.1");
        assert_eq!(lines[5], "X-Token: a b");
    }
    let lines = request(&args, &[token, ("DRAINIT_EXPAND_ENV", "0")]);
    assert_eq!(lines[5], "X-Token: ${TOKEN}");
}

#[test]
fn proxy_variables_are_ignored() {
    let closed = server::ClosedPort::new();
    let proxy = format!("http://127.0.0.1:{}", closed.port);
    let env = ["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, proxy.as_str()));
    assert_eq!(request(&["http://:PORT/"], &env)[0], "GET / HTTP/1.1");
}
