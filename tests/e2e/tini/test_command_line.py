"""tini's flags, variables and names mean the same to drainit."""

import pytest

from .scenarios import receivers, survey

CHILD = ["child"]
GROUP = ["child", "member"]
NO_REAPER, REAPED = "zombie reaping won't work", "Reaped zombie process with pid="


@pytest.mark.parametrize(
    ("line", "signalled", "subreaper", "warns", "code"),
    [
        ("witness", CHILD, False, False, 143),
        ("-- witness", CHILD, False, False, 143),
        ("-g witness", GROUP, False, False, 143),
        ("-s -- witness", CHILD, True, False, 143),
        ("-w -- witness", CHILD, False, True, 143),
        ("-e 143 -- witness", CHILD, False, False, 0),
        ("-e143 witness", CHILD, False, False, 0),
        ("-p SIGTERM witness", CHILD, False, False, 143),
        ("-pSIGKILL witness", CHILD, False, False, 143),
        ("-s -g -w -e 143 -- witness", GROUP, True, True, 0),
        ("-sge143 witness", GROUP, True, False, 0),
        ("-wgse 143 witness", GROUP, True, True, 0),
        ("-sgp SIGHUP -- witness", GROUP, True, False, 143),
        ("-g -g -ss -ww witness", GROUP, True, True, 143),
        ("-p SIGHUP -p SIGTERM witness", CHILD, False, False, 143),
    ],
)
def test_flags(alike, as_pid_1, line, signalled, subreaper, warns, code):
    seen = alike(survey(line, code=143))
    adopts = as_pid_1 or subreaper
    assert receivers(seen) == signalled
    assert seen["adopts orphans"] == adopts
    assert seen["says"] == ([NO_REAPER] if not adopts else [REAPED] if warns else [])
    assert seen["exit"] == code


@pytest.mark.parametrize("value", ["1", "0", "", "false"])
def test_variables_are_on_whatever_their_value(alike, value):
    seen = alike(survey("witness", env=[f"TINI_SUBREAPER={value}", f"TINI_KILL_PROCESS_GROUP={value}"]))
    assert receivers(seen) == GROUP
    assert seen["adopts orphans"]


@pytest.mark.parametrize(
    ("flags", "value", "quiet"),
    [
        ("", "0", True),
        ("-vvv", "0", True),
        ("-vvv", "1", False),
        ("", "", True),
        ("", "loud", True),
    ],
)
def test_tini_verbosity_overrides_the_flag(alike, as_pid_1, flags, value, quiet):
    seen = alike(survey(f"{flags} -w witness", env=[f"TINI_VERBOSITY={value}"]))
    assert seen["says"] == ([] if quiet else [REAPED] if as_pid_1 else [NO_REAPER])


@pytest.mark.parametrize("name", ["tini", "tini-static", "tini-amd64", "docker-init", "podman-init"])
def test_names(alike, name):
    seen = alike(survey("-- witness", name=name))
    assert seen["init's name"] == name
    assert receivers(seen) == CHILD


@pytest.mark.parametrize(
    ("line", "argv"),
    [
        ("witness a b", ["witness", "a", "b"]),
        ("witness -- -g a", ["witness", "-g", "a"]),
        ("-s witness --", ["witness"]),
        ("witness -- -- a", ["witness", "--", "a"]),
        ("-- witness -- a", ["witness", "--", "a"]),
        ("-- witness -g -e 1 --version -h", ["witness", "-g", "-e", "1", "--version", "-h"]),
        ("-- witness '' ' ' '${HOME}' '$$' \udcff", ["witness", "", " ", "${HOME}", "$$", "\udcff"]),
        ("witness -", ["witness", "-"]),
        ("bin/witness", ["bin/witness"]),
        ("probe tcp://:1", ["probe", "tcp://:1"]),
    ],
    ids=ascii,
)
def test_arguments(alike, line, argv):
    assert [word.decode(errors="surrogateescape") for word in alike(survey(line))["argv"]] == argv


@pytest.mark.parametrize(
    "line",
    [
        "",
        "--",
        "-g",
        "-x witness",
        "-gx witness",
        "--help",
        "--version witness",
        "--drain-delay 1 witness",
        "-e",
        "-e 256 witness",
        "-e -1 witness",
        "-e 7x witness",
        "-e none witness",
        "-p",
        "-p SIGNOPE witness",
    ],
)
def test_usage_errors_exit_1_and_start_nothing(alike, line):
    seen = alike(survey(line))
    assert seen["exit"] == 1
    assert "argv" not in seen


@pytest.mark.parametrize("line", ["--version", "-h", "-l", "-h witness", "-gl witness"])
def test_information_goes_to_stdout_and_starts_nothing(alike, line):
    assert alike(survey(line)) == {"exit": 0, "writes to": ["stdout"], "says": []}
