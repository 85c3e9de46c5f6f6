"""The same processes receive the same signals."""

import os
import signal

import pytest

from .scenarios import FAULTS, RESERVED, receivers, send_each
from .trial import SENTINEL
from .witness import status

KEPT = [signal.SIGCHLD, signal.SIGTTIN, signal.SIGTTOU]
FORWARDED = sorted(set(range(1, SENTINEL)) - {signal.SIGKILL, signal.SIGSTOP, *KEPT, *FAULTS, *RESERVED})
each_scope = pytest.mark.parametrize(("flags", "signalled"), [("", ["child"]), ("-g", ["child", "member"])])


@each_scope
def test_forwarded(alike, flags, signalled):
    seen = alike(send_each(f"{flags} witness", FORWARDED))
    assert all(receivers(seen, number) == signalled for number in FORWARDED)


@each_scope
def test_a_repeated_term_is_forwarded_again(alike, flags, signalled):
    assert receivers(alike(send_each(f"{flags} witness", [signal.SIGTERM] * 3))) == signalled


def test_not_forwarded(alike, as_pid_1):
    # The kernel shields PID 1 from the faults; elsewhere they end tini (test_differences.py).
    numbers = KEPT + FAULTS if as_pid_1 else KEPT
    seen = alike(send_each("-g witness", numbers))
    assert all(receivers(seen, number) == [] for number in numbers)


@pytest.mark.parametrize("as_pid_1", [False], ids=["nested"])
class TestOutlivingTheInit:
    @pytest.mark.parametrize("flags", ["-s", "-sg"])
    @pytest.mark.parametrize("requests", [0, 1], ids=["by itself", "after TERM"])
    def test_the_init_exits_with_its_child_and_leaves_the_rest_alone(self, alike, flags, requests):
        def scenario(trial):
            trial.launch(flags, "witness")
            trial.meet_family()
            for _ in range(requests):
                trial.note_who_receives(signal.SIGTERM)
            trial.child.exit(3)
            trial.finish()
            pairs = trial.family["member"].signals() + trial.family["daemon"].signals()
            trial.seen["survivors received"] = [number for number, _ in pairs if number != SENTINEL]

        seen = alike(scenario)
        assert (seen["exit"], seen["survivors received"]) == (3, [])

    @pytest.mark.parametrize(
        ("flags", "received"),
        [
            ([], []),
            (["-p", "SIGTERM"], [signal.SIGTERM]),
            (["-p", "SIGHUP", "-p", "SIGUSR1"], [signal.SIGUSR1]),
        ],
    )
    def test_death_of_the_parent(self, alike, flags, received):
        def scenario(trial):
            trial.launch("-s", *flags, "witness", through=["dash", "-c", '"$@"; true', "dash"])
            trial.meet_family()
            os.kill(int(status(trial.init_pid)["PPid"]), signal.SIGKILL)
            trial.finish()  # of the parent, which is the keeper's command here
            trial.seen["received"] = trial.receipts()

        assert alike(scenario)["received"] == {"child": received, "member": [], "daemon": []}
