//! What a redirect carries along, and how it shows. `kubelet_verdicts` has which ones are followed.

use crate::server::{self, ClosedPort, OK, redirect};
use crate::subject::{Verdict, probe};

#[test]
fn a_given_host_header_survives_only_relative_redirects() {
    let (last_port, last_requests) = server::http(|_| OK.into());
    let (port, requests) = server::http(move |path| match path {
        "/" => redirect(302, "/relative"),
        _ => redirect(302, &format!("http://localhost:{last_port}/")),
    });
    probe(&[
        "-H",
        "Host: app",
        "-H",
        "X-Key: 1",
        &format!("http://:{port}/"),
    ])
    .passes();
    let relative = requests.iter().nth(1).unwrap();
    assert!(relative.contains("\r\nHost: app\r\n"), "{relative}");
    let absolute = last_requests.recv().unwrap();
    assert!(
        absolute.contains(&format!("\r\nHost: localhost:{last_port}\r\n")),
        "{absolute}"
    );
    assert!(absolute.contains("\r\nX-Key: 1\r\n"), "{absolute}");
}

#[test]
fn a_failure_names_where_the_redirect_led_without_its_query() {
    let closed = ClosedPort::new();
    let next = format!("http://127.0.0.1:{}/login", closed.port);
    let location = format!("{next}?secret");
    let (port, _) = server::http(move |_| redirect(307, &location));
    let cause = format!(
        "redirected to {next} (127.0.0.1:{}): Connection refused",
        closed.port
    );
    probe(&[&format!("http://127.0.0.1:{port}/")]).fails(&cause);
}

#[test]
fn a_loop_ends() {
    let (port, requests) = server::http(|_| redirect(301, "/"));
    probe(&[&format!("http://:{port}/")]).fails("stopped after 10 redirects");
    assert_eq!(requests.try_iter().count(), 10);
}

#[test]
fn a_redirect_that_the_status_list_names_is_the_answer() {
    let (port, _) = server::http(|path| match path {
        "/" => redirect(302, "/down"),
        _ => "HTTP/1.1 503 Down\r\n\r\n".into(),
    });
    let url = format!("http://:{port}/");
    for list in ["302", "200,3xx"] {
        probe(&["--status", list, &url]).passes();
    }
    for list in ["200", "200-399,401"] {
        probe(&["--status", list, &url]).fails("status 503");
    }
}

#[test]
fn an_unfollowed_redirect_must_be_in_the_status_list() {
    let (port, _) = server::http(|_| redirect(302, "http://login.invalid/"));
    probe(&["--status", "2xx", &format!("http://:{port}/")]).fails("status 302");
}

#[test]
fn a_target_with_no_host_follows_a_redirect_to_the_address_that_it_dialled() {
    let (down, _) = server::http(|_| "HTTP/1.1 503 Down\r\n\r\n".into());
    let (port, _) = server::http(move |_| redirect(302, &format!("http://127.0.0.1:{down}/")));
    probe(&[&format!("http://:{port}/")]).fails("status 503");
    probe(&[&format!("http://localhost:{port}/")]).passes();
}
