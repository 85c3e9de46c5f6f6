"""The README's variables, unchanged, save the work of the four applications that it names.

A `clean` verdict means that the stop ended before DRAINIT_GRACE, and so inside Docker's 10 s.
"""

import time

import pytest
from harness import wait_until
from servers.celery_worker import CeleryWorker
from servers.conftest import workload  # noqa: F401 (a fixture)
from servers.web_servers import GunicornWithSubprocess, NodeUnderNpm, PythonWithoutHandler

from .blocks import runs, variables

DOCKERS_SECONDS = 10
# How long drainit may take to exit after its deadline.
EXIT_SECONDS = 1
# Longer than the quiet time, so only the work in flight can hold the drain.
WORK_SECONDS = 2


@pytest.fixture
def stop_at_work(drainit, workload):  # noqa: F811
    """Requests the stop of a server that is at work behind `sh -c`, as a shell-form CMD runs it."""

    def stop_at_work(kind, lines):
        server = workload(kind)
        server.launch([drainit, "--"], "{}", variables(lines)).signal()
        return server

    return stop_at_work


def finish(server):
    """Lets the work end, and returns the report of a stop that lost nothing."""
    server.release_work()
    server.container.wait()
    assert server.work_survived()
    assert server.report()["verdict"] == "clean"
    return server.report()


@runs(lines="COPY --from=drainit")
def test_drainit_has_gone_before_docker_kills_it(lines):
    assert int(variables(lines)["DRAINIT_GRACE"].removesuffix("s")) + EXIT_SECONDS <= DOCKERS_SECONDS


@runs(lines="COPY --from=drainit")
@pytest.mark.parametrize("kind", [GunicornWithSubprocess, NodeUnderNpm, PythonWithoutHandler])
def test_the_drain_waits_for_a_request(stop_at_work, kind, lines):
    server = stop_at_work(kind, lines)
    time.sleep(WORK_SECONDS)
    assert "drain ended" not in server.output()
    finish(server)
    assert server.warnings() == []


@runs(lines="COPY --from=drainit")
@pytest.mark.parametrize("kind", [GunicornWithSubprocess, NodeUnderNpm])
def test_a_handler_finishes_a_request_that_outlasts_the_drain(stop_at_work, kind, lines):
    server = stop_at_work(kind, lines)
    server.container.wait_for_output("drain ended")
    time.sleep(0.3)  # for the signal to do any harm that it can
    assert finish(server)["drain_ended_by"] == "timeout"


@runs(lines="COPY --from=drainit")
def test_a_worker_is_signalled_at_once_and_finishes_its_task(stop_at_work, lines):
    worker = stop_at_work(CeleryWorker, lines)
    wait_until(worker.stopping, "the warm shutdown")
    time.sleep(WORK_SECONDS)
    report = finish(worker)
    # Neither a quiet time nor the timeout was waited for.
    assert (report["drain_ended_by"], report["exit_code"]) == ("delay", 0)
