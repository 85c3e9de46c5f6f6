"""The test's end of the line to a process that runs witness.c."""

import os
import socket
import struct
from pathlib import Path

from harness import PATIENCE, wait_until

LINE = "100"


def status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def signal_set(mask):
    return [number for number in range(1, 65) if int(mask, 16) >> (number - 1) & 1]


class Witness:
    """Ids are those that the test sees, unless they are called inner."""

    def __init__(self, connection):
        connection.settimeout(PATIENCE)
        self._connection = connection
        self._replies = connection.makefile()
        self.pid, _, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))

    def close(self):
        self._replies.close()
        self._connection.close()

    def _tell(self, letter, number=0):
        self._connection.sendall(bytes([ord(letter), number]))

    def _ask(self, letter, number=0):
        self._tell(letter, number)
        reply = self._replies.readline()
        assert reply.endswith("\n"), "the witness has died"
        return reply

    @property
    def parent(self):
        return int(status(self.pid)["PPid"])

    @property
    def inner_pid(self):
        return int(status(self.pid)["NSpid"].split()[-1])

    def inheritance(self):
        self._ask("n")  # answered only once the witness has tidied its descriptors
        folder = Path(f"/proc/{self.pid}")
        fields = status(self.pid)
        return {
            "argv": (folder / "cmdline").read_bytes().split(b"\0")[:-1],
            "environment": sorted((folder / "environ").read_bytes().split(b"\0")[:-1]),
            "descriptors": {
                int(link.name): os.readlink(link) for link in (folder / "fd").iterdir() if link.name != LINE
            },
            "blocked": signal_set(fields["SigBlk"]),
            "ignored": signal_set(fields["SigIgn"]),
            "folder": os.readlink(folder / "cwd"),
            "umask": fields["Umask"],
            "leads its group": os.getpgid(self.pid) == self.pid,
            "leads its session": os.getsid(self.pid) == self.pid,
        }

    def listen(self):
        """From now on signals are kept for `signals`, here and in later forks."""
        self._ask("b")

    def signals(self, until=0):
        """Pairs of signal and queued value: those pending now, or all before the signal `until`."""
        pairs = [tuple(map(int, word.split("="))) for word in self._ask("l", until).split()]
        return pairs[:-1] if until else pairs

    def fork(self):
        self._ask("f")

    def fork_orphan(self):
        self._ask("o")

    def join_group(self, inner_pid):
        self._ask("g", inner_pid)

    def start_session(self):
        self._ask("s")

    def exit(self, code):
        self._tell("x", code)

    def wait_until_reaped(self):
        wait_until(lambda: not Path(f"/proc/{self.pid}").exists(), "the witness to be reaped")
