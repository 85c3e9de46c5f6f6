"""Runs commands as a real PID 1, and waits for things to happen."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 60


def built(name):
    """The path of a binary that docker/build-static wrote."""
    path = Path(os.environ.get("TEST_DIST", ROOT / "target/dist")) / name
    assert path.is_file(), f"{path} is missing: build it with docker/build-static"
    return path


def require(program):
    """The path of a program that the test cannot do without."""
    path = shutil.which(program)
    assert path, f"{program} is not installed: tests/e2e/run installs it"
    return path


def wait_until(condition, what, patience=PATIENCE):
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def accepts(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class PidNamespace:
    """A command that is PID 1 of its own PID and mount namespaces, with its output in a file."""

    def __init__(self, command, cwd=None, env=None):
        self._log = tempfile.NamedTemporaryFile(mode="ab")  # noqa: SIM115 (closed in close)
        self._unshare = subprocess.Popen(
            ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--", *map(str, command)],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )

    @property
    def pid(self):
        """The id of PID 1 as seen from outside."""

        def child():
            assert self.running(), f"PID 1 has ended:\n{self.output()}"
            for stat in Path("/proc").glob("[0-9]*/stat"):
                with contextlib.suppress(OSError):
                    if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == self._unshare.pid:
                        return int(stat.parent.name)

        return wait_until(child, "PID 1 to start")

    def running(self):
        return self._unshare.poll() is None

    def signal(self, number=signal.SIGTERM):
        os.kill(self.pid, number)

    def output(self):
        return Path(self._log.name).read_text(errors="replace")

    def wait_for_output(self, text):
        wait_until(lambda: text in self.output() or not self.running(), repr(text))
        assert text in self.output(), f"PID 1 ended without {text!r}:\n{self.output()}"

    def wait(self, patience=PATIENCE):
        """The exit code of PID 1."""
        return self._unshare.wait(patience)

    def close(self):
        if self.running():
            # A PID 1 that has changed user no longer dies with unshare.
            with contextlib.suppress(AssertionError, ProcessLookupError):
                self.signal(signal.SIGKILL)
        self._unshare.wait()
        print(self.output())  # pytest shows it when the test fails
        self._log.close()
