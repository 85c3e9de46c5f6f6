"""Whatever a server sends, the whole address space stays under 8 MB."""

import contextlib
import socket
import ssl
import threading

import pytest
from harness import ISOLATED

from .verdict import Probe

LIMIT = [*ISOLATED, "prlimit", "--as=8000000"]
OK = b"HTTP/1.1 200 OK\r\n"


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


SETTINGS = frame(4, 0, 0)
# One table entry of 4,000 bytes, then 12,000 references to it.
HPACK_BOMB = b"\x40\x0cgrpc-message\x7f\xa1\x1e" + b"x" * 4000 + b"\xbe" * 12_000
LARGE = b"1" * 500_000

# Scheme, what the server starts with, what it then repeats, and the probe's complaint.
FLOODS = {
    "one header": ("http", OK + b"A: ", b"b", "too long"),
    "tiny headers": ("http", OK, b"a:\n", "too long"),
    "folded lines": ("http", OK + b"Location: a\r\n", b" " + b"b" * 999 + b"\n", "too long"),
    "kept headers": ("http", b"HTTP/1.1 200 " + LARGE + b"\r\nContent-Length: ", b"1", "too long"),
    "long redirects": (
        "http",
        b"HTTP/1.1 302 \r\nLocation: " + b"\xff" * 1_040_000 + b"/\r\n\r\n",
        b"x",
        "too long",
    ),
    "one chunk size": ("http", OK + b"Transfer-Encoding: chunked\r\n\r\n1;", b"x", "malformed"),
    "pings": ("grpc", SETTINGS, frame(6, 0, 0, bytes(8)), "timed out"),
    "unknown frames": ("grpc", SETTINGS, frame(0xEE, 0, 0, bytes(16_384)), "timed out"),
    "header bomb": ("grpc", SETTINGS, frame(1, 4, 1, HPACK_BOMB), "too many headers"),
}


@contextlib.contextmanager
def flooding(start, again, tls):
    def flood(client):
        with (
            contextlib.suppress(OSError),
            tls.wrap_socket(client, server_side=True) if tls else client as peer,
        ):
            peer.sendall(start)
            while True:
                peer.sendall(again * (65_536 // len(again)))

    def accept(listener):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=flood, args=[listener.accept()[0]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=[listener], daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("secure", ["", "s"], ids=["plain", "tls"])
@pytest.mark.parametrize("name", FLOODS)
def test_a_flood_fails_within_the_limit(drainit, drainit_tls, certificates, name, secure):
    scheme, start, again, cause = FLOODS[name]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificates.server.cert, certificates.server.key)
    options = ["--timeout", "1s"] if cause == "timed out" else []
    with flooding(start, again, secure and tls) as port:
        probe = Probe(*LIMIT, drainit_tls if secure else drainit)
        probe.fails(*options, f"{scheme}{secure}://:{port}", saying=cause)


def test_a_commands_output_is_not_kept(drainit):
    Probe(*LIMIT, drainit).passes("--", "head", "-c", "100000000", "/dev/zero")
