"""Runs the released commit's own behaviour and probe tests, unchanged, on today's static binary."""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from harness import ROOT, require
from harness.cargo import build_tests
from harness.commands import run

RELEASED = "d1fcab51252cd53fbc5c4d1d3ef1f514d1e683f2"
WRONG_RESULTS = tomllib.loads(Path(__file__).with_name("wrong_results.toml").read_text())


def check_out(folder):
    git = [require("git"), "-C", ROOT]
    if subprocess.run([*git, "cat-file", "-e", RELEASED], capture_output=True).returncode != 0:
        pytest.fail(
            f"The released commit {RELEASED[:7]} is not in this checkout's history. "
            "In a shallow clone, run: git fetch --unshallow",
            pytrace=False,
        )
    run(*git, "archive", "--output", folder / "source.tar", RELEASED)
    run("tar", "--extract", "--file", folder / "source.tar", "--directory", folder)


def take_todays_version(manifest):
    """The tests expect the binary to state the version of their own manifest."""
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    manifest.write_text(re.sub("(?m)^version = .*", f'version = "{version}"', manifest.read_text(), count=1))


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    source = tmp_path_factory.mktemp("released")
    check_out(source)
    take_todays_version(source / "Cargo.toml")
    target = ROOT / "target/released"
    programs = build_tests(source, "--test=behaviour", "--test=probe", "--target-dir", target)
    # So that no test can pass by running the released binary.
    (target / "debug/drainit").unlink()
    return programs


@pytest.mark.parametrize("suite", ["behaviour", "probe"])
def test_the_released_tests_pass(programs, drainit, start, suite):
    names = {
        line.removesuffix(": test") for line in run(programs[suite], "--list", "--format=terse").splitlines()
    }
    wrong = WRONG_RESULTS[suite]
    assert wrong.keys() <= names, "wrong_results.toml names a test that was never released"
    assert all(wrong.values()), "every entry of wrong_results.toml needs a reason"

    # Most of them wait, so more can run at a time than there are cores.
    options = ["--include-ignored", "--test-threads=4", "--exact", *(f"--skip={name}" for name in wrong)]
    tests = start(require("tini"), "--", programs[suite], *options, env={"TEST_BINARY": str(drainit)})
    assert tests.wait(patience=500) == 0
    assert f"test result: ok. {len(names) - len(wrong)} passed" in tests.output()
