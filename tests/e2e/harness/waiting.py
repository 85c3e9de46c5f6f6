"""Waits for things to happen."""

import time
from collections.abc import Callable
from typing import TypeVar

# Seconds. Long enough that only a hang reaches it.
PATIENCE = 60

Found = TypeVar("Found")


def wait_until(condition: Callable[[], Found | None], what: str, patience: float = PATIENCE) -> Found:
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result
