"""Every way in which drainit, named tini, is meant to differ from tini.

Each entry pins what both do, so it fails when the difference disappears or changes. Whatever else
both runs observed must be equal. docs/migrating.md has a row under each title.
"""

import contextlib
import ctypes
import os
import re
import signal
from collections.abc import Callable
from dataclasses import dataclass

import pytest
from harness import ROOT, wait_until

from .scenarios import FAULTS, RESERVED, send_each, survey
from .witness import status


@dataclass
class Difference:
    title: str
    reason: str
    scenario: Callable
    tini: dict
    drainit: dict
    as_pid_1: bool = True


def sigchld_ignored(trial):
    trial.launch("witness", env=["--ignore-signal=CHLD"])
    trial.meet_child().exit(3)
    trial.finish()


def stopped_child(trial):
    trial.launch("witness")
    child = trial.meet_child()
    os.kill(child.pid, signal.SIGSTOP)
    wait_until(lambda: status(child.pid)["State"].startswith("T"), "the child to stop")
    trial.signal(signal.SIGTERM)
    trial.finish()


def child_in_another_group(trial):
    trial.launch("-g", "witness")
    child, orphan = trial.meet_child(), trial.meet_orphan()
    orphan.join_group(0)
    child.join_group(orphan.inner_pid)
    trial.signal(signal.SIGTERM)
    trial.finish()


def no_cap_kill(trial):
    another_user = ["setpriv", "--reuid=65534", "witness"]
    trial.launch("--", *another_user, through=["setpriv", "--bounding-set=-kill"])
    child = trial.meet_child()
    trial.signal(signal.SIGWINCH)
    wait_until(lambda: trial.read("stderr"), "a complaint")
    trial.seen["names CAP_KILL"] = "CAP_KILL" in trial.read("stderr")
    if trial.seen["names CAP_KILL"]:
        child.exit(3)
    trial.finish()


def log_reader_gone(trial):
    # Descriptor 3 is the FIFO's only reader, just long enough for stderr to be opened.
    os.mkfifo(trial.folder / "log")
    trial.launch("-w", "witness", redirect="3<>log 2>log 3<&-")
    trial.meet_family()
    orphan = trial.meet_orphan()
    orphan.exit(0)
    orphan.wait_until_reaped()
    trial.seen["SIGPIPE"] = signal.SIGPIPE in trial.receipts()["child"]


def log_full(trial):
    os.mkfifo(trial.folder / "log")
    with open(os.open(trial.folder / "log", os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as log:
        while log.write(b"x" * 4096):
            pass
        trial.launch("-w", "witness", redirect="2>log")
        trial.meet_child()
        orphan = trial.meet_orphan()
        orphan.exit(0)
        orphan.wait_until_reaped()
        trial.signal(signal.SIGTERM)
        trial.finish()


def fault(number):
    def scenario(trial):
        trial.launch("-s", "witness")
        trial.meet_child()
        trial.signal(number)
        # Only an init that survived forwards this, and a forwarded fault would end the child first.
        with contextlib.suppress(ProcessLookupError):
            trial.signal(signal.SIGUSR1)
        trial.finish()

    return scenario


def queued_value(trial):
    trial.launch("witness")
    trial.meet_family()
    assert ctypes.CDLL(None).sigqueue(trial.init_pid, 40, ctypes.c_void_p(1234)) == 0
    trial.signal(41)
    trial.seen["received"] = trial.child.signals(until=41)


def socket_activation(trial):
    activate = ["dash", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<bin', "dash"]
    trial.launch("witness", through=activate)
    child = trial.meet_child()
    trial.seen["LISTEN_PID is the child"] = b"LISTEN_PID=%d" % child.inner_pid in trial.seen.pop(
        "environment"
    )


def pause(trial):
    trial.launch("-P")
    trial.signal_until_exit(signal.SIGTERM)
    trial.finish()


def names_drainit(flag):
    def scenario(trial):
        survey(flag)(trial)
        trial.seen["names drainit"] = "drainit" in trial.read("stdout")

    return scenario


DIFFERENCES = [
    Difference(
        "SIGCHLD is inherited as ignored",
        "The kernel then discards the child's status, and tini waits for it for ever.",
        sigchld_ignored,
        tini={"exit": "hangs", "ignored": [signal.SIGCHLD]},
        drainit={"exit": 3, "ignored": []},
    ),
    Difference(
        "The child is stopped when TERM comes",
        "A stopped process acts on no signal until it is continued.",
        stopped_child,
        tini={"exit": "hangs"},
        drainit={"exit": 143},
    ),
    Difference(
        "With `-g`, the child has left its group",
        "The command must always get the signal.",
        child_in_another_group,
        tini={"exit": "hangs", "writes to": ["stderr"]},
        drainit={"exit": 143, "writes to": []},
    ),
    Difference(
        "The child changed user and the init lacks CAP_KILL",
        "A resized terminal must not end the container.",
        no_cap_kill,
        tini={"exit": 1, "names CAP_KILL": False},
        drainit={"exit": 3, "names CAP_KILL": True},
    ),
    Difference(
        "stdin is closed",
        "The command may not need it.",
        survey("witness", code=3, redirect="<&-"),
        tini={"exit": 1, "writes to": ["stderr"]},
        drainit={"exit": 3, "writes to": []},
    ),
    Difference(
        "stderr's reader is gone",
        "The init's own SIGPIPE must not kill the child.",
        log_reader_gone,
        tini={"SIGPIPE": True},
        drainit={"SIGPIPE": False},
    ),
    Difference(
        "stderr is a full pipe",
        "Logging must not stop supervision.",
        log_full,
        tini={"exit": "hangs"},
        drainit={"exit": 143},
    ),
    Difference(
        "A real-time signal carries a value",
        "The value is the message.",
        queued_value,
        tini={"received": [(40, 0)]},
        drainit={"received": [(40, 1234)]},
    ),
    *(
        Difference(
            "FPE, ILL, SEGV, BUS, ABRT, TRAP or SYS is sent to an init that is not PID 1",
            "Dying would leave the child without its init.",
            fault(number),
            tini={"exit": -number},
            drainit={"exit": 128 + signal.SIGUSR1},
            as_pid_1=False,
        )
        for number in FAULTS
    ),
    Difference(
        "Signals 32 and 33",
        "tini misses them only because its libc hides them.",
        send_each("witness", RESERVED),
        tini={f"signal {number}": {"child": [], "member": [], "daemon": []} for number in RESERVED},
        drainit={f"signal {number}": {"child": [number], "member": [], "daemon": []} for number in RESERVED},
    ),
    *(
        Difference(
            "`-p TERM`, `-p 15`",
            "Signals are spelled the same way in every option.",
            survey(f"-p {spelling} witness"),
            tini={"exit": 1, "writes to": ["stderr"]},
            drainit={"exit": 0, "writes to": []},
        )
        for spelling in ["TERM", "15"]
    ),
    Difference(
        "Socket activation",
        "A server ignores sockets that LISTEN_PID assigns to another process.",
        socket_activation,
        tini={"LISTEN_PID is the child": False},
        drainit={"LISTEN_PID is the child": True},
    ),
    Difference(
        "Options after the program",
        "They belong to the program, as in tini's musl builds; the glibc builds take them.",
        survey("witness -s one"),
        tini={"argv": [b"witness", b"one"]},
        drainit={"argv": [b"witness", b"-s", b"one"]},
    ),
    Difference(
        "Options after the program",
        "So does a `--` that does not directly follow the program.",
        survey("witness one -- two"),
        tini={"argv": [b"witness", b"one", b"two"]},
        drainit={"argv": [b"witness", b"one", b"--", b"two"]},
    ),
    *(
        Difference(
            "Verbose output",
            "stdout belongs to the application.",
            survey(line, env=env),
            tini={"writes to": ["stdout"]},
            drainit={"writes to": ["stderr"]},
        )
        for line, env in [("-v witness", []), ("-vvv witness", []), ("witness", ["TINI_VERBOSITY=2"])]
    ),
    Difference(
        "A binary of a foreign format",
        "Fed to /bin/sh, it gives a syntax error that hides the cause, or runs by accident.",
        survey("./foreign", files={"foreign": b"\x7fELF\n\0\0\0\0\nexit 42\n"}),
        tini={"exit": 42},
        drainit={"exit": 1},
    ),
    *(
        Difference(
            "`--version`, `-h` and `-l`",
            "They describe the program that is really there.",
            names_drainit(flag),
            tini={"names drainit": False},
            drainit={"names drainit": True},
        )
        for flag in ["--version", "-h", "-l"]
    ),
    Difference(
        "`-P`",
        "podman runs its init with -P as a pod's infra container.",
        pause,
        tini={"exit": 1, "writes to": ["stderr"]},
        drainit={"exit": 0, "writes to": []},
    ),
]


@pytest.mark.parametrize("difference", DIFFERENCES, ids=lambda difference: difference.title)
def test_difference(observe, tini, drainit, difference):
    assert difference.tini != difference.drainit
    runs = []
    for init, expected in [(tini, difference.tini), (drainit, difference.drainit)]:
        seen = observe(init, difference.scenario, difference.as_pid_1, hangs=expected.get("exit") == "hangs")
        assert {key: seen.pop(key, None) for key in expected} == expected, f"{init}: {difference.reason}"
        runs.append(seen)
    # A child that only one of them started has nothing to be compared with.
    shared = runs[0].keys() & runs[1].keys()
    assert {key: runs[1][key] for key in shared} == {key: runs[0][key] for key in shared}


def test_the_manual_lists_exactly_these():
    page = (ROOT / "docs/migrating.md").read_text()
    table = page.partition("### Deliberate differences")[2].partition("|---|\n")[2].partition("\n\n")[0]
    assert set(re.findall(r"^\| (.+?) \|", table, re.MULTILINE)) == {entry.title for entry in DIFFERENCES}
