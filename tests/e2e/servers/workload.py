"""What a scenario needs to know about a server."""

import abc
import contextlib
import shlex
import shutil
from pathlib import Path

from harness import free_port, require, wait_until

from .gate import Gate

APPS = Path(__file__).parent / "apps"


class Workload(abc.ABC):
    """A real server, and one piece of work that only an orderly stop preserves."""

    def __init__(self, folder, start):
        self.folder = folder
        self.start = start
        self.port = free_port()
        self.gate = Gate(folder)
        self.cleanup = contextlib.ExitStack()
        self.cleanup.callback(self.gate.open)

    def install(self, *names):
        for name in names:
            shutil.copy(APPS / name, self.folder)

    def launch(self, init, script=None):
        """Starts the server under `init`, and its work. In a shell `script`, `{}` is the server."""
        command = [str(word) for word in self.prepare()]
        if script:
            command = [require("dash"), "-c", script.format(shlex.join(command))]
        # No core file from a shell that dies of QUIT.
        self.container = self.start("prlimit", "--core=0", *init, *command)
        wait_until(lambda: not self.container.running() or self.serves(), "the server to start")
        assert self.container.running(), f"the server did not start:\n{self.output()}"
        self.begin_work()
        return self.container

    def output(self):
        return self.container.output()

    @abc.abstractmethod
    def prepare(self):
        """Sets up what the server needs, and returns its command line."""

    @abc.abstractmethod
    def serves(self):
        """Whether a new client gets an answer."""

    @abc.abstractmethod
    def begin_work(self):
        """Returns once the work is in flight."""

    @abc.abstractmethod
    def stopping(self):
        """Whether the server has acted on its stop signal."""

    def release_work(self):
        self.gate.open()

    @abc.abstractmethod
    def work_survived(self):
        """The verdict, once the container has ended."""
