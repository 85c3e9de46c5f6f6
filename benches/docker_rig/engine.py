"""Runs commands, and Docker's in particular."""

import json
import os
import secrets
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
LONGEST_COMMAND_SECONDS = 540


class CommandFailed(Exception):
    pass


def run(*command: str | Path, env: Mapping[str, str] | None = None, with_stderr: bool = False) -> str:
    """The output of a command that has to succeed."""
    words = [str(word) for word in command]
    if not shutil.which(words[0]):
        raise CommandFailed(f"{words[0]} is not installed: tests/e2e/docker/install installs it")
    result = subprocess.run(
        words,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=LONGEST_COMMAND_SECONDS,
    )
    if result.returncode != 0:
        raise CommandFailed(
            f"{shlex.join(words)} exited {result.returncode}:\n{result.stdout}{result.stderr}"
        )
    return (result.stdout + result.stderr if with_stderr else result.stdout).strip()


def docker(*arguments: str | Path, with_stderr: bool = False) -> str:
    return run("docker", *arguments, with_stderr=with_stderr)


def inspect(name: str) -> Any:
    return json.loads(docker("inspect", name))[0]


def unique_name() -> str:
    """A name for a container, image or project that nothing else on the engine has."""
    return f"drainit-test-{secrets.token_hex(4)}"
