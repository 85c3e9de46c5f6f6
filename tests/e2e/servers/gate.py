"""Holds a server's work in flight for exactly as long as a test wants."""

import contextlib
import os

from harness import wait_until

PAYLOAD = b"finished"


class Gate:
    """A FIFO named `gate`. Work reads it to the end, and so lasts until `open`."""

    def __init__(self, folder):
        self.path = folder / "gate"
        self._writer = None
        os.mkfifo(self.path)

    def has_reader(self):
        if self._writer is None:
            with contextlib.suppress(OSError):  # ENXIO until somebody reads
                self._writer = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
        return self._writer is not None

    def wait_for_reader(self):
        wait_until(self.has_reader, "the work to begin")

    def open(self):
        if self._writer is not None:
            with contextlib.suppress(BrokenPipeError):
                os.write(self._writer, PAYLOAD)
            os.close(self._writer)
            self._writer = None
