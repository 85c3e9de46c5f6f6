"""Plain HTTP against nginx."""

import pytest

SITE = """
server {
    listen 127.0.0.1:PORT;
    listen unix:%(workdir)s/nginx.sock;
    root %(workdir)s;
    location = /up { return 200 "fine"; }
    location = /down { return 503; }
    location = /moved { return 301 /down; }
    location = /login { return 302 https://login.invalid/; }
    location = /dropped { return 444; }
    location /chunked/ { alias %(workdir)s/; ssi on; }
    location /private/ { alias %(workdir)s/; auth_basic staff; auth_basic_user_file %(workdir)s/users; }
}
server { listen 127.0.0.1:PORT; server_name other.test; return 410; }
"""


@pytest.fixture
def site(nginx, workdir):
    (workdir / "small.html").write_text("small")
    (workdir / "large.html").write_text("large" * 1_000_000)
    (workdir / "users").write_text("me:{PLAIN}p@ss\n")
    return nginx(SITE % {"workdir": workdir})


def test_verdicts(probe, site):
    port, _ = site
    for path in ["up", "login", "large.html", "chunked/small.html", "chunked/large.html"]:
        probe.passes(f"http://:{port}/{path}")
    probe.fails(f"http://:{port}/down", saying="status 503")
    probe.fails(f"http://:{port}/moved", saying=f"redirected to http://localhost:{port}/down")
    probe.fails(f"http://:{port}/dropped", saying="without a reply")


def test_the_access_log_shows_a_kube_probe(probe, site):
    port, server = site
    probe.passes(f"http://:{port}/up")
    server.wait_for_output("GET /up HTTP/1.1 kube-probe/")


def test_a_host_header_picks_the_virtual_server(probe, site):
    port, _ = site
    probe.fails("-H", "Host: other.test", f"http://:{port}/up", saying="status 410")


def test_basic_authentication(probe, site):
    port, _ = site
    page = f":{port}/private/small.html"
    probe.passes(f"http://me:p%40ss@{page}")
    probe.fails(f"http://me:wrong@{page}", saying="status 401")
    probe.passes("--status", "401", f"http://{page}")


def test_unix_socket(probe, site, workdir):
    socket = workdir / "nginx.sock"
    probe.passes("--unix-socket", socket, "http:///up")
    probe.fails("--unix-socket", socket, "http:///moved", saying=f"({socket}): status 503")


def test_a_grpc_target_on_an_http_port_says_so(probe, site):
    port, _ = site
    probe.fails(f"grpc://:{port}", saying="try http://")
