"""The same endings give the same exit codes."""

import signal

import pytest

from .scenarios import kill_child, survey


@pytest.mark.parametrize(
    ("flags", "code", "expected"),
    [
        ("", 0, 0),
        ("", 1, 1),
        ("", 125, 125),
        ("", 255, 255),
        ("-e 0", 1, 1),
        ("-e 255", 255, 0),
        ("-e 143", 142, 142),
        ("-e 1 -e 2 -e 1", 1, 0),
        ("-e 1 -e 2", 2, 0),
        ("-e 010", 10, 0),
        ("-e +7", 7, 0),
    ],
)
def test_the_child_exits(alike, flags, code, expected):
    assert alike(survey(f"{flags} witness", code))["exit"] == expected


@pytest.mark.parametrize(
    ("flags", "number", "expected"),
    [
        ("", signal.SIGTERM, 143),
        ("", signal.SIGKILL, 137),
        ("", signal.SIGSEGV, 139),
        ("", 40, 168),
        ("", 64, 192),
        ("-e 143", signal.SIGTERM, 0),
        ("-e 15", signal.SIGTERM, 143),
    ],
)
def test_the_child_is_killed(alike, flags, number, expected):
    assert alike(kill_child(f"-s {flags} witness", number))["exit"] == expected


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=lambda n: n.name)
def test_the_child_dies_of_a_forwarded_signal(alike, number):
    def scenario(trial):
        trial.launch("-s", "witness")
        trial.meet_child()
        trial.signal(number)
        trial.finish()

    assert alike(scenario)["exit"] == 128 + number


def test_an_orphans_failure_does_not_count(alike):
    def scenario(trial):
        trial.launch("-s", "witness")
        trial.meet_family()
        trial.note_who_receives(signal.SIGTERM)
        orphan = trial.meet_orphan()
        orphan.exit(9)
        orphan.wait_until_reaped()
        trial.child.exit(0)
        trial.finish()

    assert alike(scenario)["exit"] == 0


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("absent", 127),
        ("./absent", 127),
        ("''", 127),
        ("'witness one'", 127),
        ("./crlf", 127),
        ("./no-interpreter", 127),
        ("./bin", 126),
        ("./stdout", 126),
        ("./crlf/below", 1),
        ("-e 127 absent", 0),
    ],
)
def test_the_command_cannot_start(alike, line, expected):
    files = {"crlf": "#!/bin/sh\r\nexit 0\r\n", "no-interpreter": "#!/absent\n"}
    seen = alike(survey(f"-s {line}", files=files))
    assert (seen["exit"], seen["writes to"]) == (expected, ["stderr"])


def test_a_script_without_an_interpreter_line_runs_through_sh(alike):
    seen = alike(survey("./script one", code=5, files={"script": 'exec witness "$@"\n'}))
    assert (seen["argv"], seen["exit"]) == ([b"witness", b"one"], 5)
