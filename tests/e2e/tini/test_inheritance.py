"""The child inherits from drainit what it would from tini."""

import signal

import pytest

from .scenarios import receivers, survey


def test_environment(alike):
    variables = [
        "EMPTY=",
        "BYTES=\udcff\n",
        "RUST_LOG=trace",
        "TINI_SUBREAPER=1",
        "TINI_VERBOSITY=1",
        "A=b=c",
    ]
    seen = alike(survey("witness", env=variables))
    assert {variable.encode(errors="surrogateescape") for variable in variables} < set(seen["environment"])


@pytest.mark.parametrize(
    ("redirect", "descriptors"),
    [("", [0, 1, 2]), ("3<bin 9>extra", [0, 1, 2, 3, 9]), (">&-", [0, 2]), ("2>&-", [0, 1])],
)
def test_descriptors(alike, redirect, descriptors):
    assert sorted(alike(survey("-s witness", redirect=redirect))["descriptors"]) == descriptors


@pytest.mark.parametrize("state", ["block", "ignore"])
@pytest.mark.parametrize("names", ["HUP", "TERM,INT,QUIT", "PIPE", "TTIN,TTOU", "USR1,SEGV,RTMIN,RTMIN+6"])
def test_signal_state(alike, state, names):
    seen = alike(survey("witness", env=[f"--{state}-signal={names}"]))
    changed, untouched = ("blocked", "ignored") if state == "block" else ("ignored", "blocked")
    assert len(seen[changed]) == len(names.split(","))
    assert seen[untouched] == []
    assert receivers(seen) == ["child"]


def test_a_blocked_sigchld(alike):
    assert alike(survey("witness", env=["--block-signal=CHLD"]))["blocked"] == [signal.SIGCHLD]


def test_umask_group_and_session(alike):
    seen = alike(survey("witness", through=["dash", "-c", 'umask 027; exec "$@"', "dash"]))
    assert (seen["umask"], seen["leads its group"], seen["leads its session"]) == ("0027", True, False)
