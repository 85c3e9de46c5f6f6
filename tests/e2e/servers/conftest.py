import contextlib

import pytest


@pytest.fixture
def workload(workdir, start):
    """Makes a Workload of the given class, which is cleaned up with the test."""
    with contextlib.ExitStack() as stack:

        def make(kind):
            made = kind(workdir, start)
            stack.push(made.cleanup)
            return made

        yield make
