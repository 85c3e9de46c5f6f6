"""What docs/migrating.md says of the name `init`, at which podman 3 mounts its init."""

import pytest

JOB = "(trap 'echo flushed; exit' TERM; echo ready; while :; do sleep 0.1; done) & wait"


@pytest.mark.parametrize(("name", "waits"), [("podman-init", False), ("init", True)])
def test_init_is_not_one_of_tinis_names(drainit, start, workdir, name, waits):
    (workdir / name).symlink_to(drainit)
    container = start(workdir / name, "--", "dash", "-c", JOB)
    container.wait_for_output("ready")
    container.signal()
    assert container.wait() == 143
    assert ("flushed" in container.output()) == waits
