"""A container on any engine that has Docker's command line."""

import json
from concurrent.futures import ThreadPoolExecutor

from harness import wait_until

# Far beyond any test's patience: an exit code of 137 is never just a slow machine.
STOP_TIMEOUT = "300"
LOCKED_DOWN = ["--user=nobody", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"]


class Container:
    def __init__(self, engine, name):
        self.name = name
        self._engine = engine
        self._background = ThreadPoolExecutor(1)

    def inspect(self):
        return json.loads(self._engine("inspect", self.name))[0]

    def running(self):
        # podman has a state of its own for a container that was asked to stop and has not yet.
        return self.inspect()["State"]["Status"] in ["running", "stopping"]

    def output(self):
        return self._engine("logs", self.name, with_stderr=True)

    def wait_for_output(self, text):
        wait_until(lambda: text in self.output() or not self.running(), repr(text))
        assert text in self.output(), f"the container ended without {text!r}"

    def wait_for_health(self, status):
        """Returns the output of the latest check."""

        def reached():
            state = self.inspect()["State"]
            assert state["Running"], f"the container ended before it was {status}"
            return state["Health"]["Status"] == status and state["Health"]

        return wait_until(reached, f"the container to be {status}")["Log"][-1]["Output"]

    def published(self, port):
        """The port on the machine's loopback that leads to this one."""
        return int(self.inspect()["NetworkSettings"]["Ports"][f"{port}/tcp"][0]["HostPort"])

    def wait(self):
        """The exit code, once the container has ended by itself."""
        wait_until(lambda: not self.running(), "the container to end")
        return self.inspect()["State"]["ExitCode"]

    def exec(self, *command):
        return self._engine("exec", self.name, *command)

    def begin_stop(self):
        self._stop = self._background.submit(self._engine, "stop", "-t", STOP_TIMEOUT, self.name)

    def finish_stop(self):
        """The exit code."""
        wait_until(self._stop.done, "the container to stop")
        self._stop.result()
        return self.inspect()["State"]["ExitCode"]

    def stop(self):
        self.begin_stop()
        return self.finish_stop()

    def remove(self):
        try:
            print(self.output())  # pytest shows it when the test fails
            self._engine("stop", "-t", "0", self.name)
        finally:
            self._engine("rm", "--force", self.name)
            self._background.shutdown()
