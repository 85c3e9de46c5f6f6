"""`cargo install` gives a working init, from the packaged crate."""

import subprocess
import tarfile

from harness import ROOT, require

# Behind a shell that dies at once, it needs a moment after TERM to save.
APPLICATION = """
import pathlib, signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print("ready", flush=True)
signal.sigwait([signal.SIGTERM])
time.sleep(0.2)
pathlib.Path("saved").touch()
"""

# The test of the README's command shares it, so that dependencies are built once.
TARGET = ROOT / "target/cargo-install"


def cargo(*arguments, cwd):
    subprocess.run([require("cargo"), *arguments, "--locked", "--target-dir", TARGET], cwd=cwd, check=True)


def test_the_installed_binary_waits_for_an_application_behind_a_shell(repository, tmp_path, start, workdir):
    cargo("package", "--no-verify", cwd=repository)
    crate = max(TARGET.glob("package/*.crate"), key=lambda path: path.stat().st_mtime)
    with tarfile.open(crate) as archive:
        archive.extractall(tmp_path)
    cargo("install", "--path", tmp_path / crate.stem, "--root", tmp_path, cwd=tmp_path)
    command = ["sh", "-c", '"$0" -c "$1"; true', require("python3"), APPLICATION]
    pid1 = start(tmp_path / "bin/drainit", "--drain-delay", "100ms", "-e", "143", "--", *command)
    pid1.wait_for_output("ready")
    pid1.signal()
    assert pid1.wait() == 0
    assert (workdir / "saved").exists()
