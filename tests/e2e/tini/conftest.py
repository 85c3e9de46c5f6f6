import contextlib
import subprocess
from pathlib import Path

import pytest
from harness import require

from .trial import Trial


@pytest.fixture(scope="session")
def witness(public_bin):
    source = Path(__file__).with_name("witness.c")
    subprocess.run(
        [require("gcc"), "-Wall", "-Wextra", "-Werror", "-o", public_bin / "witness", source], check=True
    )
    return public_bin / "witness"


@pytest.fixture(scope="session")
def tini():
    path = require("tini")
    version = subprocess.check_output([path, "--version"], text=True)
    assert "drainit" not in version, f"{path} must be Debian's tini, or drainit is compared with itself"
    return path


@pytest.fixture(params=[True, False], ids=["pid1", "nested"])
def as_pid_1(request):
    return request.param


@pytest.fixture
def observe(witness, workdir, start):
    """Runs `scenario(trial)` under one init, and returns what was seen."""

    def observe(init, scenario, as_pid_1, hangs=False):
        # Every trial gets the same path, so that paths compare equal.
        with contextlib.closing(Trial(init, witness, workdir / "trial", start, as_pid_1, hangs)) as trial:
            scenario(trial)
            return trial.seen

    return observe


@pytest.fixture
def alike(observe, tini, drainit, as_pid_1):
    """Asserts that a scenario looks the same under both inits, and returns what was seen."""

    def alike(scenario):
        expected = observe(tini, scenario, as_pid_1)
        assert observe(drainit, scenario, as_pid_1) == expected
        return expected

    return alike
