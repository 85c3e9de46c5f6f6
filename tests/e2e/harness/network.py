"""Ports, and network namespaces."""

import contextlib
import ctypes
import errno
import os
import random
import socket
from collections.abc import Iterator
from pathlib import Path

# Below the range from which the kernel numbers outgoing connections, so that none of those can take a
# port between its being chosen and a server's binding it.
PORTS = range(20000, 30000)
CLONE_NEWNET = 0x40000000

_reservations: list[socket.socket] = []


def free_port() -> int:
    """A port that nothing listens on, and that no other test gets while this process lives."""
    for port in random.sample(PORTS, len(PORTS)):
        # An abstract name is a lock that every process sees, and that ends with its holder.
        reservation = socket.socket(socket.AF_UNIX)
        try:
            reservation.bind(f"\0drainit-test-port-{port}")
            with socket.socket() as trial:
                trial.bind(("", port))
        except OSError as error:
            reservation.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            _reservations.append(reservation)
            return port
    raise RuntimeError(f"no port is free in {PORTS}")


def accepts(port: int, host: str = "127.0.0.1") -> bool:
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as client:
        return client.connect_ex((host, port)) == 0


def _join(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextlib.contextmanager
def inside(network: str | Path) -> Iterator[None]:
    """Moves this thread to the network namespace at a path such as /proc/PID/ns/net, for a `with` block.

    The sockets, threads and processes that it makes meanwhile stay there.
    """
    with open("/proc/thread-self/ns/net") as home, open(network) as away:
        _join(away.fileno())
        try:
            yield
        finally:
            _join(home.fileno())
