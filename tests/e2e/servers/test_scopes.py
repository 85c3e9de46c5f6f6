"""What docs/recipes.md says each scope gets wrong, and what the other does there."""

import pytest

from .celery_worker import CeleryWorker
from .databases import Redis
from .scenario import finish
from .web_servers import GunicornWithHelper

SHELL_THAT_SURVIVES = "trap : TERM; {}; true"


@pytest.mark.parametrize("kind", [GunicornWithHelper, CeleryWorker])
def test_group_kills_the_subprocess_that_the_work_waits_for(drainit, workload, kind):
    server = workload(kind)
    server.launch([drainit, "--stop-scope", "group", "--"]).signal()
    finish(server)
    assert not server.work_survived()


def test_group_reaches_a_server_behind_a_shell_that_survives(drainit, workload):
    server = workload(Redis)
    server.launch([drainit, "--stop-scope", "group", "--"], SHELL_THAT_SURVIVES).signal()
    assert finish(server) == 0
    assert server.work_survived()


def test_child_never_reaches_a_server_behind_a_shell_that_survives(drainit, workload):
    server = workload(Redis)
    server.launch([drainit, "--stop-scope", "child", "--grace", "2s", "--"], SHELL_THAT_SURVIVES).signal()
    assert server.container.wait() == 137
    assert not server.stopping()
