"""Builds, and copies of the source outside the checkout."""

import os
import shutil
import subprocess

import pytest
from harness import ROOT, require


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository whose one commit is the working tree, uncommitted changes included."""
    folder = tmp_path_factory.mktemp("repository")
    listing = [require("git"), "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Snapshot"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="session")
def build():
    """Runs docker/build-static, and returns the path of the binary."""

    def build(*arguments, **environment):
        command = [ROOT / "docker/build-static", *arguments]
        report = subprocess.check_output(command, env={**os.environ, **environment}, text=True)
        return ROOT / report.partition(":")[0]

    return build
