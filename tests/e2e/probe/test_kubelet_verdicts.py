"""The verdicts in tests/probe/kubelet_verdicts.rs are those of Go's real HTTP client."""

import os
import re
import subprocess
from pathlib import Path

from harness import ROOT, require

GO = "/var/tmp/drainit-go-1.26/bin/go"


def test_go_gives_every_verdict_in_the_table(workdir):
    client = workdir / "kubelet-like"
    source = Path(__file__).with_name("kubelet_like.go")
    subprocess.run(
        [require(GO), "build", "-o", client, source], env={**os.environ, "CGO_ENABLED": "0"}, check=True
    )

    command = [require("cargo"), "test", "--locked", "--test", "probe", "kubelet_verdicts::"]
    env = {**os.environ, "TEST_BINARY": str(client)}
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert re.search(r"result: ok\. [1-9]", result.stdout), result.stdout + result.stderr
