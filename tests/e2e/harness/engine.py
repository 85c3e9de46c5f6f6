"""Runs commands on the machine's Docker engine."""

import json
import secrets
from pathlib import Path
from typing import Any

from .commands import run


def docker(*arguments: str | Path, with_stderr: bool = False) -> str:
    return run("docker", *arguments, with_stderr=with_stderr)


def inspect(name: str) -> Any:
    return json.loads(docker("inspect", name))[0]


def unique_name() -> str:
    """A name for a container, image or project that nothing else on the engine has."""
    return f"drainit-test-{secrets.token_hex(4)}"
