"""Two servers with no SIGTERM handler, as nobody, read-only and with no capabilities. One is stopped.

Their balancer polls the readiness port and, like kube-proxy, never moves a connection.
"""

import pytest
from harness import free_port, require, wait_until
from harness.load import Load, get

from .container import LOCKED_DOWN

SETTINGS = [
    "--env=DRAINIT_READY_PORT=8081",
    "--env=DRAINIT_READY_CHECK=tcp://:8080",
    "--env=DRAINIT_DRAIN_DELAY=1s",
    "--env=DRAINIT_GRACE=40s",
]
CONNECTION_SECONDS = 5
WORK = ["/work/0.05"] * 3 + ["/work/2"]
BALANCER = """\
listen web
    mode tcp
    bind 127.0.0.1:{port}
    balance roundrobin
    retries 0
    timeout connect 30s
    timeout check 30s
    timeout client 60s
    timeout server 60s
    option httpchk GET /
    default-server check inter 1s fall 2 rise 1
"""


@pytest.fixture
def stop_one_under_load(no_handler_image, run_container, start, workdir):
    def stop_one_under_load(drain_timeout):
        """Returns the load and the stopped container."""
        port = free_port()
        settings = BALANCER.format(port=port)
        options = [*LOCKED_DOWN, *SETTINGS, f"--env=DRAINIT_DRAIN_TIMEOUT={drain_timeout}"]
        options += ["--publish=127.0.0.1::8080", "--publish=127.0.0.1::8081"]
        replicas = {
            name: run_container(*options, f"--hostname={name}", no_handler_image) for name in ["old", "new"]
        }
        for name, replica in replicas.items():
            replica.wait_for_output("server: listening")
            ports = replica.published(8080), replica.published(8081)
            settings += f"    server {name} 127.0.0.1:{ports[0]} port {ports[1]}\n"
        (workdir / "haproxy.cfg").write_text(settings)
        start(require("haproxy"), "-db", "-f", "haproxy.cfg")
        wait_until(lambda: get(port).ok, "the balancer")

        with Load(port, per_second=20, paths=WORK, keep_alive=CONNECTION_SECONDS) as load:
            load.wait_for("old", times=10)
            assert replicas["old"].stop() == 143
            load.wait_for("new", times=10)
        assert any(request.reused and request.body == "old" for request in load.requests)
        return load, replicas["old"]

    return stop_one_under_load


def test_following_the_traffic_loses_no_request(stop_one_under_load):
    load, stopped = stop_one_under_load("30s")
    assert load.failures() == {}
    assert "warning" not in stopped.output()


def test_the_delay_alone_cuts_requests_and_says_so(stop_one_under_load):
    load, stopped = stop_one_under_load("0")
    assert "cut" in load.failures()
    assert "with a request in flight" in stopped.output()
