"""Fixtures that every suite shares."""

import shutil
import tempfile
from pathlib import Path

import pytest
from harness import PidNamespace, built


@pytest.fixture(scope="session")
def public_bin():
    """A folder that any user can run programs from."""
    with tempfile.TemporaryDirectory(prefix="drainit-bin-") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def drainit(public_bin):
    return Path(shutil.copy(built("drainit"), public_bin))


@pytest.fixture(scope="session")
def drainit_tls(public_bin):
    return Path(shutil.copy(built("drainit-tls"), public_bin))


@pytest.fixture
def workdir():
    """A scratch folder that any user can write to."""
    with tempfile.TemporaryDirectory(prefix="drainit-e2e-") as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


@pytest.fixture
def start(workdir):
    """Starts a command as PID 1 of a new namespace, which ends with the test."""
    started = []

    def start(*command, **options):
        started.append(PidNamespace(command, **{"cwd": workdir, **options}))
        return started[-1]

    yield start
    for namespace in started:
        namespace.close()
