"""Finds programs, and runs those that have to succeed."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
LONGEST_COMMAND_SECONDS = 540


class CommandFailed(Exception):
    pass


def built(name: str) -> Path:
    """The path of a binary that docker/build-static wrote."""
    path = Path(os.environ.get("TEST_DIST", ROOT / "target/dist")) / name
    assert path.is_file(), f"{path} is missing: build it with docker/build-static"
    return path


def require(program: str) -> str:
    """The path of a program that the test cannot do without."""
    path = shutil.which(program)
    if not path:
        raise CommandFailed(f"{program} is not installed: tests/e2e/run installs it")
    return path


def run(*command: str | Path, env: Mapping[str, str] | None = None, with_stderr: bool = False) -> str:
    """The output of a command that has to succeed."""
    words = [str(word) for word in command]
    require(words[0])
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
