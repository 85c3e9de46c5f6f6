"""What a scenario needs to know about a server."""

import abc
import contextlib
import functools
import json
import re
import shlex
import shutil
from pathlib import Path

from harness import free_port, require, wait_until

from .gate import Gate

APPS = Path(__file__).parent / "apps"


class Workload(abc.ABC):
    """A real server, and one piece of work that only an orderly stop preserves."""

    # Whether it finishes its work after the stop signal. If not, only the drain can save that.
    has_handler = True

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

    def command(self, script=None):
        """In a shell `script`, `{}` is the server. One that begins with `#!` is run from a file."""
        words = [str(word) for word in self._prepared]
        if script is None:
            return words
        text = script.replace("{}", shlex.join(words))
        if not text.startswith("#!"):
            return [require("dash"), "-c", text]
        return [self.write_program("entrypoint", text)]

    @functools.cached_property
    def _prepared(self):
        return self.prepare()

    def write_program(self, name, text):
        path = self.folder / name
        path.write_text(text)
        path.chmod(0o755)
        return path

    def spawn(self, init, script=None, env=None):
        """Starts the server under `init`, and does not wait for it."""
        env = {"DRAINIT_REPORT": str(self.folder / "report.json"), **(env or {})}
        self.variables = env
        # No core file from a shell that dies of QUIT.
        self.container = self.start("prlimit", "--core=0", *init, *self.command(script), env=env)
        return self.container

    def launch_idle(self, init, script=None, env=None):
        self.spawn(init, script, env)
        wait_until(lambda: not self.container.running() or self.serves(), "the server to start")
        assert self.container.running(), f"the server did not start:\n{self.output()}"
        return self.container

    def launch(self, init, script=None, env=None):
        """Starts the server under `init`, and its work."""
        self.launch_idle(init, script, env)
        self.begin_work()
        return self.container

    def output(self):
        return self.container.output()

    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    def warnings(self):
        return re.findall(r"drainit: (?:warning|error): (.*)", self.output())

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
