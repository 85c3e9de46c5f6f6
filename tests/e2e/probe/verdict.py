"""Runs a probe and holds it to its contract."""

import subprocess

from harness import PATIENCE


class Probe:
    """`drainit probe`, behind whatever `command` puts before the binary."""

    def __init__(self, *command):
        self.command = command

    def run(self, *args):
        """A `--timeout` in `args` overrides the patient one."""
        words = [*self.command, "probe", "--timeout", PATIENCE, *args]
        return subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=2 * PATIENCE)

    def passes(self, *args):
        result = self.run(*args)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", ""), result

    def fails(self, *args, saying):
        result = self.run(*args)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result
        assert saying in result.stderr, result
        return result.stderr
