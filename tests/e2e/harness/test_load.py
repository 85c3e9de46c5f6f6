"""Other tests conclude from the load generator that nothing was lost, so it must see every kind of loss."""

import contextlib
import math
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import free_port, network
from harness.load import Load


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        replies = {
            "/": b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok",
            "/busy": b"HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n",
            "/last": b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok",
            "/half": b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\no",
            "/nothing": b"",
        }
        self.wfile.write(replies[self.path])
        self.close_connection = self.path not in ["/", "/busy"]


@contextlib.contextmanager
def serving(host="127.0.0.1"):
    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        request_queue_size = 128

    with Server((host, free_port()), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
@pytest.mark.parametrize("keep_alive", [0, math.inf])
def test_each_kind_of_failure_is_counted(host, keep_alive):
    expected = {"/": "ok", "/busy": "status 503", "/half": "cut", "/nothing": "cut", "/last": "ok"}
    with serving(host) as port, Load(port, 50, host=host, paths=[*expected], keep_alive=keep_alive) as load:
        load.wait_for("ok", times=10)
    assert {(request.path, request.outcome) for request in load.requests} == set(expected.items())
    assert load.failures().keys() == {"status 503", "cut"}
    assert any(request.reused for request in load.requests) == bool(keep_alive)


def test_it_sends_from_the_network_that_it_is_given(start):
    elsewhere = start("sh", "-c", "busybox ip link set lo up && echo up && exec sleep 600", also=["net"])
    elsewhere.wait_for_output("up")
    path = f"/proc/{elsewhere.pid}/ns/net"
    with contextlib.ExitStack() as stack:
        with network.inside(path):
            port = stack.enter_context(serving())
        with Load(port, 50) as outside, Load(port, 50, network=path) as inside:
            inside.wait_for(times=10)
    assert inside.failures() == {}
    assert outside.outcomes().keys() == {"refused"}
