"""`--leftovers wait` and `docker exec`."""

import pytest
from harness.commands import CommandFailed
from harness.engine import docker

UPLOAD = """(
    while kill -0 $$ 2>/dev/null; do sleep 0.05; done
    echo uploading
    sleep 600
) &"""
# It fails only once its parent has gone.
ORPHAN = "(while kill -0 $$; do sleep 0.05; done; exit 5) >/dev/null 2>&1 &"


def test_the_failure_of_an_exec_sessions_orphan_counts_and_its_own_does_not(no_handler_image, run_container):
    options = ["--network=none", "--env=DRAINIT_LEFTOVERS=wait"]
    container = run_container(*options, no_handler_image, "sh", "-c", UPLOAD)
    container.wait_for_output("uploading")
    with pytest.raises(CommandFailed, match="exited 4"):
        container.exec("sh", "-c", "exit 4")
    docker("exec", "--detach", container.name, "sh", "-c", ORPHAN)
    assert container.wait() == 5
