"""Builds the Rust tests as programs, to run them elsewhere or on another binary."""

import json
from collections.abc import Mapping
from pathlib import Path

from .commands import run


def build_tests(project: Path, *options: str | Path, env: Mapping[str, str] | None = None) -> dict[str, Path]:
    """The programs that `cargo test` would run, by name. Debug information would only slow it down."""
    command = ["nice", "cargo", "test", "--no-run", "--message-format=json-render-diagnostics"]
    settings = {"CARGO_PROFILE_DEV_DEBUG": "false", "CARGO_INCREMENTAL": "0", **(env or {})}
    output = run(*command, "--manifest-path", project / "Cargo.toml", *options, env=settings)
    return {
        message["target"]["name"]: Path(message["executable"])
        for message in map(json.loads, output.splitlines())
        if message.get("executable") and message["target"]["kind"] == ["test"]
    }
