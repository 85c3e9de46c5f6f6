"""`cargo install` gives a working init, from git and from the packaged crate."""

import subprocess
import tarfile

import pytest
from harness import require

# Behind a shell that dies at once, it needs a moment after TERM to save.
APPLICATION = """
import pathlib, signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print("ready", flush=True)
signal.sigwait([signal.SIGTERM])
time.sleep(0.2)
pathlib.Path("saved").touch()
"""


@pytest.fixture(scope="module")
def cargo(tmp_path_factory):
    """Runs cargo with one target folder for the module, so that dependencies are built once."""
    target = tmp_path_factory.mktemp("target")

    def cargo(*arguments, cwd):
        subprocess.run(
            [require("cargo"), *arguments, "--locked", "--target-dir", target], cwd=cwd, check=True
        )
        return target

    return cargo


def from_git(cargo, repository, folder):
    return ["--git", repository.as_uri(), "drainit"]


def from_package(cargo, repository, folder):
    [crate] = cargo("package", "--no-verify", cwd=repository).glob("package/*.crate")
    with tarfile.open(crate) as archive:
        archive.extractall(folder)
    return ["--path", folder / crate.stem]


@pytest.mark.parametrize("source", [from_git, from_package])
def test_the_installed_binary_waits_for_an_application_behind_a_shell(
    source, cargo, repository, tmp_path, start, workdir
):
    cargo("install", *source(cargo, repository, tmp_path), "--root", tmp_path, cwd=tmp_path)
    command = ["sh", "-c", '"$0" -c "$1"; true', require("python3"), APPLICATION]
    pid1 = start(tmp_path / "bin/drainit", "--drain-delay", "100ms", "-e", "143", "--", *command)
    pid1.wait_for_output("ready")
    pid1.signal()
    assert pid1.wait() == 0
    assert (workdir / "saved").exists()
