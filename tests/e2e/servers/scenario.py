"""The stop that every server is put through."""

import signal
import time

from harness import wait_until

BEHIND_A_SHELL = "{}; true"
DELAY = 1.5


def with_delay(drainit, options):
    return [drainit, "--drain-delay", f"{DELAY}s", *options, "--"]


def drain(server, request=signal.SIGTERM):
    """Requests the stop, and sends new clients to the server for as long as the delay lasts."""
    # Read before the signal, so this is never later than the end of drainit's own delay.
    end = time.monotonic() + DELAY
    server.container.signal(request)
    while True:
        served = server.serves()
        if time.monotonic() >= end:
            return
        assert served, "a client was refused during the delay"


def finish(server):
    """Lets the work end only once the server is stopping, and returns the container's exit code."""
    wait_until(lambda: server.stopping() or not server.container.running(), "the server to begin its stop")
    server.release_work()
    return server.container.wait()
