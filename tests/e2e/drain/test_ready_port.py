"""The readiness port, under more bad clients than it has room for."""

import contextlib
import re
import resource
import socket
from pathlib import Path

import pytest
from harness import free_port, wait_until
from harness.load import get

from .service import Service, node

CLIENTS = 1000


def memory_kib(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def responder_of(init):
    for stat in (process / "stat" for process in Path("/proc").glob("[0-9]*")):
        with contextlib.suppress(OSError):
            if re.search(rf"\(drainit-ready\) \w {init} ", stat.read_text(errors="replace")):
                return int(stat.parent.name)
    return None


@pytest.mark.parametrize(
    ("opening", "more"),
    [
        (b"", b""),
        (b"GET / HTTP/1.1\r\n", b"X: y\r\n"),
        (bytes(range(256)), b"\xff" * 4096),
        (b"GET /", b"a" * 4096),
        (b"GET / HTTP/1.1\r\n\r\n", b""),
    ],
    ids=["stalled", "slow", "garbage", "oversized", "never-reading"],
)
def test_a_checker_is_answered_among_a_thousand_bad_clients(start, workdir, drainit, opening, more):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4 * CLIENTS), most))
    port = free_port()

    def behind_drainit(site):
        return [drainit, "--ready-port", port, "--ready-check", f"tcp://:{site.port}", "--", *node(site)]

    container = Service(start, workdir, [], behind_drainit).container
    responder = wait_until(lambda: responder_of(container.pid), "the responder")
    assert get(port).ok
    memory_before = memory_kib(responder)

    with contextlib.ExitStack() as stack:
        clients = []
        for count in range(CLIENTS):
            clients.append(stack.enter_context(socket.create_connection(("127.0.0.1", port))))
            clients[-1].sendall(opening)
            assert count % 100 or get(port).ok
        for _ in range(3):
            for client in clients:
                with contextlib.suppress(ConnectionError):
                    client.sendall(more)
            assert get(port).ok
        # Less than the smallest buffer for each client would take.
        assert memory_kib(responder) - memory_before < CLIENTS / 2
    assert container.output() == ""
